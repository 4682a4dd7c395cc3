"""What new vectors do to a model or an index that was built on the old ones. A rotation matters here."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from instability.adapter import FEWEST_ROWS
from instability.embedding import unit_rows
from instability.measures.knn import TIE_TOLERANCE
from instability.nearest import nearest
from instability_tool.distances import QUERIES, SEED
from instability_tool.sides import Shared, Side, slices

# With this many words a dimension, a map does as well on new words as on those that it was fitted on.
_AMPLE_WORDS_A_DIMENSION = 100


class Frozen:
    """The cases are the new vectors as they are ("frozen"), "aligned" and "adapted".

    A map looks better on the words that it was fitted on. So it is fitted again without some words, and what it
    loses on those is charged to its score.
    """

    def __init__(self, shared: Shared, k: int) -> None:
        self.shared, self.k = shared, k
        self._distances: dict[str, np.ndarray] = {}

    def distances(self, case: str) -> np.ndarray:
        """Each shared word's cosine distance."""
        if case not in self._distances:
            self._distances[case] = _cosine_distances(self.shared, _move(self.shared, case))
        return self._distances[case]

    def flips(self, case: str) -> float:
        flips = _random_flips(self.distances(case))
        if case == "frozen" or not self._split:
            return flips
        held, rest = self._split
        seen, unseen = (_random_flips(_cosine_distances(held, _move(p, case))) for p in (self.shared, rest))
        return min(flips + max(unseen - seen, 0), 100)

    def recalls(self, cases: Sequence[str], words: list[str]) -> dict[str, float]:
        """The percent of its `k` results that an old index of `words` still returns when the query is new."""
        vectors = self.shared.old.of(words)
        is_live = vectors.any(axis=1)
        index, live = unit_rows(vectors[is_live].astype(np.float64)), list(compress(words, is_live.flat))
        asked = [live[row] for row in np.random.default_rng(SEED).permutation(len(live))[:QUERIES]]
        old, moves = Side("", live, index), [_move(self.shared, case) for case in cases]
        recalls = dict(zip(cases, self._recalls(old, asked, moves), strict=True))
        if self._split:
            held, rest = self._split
            found = self._recalls(old, held.words, moves + [_move(rest, case) for case in cases])
            for case, seen, unseen in zip(cases, found, found[len(cases) :], strict=False):
                recalls[case] = max(recalls[case] - max(seen - unseen, 0), 0)
        return recalls

    def _recalls(self, searched: Side, asked: list[str], moves: list[Callable]) -> list[float]:
        """A word is not its own result, and one that ties with a right result is right."""
        index, rows, new = searched.vectors, searched.index, self.shared.new
        before = unit_rows(self.shared.old.of(asked).astype(np.float64))
        own = np.array([(query, rows[word]) for query, word in enumerate(asked) if word in rows], np.int64)
        queries = np.vstack([before, *(move(new.of(asked)) for move in moves)])
        barred = np.vstack([np.add(own.reshape(-1, 2), (i * len(asked), 0)) for i in range(len(moves) + 1)])
        results = np.split(nearest(queries, index, self.k, barred=barred), len(moves) + 1)
        right, *found = (_cosines(before, index, each) for each in results)
        least = right.min(axis=1, keepdims=True) - TIE_TOLERANCE
        return [100 * float(np.mean(cosines >= least)) for cosines in found]

    @cached_property
    def _split(self) -> tuple[Shared, Shared] | None:
        """The words that are held out, and the rest. The rest stay more than the dimensions, if they can."""
        shared, dim = self.shared, max(self.shared.old.dim, self.shared.new.dim)
        count = len(shared.words)
        if not FEWEST_ROWS < count < _AMPLE_WORDS_A_DIMENSION * dim or shared.identical:
            return None
        held = min(QUERIES, count // 5, (count - dim) // 2 if count > dim else count)
        order = np.random.default_rng(SEED).permutation(count)
        first, second = (
            Shared(shared.old, shared.new, words=[shared.words[row] for row in rows])
            for rows in np.split(order, [max(held, 1)])
        )
        return first, second


def _move(shared: Shared, case: str) -> Callable[[np.ndarray], np.ndarray]:
    if case == "aligned":
        return lambda vectors: vectors @ shared.rotation
    return shared.adapter if case == "adapted" else np.asarray


def _cosines(queries: np.ndarray, index: np.ndarray, results: np.ndarray) -> np.ndarray:
    parts = slices(len(queries), results.shape[1] * index.shape[1])
    return np.vstack([np.einsum("qkd,qd->qk", index[results[part]], queries[part]) for part in parts])


def _cosine_distances(shared: Shared, move: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """It is 1 for a word that is zero on one side, and 0 if it is zero on both."""
    parts = []
    for x, y in shared.blocks():
        y = move(y)
        products, *squares = (np.einsum("ij,ij->i", a, b) for a, b in ((x, y), (x, x), (y, y)))
        lengths = np.sqrt(squares).prod(axis=0)
        parts.append(np.where((x == y).all(axis=1), 0, 1 - products / np.where(lengths, lengths, 1)))
    return np.clip(np.concatenate(parts), 0, 2)


def _random_flips(distances: np.ndarray) -> float:
    """The percent of words that a random linear classifier flips. A move by the angle θ flips with chance θ/π."""
    return float(100 * np.mean(np.arccos(1 - distances)) / np.pi)
