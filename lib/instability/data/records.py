"""The columns of a table that go by certain names, such as a task's text and label."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from instability.data.tables import Table, bare_name, read_table
from instability.errors import InputError

# A row's number in its file, and its value for each wanted column that the file has.
Record = tuple[int, dict[str, str]]
# For each wanted column, the headers that it may have, the likeliest first.
Columns = Mapping[str, Sequence[str]]


class NoHeaderError(InputError):
    pass


def read_records(path: Path, content: str | bytes, required: Columns, optional: Columns) -> list[Record]:
    """The rows of `content`, which is that of `path`. Letter case and punctuation in a header do not count."""

    def starts(above: list[str], row: list[str], width: int) -> bool:
        return len(set(_locate(above, required).values())) == len(required)

    table = read_table(content, str(path), starts)
    if not starts(table.header, [], 0):
        first = table.header or table.first_row
        found = f"It starts with {(table.separator or ',').join(first)[:80]!r}" if first else "It is empty"
        wanted = " and ".join(f"a {role} column ({', '.join(names)})" for role, names in required.items())
        raise NoHeaderError(f"{path} has no header row with {wanted}. {found}.")
    places = _locate(table.header, {**required, **optional})
    return list(_records(table, places, required))


def _locate(header: Sequence[str], columns: Columns) -> dict[str, int]:
    titles = list(map(bare_name, header))
    found = {
        role: [titles.index(n) for n in map(bare_name, names) if n in titles]
        for role, names in columns.items()
    }
    return {role: positions[0] for role, positions in found.items() if positions}


def _records(table: Table, places: Mapping[str, int], required: Columns) -> Iterator[Record]:
    titles = list(map(bare_name, table.header))
    for role, place in places.items():
        if titles.count(titles[place]) > 1:
            raise InputError(f"{table.name}: two columns are named {table.header[place]!r}.")
        for number, value in enumerate([] if table.frame is None else table.frame.iloc[:, place], 1):
            if role in required and table.unit == "record" and value is np.nan:
                raise InputError(f"{table.where(number)}: expected an object with a {role}.")
            if isinstance(value, list | np.ndarray):
                raise InputError(f"{table.where(number)}: the {role} must be one value, not a list.")
    width = max(i for i, title in enumerate(table.header) if title) + 1
    for number, fields in table.rows(max(places[role] for role in required) + 1, width):
        yield number, {role: fields[place].strip() for role, place in places.items()}
