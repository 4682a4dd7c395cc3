"""How α and k change what a measure predicts, and the ones that validation data prefers."""

from collections.abc import Mapping, Sequence

import pandas as pd

from instability.stats.cells import outcomes
from instability_sections.measures.analysis.distances import distances
from instability_sections.measures.analysis.selection import score_criteria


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


SYMBOLS = {"eigenspace_instability": "α", "knn_overlap": "k"}
TUNED = {
    "eigenspace_instability": "Eigenspace instability, tuned α",
    "knn_overlap": "1 − k-NN overlap, tuned k",
}


def tuned_settings(table: pd.DataFrame, stops: Mapping[str, Sequence[float]]) -> dict[str, float]:
    return {
        measure: best_setting(sweep_scores(table, measure, values))[0] for measure, values in stops.items()
    }


def with_tuned(cells: pd.DataFrame, table: pd.DataFrame, settings: Mapping[str, float]) -> pd.DataFrame:
    return cells.assign(**{TUNED[m]: distances(table, cells, m, setting) for m, setting in settings.items()})
