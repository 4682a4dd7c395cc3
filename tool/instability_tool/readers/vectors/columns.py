"""Decides which columns of a table hold the vectors and which the ids, whatever the table came from."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from instability.data.messages import option, pick_part, quoted, some
from instability.errors import InputError
from instability_tool.readers.vectors.names import COUNT_NAME, ID_NAME, VECTOR_NAME, WORD_NAME
from instability_tool.readers.vectors.numbers import is_list, is_number, is_whole
from instability_tool.readers.vectors.rows import Request

_NUMBERED = re.compile(r"(\D*)(\d{1,9})\W*")
# Spreadsheets write the id 12 as 12.0.
_WHOLE_VALUE = re.compile(r"\s*[-+]?\d+([.,]0+)?\s*")
# The start of a list that did not parse, or of a vector's raw bytes.
_LIKE_A_VECTOR = re.compile(r"[\w.]*[\[{(]+\s*[-\d:]+\.\d|[\w+/]{100}|.*\\x[89a-f]")


@dataclass
class Column:
    """`sample` is its first fields. `is_key` marks a data frame's index, and digits that are stored as text."""

    name: str
    sample: Sequence[str]
    is_key: bool = False

    @cached_property
    def kind(self) -> str:
        """Text, whole, real, list or empty. By the majority, so that one bad field is reported as that."""
        filled = [text for text in self.sample if text.strip()]
        numbers = [text for text in filled if is_number(text)]
        if 2 * len(numbers) > len(filled):
            return "whole" if all(map(_WHOLE_VALUE.fullmatch, numbers)) else "real"
        return "empty" if not filled else "list" if 2 * sum(map(is_list, filled)) > len(filled) else "text"

    def is_called(self, pattern: re.Pattern) -> bool:
        return bool(pattern.fullmatch(self.name.rpartition(".")[2]))

    def holds_ids(self, beside: str, notes: list[str]) -> bool:
        """Whether a first column with no telling name holds ids, beside columns of the kind `beside`."""
        if self.kind != "whole":
            return self.kind == "text"
        if any(text.lstrip().startswith("-") for text in self.sample):
            return False
        if beside != "whole":
            return 2 * len(set(self.sample)) > len(self.sample)
        if len(set(self.sample)) < len(self.sample) or not all(map(is_whole, self.sample)):
            return False
        notes.append("every column holds whole numbers, and the first was taken for the ids.")
        return True


def whole_ids(words: list[str]) -> list[str]:
    return [re.sub(r"^(-?\d+)[.,]0+$", r"\1", word) for word in words]


def columns_named(columns: Sequence[Column], wanted: str, name: str) -> list[int]:
    """`wanted` is a name, names between commas, or a pattern such as `dim_*`. Letter case does not count."""
    names = [column.name for column in columns]
    if wanted in names:
        return [names.index(wanted)]
    found: list[int] = []
    for each in map(str.strip, wanted.split(",")):
        patterns = (each.lower(), f"*.{each.lower()}")
        matches = [i for i, title in enumerate(names) if any(fnmatchcase(title.lower(), p) for p in patterns)]
        found += matches or [names.index(pick_part(list(filter(None, names)), each, name, "named column"))]
    return found


def pick_values(columns: Sequence[Column], request: Request, notes: list[str]) -> list[int]:
    """The positions of one column of lists, or of a column a dimension."""
    name, wanted = request.name, request.vector_column or request.part
    if wanted:
        return columns_named(columns, wanted, name)
    ids = columns_named(columns, request.id_column, name) if request.id_column else []
    free = {i: c for i, c in enumerate(columns) if not (i in ids or c.is_key or c.is_called(ID_NAME))}
    values = [i for i, column in free.items() if column.kind in ("whole", "real")]
    lists = {column.name: i for i, column in free.items() if column.kind == "list"}
    if (
        sum(columns[i].kind == "real" for i in values) > 2
    ):  # beside dimensions, lists of whole numbers are tags
        lists = {
            title: i
            for title, i in lists.items()
            if columns[i].is_called(VECTOR_NAME) or "." in "".join(columns[i].sample)
        }
    if lists:
        return [lists[pick_part(list(lists), "", name, "column of lists")]]

    # Beside dim_0, dim_1 and so on, a column of counts is not a dimension.
    numbered = {i: match for i in values if (match := _NUMBERED.fullmatch(columns[i].name))}
    if len(numbered) > max(len(values) / 2, 1):
        stem = Counter(match[1] for match in numbered.values()).most_common(1)[0][0]
        return sorted((i for i in numbered if numbered[i][1] == stem), key=lambda i: int(numbered[i][2]))
    for column in (column for column in free.values() if column.kind in ("text", "empty")):
        if column.is_called(VECTOR_NAME) or (column.name and all(map(_LIKE_A_VECTOR.match, column.sample))):
            raise InputError(
                f"{name}: the column {column.name!r} holds {quoted(column.sample[0])}, not a list of numbers. "
                f"Save each vector as in [0.5, -1.2], or name another column with {option('vector_column')}."
            )
    has_reals = any(columns[i].kind == "real" for i in values)
    if has_reals:
        values = [i for i in values if not _is_count(columns[i])]
    if len(values) > 1 and values[0] == 0 and not ids:
        is_index = not columns[0].name and any(column.name for column in columns)
        has_other_ids = any(column.kind == "text" for column in columns)
        if is_index or columns[0].holds_ids("real" if has_reals else "whole", [] if has_other_ids else notes):
            values = values[1:]
    if not values or (
        len(values) == 1 and columns[values[0]].name and all(map(is_whole, columns[values[0]].sample))
    ):
        raise InputError(f"{name} has no column of lists of numbers, and no columns of numbers.")
    return values


def _is_count(column: Column) -> bool:
    """Among real values, a named column with no decimal point is a count, a class or an id."""
    if not column.name or column.kind != "whole":
        return False
    is_telling = len(column.sample) >= 10 or any(len(text.strip(" -")) > 2 for text in column.sample)
    varies = len(set(column.sample)) > 1
    return column.is_called(COUNT_NAME) or (is_telling and varies and all(map(is_whole, column.sample)))


def id_candidates(columns: Sequence[Column], values: Sequence[int], request: Request) -> list[int]:
    if request.id_column:
        return columns_named(columns, request.id_column, request.name)
    taken = set(values)

    def may_be_ids(i: int, column: Column) -> bool:
        is_index = column.is_key or (i == 0 and not column.name and column.kind == "list")
        is_serial = column.kind == "whole" and not column.is_called(COUNT_NAME)
        return i not in taken and (
            is_index or is_serial or column.kind == "text" or column.is_called(ID_NAME)
        )

    return [i for i, column in enumerate(columns) if may_be_ids(i, column)]


def pick_ids(columns: Sequence[Column], fields: Mapping[int, Sequence[str]], name: str) -> int | None:
    """The candidate that names the rows. `fields` holds all of each one, since a sample hides repeats."""
    distinct = {}
    for i, texts in fields.items():
        filled = [text for text in texts if text]
        distinct[i] = len(set(filled)) / len(filled) if 2 * len(filled) > len(texts) else 0
    texts_first = sorted(fields, key=lambda i: (columns[i].name != "custom_id", columns[i].kind != "text"))
    named = [i for i in texts_first if columns[i].is_called(ID_NAME)]
    others = [i for i in fields if i not in named]
    prose = [i for i in others if columns[i].kind == "text"]
    # An index that only counts the rows would pair them by position.
    counting = [i for i in others if all(text == str(row) for row, text in enumerate(fields[i]))]
    numbers = [i for i in others if i not in prose and i not in counting]
    index = [i for i in numbers if columns[i].is_key or not columns[i].name]
    choices = [
        (named, 1),
        ([i for i in named if columns[i].is_called(WORD_NAME)], 0.5),
        (index + prose if named else prose + index, 1),
        (named + prose, 0.9),
        (numbers, 1),
        (named + prose + index if len(named + prose + index) == 1 else [], 0.5),
    ]
    for candidates, least in choices:
        for i in candidates:
            if distinct[i] >= least:
                return i
    if faulty := [columns[i].name or f"column {i + 1}" for i in named + prose + index]:
        raise InputError(
            f"{name}: no single column names the rows, since {some(faulty)} repeat{'s' * (len(faulty) == 1)} or "
            f"is empty. Name one, or several between commas, with {option('id_column')}."
        )
    return next((i for i in counting if columns[i].name or not any(c.name for c in columns)), None)
