"""A file of spaced tokens as rows of a vocabulary. In Python, this would take as long as an epoch of CBOW."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from instability.models.compiled import compiled_exactly

LINE_END = -1
_BLOCK_BYTES, _SPACE, _NEWLINE = 2**22, ord(" "), ord("\n")
# FNV-1a. A word is known by its 64-bit hash alone.
_EMPTY, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def file_chunks(path: Path, words: Sequence[str], chunk_tokens: int) -> Iterator[np.ndarray]:
    """The rows of the known words of a `write_tokens` file, in chunks of whole lines. `LINE_END` borders each line."""
    slots = 1 << (4 * len(words)).bit_length()
    hashes, rows = np.zeros(slots, np.uint64), np.full(slots, -1, np.int32)
    spelled = "".join(f"{word} " for word in words).encode(errors="replace")
    _scan(np.frombuffer(spelled, np.uint8), hashes, rows, True)
    ids = np.array([LINE_END], np.int32)
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            ids = np.r_[ids, _scan(np.frombuffer(block, np.uint8), hashes, rows, False)]
            ends, start = np.flatnonzero(ids == LINE_END), 0
            while (line := np.searchsorted(ends, start + chunk_tokens - 1)) < len(ends):
                yield ids[start : ends[line] + 1]
                start = ends[line]
            ids = ids[start:]
    yield ids


@compiled_exactly
def _scan(text: np.ndarray, hashes: np.ndarray, rows: np.ndarray, learns: bool) -> np.ndarray:
    """The rows of the known tokens, by an open hash table. If it `learns`, each token is the next row."""
    ids, count, key, mask = np.empty(len(text) + 1, np.int32), 0, _EMPTY, len(rows) - 1
    for byte in text:
        if byte != _SPACE and byte != _NEWLINE:
            key = (key ^ np.uint64(byte)) * _PRIME
            continue
        slot = int(key >> np.uint64(20)) & mask
        while rows[slot] >= 0 and hashes[slot] != key:
            slot = (slot + 1) & mask
        if learns:
            hashes[slot], rows[slot] = key, count
        ids[count], key = rows[slot], _EMPTY
        count += rows[slot] >= 0
        if byte == _NEWLINE:
            ids[count] = LINE_END
            count += 1
    return ids[:count]
