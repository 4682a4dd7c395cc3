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


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """NaN where either side is constant."""
    a, b = (rankdata(values) - (len(values) + 1) / 2 for values in (a, b))
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else np.nan
