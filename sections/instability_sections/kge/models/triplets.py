"""Triplet classification: a triple is called true if its distance is at most its relation's threshold."""

import numpy as np

from instability_sections.kge.models.links import TIE_TOLERANCE

_MOST_REDRAWS = 100


def corrupt(triples: np.ndarray, entities: int, random: np.random.Generator) -> np.ndarray:
    """Each triple with its head or its tail, by a fair coin, replaced by another entity."""
    corrupted, rows = triples.copy(), np.arange(len(triples))
    sides = 2 * random.integers(2, size=len(triples))
    corrupted[rows, sides] = (triples[rows, sides] + random.integers(1, entities, len(triples))) % entities
    return corrupted


def with_negatives(
    triples: np.ndarray,
    known: np.ndarray,
    entities: int,
    random: np.random.Generator,
    rule: str = "any_entity",
) -> tuple[np.ndarray, np.ndarray]:
    """The triples and a corruption of each that is not `known` (where one turns up), and which are true.

    "any_entity" replaces the head or the tail. "seen_tail" replaces the tail by another that its relation has, or
    by any entity where all of those are true.
    """
    sizes = (entities, int(known[:, 1].max()) + 1, entities)
    known_keys = np.unique(np.ravel_multi_index(tuple(known.T), sizes))
    seen = np.unique(known[:, 1:], axis=0)

    def seen_tail(true: np.ndarray) -> np.ndarray:
        first, stop = (np.searchsorted(seen[:, 0], true[:, 1], side) for side in ("left", "right"))
        return np.c_[true[:, :2], seen[random.integers(first, stop), 1]]

    draws = {
        "any_entity": [lambda true: corrupt(true, entities, random)],
        "seen_tail": [seen_tail, lambda true: np.c_[true[:, :2], random.integers(entities, size=len(true))]],
    }
    false, redo = triples.copy(), np.arange(len(triples))
    for draw in draws[rule]:
        for _ in range(_MOST_REDRAWS):
            if len(redo):
                false[redo] = draw(triples[redo])
                keys = np.ravel_multi_index(tuple(false[redo].T), sizes)
                redo = redo[np.take(known_keys, np.searchsorted(known_keys, keys), mode="clip") == keys]
    both = np.r_[triples, np.delete(false, redo, axis=0)]
    return both, np.arange(len(both)) < len(triples)


def best_threshold(distances: np.ndarray, truth: np.ndarray) -> float:
    """The most accurate threshold, midway between two distinct distances so that it splits no tie."""
    order = np.argsort(distances, kind="stable")
    ordered = distances[order]
    gains = np.r_[0, np.cumsum(np.where(truth[order], 1, -1))]
    cuts = np.r_[-np.inf, (ordered[:-1] + ordered[1:]) / 2, ordered[-1] * (1 + TIE_TOLERANCE)]
    allowed = np.r_[True, np.diff(ordered) > TIE_TOLERANCE * ordered[1:], True]
    # A midpoint can itself be a distance that quantized vectors take; the nudge decides it one way.
    return float(cuts[allowed][np.argmax(gains[allowed])] * (1 + TIE_TOLERANCE / 4))


def relation_thresholds(
    distances: np.ndarray, triples: np.ndarray, truth: np.ndarray, relations: int
) -> np.ndarray:
    """One threshold a relation. A relation with no triple here gets the best common one."""
    thresholds = np.full(relations, best_threshold(distances, truth))
    for relation in np.unique(triples[:, 1]):
        rows = triples[:, 1] == relation
        thresholds[relation] = best_threshold(distances[rows], truth[rows])
    return thresholds
