"""The size to ship within a budget. It is chosen on validation results, so that the test split can score it."""

import pandas as pd

from instability.stats.advice import NEAR_ACCURACY, NEAR_DISAGREEMENT

SIZE = ["dim", "bits"]
PRIORITIES = ("accuracy", "stability")


def size_means(cells: pd.DataFrame) -> pd.DataFrame:
    """One row a size, in order of dimension and then precision."""
    return cells.groupby(SIZE, as_index=False).mean(numeric_only=True).astype({"memory": int})


def _accurate(sizes: pd.DataFrame) -> pd.DataFrame:
    return sizes[sizes["quality_new"] >= sizes["quality_new"].max() - NEAR_ACCURACY]


def _stable(sizes: pd.DataFrame) -> pd.DataFrame:
    return sizes[sizes["disagreement"] <= sizes["disagreement"].min() + NEAR_DISAGREEMENT]


def unbeaten(sizes: pd.DataFrame) -> pd.DataFrame:
    """Without each size that another betters in stability or accuracy, and at least equals in the other."""
    costs = sizes[["disagreement", "quality_new"]].to_numpy() * [1, -1]
    return sizes[[not ((costs <= own).all(axis=1) & (costs < own).any(axis=1)).any() for own in costs]]


def size_to_ship(cells: pd.DataFrame, budget: float, first: str = "accuracy") -> tuple[int, int]:
    """The smallest unbeaten size within `budget` that is near the best in the `first` priority, then in the other."""
    sizes = size_means(cells[cells["memory"] <= budget])
    near = _stable(_accurate(sizes)) if first == "accuracy" else _accurate(_stable(sizes))
    dim, bits = unbeaten(near).sort_values(["memory", "disagreement"]).iloc[0][SIZE]
    return int(dim), int(bits)


def sizes_to_ship(validation: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """`size_to_ship` with "accuracy" and with "stability" `first`, and its means on the test split.

    It has each `budget` at which either changes.
    """
    rows, last = [], None
    for budget in sorted(set(validation["memory"])):
        sizes = {first: size_to_ship(validation, budget, first) for first in PRIORITIES}
        if sizes != last:
            rows += [(budget, first, *size) for first, size in sizes.items()]
        last = sizes
    return pd.DataFrame(rows, columns=["budget", "first", *SIZE]).merge(size_means(test), "left")
