"""Intervals that respect how cells depend on each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

# All precisions and tasks of one trained pair share its luck, so they are drawn together.
EMBEDDING_PAIR = ("algorithm", "dim", "seed")
# With fewer clusters than this, a percentile interval is far too narrow.
_FEWEST_CLUSTERS = 6


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. Either is NaN where the data cannot give it."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "not defined"
        interval = "" if np.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}".replace("-", "−")


def bootstrap(
    cells: pd.DataFrame,
    statistic: Callable[[np.ndarray], float],
    by: Sequence[str] = EMBEDDING_PAIR,
    draws: int = 1000,
) -> Estimate:
    """`statistic(row positions)` with a percentile interval, drawing whole clusters with replacement."""
    clusters = list(cells.groupby(list(by)).indices.values())
    value = statistic(np.arange(len(cells))) if len(cells) else np.nan
    if len(clusters) < _FEWEST_CLUSTERS or np.isnan(value):
        return Estimate(value)
    drawn = np.random.default_rng(0).integers(len(clusters), size=(draws, len(clusters)))
    values = [statistic(np.concatenate([clusters[i] for i in draw])) for draw in drawn]
    return Estimate(value, *np.nanpercentile(values, [2.5, 97.5]))


def mean_of(cells: pd.DataFrame, column: str, by: Sequence[str] = EMBEDDING_PAIR) -> Estimate:
    values = cells[column].to_numpy(float)
    return bootstrap(cells, lambda rows: float(values[rows].mean()), by)
