"""Raw floats: word2vec binary, where a word and a space come before each vector, and .fvecs, where its length does."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from instability.data.messages import quoted
from instability.data.text import blocks
from instability.errors import InputError
from instability_tool.readers.vectors.content import MOST_DIMENSIONS, check_dimension
from instability_tool.readers.vectors.rows import Rows, check_count, decode_words, note_spaces

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)? *(\d{1,30})[ \t]+(\d{1,30}) *\r?\n")
_TEXT_END = re.compile(rb"(?i)[ \t,;][-+]?([\d.,]+(e[-+]?\d+)?|nan|inf)\s*$")
_LONGEST_WORD = 2**12
_WORD = re.compile(rb"(?:\r?\n)?([^\x00\n ]{0,%d}) " % _LONGEST_WORD)
_MORE_OF_WORD = re.compile(rb"[^\x00-\x20]{0,100} ")
# The format does not say how its floats are stored. The usual way comes first.
_FLOATS = ("<f4", "<f8", ">f4")


def is_binary(head: bytes) -> bool:
    header = _HEADER.match(head)
    if not header:
        return False
    body = head[header.end() :]
    lines = [line for line in body.split(b"\n", 50)[:50] if line.strip()]
    is_text = 2 * sum(bool(_TEXT_END.search(line[-40:])) for line in lines) >= len(lines)
    return not is_text and bool(re.search(rb"[\x00-\x08\x0e-\x19\x80-\xff]", body))


def _is_plausible(values: bytes, dtype: np.dtype) -> bool:
    """Floats that are read at the wrong offset, or of the wrong type, have wild exponents."""
    sizes = np.abs(np.frombuffer(values, dtype))
    with np.errstate(invalid="ignore"):
        return bool(np.all((sizes == 0) | ((sizes > 1e-15) & (sizes < 1e6))))


def _word_end(buffer: bytes, end: int, size: int, dtype: np.dtype) -> int:
    """gensim writes words that hold spaces as they are. The vector starts where the floats make sense."""
    if not _MORE_OF_WORD.match(buffer, end) or _is_plausible(buffer[end : end + size], dtype):
        return end
    later = end
    while (more := _MORE_OF_WORD.match(buffer, later)) and more.end() <= min(len(buffer) - size, end + 1000):
        later = more.end()
        if _is_plausible(buffer[later : later + size], dtype):
            return later
    return end


def _entries(
    content: Iterable[bytes], at: int, dim: int, dtype: np.dtype, name: str
) -> Iterator[tuple[bytes, bytes]]:
    size, buffer, count = dim * dtype.itemsize, b"", 0
    for block in chain(content, [b""]):
        buffer += block
        reserve = size + 2 * _LONGEST_WORD if block else 0
        while len(buffer) - at > reserve and (block or buffer[at : at + size + 2].strip()):
            word, count = _WORD.match(buffer, at), count + 1
            if not word or word.end() + size > len(buffer):
                raise InputError(
                    f"{name}, word {count:,}: expected a word and {dim} binary values at {quoted(buffer[at:][:20])}. "
                    "The file is cut short, or its header gives the wrong dimension."
                )
            end = _word_end(buffer, word.end(), size, dtype)
            yield buffer[word.start(1) : end - 1], buffer[end : end + size]
            at = end + size
        buffer, at = buffer[at:], 0


def _float_type(head: bytes, start: int, dim: int) -> np.dtype:
    for dtype in map(np.dtype, _FLOATS):
        fitting = max(min(len(head) // (8 * dim + 200), 8), 2)
        try:
            first = list(islice(_entries([head], start, dim, dtype, ""), fitting))
        except InputError:
            continue
        if all(_is_plausible(values, dtype) for _, values in first):
            return dtype
    return np.dtype(_FLOATS[0])


def read_binary(stream: IO[bytes], head: bytes, name: str) -> Rows:
    header = _HEADER.match(head)
    assert header
    count, dim = int(header[1]), int(header[2])
    check_dimension(dim, f"{name}, line 1")
    dtype, raw, values = _float_type(head, header.end(), dim), [], bytearray()
    for word, vector in _entries(blocks(stream), header.end(), dim, dtype, name):
        raw.append(word)
        values += vector
    check_count(count, len(raw), name)
    notes: list[str] = []
    words = decode_words(raw, notes)
    note_spaces(words, notes)
    return Rows(words, np.frombuffer(values, dtype).reshape(-1, dim), notes, lambda row: f"word {row + 1:,}")


def is_fvecs(head: bytes) -> bool:
    dim = int.from_bytes(head[:4], "little")
    return 1 <= dim <= MOST_DIMENSIONS and head[4 + 4 * dim :][:4] == head[:4]


def read_fvecs(path: Path, name: str) -> Rows:
    content = np.fromfile(path, "<i4")
    width = int(content[0]) + 1
    if path.stat().st_size % (4 * width) or (content[::width] != content[0]).any():
        raise InputError(f"{name} is an .fvecs file that is cut short, or whose vectors differ in length.")
    vectors = content.reshape(-1, width)[:, 1:].view("<f4")
    if vectors[:100].any() and np.abs(vectors[:100]).max() < 1e-30:
        raise InputError(
            f"{name} holds whole numbers, as an .ivecs file of neighbours does. Give the .fvecs file."
        )
    return Rows(None, vectors)
