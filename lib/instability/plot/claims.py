"""The table of claims and verdicts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, folded, table, table_of
from instability.plot.prose import number
from instability.plot.style import bits_label
from instability.stats.resampling import Estimate
from instability.stats.verdicts import FAILS, HOLDS, IN_PART, PAIR, UNDECIDED, UNTESTED, Claim, Subgroup

_MARKS = {HOLDS: "✔", IN_PART[HOLDS]: "◐", IN_PART[FAILS]: "◑", FAILS: "✘", UNDECIDED: "?", UNTESTED: "–"}


def _spec(claim: Claim) -> str:
    return ".1f" if abs(claim.estimate.value) >= 3 else ".2f"


def estimate_text(claim: Claim) -> str:
    if claim.untested:
        return claim.untested
    estimate = claim.estimate
    if pd.isna(estimate.value):
        needs_tie = claim.statement.startswith("At equal memory")
        return "no two cells have equal memory" if needs_tie else "too few sizes to compare"
    return (
        number(estimate.value, _spec(claim))
        if estimate.low == estimate.high
        else format(estimate, _spec(claim))
    )


def in_print(claim: Claim) -> str:
    if isinstance(claim.printed, str):
        return claim.printed
    if pd.isna(claim.printed):
        return "–"
    return number(claim.printed, _spec(claim)).rstrip("0").removesuffix(".")


def _name(group: Subgroup) -> str:
    names: dict[str, Callable[[Any], str]] = {
        "bits": bits_label,
        "dim": "dimension {}".format,
        PAIR: lambda pair: " on ".join(map(name_of, pair)),
    }
    other = name_of if isinstance(group.level, str) else lambda level: f"{name_of(group.factor)} {level:,g}"
    return names.get(group.factor, other)(group.level).replace(" ", "\u00a0")


def _details(claim: Claim, is_brief: bool = False) -> str:
    """The value, and under a verdict that is not clear-cut, a line for each list of subgroups."""
    lines = [estimate_text(claim) + ("\u00a0†" if claim.differs_in_size else "")]
    if not is_brief and claim.verdict in (UNDECIDED, *IN_PART.values()):
        lists = {"Holds for": claim.where(HOLDS), "Fails for": claim.where(FAILS), "Rests on": claim.rests_on}
        lines += [f"{label}: {', '.join(map(_name, groups))}" for label, groups in lists.items() if groups]
    return "\n".join(lines)


def _subgroup_table(claim: Claim) -> Html:
    """Folded under the claim's statement."""

    def shown(estimate: Estimate) -> str:
        if pd.isna(estimate.value):
            return "–"
        return f"{_MARKS[claim.reading(estimate)]}\u00a0{estimate:{_spec(claim)}}"

    rows = {_name(g): {"Alone": shown(g.alone), "All the others": shown(g.without)} for g in claim.subgroups}
    return folded(claim.statement, Html(table_of(pd.DataFrame(rows).T), claim.statement))


def _by_subgroup(run: str, claims: Sequence[Claim]) -> str:
    tables = "".join(
        _subgroup_table(claim).markup for claim in claims if claim.subgroups and not claim.untested
    )
    return tables and folded(f"{run}, subgroup by subgroup", Html(tables, run)).markup


def claims_table(runs: Mapping[str, Sequence[Claim]], caption: str = "", brief: bool = False) -> Html:
    """Every run lists the same claims. A `brief` table leaves out their subgroups."""
    claims = next(iter(runs.values()))
    caption = f"Brackets hold 95% intervals. {caption}".strip()
    large = {"Claim": [claim.statement for claim in claims], "The paper": list(map(in_print, claims))}
    small = {"Claim": [claim.quantity for claim in claims], "The paper": [""] * len(claims)}
    for run, judged in runs.items():
        large[run] = [f"{_MARKS[claim.verdict]}\u00a0{claim.verdict.capitalize()}" for claim in judged]
        small[run] = [_details(claim, brief) for claim in judged]
    if any(claim.differs_in_size for judged in runs.values() for claim in judged):
        caption += " † The interval leaves out the paper's value."
    shown = table(pd.DataFrame(large), caption, index=False, small=pd.DataFrame(small))
    if brief:
        return shown
    return Html(shown.markup + "".join(_by_subgroup(*run) for run in runs.items()), shown.summary)
