"""Eigenspace overlap: how much of their column spaces two embeddings share."""

from typing import Any

import numpy as np

from instability.measures.pair import Pair


def overlap_of(pair: Pair) -> float:
    rank = max(pair.x.basis.rank, pair.y.basis.rank)
    if pair.identical or rank == 0:
        return 1.0
    return min(float(np.sum(pair.basis_cosines**2)) / rank, 1.0)


def eigenspace_overlap(x: Any, y: Any) -> float:
    """tr(PQ) over the larger rank, for the projectors on `x` (n, d_x) and `y` (n, d_y). 1 is stable."""
    return overlap_of(Pair(x, y))
