"""Numbers and lists of numbers as they are written in text, and rows of them collected into a matrix."""

import re
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from instability.data.messages import quoted
from instability.errors import InputError
from instability_tool.readers.vectors.rows import Rows

_NUMBER = re.compile(r"(?ia)[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan(\(\w*\))?|inf(inity)?|1\.#\w+)")
_WHOLE = re.compile(r"(?a)[-+]?\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# What Python, NumPy, PyTorch, R and PostgreSQL print around the values of a list.
_WRAPPING = r"""[A-Za-z_][\w.]*\(|,\s*(dtype|device|grad_fn|requires_grad|shape)=[^\]]*$|[\[\]{}()'"]"""
VALUES_AT_ONCE = 2**16


def _tidied(text: str) -> str:
    return text.replace("−", "-").strip()


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _NUMBER.fullmatch(_tidied(text)))


def is_whole(text: str) -> bool:
    return bool(_WHOLE.fullmatch(_tidied(text)))


def trailing_numbers(fields: Sequence[str]) -> int:
    return next((count for count, text in enumerate(reversed(fields)) if not is_number(text)), len(fields))


def _list_separator(inner: str) -> str:
    """Commas, unless they are the decimal commas of values that spaces or semicolons separate."""
    has_commas = len(inner.split(None, 1)) == 1 or re.search(r",\s", inner)
    return ";" if ";" in inner else "," if has_commas else " "


def list_items(text: str) -> list[str]:
    """The values of a field such as `[0.5, 1]`, `0.5 1` or `[np.float32(0.5), np.float32(1)]`."""
    inner = re.sub(_WRAPPING, "", text)
    return inner.replace(_list_separator(inner), " ").split()


def is_list(text: str) -> bool:
    items = [] if is_number(text) else list_items(text[:400])[:12]
    whole_items = items[:-1] if len(text) > 400 else items
    return len(items) > (text[:1] != "[") and all(is_number(i) or i in ("...", "…") for i in whole_items)


def has_decimal_commas(sample: Iterable[tuple[int, Sequence[str]]], where: str) -> bool:
    """Whether commas outnumber points among these numbered rows of values."""
    values = [(number, text) for number, row in sample for text in row]
    commas = [(number, text) for number, text in values if "," in text]
    if len(commas) <= sum("." in text for _, text in values):
        return False
    if all(_THOUSANDS.fullmatch(_tidied(text)) for _, text in commas):
        raise InputError(
            f"{where} {commas[0][0]}: the comma in {quoted(commas[0][1])} may mark decimals or thousands. "
            "Save the file with decimal points."
        )
    return True


class Collector:
    """Grows one buffer, so that the matrix is never held twice. Rows come with their numbers in the file."""

    def __init__(self, name: str, unit: str, dim: int, sample: Iterable[tuple[int, Sequence[str]]]) -> None:
        self.dim, self._unit, self._where = dim, unit, f"{name}, {unit}"
        self._decimal_commas = has_decimal_commas(sample, self._where)
        self._values, self._numbers = bytearray(), array("q")

    def ragged(self, number: int, found: int, advice: str = "") -> InputError:
        values = "1 value" if found == 1 else f"{found} values"
        return InputError(f"{self._where} {number}: {values}, expected {self.dim}.{advice}")

    def add_spaced(self, numbers: Sequence[int], texts: Any) -> bool:
        """The fast way, for rows of `dim` plain numbers between spaces. It adds all of them or nothing."""
        lists = pc.split_pattern(self._pointed(texts), " ")
        if (lists.value_lengths().to_numpy() != self.dim).any():
            lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(self._pointed(texts)))
        is_regular = (lists.value_lengths().to_numpy() == self.dim).all()
        return is_regular and self._add_plain(numbers, lists.flatten())

    def add_lists(self, numbers: Sequence[int], texts: Sequence[str]) -> None:
        """Each text is a row, as `list_items` reads it."""
        bare = pc.ascii_trim(pa.array(texts, pa.large_string()), "[]{}() ")
        if self._decimal_commas or not self.add_spaced(numbers, pc.replace_substring(bare, ",", " ")):
            rows = list(map(list_items, texts))
            for number, text, row in zip(numbers, texts, rows, strict=True):
                if "..." in row or "…" in row:
                    raise InputError(
                        f'{self._where} {number}: the array was cut short with "..." when it was printed, so its '
                        "values are not in the file. Save the table as Parquet, or each array with .tolist()."
                    )
                if len(row) != self.dim or re.search(r"[\[,]\s*,", text):
                    raise self.ragged(number, len(row))
            self.add_fields(numbers, [text for row in rows for text in row])

    def add_fields(self, numbers: Sequence[int], fields: Sequence[str]) -> None:
        """`dim` fields for each row."""
        if not self._add_plain(numbers, self._pointed(pa.array(fields, pa.large_string()))):
            values = [self._read(text, numbers[i // self.dim]) for i, text in enumerate(fields)]
            with np.errstate(over="ignore"):
                self._add(numbers, np.array(values, np.float32))

    def finish(self, words: list[str] | None, notes: list[str]) -> Rows:
        vectors = np.frombuffer(self._values, np.float32).reshape(-1, self.dim)
        return Rows(words, vectors, notes, lambda row: f"{self._unit} {self._numbers[row]}")

    def _pointed(self, texts: Any) -> Any:
        """A point among decimal commas is spoilt, so that it is refused and not read as a decimal point too."""
        if not self._decimal_commas:
            return texts
        return pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")

    def _add_plain(self, numbers: Sequence[int], texts: Any) -> bool:
        try:
            self._add(numbers, texts.cast(pa.float32()).to_numpy())
        except pa.ArrowInvalid:
            return False
        return True

    def _add(self, numbers: Sequence[int], values: np.ndarray) -> None:
        self._numbers.extend(numbers)
        self._values += values.data

    def _read(self, field: str, number: int) -> float:
        where, text = f"{self._where} {number}", _tidied(field)
        if not is_number(text):
            cause = f"{quoted(field)} is not a number" if text else "a value is missing"
            raise InputError(f"{where}: {cause}; expected {self.dim} values.")
        if "#" in text or "(" in text:  # how Windows spells NaN and infinity
            return np.inf if "INF" in text else np.nan
        if ("." if self._decimal_commas else ",") in text:
            marks = "commas" if self._decimal_commas else "points"
            raise InputError(f"{where}: {quoted(field)} is ambiguous, since the file has decimal {marks}.")
        return float(text.replace(",", "."))
