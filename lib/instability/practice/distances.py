"""The five measures as plain numbers, and the words that moved most."""

from typing import Any

import numpy as np

from instability.measures import MEASURES, measure_all
from instability.measures.displacement import word_displacements
from instability.measures.eigenspace import Anchors, weighted_residual
from instability.measures.knn import nearest_neighbours
from instability.measures.pair import Pair

QUERIES, SEED = 1000, 0
# The level of the paired tests on a task.
SIGNIFICANT = 0.05
_MOVERS = 20
# Rounding to float32 moves a word by far less than this cosine distance.
_LEAST_MOVE = 1e-9


def five_measures(pair: Pair, anchors: Anchors, alpha: float, k: int) -> dict[str, float]:
    found = measure_all(pair, anchors, k, QUERIES, SEED)
    found["eigenspace_instability"] = weighted_residual(found["residuals"], found["strengths"], alpha)
    found["knn_overlap"] = found["knn_curve"][-1]
    return {name: float(found[name]) for name in MEASURES}


def movers(pair: Pair, words: list[str], k: int) -> list[dict[str, Any]]:
    distances = np.nan_to_num(word_displacements(pair))
    rows = np.argsort(-distances, kind="stable")[:_MOVERS]
    rows = rows[distances[rows] > _LEAST_MOVE]
    before, after = (nearest_neighbours(side, rows, k) for side in (pair.x, pair.y))
    return [
        {
            "word": words[row],
            "displacement": float(distances[row]),
            "neighbours_old": [words[i] for i in old],
            "neighbours_new": [words[i] for i in new],
        }
        for row, old, new in zip(rows, before, after, strict=True)
    ]
