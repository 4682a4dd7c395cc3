"""What every reader is asked and returns, and the checks of words and values that they share."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from instability.data.frames import as_field
from instability.data.messages import quoted, some
from instability.data.tables import whole_ids
from instability.data.text import encoding_of
from instability.embedding import float_type
from instability.errors import InputError
from instability_tool.readers.vectors.content import check_dimension
from instability_tool.readers.vectors.names import TOTAL_NAME

# word2vec cuts a long word, even within a character. A lone byte from 0xE0 up is likelier an accented letter.
_CUT_END = re.compile(rb"(?<![\x80-\xff])([\xc2-\xdf]|[\xe0-\xf4][\x80-\xbf]{1,2})(?=[ \r\n])")
_MOVED_AT_ONCE = 4096


@dataclass(frozen=True)
class Request:
    """What messages call the source, and what the user asked for in it. `part` is from `FILE::NAME`."""

    name: str
    part: str = ""
    id_column: str = ""
    vector_column: str = ""
    allow_pickle: bool = False


@dataclass
class Rows:
    """`words` is None where the file does not name its rows. `place(row)` says where a row is in the file.

    `undecoded` is set where the values seem to be codes, and says how to decode them.
    """

    words: list[str] | None
    vectors: np.ndarray
    notes: list[str] = field(default_factory=list)
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    undecoded: str = ""


def note_spaces(words: Sequence[str], notes: list[str]) -> None:
    if spaced := [word for word in words if " " in word]:
        notes.append(f"words that hold a space were kept whole: {some(spaced)}.")


def encoding_of_words(content: Iterable[bytes]) -> str:
    return encoding_of(block if block.isascii() else _CUT_END.sub(b"", block) for block in content)


def note_encoding(words: Sequence[str], encoding: str, notes: list[str]) -> None:
    if not encoding.startswith("utf") and (accented := [word for word in words if not word.isascii()]):
        notes.append(
            f"it is not UTF-8, so it was read as {encoding.replace('cp', 'Windows-')}: {some(accented)}."
        )
    elif broken := [word for word in words if "\ufffd" in word]:
        notes.append(f"bytes that are not UTF-8 became U+FFFD in {some(broken)}.")


def decode_words(raw: Sequence[bytes], notes: list[str]) -> list[str]:
    encoding = encoding_of_words([b" \n".join([*raw, b""])])
    words = [word.decode(encoding, "replace") for word in raw]
    note_encoding(words, encoding, notes)
    return words


def as_fields(values: Sequence[Any], notes: list[str]) -> list[str]:
    if not all(isinstance(value, bytes) for value in values):
        return list(map(as_field, values))
    are_uuids = all(len(value) == 16 for value in values) and not all(map(bytes.isascii, values))
    return [str(UUID(bytes=value)) for value in values] if are_uuids else decode_words(values, notes)


def as_words(ids: Iterable[Any], name: str, notes: list[str]) -> list[str]:
    """Ids as text, so that the integer 7 in one file is the word "7" in another."""
    ids = list(ids.tolist() if hasattr(ids, "tolist") else ids)
    for row, value in enumerate(ids):
        if isinstance(value, float | Decimal) and float(value).is_integer() and value == int(value):
            ids[row] = int(value)
        elif not isinstance(value, str | bytes | int | np.integer | UUID | Decimal):
            raise InputError(f"{name}, row {row + 1}: the id is {value!r:.40}, not text or a whole number.")
    return as_fields(ids, notes)


def with_index(frame: Any) -> Any:
    """`frame` with its index as its first columns, unless that only counts the rows."""
    import pandas as pd

    if not any(frame.index.names) and frame.index.equals(pd.RangeIndex(len(frame))):
        return frame
    index = frame.index.to_frame(index=False).set_axis([name or "" for name in frame.index.names], axis=1)
    joined = pd.concat([index, frame.reset_index(drop=True)], axis=1)
    joined.attrs["index_columns"] = frame.index.nlevels
    return joined


def check_count(claimed: int, found: int, name: str) -> None:
    if claimed != found:
        raise InputError(f"{name}, line 1: the header says {claimed:,} words, but the file has {found:,}.")


def checked(rows: Rows, name: str) -> Rows:
    """`rows` with finite floats and no word twice. Vectors that the reader owns are compacted in place."""
    vectors, words = rows.vectors, rows.words and whole_ids(rows.words)
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {vectors.dtype} of shape {vectors.shape}, not a matrix of real numbers."
        )
    if not len(vectors):
        raise InputError(f"{name} holds no vectors.")
    check_dimension(vectors.shape[1], name)
    if words is not None and len(words) != len(vectors):
        raise InputError(f"{name} has {len(vectors):,} vectors, but there are {len(words):,} words for them.")
    if undecoded := _undecoded(vectors[:_MOVED_AT_ONCE]):
        rows.notes.append(undecoded)
    vectors = vectors.astype(float_type(vectors), order="C", copy=not vectors.flags.writeable)
    if not (np.isfinite(vectors.min()) and np.isfinite(vectors.max())):
        row = int(np.flatnonzero(~np.isfinite(vectors).all(axis=1))[0])
        kind = "NaN" if np.isnan(vectors[row]).any() else "infinity"
        whose = f" in the vector of {quoted(words[row])}" if words else ""
        raise InputError(f"{name}, {rows.place(row)}: non-finite value ({kind}){whose}.")
    is_total = words and len(words) > 2 and TOTAL_NAME.fullmatch(words[-1])
    if words and is_total and np.allclose(vectors[:-1].sum(0, np.float64), vectors[-1], 1e-3, 0.01):
        rows.notes.append(f"the last row, {quoted(words[-1])}, is the total of the others, and was left out.")
        words, vectors = words[:-1], vectors[:-1]
    if words is not None and len(set(words)) < len(words):
        first: dict[str, int] = {}
        repeated = [word for row, word in enumerate(words) if first.setdefault(word, row) != row]
        rows.notes.append(f"a repeated word keeps its first vector: {some(repeated)}.")
        kept = np.array(list(first.values()))
        for start in range(0, len(kept), _MOVED_AT_ONCE):
            part = kept[start : start + _MOVED_AT_ONCE]
            vectors[start : start + len(part)] = vectors[part]
        words, vectors = list(first), vectors[: len(kept)]
    return Rows(words, vectors, [f"{name}: {note}" for note in rows.notes], undecoded=undecoded)


def _undecoded(sample: np.ndarray) -> str:
    """No file says whether its bytes are numbers, offset codes or packed bits."""
    low, high = sample.min(), sample.max()
    if not (low >= -128 and high <= 255 and np.array_equal(sample, sample.astype(np.int16))):
        return ""
    # Both kinds of code lie around 127.5. Pixels and counts, which are plain numbers, lie far below.
    is_centred = low >= 0 and high > 127 and abs(sample.mean() - 127.5) < 40
    if is_centred or (sample.dtype == np.uint8 and high > 1):
        return (
            "the values are uint8 bytes, which may be packed bits or codes with an offset. For bits give "
            "np.unpackbits(x, axis=1) - 0.5, for codes the decoded values, and for plain numbers x / 255."
        )
    if high <= 127 and sample.astype(float).std() > 64:  # random bytes have 74; int8 codes crowd around zero
        return (
            "the values are int8 bytes that spread as packed bits do. For bits give "
            "np.unpackbits((x + 128.0).astype('uint8'), axis=1) - 0.5, and for plain numbers x / 255."
        )
    return ""
