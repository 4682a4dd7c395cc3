"""An embedding's documents as a search index."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from instability.embedding import unit_rows
from instability.machine.device import device_for
from instability.nearest import kept_shares, nearest
from instability_tool.sides import Side, slices

# What one search takes on a core for each product, on a card for each stored value, and of the card's memory.
_SECONDS_A_PRODUCT, _SECONDS_A_VALUE, _CARD_BYTES = 3e-11, 3e-9, 2**31


def search_device(name: str, sides: Sequence[Side], queries: int) -> str | None:
    """One device for all the `sides`. None is the CPU, where search runs in NumPy."""
    values, room = max(side.vectors.size for side in sides), 4 * queries * max(side.dim for side in sides)
    device = device_for(
        name, queries * values * _SECONDS_A_PRODUCT, values * _SECONDS_A_VALUE, _CARD_BYTES + room
    )
    return None if device == "cpu" else device


@dataclass(frozen=True, eq=False)
class Index:
    """Results are rows of `side`. Ties go in the order of the `old` side, so that a new order is no change.

    `excluded` has the documents that each query must not find. A place that this leaves empty is negative.
    """

    side: Side
    old: Side
    device: str | None
    score: str = "cosine"
    excluded: Sequence[Collection[str]] = ()
    progress: Callable[[int], Any] = int

    def __len__(self) -> int:
        return len(self.side.words) - self.side.extra

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each document's row in the old side. Added ones come after those."""
        if self.side is self.old:
            return np.arange(len(self))
        known, added = self.old.index, len(self.old.words)
        words = self.side.words
        return np.fromiter((known.get(words[row], added + row) for row in range(len(self))), np.int64)

    @cached_property
    def _barred(self) -> np.ndarray | None:
        rows = self.side.index
        pairs = [
            (query, rows[key]) for query, keys in enumerate(self.excluded) for key in keys if key in rows
        ]
        return np.array(pairs, np.int64) if pairs else None

    def search(self, queries: np.ndarray, k: int, stored: Callable | None = None) -> np.ndarray:
        return nearest(
            queries,
            self.side.vectors,
            k,
            self.device,
            score=self.score,
            rows=np.argsort(self.numbers, kind="stable"),
            barred=self._barred,
            stored=stored,
            progress=self.progress,
        )

    def rescored(self, queries: np.ndarray, short_lists: np.ndarray) -> np.ndarray:
        """Each query's short list, in the order of the full vectors' scores."""
        scores = np.empty(short_lists.shape)
        for part in slices(len(queries), short_lists.shape[1] * self.side.dim):
            rows = short_lists[part]
            documents = self.side.vectors[rows.ravel()].astype(np.float64)
            documents = unit_rows(documents) if self.score == "cosine" else documents
            scores[part] = np.einsum("qkd,qd->qk", documents.reshape(*rows.shape, -1), queries[part])
        is_empty = short_lists < 0
        order = np.lexsort((self.numbers[short_lists], -scores, is_empty))
        return np.where(is_empty, short_lists, np.take_along_axis(short_lists, order, axis=1))

    def numbered(self, results: np.ndarray) -> np.ndarray:
        """`results` in a form that compares between indexes."""
        return np.where(results < 0, results, self.numbers[results])

    def ids(self, results: np.ndarray) -> list[list[str]]:
        return [[self.side.words[row] for row in rows if row >= 0] for rows in results.tolist()]


def changes(before: np.ndarray, after: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """For each query, the share of its top `k` that stays, and whether its first result changes."""
    return {"overlap": kept_shares(before[:, :k], after[:, :k]), "first_changed": before[:, 0] != after[:, 0]}
