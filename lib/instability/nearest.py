"""Exact search, a block of documents at a time, so that it needs little memory beyond theirs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from instability.embedding import magnitude, unit_rows
from instability.machine.device import full_float32, to_device, to_numpy

# A block's scores stay in the processor's cache. A GPU wants larger ones.
_QUERIES_AT_ONCE, _DOCUMENTS_AT_ONCE, _DOCUMENTS_ON_A_DEVICE = 1024, 1024, 2**16
# BLAS sums a ragged edge in another order, so `stored` might turn two equal documents into unequal ones.
_EVEN_WIDTH = 64
# Relative to a query's best score, more than a product's rounding.
_ROUNDING = 1e-5
_VALUES_AT_ONCE = 2**17


def nearest(
    queries: np.ndarray,
    documents: np.ndarray,
    k: int,
    device: str | None = None,
    *,
    score: str = "cosine",
    rows: np.ndarray | None = None,
    barred: np.ndarray | None = None,
    stored: Callable[[np.ndarray], np.ndarray] | None = None,
    progress: Callable[[int], Any] = int,
) -> np.ndarray:
    """The rows of the `k` documents (n, d) nearest to each of the queries (q, d), nearest first. Shape (q, k).

    `score` is "cosine" or "dot". `rows` are those to search, and a tie goes to the earlier one. `barred` (m, 2) are
    pairs of a query and a row that it must not find; a place that is left empty holds −1, −2, … by its rank.
    `stored` turns a block of documents into what an index would hold. `device` is torch's, or None for NumPy.
    `progress` hears of each block's size.
    """
    rows = np.arange(len(documents)) if rows is None else rows
    k = min(k, len(rows))
    step = max(k, _DOCUMENTS_AT_ONCE if device in (None, "cpu") else _DOCUMENTS_ON_A_DEVICE)
    short = _unit_float32(queries) / np.float32(256)
    bars = _by_position(barred, rows, len(documents))
    rankings = [
        _Ranking(short[start : start + _QUERIES_AT_ONCE], k, bars - [start, 0], device)
        for start in range(0, len(queries), _QUERIES_AT_ONCE)
    ]
    # Against such short queries, float32 documents cannot overflow. Tiny or wider ones must be scaled to fit.
    fits = documents.dtype == np.float32 and np.abs(documents[:_DOCUMENTS_AT_ONCE]).max(initial=0) > 1e-18
    scale = magnitude(documents) if score == "dot" and not fits else 1
    for start, count, block in _blocks(documents, rows, step, stored):
        if score == "dot":
            block = (block if scale == 1 else block / scale).astype(np.float32, copy=False)
        else:
            block = _unit_float32(block)
        on_device = to_device(block[:count], device)
        for ranking in rankings:
            ranking.add(block, on_device, start)
        progress(count)
    found = rows[np.concatenate([ranking.best() for ranking in rankings])]
    is_filled = np.concatenate([ranking.scores for ranking in rankings]) > -np.inf
    return np.where(is_filled, found, -1 - np.arange(k))


def _by_position(barred: np.ndarray | None, rows: np.ndarray, count: int) -> np.ndarray:
    """The pairs of a query and a position in `rows`, in order of position. A row that is not searched has −1."""
    if barred is None:
        return np.empty((0, 2), np.int64)
    positions = np.full(count, -1)
    positions[rows] = np.arange(len(rows))
    pairs = np.column_stack([barred[:, 0], positions[barred[:, 1]]])
    return pairs[np.argsort(pairs[:, 1])]


def _unit_float32(vectors: np.ndarray) -> np.ndarray:
    if vectors.dtype == np.float32:
        with np.errstate(over="ignore"):
            squares = np.vecdot(vectors, vectors)
        if squares.min() > 1e-30 and squares.max() < 1e30:
            return vectors * (1 / np.sqrt(squares))[:, None]
    return unit_rows(vectors.astype(np.float64)).astype(np.float32)


def _blocks(
    documents: np.ndarray, rows: np.ndarray, step: int, stored: Callable[[np.ndarray], np.ndarray] | None
) -> Iterator[tuple[int, int, np.ndarray]]:
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        if not stored and len(part) % _EVEN_WIDTH == 0 and (np.diff(part) == 1).all():
            block = np.ascontiguousarray(documents[part[0] : part[-1] + 1])  # as a rule, no copy
        else:
            block = documents[np.pad(part, (0, -len(part) % _EVEN_WIDTH), "edge")]
        yield start, len(part), stored(block) if stored else block


class _Ranking:
    """The best documents so far. Only scores above a query's k-th are looked at, and they soon become rare."""

    def __init__(self, queries: np.ndarray, k: int, bars: np.ndarray, device: str | None) -> None:
        self.queries, self.k, self.device = queries, k, device
        self.columns = to_device(np.ascontiguousarray(queries.T), device)
        self.bars = np.ascontiguousarray(bars[(bars[:, 0] >= 0) & (bars[:, 0] < len(queries))].T)
        self.scores = np.full((len(queries), k), -np.inf, np.float32)
        self.positions = np.zeros((len(queries), k), np.int64)
        self.floor = to_device(self.scores[:, -1:], device)
        self.found: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, block: np.ndarray, on_device: Any, start: int) -> None:
        count = len(on_device)
        with full_float32(self.device):
            scores = (on_device @ self.columns).T  # this way round is faster, and so is the maximum
        asking, barred = self.bars[:, slice(*np.searchsorted(self.bars[1], [start, start + count]))]
        if len(barred):
            scores[to_device(asking, self.device), to_device(barred - start, self.device)] = -np.inf
        # Late in a search, most queries find nothing in a block, and a maximum is the cheapest way to tell.
        greatest = self._greatest(scores)
        live = self._true(greatest > self.floor[:, 0])
        scores, floor = scores[live], self.floor[live]
        is_hit = scores > floor
        if count > self.k and is_hit.sum() > 2 * self.scores.size:  # no more than k of a block can stay
            is_hit &= scores >= self._kth(scores) - _ROUNDING * abs(greatest[live, None])
        query, column = np.divmod(to_numpy(self._true(is_hit)), count)
        query = to_numpy(live)[query]
        self.found.append((query, start + column, self._rescored(query, block, column)))
        if sum(len(each[0]) for each in self.found) >= self.scores.size:
            self.best()

    def best(self) -> np.ndarray:
        count, k = self.scores.shape
        kept = np.repeat(np.arange(count), k), self.positions.ravel(), self.scores.ravel()
        query, position, score = map(np.concatenate, zip(kept, *self.found, strict=True))
        order = np.lexsort((-score, query))  # it is stable, and earlier documents come first
        top = order[np.searchsorted(query[order], np.arange(count))[:, None] + np.arange(k)]
        self.scores, self.positions, self.found = score[top], position[top], []
        self.floor = to_device(self.scores[:, -1:], self.device)
        return self.positions

    def _rescored(self, query: np.ndarray, block: np.ndarray, column: np.ndarray) -> np.ndarray:
        """BLAS rounds by a document's place in its block, which would split the tie between two equal ones."""
        scores, step = np.empty(len(query), np.float32), 1 + _VALUES_AT_ONCE // block.shape[1]
        for start in range(0, len(query), step):
            part = slice(start, start + step)
            scores[part] = np.vecdot(self.queries[query[part]], block[column[part]])
        return scores

    def _true(self, mask: Any) -> Any:
        return np.flatnonzero(mask) if self.device is None else mask.reshape(-1).nonzero()[:, 0]

    def _greatest(self, scores: Any) -> Any:
        return scores.max(axis=1) if self.device is None else scores.amax(dim=1)

    def _kth(self, scores: Any) -> Any:
        if self.device is None:
            return np.partition(scores, -self.k, axis=1)[:, [-self.k]]
        return scores.topk(self.k, dim=1).values[:, -1:]


def kept_shares(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each row of results (q, k), the share of `before` that is in `after`."""
    both = np.sort(np.hstack([before, after]), axis=1)
    return np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1) / before.shape[1]
