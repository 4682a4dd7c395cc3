"""What an interval needs to know of the test examples, as further rows of the results table.

Every cell of a task is scored on the same examples, so no number of seeds averages their luck away.
"""

import math
from fractions import Fraction

import numpy as np
import pandas as pd

from instability.table import select

BLOCKS = 20
# The outcomes that are a percentage of the test examples.
SHARES = ["disagreement", "unstable_rank"]
_MOST_EXAMPLES = 10**7


def block_names(outcome: str = "disagreement") -> list[str]:
    return [f"{outcome}_without_block_{block}" for block in range(BLOCKS)]


def count_column(outcome: str) -> str:
    return f"{outcome}_examples"


def block_columns(cells: pd.DataFrame, outcome: str = "disagreement") -> list[str]:
    """`block_names` if every cell has them, and otherwise none."""
    names = block_names(outcome)
    return names if names[0] in cells and cells[names[0]].notna().all() else []


def without_each_block(flips: np.ndarray) -> np.ndarray:
    """The percent of `flips` that are true, without each block in turn. Examples are dealt to the blocks in order."""
    blocks = np.arange(len(flips)) % BLOCKS
    flipped, sizes = np.bincount(blocks, flips, BLOCKS), np.bincount(blocks, minlength=BLOCKS)
    return 100 * (flipped.sum() - flipped) / np.maximum(len(flips) - sizes, 1)


def with_counts(table: pd.DataFrame) -> pd.DataFrame:
    """`table`, with the number of test examples behind each of its `SHARES`.

    The table does not list it, but a task's shares are whole counts over it. Their least common denominator is
    that number, or by chance a divisor of it, which only widens an interval.
    """

    def denominator(percents: pd.Series) -> float:
        fractions = (Fraction(value / 100).limit_denominator(_MOST_EXAMPLES) for value in set(percents))
        return min(math.lcm(*(fraction.denominator for fraction in fractions)), _MOST_EXAMPLES)

    shares = select(table, split="test", metric=SHARES)
    counts = shares.groupby(["section", "task"])["value"].transform(denominator)
    return pd.concat(
        [table, shares.assign(metric=shares["metric"].map(count_column), value=counts)], ignore_index=True
    )


def largest_variance(cells: pd.DataFrame, weights: np.ndarray, outcome: str) -> float:
    """The most that a weighted sum of shares can vary over test sets, however an example's flips go together.

    An example adds A − B, from its flips in the cells of positive and of negative weight. Each part lies between
    zero and its total weight W, so E(A − B)² ≤ EA² + EB² ≤ W₊ EA + W₋ EB. Tasks are independent.
    """
    shares, counts, total = cells[outcome].to_numpy() / 100, cells[count_column(outcome)].to_numpy(), 0.0
    for rows in cells.groupby("task").indices.values():
        sides = np.maximum([weights[rows], -weights[rows]], 0)
        means = sides @ shares[rows]
        total += (sides.sum(axis=1) @ means - (means[0] - means[1]) ** 2) / counts[rows].min()
    return 100**2 * max(total, 0)
