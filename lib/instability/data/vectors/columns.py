"""Decides which columns of a table hold the ids and which the vectors, for CSV and Parquet alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from instability.data.vectors.numbers import is_number
from instability.data.vectors.rows import some
from instability.errors import InputError, nearest

_ID_NAME = re.compile(r"(?i)words?|tokens?|terms?|keys?|items?|entity|node|ids?|.*[ _]id|(item|user|movie)id")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})\W*")
# Spreadsheets write the id 12 as 12.0.
_WHOLE_VALUE = re.compile(rb"\s*[-+]?\d+([.,]0)?\s*")
_BRACKETED = re.compile(rb"(?s)\s*[\[{(](.*)[\]})]\s*")


@dataclass(frozen=True)
class Column:
    """`kind` is text, whole, real, list or empty. `sample` is some of its cells."""

    name: str
    kind: str
    sample: Sequence[bytes]


def list_items(cell: bytes) -> list[bytes]:
    """The values of a cell such as `[0.5, 1]`, `0.5 1` or `0.5,1.0`."""
    inner = match[1] if (match := _BRACKETED.fullmatch(cell)) else cell
    pieces = inner.split()
    has_commas = len(pieces) == 1 or b", " in inner or b",\n" in inner
    return [item.strip() for item in inner.split(b",")] if has_commas else pieces


def is_list(cell: bytes) -> bool:
    items = [] if is_number(cell) else list_items(cell)
    return len(items) > 1 and all(is_number(item) or item == b"..." for item in items)


def kind_of(cells: Sequence[bytes]) -> str:
    """By the majority, so that a bad cell is reported, and does not turn its column into text."""
    filled = [cell for cell in cells if cell.strip()]
    numbers = [cell for cell in filled if is_number(cell)]
    if 2 * len(numbers) > len(filled):
        return "whole" if all(map(_WHOLE_VALUE.fullmatch, numbers)) else "real"
    return "empty" if not filled else "list" if 2 * sum(map(is_list, filled)) > len(filled) else "text"


def holds_ids(kind: str, sample: Sequence[bytes], others: str, notes: list[str]) -> bool:
    """Whether a first column with no telling name holds ids, beside columns of the kind `others`."""
    if kind != "whole":
        return kind == "text"
    if any(cell.lstrip().startswith(b"-") for cell in sample):
        return False
    if others != "whole":
        return 2 * len(set(sample)) > len(sample)
    if len(set(sample)) < len(sample):
        return False
    notes.append("every column holds whole numbers, and the first was taken for the ids.")
    return True


def whole_ids(words: list[str]) -> list[str]:
    return [re.sub(r"^(\d+)[.,]0$", r"\1", word) for word in words]


def pick_columns(
    columns: Sequence[Column], name: str, notes: list[str], wanted: str = ""
) -> tuple[int | None, list[int]]:
    """The position of the ids, if there are any, and those of the values. `wanted` names a column of lists."""
    lists = [i for i, column in enumerate(columns) if column.kind == "list"]
    if wanted or len(lists) > 1:
        names = [columns[i].name for i in lists]
        lists = [lists[names.index(pick_part(names, wanted, name, "column of lists"))]]
    values = lists or [i for i, column in enumerate(columns) if column.kind in ("whole", "real")]
    texts = [i for i, column in enumerate(columns) if column.kind == "text"]
    named = [
        i for i, c in enumerate(columns) if _ID_NAME.fullmatch(c.name) and c.kind not in ("list", "empty")
    ]
    ids = next(iter([i for i in named if i in texts] + named + texts), None)
    values = [i for i in values if i not in named]

    # Beside dim_0, dim_1 and so on, a column of counts is not a dimension.
    numbered = {i: match for i in values if (match := _NUMBERED.fullmatch(columns[i].name))}
    if len(numbered) > max(len(values) / 2, 1):
        stem = Counter(match[1] for match in numbered.values()).most_common(1)[0][0]
        values = sorted((i for i in numbered if numbered[i][1] == stem), key=lambda i: int(numbered[i][2]))
    elif len(values) > 1 and values[0] == 0:
        others = "real" if any(columns[i].kind == "real" for i in values[1:]) else "whole"
        is_index = not columns[0].name and any(column.name for column in columns)
        if is_index or holds_ids(columns[0].kind, columns[0].sample, others, notes if ids is None else []):
            values = values[1:]
    if ids is None:
        wholes = [i for i, column in enumerate(columns) if column.kind == "whole" and i not in values]
        ids = wholes[0] if wholes else None
    if not values:
        raise InputError(f"{name} has no column of numbers, or of lists of numbers.")
    used = {ids, *values}
    if unused := [
        c.name or f"column {i + 1}" for i, c in enumerate(columns) if i not in used and c.kind != "empty"
    ]:
        notes.append(f"columns that are neither the ids nor the vectors were left out: {some(unused)}.")
    return ids, values


def pick_part(names: Sequence[str], wanted: str, name: str, noun: str) -> str:
    """The part of a file that `FILE::NAME` asked for, or its only one."""
    if not names:
        raise InputError(f"{name} holds no {noun}.")
    if wanted and wanted not in names:
        raise InputError(f"{name} has no {noun} {wanted!r}. The nearest is {nearest(wanted, names)!r}.")
    if not wanted and len(names) > 1:
        raise InputError(f"{name} holds more than one {noun}: {some(names)}. Pick one: {name}::{names[0]}")
    return wanted or names[0]
