"""The α and k sweeps: how a measure's setting changes what it predicts."""

from collections.abc import Sequence

import pandas as pd

from instability.analysis.cells import distances, outcomes
from instability.analysis.selection import score_criteria


def sweep_scores(
    table: pd.DataFrame, measure: str, settings: Sequence[float], split: str = "valid"
) -> pd.DataFrame:
    """`score_criteria` for each setting of one measure."""
    cells = outcomes(table, split)
    names = {f"at {setting}": setting for setting in settings}
    cells = cells.assign(
        **{name: distances(table, cells, measure, setting) for name, setting in names.items()}
    )
    scores = score_criteria(cells, list(names))
    return scores.assign(setting=scores.pop("criterion").map(names))


def best_setting(scores: pd.DataFrame) -> tuple[float, float]:
    """The setting with the highest mean correlation, and that correlation."""
    means = scores.groupby("setting")["spearman"].mean().sort_values(ascending=False, kind="stable")
    return float(means.index[0]), float(means.iloc[0])
