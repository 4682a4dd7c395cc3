"""The size to ship within a budget. It is chosen on validation results, so that the test split can score it."""

import numpy as np
import pandas as pd

from instability.stats.advice import NEAR_ACCURACY, NEAR_DISAGREEMENT

SIZE = ["dim", "bits"]


def size_means(cells: pd.DataFrame) -> pd.DataFrame:
    """One row a size, in order of dimension and then precision."""
    return cells.groupby(SIZE, as_index=False).mean(numeric_only=True).astype({"memory": int})


def size_to_ship(
    cells: pd.DataFrame, budget: float, accuracy_margin: float = NEAR_ACCURACY
) -> tuple[int, int]:
    """Within `budget`, the most stable dimension and precision among those near the best accuracy."""
    sizes = size_means(cells[cells["memory"] <= budget])
    accurate = sizes[sizes["quality_new"] >= sizes["quality_new"].max() - accuracy_margin]
    stable = accurate[accurate["disagreement"] <= accurate["disagreement"].min() + NEAR_DISAGREEMENT]
    dim, bits = stable.sort_values(["memory", "disagreement"]).iloc[0][SIZE]
    return int(dim), int(bits)


def sizes_to_ship(validation: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """`size_to_ship` with "accuracy" and with "stability" `first`, and its means on the test split.

    It has each `budget` at which either changes.
    """
    margins, found = {"accuracy": NEAR_ACCURACY, "stability": np.inf}, dict[tuple, int]()
    for budget in sorted(set(validation["memory"])):
        found.setdefault(
            tuple(size_to_ship(validation, budget, margin) for margin in margins.values()), budget
        )
    rows = [
        (budget, first, *size)
        for sizes, budget in found.items()
        for first, size in zip(margins, sizes, strict=True)
    ]
    return pd.DataFrame(rows, columns=["budget", "first", *SIZE]).merge(size_means(test), "left")
