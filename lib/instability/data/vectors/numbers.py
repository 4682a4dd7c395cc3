"""Numbers as they are written in text files, and rows of them collected into a matrix."""

import re
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from instability.data.vectors.rows import Rows, decode_words, quoted
from instability.errors import InputError

_NUMBER = re.compile(rb"(?i)[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan(\(\w*\))?|inf(inity)?|1\.#\w+)")
_WHOLE = re.compile(rb"[-+]?\d+")
_THOUSANDS = re.compile(rb"[-+]?[1-9]\d{0,2},\d{3}")
# Swapped, so that a point among decimal commas is refused, and not read as a decimal point too.
SWAP_MARKS = bytes.maketrans(b".,", b",.")
VALUES_AT_ONCE = 2**16


def _plain(cell: bytes) -> bytes:
    return cell.replace("−".encode(), b"-").replace("\u00a0".encode(), b" ").strip()


def is_number(cell: bytes) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(_plain(cell)))


def is_whole(cell: bytes) -> bool:
    return bool(_WHOLE.fullmatch(_plain(cell)))


def trailing_numbers(cells: Sequence[bytes]) -> int:
    return next((count for count, cell in enumerate(reversed(cells)) if not is_number(cell)), len(cells))


def has_decimal_commas(sample: Iterable[tuple[int, Sequence[bytes]]], name: str) -> bool:
    """Whether commas outnumber points among these numbered rows of values."""
    cells = [(number, cell) for number, row in sample for cell in row]
    commas = [(number, cell) for number, cell in cells if b"," in cell]
    if len(commas) <= sum(b"." in cell for _, cell in cells):
        return False
    if all(_THOUSANDS.fullmatch(_plain(cell)) for _, cell in commas):
        raise InputError(
            f"{name}, line {commas[0][0]}: the comma in {quoted(commas[0][1])} may mark decimals or thousands. "
            "Save the file with decimal points."
        )
    return True


def cast(cells: Any) -> np.ndarray | None:
    """An Arrow array of text as float32, or None unless every cell is a plain number."""
    try:
        return cells.cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None


def ragged(name: str, number: int, found: int, dim: int, advice: str = "") -> InputError:
    return InputError(f"{name}, line {number}: {found} value{'s' * (found != 1)}, expected {dim}.{advice}")


class Collector:
    """Grows one buffer, so that the matrix is never held twice."""

    def __init__(self, name: str, dim: int, decimal_commas: bool) -> None:
        self.name, self.dim, self.decimal_commas = name, dim, decimal_commas
        self.words: list[bytes] = []
        self.notes: list[str] = []
        self._values, self._lines = bytearray(), array("q")

    def add(self, lines: Iterable[int], words: Iterable[bytes], values: np.ndarray) -> None:
        self._lines.extend(lines)
        self.words += words
        self._values += values.data

    def add_cells(self, rows: Sequence[tuple[int, bytes, Sequence[bytes]]]) -> None:
        """Each row is a line number, a word and `dim` cells."""
        cells = [cell for _, _, row in rows for cell in row]
        if self.decimal_commas:
            cells = [cell.translate(SWAP_MARKS) for cell in cells]
        values = cast(pa.array(cells, pa.binary()))
        if values is None:
            with np.errstate(over="ignore"):
                values = np.array([self._read(c, line) for line, _, row in rows for c in row], np.float32)
        self.add((line for line, _, _ in rows), (word for _, word, _ in rows), values)

    def _read(self, cell: bytes, line: int) -> float:
        where, text = f"{self.name}, line {line}", _plain(cell)
        if not is_number(text):
            cause = f"{quoted(cell)} is not a number" if text else "a value is missing"
            raise InputError(f"{where}: {cause}; expected {self.dim} values.")
        if b"#" in text or b"(" in text:  # how Windows spells NaN and infinity
            return np.inf if b"INF" in text else np.nan
        if (b"." if self.decimal_commas else b",") in text:
            marks = "commas" if self.decimal_commas else "points"
            raise InputError(f"{where}: {quoted(cell)} is ambiguous, since the file has decimal {marks}.")
        return float(text.replace(b",", b"."))

    def finish(self, named: bool) -> Rows:
        words = decode_words(self.words, self.notes) if named else None
        vectors = np.frombuffer(self._values, np.float32).reshape(-1, self.dim)
        return Rows(words, vectors, self.notes, lambda row: f"line {self._lines[row]}")
