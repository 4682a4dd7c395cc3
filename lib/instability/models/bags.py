"""Sentences as rows of an embedding, and as the means of those rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse

_STRANGER_RANGE = 0.25


@dataclass(frozen=True)
class Sentences:
    """Sentence i is `tokens[starts[i]:starts[i + 1]]`.

    A token indexes `rows`, the embedding rows that the task uses, and after them the `strangers`: unknown words
    that each have a random vector. With no strangers, `len(rows)` stands for any unknown word.
    """

    rows: np.ndarray
    tokens: np.ndarray
    starts: np.ndarray
    strangers: int = 0

    @cached_property
    def _averager(self) -> sparse.csr_array:
        count, size = len(self.starts) - 1, len(self.rows) + self.strangers
        known = self.tokens < size
        sentence = np.repeat(np.arange(count), np.diff(self.starts))[known]
        weights = (1 / np.bincount(sentence)[sentence]).astype(np.float32)
        return sparse.csr_array((weights, (sentence, self.tokens[known])), shape=(count, size))

    def with_strangers(self, vectors: np.ndarray) -> np.ndarray:
        """`vectors`, one for each of `rows`, and then the strangers'. Those are the same for every embedding."""
        shape = (self.strangers, vectors.shape[1])
        extra = np.random.default_rng(0).uniform(-_STRANGER_RANGE, _STRANGER_RANGE, shape)
        return np.vstack([vectors, extra], dtype=np.float32)

    def means(self, vectors: np.ndarray) -> np.ndarray:
        """Each sentence's mean vector, or zero if it has none. `vectors` has one row for each of `rows`."""
        return self._averager @ self.with_strangers(vectors)


def look_up(
    sentences: Iterable[Sequence[str]], words: Sequence[str], keep_unknown: bool = False
) -> Sentences:
    """A token that is not among `words` is tried again in lower case. `keep_unknown` makes the rest strangers."""
    index, strangers = {word: row for row, word in enumerate(words)}, dict[str, int]()

    @cache
    def row_of(token: str) -> int:
        row = index.get(token, index.get(token.lower()))
        if row is None:
            return len(words) + (strangers.setdefault(token, len(strangers)) if keep_unknown else 0)
        return row

    found = [list(map(row_of, sentence)) for sentence in sentences]
    used, tokens = np.unique(
        [row for sentence in found for row in sentence] + [len(words)], return_inverse=True
    )
    starts = np.cumsum([0, *map(len, found)])
    return Sentences(used[used < len(words)], tokens[:-1].astype(np.int32), starts, len(strangers))
