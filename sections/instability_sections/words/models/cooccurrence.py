"""Sparse co-occurrence counts, a chunk of text at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from instability.models.compiled import compiled_exactly
from instability.models.token_ids import LINE_END


def count_cooccurrences(
    lines: Iterable[list[str]], words: Sequence[str], window: int, chunk_tokens: int = 2**21
) -> sparse.csr_array:
    """The upper triangle of the symmetric counts. A pair at distance t in one line counts 1/t.

    As in GloVe's own counter, words outside the vocabulary are dropped before distances are taken.
    """
    size = len(words)
    # Sums of like size are merged, which keeps the work near linear in the length of the text.
    partial_sums = [sparse.csr_array((size, size), dtype=np.float64)]
    for ids in id_chunks(lines, words, chunk_tokens):
        total = sparse.csr_array(_count_chunk(ids, size, window), shape=(size, size))
        while partial_sums and partial_sums[-1].nnz <= 2 * total.nnz:
            total = total + partial_sums.pop()
        partial_sums.append(total)
    total = sum(reversed(partial_sums[:-1]), partial_sums[-1])
    total.sort_indices()
    return total


def id_chunks(lines: Iterable[list[str]], words: Sequence[str], chunk_tokens: int) -> Iterator[np.ndarray]:
    """The rows of the known words, in chunks of whole lines, with `LINE_END` before and after each line."""
    index = {word: position for position, word in enumerate(words)}
    ids = [LINE_END]
    for line in lines:
        ids += [position for position in map(index.get, line) if position is not None]
        ids.append(LINE_END)
        if len(ids) >= chunk_tokens:
            yield np.array(ids, np.int32)
            ids = [LINE_END]
    yield np.array(ids, np.int32)


@compiled_exactly
def _count_chunk(ids: np.ndarray, size: int, window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR arrays. Each word's occurrences are visited together, so its row is summed in the CPU's cache."""
    latest, earlier = np.full(size, -1), np.empty(len(ids), np.int64)
    for position in range(len(ids)):
        if ids[position] != LINE_END:
            earlier[position], latest[ids[position]] = latest[ids[position]], position
    most = min(len(ids) * window, size * (size + 1) // 2)
    values, columns, starts = np.empty(most), np.empty(most, np.int32), np.zeros(size + 1, np.int32)
    row, touched, filled = np.zeros(size), np.empty(size + 1, np.int32), 0
    for word in range(size):
        position, count = latest[word], 0
        while position >= 0:
            for direction in (-1, 1):
                for distance in range(1, window + 1):
                    other = ids[position + direction * distance]
                    if other == LINE_END:
                        break
                    touched[count] = other
                    count += row[other] == 0
                    row[other] += 1 / distance
            position = earlier[position]
        for other in touched[:count]:
            if other >= word:
                values[filled], columns[filled] = row[other], other
                filled += 1
            row[other] = 0
        starts[word + 1] = filled
    return values[:filled].copy(), columns[:filled].copy(), starts
