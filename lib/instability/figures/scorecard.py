"""The table of claims and verdicts."""

from collections.abc import Sequence

import pandas as pd

from instability.analysis.claims import Claim
from instability.figures.page import Html, table


def claims_table(runs: dict[str, Sequence[Claim]], printed: Sequence[str], caption: str) -> Html:
    """Every run lists the same claims, and `printed` says what the paper has for each."""
    claims = next(iter(runs.values()))
    columns = {
        "Claim": [f"{claim.statement} ({claim.quantity})" for claim in claims],
        "The paper": list(printed),
    }
    for run, judged in runs.items():
        columns[run] = [f"{claim.verdict.capitalize()}: {claim.estimate:.2f}" for claim in judged]
    return table(pd.DataFrame(columns), caption, index=False)
