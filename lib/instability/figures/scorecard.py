"""The table of claims and verdicts, and the prose that sums it up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from instability.analysis.verdicts import FAILS, HOLDS, UNDECIDED, Claim
from instability.figures.page import Html, table
from instability.figures.prose import number

_MARKS = {HOLDS: "✔", FAILS: "✘", UNDECIDED: "?"}


def _spec(claim: Claim) -> str:
    return ".1f" if abs(claim.estimate.value) >= 3 else ".2f"


def measured(claim: Claim) -> str:
    estimate = claim.estimate
    return (
        number(estimate.value, _spec(claim))
        if estimate.low == estimate.high
        else format(estimate, _spec(claim))
    )


def in_print(claim: Claim) -> str:
    return claim.printed if isinstance(claim.printed, str) else number(claim.printed, _spec(claim))


def tally(claims: Iterable[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    words = {
        HOLDS: ("holds", "hold"),
        FAILS: ("does not", "do not"),
        UNDECIDED: ("is inconclusive", "are inconclusive"),
    }
    return ", ".join(f"{counts[v]} {forms[counts[v] != 1]}" for v, forms in words.items() if counts[v])


def claims_table(runs: Mapping[str, Sequence[Claim]], caption: str) -> Html:
    """Every run lists the same claims."""
    claims = next(iter(runs.values()))
    large = {"Claim": [claim.statement for claim in claims], "The paper": list(map(in_print, claims))}
    small = {"Claim": [claim.quantity for claim in claims], "The paper": [""] * len(claims)}
    for run, judged in runs.items():
        large[run] = [f"{_MARKS[claim.verdict]}\u00a0{claim.verdict.capitalize()}" for claim in judged]
        small[run] = list(map(measured, judged))
    return table(pd.DataFrame(large), caption, index=False, small=pd.DataFrame(small))


def exceptions(runs: Mapping[str, Sequence[Claim]], settings: Mapping[str, str]) -> str:
    """Markdown: each run's claims that fail or that miss the printed value, and how its `settings` differ."""
    heads = {
        FAILS: "Does not hold",
        UNDECIDED: "Inconclusive, but the interval leaves out the printed value",
        HOLDS: "Holds, but not at the printed size",
    }
    paragraphs = []
    for run, claims in runs.items():
        lines = []
        for verdict, head in heads.items():
            named = [c for c in claims if c.verdict == verdict and (verdict == FAILS or c.differs_in_size)]
            if named:
                lines.append(f"- **{head}:** {' '.join(f'{claim.statement}.' for claim in named)}")
        if lines:
            paragraphs += [f"**{run}** {settings[run]}", "\n".join(lines)]
    return "\n\n".join(paragraphs) or "No claim here is contradicted."
