"""Link prediction: where the true head or tail ranks among all entities."""

from dataclasses import dataclass

import numpy as np

from instability.models.compiled import compiled
from instability.models.scores import percent
from instability_sections.kge.models.transe import TransE

# Distances this close, relative to the true triple's, are tied: float32 sums of the same levels in
# another order differ by less. Tied entities share their average rank, so a collapsed model ranks at chance.
TIE_TOLERANCE = 1e-6
# A block of entities stays in the cache while a group of queries passes over it. Shorter ones waste the SIMD loop.
_QUERIES_AT_ONCE, _ENTITIES_AT_ONCE = 64, 512


@dataclass(frozen=True)
class Ranks:
    """Both are (2, n): the rank of each triple's head, then of its tail. Filtering skips other true answers."""

    raw: np.ndarray
    filtered: np.ndarray


def rank_triples(model: TransE, triples: np.ndarray, known: np.ndarray, device: str | None = None) -> Ranks:
    """`known` holds every true triple. With a `device`, torch does the work there."""
    count = len(model.entities)
    columns = _blocked_columns(model.entities, min(_ENTITIES_AT_ONCE, -(-count // 64) * 64))
    ranks = np.empty((2, 2, len(triples)))
    for side, (asked, given, sign) in enumerate(((0, 2, -1), (2, 0, 1))):
        # Triples that share their relation and their given entity share one row of distances.
        keys, known_keys = (
            t[:, given].astype(np.int64) * len(model.relations) + t[:, 1] for t in (triples, known)
        )
        unique, query_of = np.unique(keys, return_inverse=True)
        points = (
            model.entities[unique // len(model.relations)]
            + sign * model.relations[unique % len(model.relations)]
        )
        answers = np.unique(known_keys * count + known[:, asked])
        spans = np.searchsorted(answers, np.stack([unique, unique + 1], axis=1) * count)
        order = np.argsort(query_of, kind="stable")
        targets = np.ascontiguousarray(triples[order, asked])
        queries = query_of[order]
        if device:
            from instability_sections.kge.models.gpu import rank

            found = rank(
                model.entities,
                points[queries],
                targets,
                answers % count,
                spans[queries],
                TIE_TOLERANCE,
                device,
            )
        else:
            found = _rank(columns, count, points, queries, targets, answers % count, spans)
        ranks[:, side, order] = found
    return Ranks(*ranks)


def _blocked_columns(entities: np.ndarray, block: int) -> np.ndarray:
    """(blocks, dim, block), with dim padded to a multiple of four: SIMD then runs along the entities."""
    padded = np.pad(entities.astype(np.float32), ((0, -len(entities) % block), (0, -entities.shape[1] % 4)))
    return np.ascontiguousarray(padded.reshape(-1, block, padded.shape[1]).transpose(0, 2, 1))


@compiled
def _fill_distances(columns: np.ndarray, points: np.ndarray, distances: np.ndarray) -> None:
    blocks, dim, block = columns.shape
    point = np.zeros(dim, np.float32)
    for b in range(blocks):
        for q in range(len(points)):
            for i in range(points.shape[1]):  # assigning a slice would take numba seconds to compile
                point[i] = points[q, i]
            sums = distances[q, b * block : (b + 1) * block]
            sums[:] = 0
            for i in range(0, dim, 4):
                p0, p1, p2, p3 = point[i], point[i + 1], point[i + 2], point[i + 3]
                c0, c1, c2, c3 = columns[b, i], columns[b, i + 1], columns[b, i + 2], columns[b, i + 3]
                for e in range(block):
                    sums[e] += (abs(c0[e] - p0) + abs(c1[e] - p1)) + (abs(c2[e] - p2) + abs(c3[e] - p3))


@compiled
def _rank(
    columns: np.ndarray,
    count: int,
    points: np.ndarray,
    query_of: np.ndarray,
    targets: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    ranks, row = np.empty((2, len(targets))), 0
    distances = np.empty((_QUERIES_AT_ONCE, columns.shape[0] * columns.shape[2]), np.float32)
    for first in range(0, len(points), _QUERIES_AT_ONCE):
        _fill_distances(columns, points[first : first + _QUERIES_AT_ONCE], distances)
        while row < len(targets) and query_of[row] < first + _QUERIES_AT_ONCE:
            query, target = query_of[row], targets[row]
            found = distances[query - first]
            low, high = (
                found[target] * np.float32(1 - TIE_TOLERANCE),
                found[target] * np.float32(1 + TIE_TOLERANCE),
            )
            # In halves: a nearer entity counts twice, and a tied one, the target too, once.
            halves = np.int32(0)
            for e in range(count):
                halves += np.int32(found[e] < low) + np.int32(found[e] <= high)
            ranks[0, row] = (halves + 1) / 2
            for e in answers[spans[query, 0] : spans[query, 1]]:
                if e != target:
                    halves -= np.int32(found[e] < low) + np.int32(found[e] <= high)
            ranks[1, row] = (halves + 1) / 2
            row += 1
    return ranks


def rank_scores(old: np.ndarray, new: np.ndarray, change: int) -> dict[str, float]:
    """`unstable_rank` is the percent of ranks that move by more than `change`."""
    scores = {"unstable_rank": percent(np.abs(old - new) > change)}
    for side, ranks in (("old", old), ("new", new)):
        scores[f"mean_rank_{side}"] = float(ranks.mean())
        scores[f"mrr_{side}"] = float(np.mean(1 / ranks))
        scores[f"quality_{side}"] = percent(ranks <= 10)
    return scores
