"""The k-nearest-neighbour measure: how many of its neighbours a word keeps.

It ranks whole rows itself: its rule for ties needs float64, and at 1,000 neighbours `nearest` would save nothing.
"""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from instability.embedding import whole_number
from instability.errors import InputError
from instability.machine.device import to_device, to_numpy
from instability.measures import float32
from instability.measures.pair import Matrix, Pair

# Cosines this close are tied, and tied words rank in row order. It is well above float32's rounding,
# so a scaled or rotated copy of a quantized matrix breaks its many ties in the same way.
TIE_TOLERANCE = 1e-6
_BLOCK_ENTRIES = 2**23
_FEWEST_BLOCK_ROWS = 128  # thinner products are bound by memory, not arithmetic


def nearest_neighbours(matrix: Matrix, queries: np.ndarray, k: int) -> np.ndarray:
    """The rows nearest by cosine to each of the non-zero rows `queries`, nearest first. Shape (q, k)."""
    others = np.count_nonzero(matrix.row_norms) - 1
    if k > others:
        raise InputError(
            f"k is {k}, but a word in {matrix.name} has only {max(others, 0)} possible neighbours"
        )
    neighbours = np.empty((len(queries), k), np.int64)
    for position, (words, cosines) in enumerate(_cosine_rows(matrix, queries, k)):
        best = _top(cosines, k)
        neighbours[position] = best if words is None else words[best]
    return neighbours


def _cosine_rows(
    matrix: Matrix, queries: np.ndarray, k: int
) -> Iterator[tuple[np.ndarray | None, np.ndarray]]:
    """For each query, the words that may be among its `k` nearest, in row order, and their cosines. None is all."""
    device = matrix.device
    zero_rows = to_device(np.flatnonzero(matrix.row_norms == 0), device)
    lengths = np.where(matrix.row_norms == 0, 1, matrix.row_norms)
    cosines_of = _cosines(matrix, lengths)
    block = max(_BLOCK_ENTRIES // len(lengths), _FEWEST_BLOCK_ROWS)
    for start in range(0, len(queries), block):
        own = to_device(queries[start : start + block], device)
        cosines = cosines_of(own)
        cosines[:, zero_rows] = cosines[to_device(np.arange(len(own)), device), own] = -np.inf
        yield from _short_lists(cosines, k) if device else ((None, row) for row in cosines)


def _cosines(matrix: Matrix, lengths: np.ndarray) -> Callable[[Any], Any]:
    """What gives some rows' cosines with all rows, to float64's precision."""
    if matrix.codes and lengths.max() ** 2 < float32.EXACT_UP_TO:
        codes = matrix.codes.numbers

        def from_codes(own: np.ndarray) -> np.ndarray:
            cosines = codes[own] @ codes.T * (1 / lengths)
            return np.multiply(cosines, 1 / lengths[own, None], out=cosines)

        return from_codes
    unit = matrix.values / to_device(lengths[:, None], matrix.device)
    return lambda own: unit[own] @ unit.T


def _short_lists(cosines: Any, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Only the largest cosines leave the device: enough of them that every run of ties at the k-th has ended."""
    count, total = k, cosines.shape[1]
    while True:
        count = min(2 * count + 32, total)
        values, words = cosines.topk(count, dim=1)
        if count == total or (values[:, k - 1 : -1] - values[:, k:] > TIE_TOLERANCE).any(dim=1).all():
            words, order = words.sort(dim=1)
            return zip(to_numpy(words), to_numpy(values.gather(1, order)), strict=True)


def _kth_largest(values: np.ndarray, k: int) -> float:
    """A sample gives a bound that a few more than `k` values pass, and those are far quicker to partition."""
    sample, rank = values[::16], k // 12 + 6
    if 2 * rank < len(sample):
        passing = np.flatnonzero(values >= np.partition(sample, -rank)[-rank])
        values = values[passing] if len(passing) >= k else values
    return np.partition(values, -k)[-k]


def _top(cosines: np.ndarray, k: int) -> np.ndarray:
    floor = _kth_largest(cosines, k)
    while True:  # follow a run of ties past the k-th word, so that every k gives the same ranking
        candidates = np.flatnonzero(cosines >= floor - TIE_TOLERANCE)
        values = cosines[candidates]
        order = np.argsort(-values)
        values = values[order]
        if values[-1] >= floor - TIE_TOLERANCE / 1000:
            break
        floor = values[-1]
    tie_groups = np.zeros(len(order), np.int64)
    np.cumsum(values[:-1] - values[1:] > TIE_TOLERANCE, out=tie_groups[1:])
    return np.sort(tie_groups << 32 | candidates[order])[:k] & 0xFFFFFFFF


# A matrix that is held against several others is searched once.
_last_search: WeakKeyDictionary[Matrix, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def _neighbours(matrix: Matrix, queries: np.ndarray, k: int) -> np.ndarray:
    asked, found = _last_search.get(matrix, (queries, np.empty((0, 0))))
    if found.shape[1] == k and np.array_equal(asked, queries):
        return found
    found = nearest_neighbours(matrix, queries, k)
    _last_search[matrix] = queries, found
    return found


def overlap_curve(pair: Pair, largest_k: int, queries: int, seed: int) -> np.ndarray:
    """The k-NN overlap at every k from 1 to `largest_k`, from one ranking. Shape (largest_k,)."""
    return overlap_between(pair.x, pair.y, largest_k, queries, seed)


def overlap_between(x: Matrix, y: Matrix, largest_k: int, queries: int, seed: int) -> np.ndarray:
    in_x, in_y = x.row_norms > 0, y.row_norms > 0
    words = np.flatnonzero(in_x | in_y)
    if queries < len(words):
        words = np.sort(np.random.default_rng(seed).choice(words, queries, replace=False))
    # A word that is zero on one side has no neighbours there, so it keeps none.
    ranked = words[in_x[words] & in_y[words]]
    x_lists, y_lists = (_neighbours(matrix, ranked, largest_k) for matrix in (x, y))
    ranks = np.arange(largest_k)
    # Sorted by word, one that is in both lists stands twice in a row. It is shared from the later of its two ranks.
    both = np.sort(np.hstack([x_lists << 32 | ranks, y_lists << 32 | ranks]), axis=1)
    later = both[:, 1:][both[:, 1:] >> 32 == both[:, :-1] >> 32] & 0xFFFFFFFF
    return np.cumsum(np.bincount(later, minlength=largest_k)) / (len(words) * (ranks + 1))


def knn_overlap(x: Any, y: Any, k: int = 5, queries: int = 1000, seed: int = 0) -> float:
    """The share of a word's `k` nearest neighbours in `x` (n, d_x) that it keeps in `y` (n, d_y). 1 is stable.

    The mean is over `queries` words drawn with `seed`, or over all words if there are no more than that.
    """
    k, queries, seed = (
        whole_number(k, "k", 1),
        whole_number(queries, "queries", 1),
        whole_number(seed, "seed", 0),
    )
    return float(overlap_curve(Pair(x, y), k, queries, seed)[-1])
