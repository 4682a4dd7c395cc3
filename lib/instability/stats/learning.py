"""Whether an experiment's models learnt enough for a verdict. Each function gives the fault, or "" if there is none.

Models that guess can agree for no reason at all. The rule uses only quality on validation data, never disagreement.
"""

import pandas as pd

from instability.table import select

# Of the way from a trivial answer to a perfect score.
LEAST_SHARE = 0.25
# Points. A wide model that is far worse than a narrow one was not trained enough to say what width does.
MOST_LOSS_AT_WIDTH = 5


def validation_quality(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    return select(table, split="valid", metric="quality_new", **wanted)


def learning_fault(
    rows: pd.DataFrame, trivial: pd.Series | float, score: str, share: float = LEAST_SHARE
) -> str:
    if rows.empty:
        return "this run leaves the experiment out"
    rows = rows[rows["bits"] == rows["bits"].max()]
    start = rows["task"].map(trivial).mean() if isinstance(trivial, pd.Series) else trivial
    by_dim, needed = rows.groupby("dim")["value"].mean(), start + share * (100 - start)
    if by_dim.max() < needed:
        return f"its best {score} is {by_dim.max():.1f}, and the rule asks for {needed:.1f}"
    if by_dim.max() - by_dim.iloc[-1] > MOST_LOSS_AT_WIDTH:
        return f"its {score} falls from {by_dim.max():.1f} to {by_dim.iloc[-1]:.1f} as it widens"
    return ""
