"""What new vectors do to a model or an index that was built on the old ones. A rotation matters here."""

import numpy as np

from instability.measures.knn import TIE_TOLERANCE
from instability.practice.distances import QUERIES, SEED
from instability.practice.inputs import Shared, slices


def _unit(x: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    return x / np.where(lengths == 0, 1, lengths)


def cosine_distances(shared: Shared, rotation: np.ndarray | None) -> np.ndarray:
    """For every shared word. It is 1 for a word that is zero on one side, and 0 if it is zero on both."""
    parts = []
    for x, y in shared.blocks():
        x, y = _unit(x), _unit(y if rotation is None else y @ rotation)
        parts.append(np.where((x == y).all(axis=1), 0, 1 - np.einsum("ij,ij->i", x, y)))
    return np.clip(np.concatenate(parts), 0, 2)


def random_flips(distances: np.ndarray) -> float:
    """The percent of words that a random linear classifier flips. A move by the angle θ flips with chance θ/π."""
    return float(100 * np.mean(np.arccos(1 - distances)) / np.pi)


def index_recall(x: np.ndarray, y: np.ndarray, k: int) -> float:
    """The percent of its `k` results that an index of `x` still returns when the query comes from `y`.

    A word is not its own result, and one that ties with a right result is right.
    """
    live = x.any(axis=1)
    x, y = _unit(x[live].astype(np.float64)), _unit(y[live].astype(np.float64))
    queries, hits = np.random.default_rng(SEED).permutation(len(x))[:QUERIES], 0
    for part in slices(len(queries), len(x)):
        rows = queries[part]
        before, after = x[rows] @ x.T, y[rows] @ x.T
        before[np.arange(len(rows)), rows] = after[np.arange(len(rows)), rows] = -np.inf
        least = np.partition(before, -k, axis=1)[:, [-k]] - TIE_TOLERANCE
        results = np.argpartition(after, -k, axis=1)[:, -k:]
        hits += int(np.sum(np.take_along_axis(before, results, axis=1) >= least))
    return 100 * hits / (k * len(queries))


def frozen_effects(
    shared: Shared, words: list[str], k: int
) -> tuple[dict[str, dict[str, float] | None], np.ndarray]:
    """The effects with and without alignment, and each shared word's distance after alignment."""
    x, y = shared.old.of(words), shared.new.of(words)

    def effects(distances: np.ndarray, queries: np.ndarray) -> dict[str, float]:
        return {"flips": random_flips(distances), "recall": index_recall(x, queries, k)}

    distances = cosine_distances(shared, shared.rotation)
    raw = effects(cosine_distances(shared, None), y) if shared.old.dim == shared.new.dim else None
    return {"frozen": raw, "aligned": effects(distances, y @ shared.rotation)}, distances
