"""TransE with entities that start at unit length, and return to it after each batch. It trains on the CPU."""

import numpy as np

from instability.errors import InputError
from instability.models.compiled import compiled
from instability.models.draws import mix, uniform, word_keys
from instability.models.lanes import prefetch
from instability_sections.kge.models.transe import Steps, TransE
from instability_sections.kge.models.triplets import corrupt

# Triples come in random order, so their rows are fetched from memory this many steps ahead.
_LOOK_AHEAD = 2


def unit_model(entities: int, relations: int, dim: int, seed: int) -> TransE:
    rows = np.random.default_rng(seed).uniform(-1, 1, (entities + relations, dim))
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    return TransE(rows[:entities], rows[entities:])


def plain_batches(
    triples: np.ndarray, entities: int, random: np.random.Generator, batches: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True triples in a new order, false ones and the batches' edges."""
    true = np.take(triples, random.permutation(len(triples)), axis=0)
    return true, corrupt(true, entities, random), np.r_[0 : len(true) : -(-len(true) // batches), len(true)]


def keyed_batches(
    triples: np.ndarray, entities: int, key: np.uint64, batches: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True triples, false ones and the batches' edges. A triple's batch and false twin depend on it and `key` alone."""
    heads, relations, tails = triples.T.astype(np.uint64)
    keys = mix(mix(mix(key, heads), relations), tails)
    batch = (uniform(keys) * batches).astype(np.min_scalar_type(batches))
    order = np.argsort(batch, kind="stable")
    true, rows = np.take(triples, order, axis=0), np.arange(len(triples))
    shifts, sides = np.divmod((uniform(mix(keys[order], key)) * 2 * (entities - 1)).astype(np.int64), 2)
    false = true.copy()
    false[rows, 2 * sides] = (true[rows, 2 * sides] + 1 + shifts) % entities
    return true, false, np.r_[0, np.cumsum(np.bincount(batch))]


def projected_steps(
    triples: np.ndarray, entities: int, seed: int, rate: float, margin: float, batches: int, draws: str
) -> Steps:
    random = np.random.default_rng([seed, 5])

    def steps(model: TransE, epochs: range) -> TransE:
        rows = model.entities.copy(), model.relations.copy()
        for key in word_keys(map(str, epochs), seed):
            if draws == "keyed":
                examples = keyed_batches(triples, entities, key, batches)
            else:
                examples = plain_batches(triples, entities, random, batches)
            if not np.isfinite(sgd_epoch(*rows, *examples, np.float32(rate), np.float32(margin))):
                raise InputError("training diverged; lower kge_rates")
        return TransE(*rows)

    return steps


@compiled
def sgd_epoch(
    entities: np.ndarray,
    relations: np.ndarray,
    true: np.ndarray,
    false: np.ndarray,
    edges: np.ndarray,
    rate: np.float32,
    margin: np.float32,
) -> float:
    """SGD on each batch's summed margin loss, in place; entities return to unit length after each batch."""
    dim, total = entities.shape[1], 0.0
    entity_slopes, relation_slopes = np.zeros_like(entities), np.zeros_like(relations)
    touched, signs = np.zeros(len(entities), np.bool_), np.empty(dim, np.float32)
    for batch in range(len(edges) - 1):
        for row in range(edges[batch], edges[batch + 1]):
            ahead = min(row + _LOOK_AHEAD, len(true) - 1)
            prefetch(entities, true[ahead, 0])
            prefetch(entities, true[ahead, 2])
            prefetch(entities, false[ahead, 2 if false[ahead, 0] == true[ahead, 0] else 0])
            h, r, t, false_h, false_t = true[row, 0], true[row, 1], true[row, 2], false[row, 0], false[row, 2]
            loss = margin
            for i in range(dim):
                loss += abs(entities[h, i] + relations[r, i] - entities[t, i])
                loss -= abs(entities[false_h, i] + relations[r, i] - entities[false_t, i])
            if loss <= 0:
                continue
            total += float(loss)
            for head, tail, direction in ((h, t, np.float32(1)), (false_h, false_t, np.float32(-1))):
                for i in range(dim):
                    signs[i] = (
                        direction if entities[head, i] + relations[r, i] > entities[tail, i] else -direction
                    )
                for i in range(dim):
                    entity_slopes[head, i] += signs[i]
                for i in range(dim):
                    entity_slopes[tail, i] -= signs[i]
                for i in range(dim):
                    relation_slopes[r, i] += signs[i]
                touched[head] = touched[tail] = True
        for r in range(len(relations)):
            for i in range(dim):
                relations[r, i] -= rate * relation_slopes[r, i]
                relation_slopes[r, i] = 0
        for e in range(len(entities)):
            if touched[e]:
                touched[e], square = False, np.float32(0)
                for i in range(dim):
                    entities[e, i] -= rate * entity_slopes[e, i]
                    entity_slopes[e, i] = 0
                for i in range(dim):
                    square += entities[e, i] * entities[e, i]
                scale = np.float32(1) / np.sqrt(square) if square > 0 else np.float32(0)
                for i in range(dim):
                    entities[e, i] *= scale
    return total / len(true)
