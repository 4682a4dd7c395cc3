"""What every reader returns, and the checks of words and values that they share."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from instability.data.vectors.content import check_dimension
from instability.embedding import float_type
from instability.errors import InputError

# A word that was cut within a character. A lone byte from 0xE0 up is likelier an accented letter.
_CUT_END = re.compile(rb"[\x00-\x7f]*([\xc2-\xdf]|[\xe0-\xf4][\x80-\xbf]{1,2})")
_MOVED_AT_ONCE = 4096


@dataclass
class Rows:
    """`words` is None where the file does not name its rows. `place(row)` says where a row is in the file."""

    words: list[str] | None
    vectors: np.ndarray
    notes: list[str] = field(default_factory=list)
    place: Callable[[int], str] = lambda row: f"row {row + 1}"


def quoted(text: str | bytes) -> str:
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def some(words: Sequence[str]) -> str:
    return ", ".join(map(quoted, words[:3])) + (f" and {len(words) - 3:,} more" if len(words) > 3 else "")


def note_spaces(words: Sequence[str], notes: list[str]) -> None:
    if spaced := [word for word in words if " " in word]:
        notes.append(f"words that hold a space were kept whole: {some(spaced)}.")


def decode_words(raw: Sequence[bytes], notes: list[str]) -> list[str]:
    """UTF-8, unless the whole vocabulary speaks for cp1252."""
    words = [word.decode(errors="replace") for word in raw]
    broken = [i for i, word in enumerate(words) if "\ufffd" in word and word.encode() != raw[i]]
    if not broken:
        return words
    has_utf8 = any(not word.replace("\ufffd", "").isascii() for word in words)
    if has_utf8 or all(_CUT_END.fullmatch(raw[i]) for i in broken):
        notes.append(f"bytes that are not UTF-8 became U+FFFD in {some([words[i] for i in broken])}.")
        return words
    words = [word.decode("cp1252", "replace") for word in raw]
    notes.append(f"it is not UTF-8, so it was read as Windows-1252: {some([words[i] for i in broken])}.")
    return words


def as_words(ids: Iterable[Any], name: str, notes: list[str]) -> list[str]:
    """Ids as text, so that the integer 7 in one file is the word "7" in another."""
    ids = list(ids.tolist() if hasattr(ids, "tolist") else ids)
    if all(isinstance(value, bytes) for value in ids):
        return decode_words(ids, notes)
    for row, value in enumerate(ids):
        if isinstance(value, float) and value.is_integer():
            ids[row] = int(value)
        elif not isinstance(value, str | int | np.integer):
            raise InputError(f"{name}, row {row + 1}: the id is {value!r:.40}, not text or a whole number.")
    return [str(value) for value in ids]


def check_count(claimed: int, found: int, name: str) -> None:
    if claimed != found:
        raise InputError(f"{name}, line 1: the header says {claimed:,} words, but the file has {found:,}.")


def checked(rows: Rows, name: str) -> Rows:
    """`rows` with finite floats and no word twice. Vectors that the reader owns are compacted in place."""
    vectors, words = rows.vectors, rows.words
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {vectors.dtype} of shape {vectors.shape}, not a matrix of real numbers."
        )
    if not len(vectors):
        raise InputError(f"{name} holds no vectors.")
    check_dimension(vectors.shape[1], name)
    if words is not None and len(words) != len(vectors):
        raise InputError(f"{name} has {len(vectors):,} vectors, but there are {len(words):,} words for them.")
    vectors = vectors.astype(float_type(vectors), order="C", copy=not vectors.flags.writeable)
    if not (np.isfinite(vectors.min()) and np.isfinite(vectors.max())):
        row = int(np.flatnonzero(~np.isfinite(vectors).all(axis=1))[0])
        kind = "NaN" if np.isnan(vectors[row]).any() else "infinity"
        whose = f" in the vector of {quoted(words[row])}" if words else ""
        raise InputError(f"{name}, {rows.place(row)}: non-finite value ({kind}){whose}.")
    if words is not None and len(set(words)) < len(words):
        first: dict[str, int] = {}
        repeated = [word for row, word in enumerate(words) if first.setdefault(word, row) != row]
        rows.notes.append(f"a repeated word keeps its first vector: {some(repeated)}.")
        kept = np.array(list(first.values()))
        for start in range(0, len(kept), _MOVED_AT_ONCE):
            part = kept[start : start + _MOVED_AT_ONCE]
            vectors[start : start + len(part)] = vectors[part]
        words, vectors = list(first), vectors[: len(kept)]
    return Rows(words, vectors, [f"{name}: {note}" for note in rows.notes])
