"""The five measures as plain numbers and beside their marks, and the words that moved most."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from instability.measures import MEASURES, measure_all
from instability.measures.displacement import word_displacements
from instability.measures.eigenspace import Anchors, prepare_anchors, weighted_residual
from instability.measures.knn import nearest_neighbours
from instability.measures.pair import Pair
from instability.nearest import kept_shares, nearest
from instability_tool.progress import progress_bar
from instability_tool.sides import Shared, Side, slices

QUERIES, SEED = 1000, 0
# The level of the paired tests on a task.
SIGNIFICANT = 0.05
_MOVERS = 20
# Rounding to float32 moves a word by far less than this cosine distance.
_LEAST_MOVE = 1e-9
# A distance is blind from this share of an unrelated pair's. An overlap's share is nearer 1 by nature.
_BLIND_SHARE, _BLIND_SHARE_OF_OVERLAPS = 0.9, 0.97


def five_measures(pair: Pair, anchors: Anchors, alpha: float, k: int) -> dict[str, float]:
    found = measure_all(pair, anchors, k, QUERIES, SEED)
    found["eigenspace_instability"] = weighted_residual(found["residuals"], found["strengths"], alpha)
    found["knn_overlap"] = found["knn_curve"][-1]
    return {name: float(found[name]) for name in MEASURES}


def is_blind(distance: float, unrelated: float, of_an_overlap: bool) -> bool:
    return distance >= (_BLIND_SHARE_OF_OVERLAPS if of_an_overlap else _BLIND_SHARE) * unrelated


def marked_measures(
    old: Side, new: Side, reseed: Side | None, anchors: Sequence[Side], words: list[str], alpha: float, k: int
) -> dict[str, dict[str, Any]]:
    """Each measure on `words`, beside a shuffled pair's and a new seed's. A copy of `old` is no new seed."""
    x, y = old.of(words), new.of(words)
    prepared = prepare_anchors([side.of(words) for side in anchors])
    unrelated = five_measures(Pair(x, np.random.default_rng(SEED).permutation(y)), prepared, alpha, k)
    floors = five_measures(Pair(x, reseed.of(words)), prepared, alpha, k) if reseed else {}
    if floors and floors["semantic_displacement"] < _LEAST_MOVE:
        floors = {}
    values = five_measures(Pair(x, y), prepared, alpha, k)
    return {name: _marked(name, values[name], unrelated[name], floors.get(name)) for name in MEASURES}


def _marked(name: str, value: float, unrelated: float, floor: float | None) -> dict[str, Any]:
    measure = MEASURES[name]
    distance = measure.as_distance
    has_ratio = floor is not None and distance(floor) > _LEAST_MOVE
    return {
        "value": value,
        "higher_is_stable": measure.higher_is_stable,
        "unrelated": unrelated,
        "blind": is_blind(distance(value), distance(unrelated), measure.higher_is_stable),
        "reseed": floor,
        "ratio": distance(value) / distance(floor) if has_ratio else None,
    }


def row_overlaps(shared: Shared, among: list[str], k: int, device: str | None) -> np.ndarray:
    """For each shared row, the share that it keeps of its `k` neighbours `among` those words."""
    sides, overlaps = (shared.old, shared.new), []
    indexes, places = [side.of(among) for side in sides], {word: row for row, word in enumerate(among)}
    with progress_bar(len(shared.words), "Finding neighbours", " rows") as bar:
        for part in slices(len(shared.words), max(k, shared.old.dim, shared.new.dim)):
            words = shared.words[part]
            own = np.array([(i, places[w]) for i, w in enumerate(words) if w in places], int).reshape(-1, 2)
            asked = [side.of(words) for side in sides]
            before, after = (
                nearest(queries, index, k, device, rows=np.flatnonzero(index.any(axis=1)), barred=own)
                for queries, index in zip(asked, indexes, strict=True)
            )
            # A zero vector has no neighbours. So it keeps none of the other side's, and loses none if both are zero.
            has_old, has_new = (queries.any(axis=1) for queries in asked)
            overlaps.append(np.where(has_old & has_new, kept_shares(before, after), has_old == has_new))
            bar.update(len(words))
    return np.concatenate(overlaps)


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
