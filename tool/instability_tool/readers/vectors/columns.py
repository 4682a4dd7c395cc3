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

    @property
    def is_index(self) -> bool:
        return self.kind != "text" and (self.is_key or not self.name)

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
    is_wide = sum(columns[i].kind == "real" for i in values) > 2  # then lists of whole numbers are tags
    lists = {
        c.name: i
        for i, c in free.items()
        if c.kind == "list" and (not is_wide or c.is_called(VECTOR_NAME) or "." in "".join(c.sample))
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
    # One named column is likelier a score or an intercept than a vector.
    if not values or (len(values) == 1 and columns[values[0]].name and not numbered):
        raise InputError(
            f"{name} has no column of lists of numbers, and no columns of numbers, among "
            f"{some([column.name for column in columns])}. Name the vectors with {option('vector_column')}."
        )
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

    def may_be_ids(i: int, column: Column) -> bool:
        is_index = column.is_key or (i == 0 and not column.name and column.kind == "list")
        is_serial = column.kind == "whole" and not column.is_called(COUNT_NAME)
        return is_index or is_serial or column.kind == "text" or column.is_called(ID_NAME)

    return [i for i in sorted(set(range(len(columns))) - set(values)) if may_be_ids(i, columns[i])]


def pick_ids(columns: Sequence[Column], fields: Mapping[int, Sequence[str]], name: str) -> int | None:
    """The candidate that names the rows. `fields` holds all of each one, since a sample hides repeats."""
    named = [i for i in fields if columns[i].is_called(ID_NAME)]
    # An index that only counts the rows would pair them by position.
    counting = [i for i in fields if i not in named and all(t == str(row) for row, t in enumerate(fields[i]))]
    others = [i for i in fields if i not in counting]
    likely = [i for i in others if i in named or columns[i].kind == "text" or columns[i].is_index]

    def rank(i: int) -> tuple[int, bool, bool, bool] | None:
        column, distinct = columns[i], _distinct_share(fields[i])
        rules = [  # in the order of the guide
            i in named and distinct == 1,
            column.is_called(WORD_NAME) and distinct >= 0.5,
            column.is_index and distinct == 1 and bool(named),
            i in likely and distinct == 1,
            (i in named or column.kind == "text") and distinct >= 0.9,
            distinct == 1,
            likely == [i] and distinct >= 0.5,
        ]
        ties = (column.name != "custom_id", i not in named, column.kind != "text")
        return (rules.index(True), *ties) if any(rules) else None

    if ranked := [(place, i) for i in others if (place := rank(i))]:
        return min(ranked)[1]
    if likely:
        faulty = some([columns[i].name or f"column {i + 1}" for i in likely])
        raise InputError(
            f"{name}: no single column names the rows, since each of {faulty} repeats or is empty. "
            f"Name one, or several between commas, with {option('id_column')}."
        )
    return next((i for i in counting if columns[i].name or not any(c.name for c in columns)), None)


def _distinct_share(fields: Sequence[str]) -> float:
    filled = list(filter(None, fields))
    return len(set(filled)) / len(filled) if 2 * len(filled) > len(fields) else 0
