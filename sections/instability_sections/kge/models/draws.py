"""TransE's training examples: true triples in batches, each with a false twin that is no training triple."""

from typing import Any

import numpy as np

from instability.models.compiled import compiled_exactly
from instability.models.draws import mix, uniform, word_keys

# In a tiny graph, every entity may be a true answer.
_MOST_REDRAWS = 100

# True triples, their false twins, and the edges of the batches.
Epoch = tuple[np.ndarray, np.ndarray, np.ndarray]


class TripleDraws:
    def __init__(self, triples: np.ndarray, entities: int, batches: int) -> None:
        self.triples, self.entities, self.batches = np.unique(triples, axis=0), entities, batches
        self._codes = _hashed(self.triples)
        # A Bloom filter that fits the CPU's cache clears most false twins with no search.
        marks = np.zeros(1 << (len(triples) // 8).bit_length(), np.uint64)
        np.bitwise_or.at(marks, self._codes % len(marks), _mark(self._codes))
        self._known = marks, np.sort(self._codes)

    def plain(self, seed: int, epoch: int) -> Epoch:
        """Batches of equal size, drawn with replacement, as the authors' code draws them."""
        random, count = np.random.default_rng([seed, 5, epoch]), len(self.triples)
        size = max(count // self.batches, 1)
        # The order within a batch changes nothing, and rows in order are read faster.
        rows = np.sort(random.integers(count, size=(min(self.batches, count), size), dtype=np.int32)).ravel()
        true = np.take(self.triples, rows, axis=0)
        false = _false_twins(true, random.bit_generator.random_raw(len(rows)), self.entities, *self._known)
        return true, false, np.arange(0, len(rows) + 1, size)

    def keyed(self, seed: int, epoch: int) -> Epoch:
        """Every triple once. Its batch and false twin depend on it, the seed and the epoch alone."""
        keys = mix(word_keys([str(epoch)], seed)[0], self._codes)
        batch = (uniform(keys) * self.batches).astype(np.min_scalar_type(self.batches))
        order = np.argsort(batch, kind="stable")
        true = np.take(self.triples, order, axis=0)
        false = _false_twins(true, keys[order], self.entities, *self._known)
        return true, false, np.r_[0, np.cumsum(np.bincount(batch))]


@compiled_exactly
def _code(head: int, relation: int, tail: int) -> np.uint64:
    return mix(mix(np.uint64(head), np.uint64(relation) << np.uint64(32)), np.uint64(tail))


@compiled_exactly
def _mark(code: Any) -> Any:
    """Four bits of a word, placed by the top of a code, or of each in an array."""
    one, six_bits = np.uint64(1), np.uint64(63)
    return (
        one << (code >> np.uint64(58))
        | one << (code >> np.uint64(52) & six_bits)
        | one << (code >> np.uint64(46) & six_bits)
        | one << (code >> np.uint64(40) & six_bits)
    )


@compiled_exactly
def _hashed(triples: np.ndarray) -> np.ndarray:
    return np.array([_code(head, relation, tail) for head, relation, tail in triples])


@compiled_exactly
def _false_twins(
    true: np.ndarray, keys: np.ndarray, entities: int, marks: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Each triple with its head or its tail, by a fair coin, replaced by an entity that makes it unknown."""
    false = true.copy()
    for row in range(len(true)):
        key, head, relation, tail = keys[row], true[row, 0], true[row, 1], true[row, 2]
        is_tail = np.int64(key & np.uint64(1))
        for _ in range(_MOST_REDRAWS):
            key = mix(key, key)
            entity = np.int64(key >> np.uint64(32)) * entities >> 32
            # Arithmetic, since a branch on a fair coin is mispredicted half the time.
            code = _code(entity + is_tail * (head - entity), relation, tail + is_tail * (entity - tail))
            is_marked = marks[np.int64(code) & (len(marks) - 1)] & _mark(code) == _mark(code)
            if not is_marked or codes[min(np.searchsorted(codes, code), len(codes) - 1)] != code:
                break
        false[row, 2 * is_tail] = entity
    return false
