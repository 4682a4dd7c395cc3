"""The paper's linear-log fits: one slope a doubling, and an intercept for each group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from instability.stats.resampling import Estimate, Weights, unit_of, weighted_sum

# What is held fixed, beside the task and the algorithm, while each quantity doubles.
HELD_FIXED = {"memory": [], "bits": ["dim"], "dim": ["bits"]}


def slope_weights(cells: pd.DataFrame, against: str) -> Weights:
    """The least-squares slope on log₂ `against` is a weighted sum of the rows that are used."""
    groups = cells.groupby(["task", "algorithm", *HELD_FIXED[against]]).ngroup().to_numpy()
    doublings = np.log2(cells[against].to_numpy(float))

    def weights(rows: np.ndarray) -> np.ndarray:
        group, x = groups[rows], doublings[rows]
        centred = x - np.bincount(group, x)[group] / np.bincount(group)[group]
        spread = centred @ centred
        return centred / (spread if spread > 1e-9 else np.nan)

    return weights


def doubling_slope(
    cells: pd.DataFrame,
    against: str,
    below: float = np.inf,
    outcome: str = "disagreement",
    by: Sequence[str] = ("seed",),
) -> Estimate:
    """Points of `outcome` a doubling of "memory", "bits" or "dim", over cells with less memory than `below`."""
    cells = cells[cells["memory"] < below]
    return weighted_sum(cells, slope_weights(cells, against), outcome, unit_of(by))


def slope_difference(cells: pd.DataFrame) -> Estimate:
    """The slope for precision, less that for dimension."""
    by_bits, by_dim = slope_weights(cells, "bits"), slope_weights(cells, "dim")
    return weighted_sum(cells, lambda rows: by_bits(rows) - by_dim(rows), "disagreement")


def relative_fall(cells: pd.DataFrame, below: float) -> dict[str, float]:
    """The paper's headline, by its appendix C.4: the one slope for memory, as a percent of two extreme levels.

    A level is a task and algorithm's mean at a memory under `below`. One doubling starts at the `highest`, and
    one ends at the `lowest`.
    """
    fall = -doubling_slope(cells, "memory", below).value
    levels = cells[cells["memory"] < below].groupby(["task", "algorithm", "memory"])["disagreement"].mean()
    starts = np.array([levels.max(), levels.min() + fall])
    least, most = 100 * fall / np.where((starts > 0) & (fall > 0), starts, np.nan)
    return {"fall": fall, "highest": levels.max(), "lowest": levels.min(), "least": least, "most": most}


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """NaN where either side is constant."""
    a, b = (rankdata(values) - (len(values) + 1) / 2 for values in (a, b))
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else np.nan
