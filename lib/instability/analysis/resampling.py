"""Intervals whose unit of replication is a seed: one seed's sizes, precisions and tasks share their luck."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats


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
        # A value that rounds to zero has no direction. An interval's ends keep theirs, since a verdict rests on it.
        value = format(self.value, spec)
        return f"{value if value.strip('+-0.%') else value.lstrip('+-')}{interval}".replace("-", "−")


def jackknife(cells: pd.DataFrame, statistic: Callable[[np.ndarray], float], unit: str = "seed") -> Estimate:
    """`statistic(row positions)` with Student's t interval, from leaving out each `unit` in turn. It needs two.

    For a mean or a slope on a full grid, that is the t interval of the seeds' own values. Algorithms, tasks and
    texts are held fixed, so the interval says what other seeds would give, and not what other data would.
    """
    value, units = statistic(np.arange(len(cells))) if len(cells) else np.nan, cells[unit].to_numpy()
    count = len(set(units))
    if count < 2 or np.isnan(value):
        return Estimate(value)
    without = [statistic(np.flatnonzero(units != left_out)) for left_out in np.unique(units)]
    margin = float(stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * np.var(without)))
    return Estimate(value, value - margin, value + margin)


def unit_of(by: Sequence[str]) -> str:
    """The unit of replication among the keys of a cluster: the seed, if that is one of them."""
    return "seed" if "seed" in by else by[0]


def mean_of(cells: pd.DataFrame, column: str, by: Sequence[str] = ("seed",)) -> Estimate:
    values = cells[column].to_numpy(float)
    return jackknife(cells, lambda rows: float(values[rows].mean()), unit_of(by))
