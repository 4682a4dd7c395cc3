"""Intervals over two kinds of luck: the seed, which all its sizes and tasks share, and the test examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from instability.stats.examples import block_columns, count_column, largest_variance

# The weights of the rows at the given positions, in a statistic that is a weighted sum of those rows.
Weights = Callable[[np.ndarray], np.ndarray]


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

    def widened(self, *margins: float) -> "Estimate":
        """With the margins of further, independent kinds of luck.

        Squared margins add, each with its own t (Banerjee's rule). That errs wide, where pooling the degrees of
        freedom errs narrow with three seeds.
        """
        margin = math.hypot(self.high - self.value, *margins)
        return Estimate(self.value, self.value - margin, self.value + margin)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two estimates from independent experiments."""
    value = first.value - second.value
    return Estimate(value, value, value).widened(first.high - first.value, second.high - second.value)


def jackknife_margin(without: Sequence[float] | np.ndarray) -> float:
    """Half of Student's 95% interval, from a statistic's values without each unit in turn. It needs two."""
    freedom = len(without) - 1
    return (
        float(special.stdtrit(freedom, 0.975) * np.sqrt(freedom * np.var(without))) if freedom > 0 else np.nan
    )


def jackknife(cells: pd.DataFrame, statistic: Callable[[np.ndarray], float], unit: str = "seed") -> Estimate:
    """`statistic(row positions)` with Student's t interval, from leaving out each `unit` in turn. It needs two.

    For a mean or a slope on a full grid, that is the t interval of the seeds' own values. Algorithms, tasks and
    texts are held fixed, so the interval says what other seeds would give, and not what other data would.
    """
    value, units = statistic(np.arange(len(cells))) if len(cells) else np.nan, cells[unit].to_numpy()
    if len(set(units)) < 2 or np.isnan(value):
        return Estimate(value)
    margin = jackknife_margin([statistic(np.flatnonzero(units != left_out)) for left_out in np.unique(units)])
    return Estimate(value, value - margin, value + margin)


def weighted_sum(cells: pd.DataFrame, weights: Weights, outcome: str, unit: str = "seed") -> Estimate:
    """A mean, a slope or a difference of those. The interval covers the test examples too, where `cells` tell of them.

    Their margin is the jackknife's over blocks of examples, or else the largest that their number allows.
    """
    if cells.empty:
        return Estimate(np.nan)
    values, whole = cells[outcome].to_numpy(float), weights(np.arange(len(cells)))
    found = jackknife(cells, lambda rows: float(weights(rows) @ values[rows]), unit)
    if blocks := block_columns(cells, outcome):
        return found.widened(jackknife_margin(whole @ cells[blocks].to_numpy()))
    if count_column(outcome) in cells:
        return found.widened(1.96 * math.sqrt(largest_variance(cells, whole, outcome)))
    return found


def unit_of(by: Sequence[str]) -> str:
    """The unit of replication among the keys of a cluster: the seed, if that is one of them."""
    return "seed" if "seed" in by else by[0]


def mean_of(cells: pd.DataFrame, column: str, by: Sequence[str] = ("seed",)) -> Estimate:
    values = cells[column].to_numpy(float)
    return jackknife(cells, lambda rows: float(values[rows].mean()), unit_of(by))
