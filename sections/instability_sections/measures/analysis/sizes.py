"""The size to ship within a budget. It is chosen on validation results, so that the test split can score it."""

import numpy as np
import pandas as pd

# Differences of fewer points than these are not worth paying for.
NEAR_DISAGREEMENT, NEAR_ACCURACY = 0.5, 1.0
SIZE = ["dim", "bits"]
PRIORITIES = ("accuracy", "stability")


def size_means(cells: pd.DataFrame) -> pd.DataFrame:
    """One row a size, in order of dimension and then precision."""
    return cells.groupby(SIZE, as_index=False).mean(numeric_only=True).astype({"memory": int})


def _is_unbeaten(costs: np.ndarray) -> np.ndarray:
    return np.array([not ((costs <= own).all(axis=1) & (costs < own).any(axis=1)).any() for own in costs])


def unbeaten(sizes: pd.DataFrame) -> pd.DataFrame:
    """Without each size that another betters in stability or accuracy, and at least equals in the other."""
    return sizes[_is_unbeaten(sizes[["disagreement", "quality_new"]].to_numpy() * [1, -1])]


def size_to_ship(cells: pd.DataFrame, budget: float, first: str = "accuracy") -> tuple[int, int]:
    """The smallest unbeaten size within `budget` that is near the best in the `first` priority, then in the other."""
    return advised_size(size_means(cells), budget, first)


def advised_size(sizes: pd.DataFrame, budget: float, first: str) -> tuple[int, int]:
    """`size_to_ship` from `size_means`. A control asks hundreds of times, so it keeps to NumPy."""
    memory, flips, right = (sizes[name].to_numpy() for name in ("memory", "disagreement", "quality_new"))
    rows, steps = np.flatnonzero(memory <= budget), [(-right, NEAR_ACCURACY), (flips, NEAR_DISAGREEMENT)]
    for cost, near in steps if first == "accuracy" else steps[::-1]:
        rows = rows[cost[rows] <= cost[rows].min() + near]
    rows = rows[_is_unbeaten(np.c_[flips, -right][rows])]
    row = min(rows, key=lambda row: (memory[row], flips[row]))
    return int(sizes["dim"].iloc[row]), int(sizes["bits"].iloc[row])


def sizes_to_ship(validation: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """`size_to_ship` with "accuracy" and with "stability" `first`, and its means on the test split.

    It has each `budget` at which either changes.
    """
    rows, last, means = [], None, size_means(validation)
    for budget in sorted(set(validation["memory"])):
        sizes = {first: advised_size(means, budget, first) for first in PRIORITIES}
        if sizes != last:
            rows += [(budget, first, *size) for first, size in sizes.items()]
        last = sizes
    return pd.DataFrame(rows, columns=["budget", "first", *SIZE]).merge(size_means(test), "left")
