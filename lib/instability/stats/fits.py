"""The paper's linear-log fits: one slope a doubling, and an intercept for each group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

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


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank. SciPy's `rankdata` spends ten times as long on its checks."""
    values, ordered = np.asarray(values), np.sort(values)
    ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)) / 2
    return np.where(np.isnan(values), np.nan, ranks)


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """NaN where either side is constant."""
    a, b = _centred_ranks(a), _centred_ranks(b)
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else np.nan
