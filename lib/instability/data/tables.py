"""The one reader of tables, for vectors, tasks and triples: delimited text, and what `frames` opens."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import IO, Any

from instability.data import frames
from instability.data.messages import pick_part, some
from instability.data.text import decode, unquoted
from instability.errors import InputError

# A row's number in its file, and its fields.
Record = tuple[int, list[str]]
Lines = Callable[[], Iterable[str]]
# Whether the data starts at a row, given the row above it and the table's usual width.
Starts = Callable[[list[str], list[str], int], bool]

SEPARATORS = "\t;|,"
SAMPLE_ROWS = 100
_MOST_ROWS_ABOVE_HEADER = 30


@dataclass
class Table:
    """`records()` gives the rows below the header, as text. A table with typed columns has a `frame` too."""

    name: str
    header: list[str]
    records: Callable[[], Iterator[Record]]
    unit: str = "line"
    frame: Any = None
    separator: str = ""
    width: int = 0
    has_title: bool = False
    first_row: Sequence[str] = ()

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def rows(self, needed: int, width: int) -> Iterator[Record]:
        """The records, each with `width` fields. A row may lack only those after the first `needed`."""
        for number, fields in self.records():
            if len(fields) < needed or any(field.strip() for field in fields[width:]):
                advice = f" Put quotes around text that holds {self.separator!r}."
                raise InputError(
                    f"{self.where(number)}: {len(fields)} fields, expected {width}."
                    + advice * (len(fields) > width and bool(self.separator.strip()))
                )
            yield number, fields if len(fields) == width else [*fields, *[""] * width][:width]


def bare_name(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def read_table(content: str | bytes, name: str, starts: Starts) -> Table:
    """A table that is small enough to hold, in any format."""
    if isinstance(content, str):
        return text_table(content, name, starts)
    return binary_table(io.BytesIO(content), name, starts) or text_table(decode(content, name), name, starts)


def binary_table(stream: IO[bytes], name: str, starts: Starts, sheet: str | None = None) -> Table | None:
    """Parquet, Arrow, or the sheet of a workbook that has such data; None for anything else."""
    if (frame := frames.read_columnar(stream, name)) is not None:
        return frame_table(frame, name)
    if (sheets := frames.read_sheets(stream, name)) is None:
        return None
    tables = {
        title: _below_header(name, partial(_numbered, rows), starts, unit="row")
        for title, rows in sheets.items()
    }
    fitting = [
        t for t, table in tables.items() if table.header or starts([], list(table.first_row), table.width)
    ]
    titles = list(tables) if sheet else fitting or list(tables)
    if sheet is None and len(titles) > 1:
        raise InputError(
            f"{name} has the sheets {some(titles)}. Save the one that you mean as a file of its own."
        )
    return tables[pick_part(titles, sheet or "", name, "sheet")]


def _numbered(rows: list[list[str]]) -> Iterator[Record]:
    return _filled(enumerate(rows, 1))


def text_table(text: str, name: str, starts: Starts, separators: str = SEPARATORS) -> Table:
    if frames.is_json(text):
        return frame_table(
            frames.json_frame(frames.json_content(io.StringIO(text), name), name), name, "record"
        )
    lines = text.split("\n")
    return delimited_table(lambda: lines, name, starts, separators)


def frame_table(frame: Any, name: str, unit: str = "row") -> Table:
    def records() -> Iterator[Record]:
        rows = frame.itertuples(index=False, name=None)
        return enumerate(([frames.as_field(value) for value in row] for row in rows), 1)

    header = ["" if label is None else str(label) for label in frame.columns]
    return Table(name, header, records, unit, frame, width=len(header))


def delimited_table(lines: Lines, name: str, starts: Starts, separators: str = SEPARATORS) -> Table:
    """The separator is the one that gives a header and the most rows of one width. The first wins a tie."""
    sample = list(islice((line for line in lines() if line.strip()), 4 * SAMPLE_ROWS))

    def read(source: Lines, separator: str, literal: bool, strict: bool) -> Table:
        def records() -> Iterator[Record]:
            return _filled(
                _split(source(), separator) if literal else _parse(source(), name, separator, strict)
            )

        return _below_header(name, records, starts, separator=separator)

    def fit(table: Table) -> int:
        widths = [len(fields) for _, fields in islice(table.records(), SAMPLE_ROWS)]
        return (widths.count(table.width) + 2 * (len(table.header) > 1)) * (table.width > 1)

    dialects = [(mark, mark in "\t ") for mark in separators] + [("\t", False)]
    best = max((read(lambda: sample, *dialect, strict=False) for dialect in dialects), key=fit)
    literal = best.separator == " "
    if best.separator == "\t":
        # Most such files do not quote, and a stray quotation mark must not swallow the next rows.
        above, filled = next(best.records(), (1, []))[0] - 1, (line for line in lines() if line.strip())
        literal = not any(line.count('"') % 2 for line in list(islice(filled, above))) and all(
            line.rstrip().count("\t") < best.width <= line.count("\t") + 1 for line in filled
        )
    return read(lines, best.separator, literal, strict=True)


def _below_header(name: str, records: Callable[[], Iterator[Record]], starts: Starts, **facts: Any) -> Table:
    """The header is the row above the first that `starts` the data. If none does, there is no header."""
    rows: list[list[str]] = []
    with suppress(InputError):  # the fault is reported when the rows are read, if this is a table at all
        rows.extend(fields for _, fields in islice(records(), SAMPLE_ROWS))
    widths = Counter(len(fields) for fields in rows[::-1] if len(fields) > 1)
    width = widths.most_common(1)[0][0] if widths else 1
    pairs = islice(zip([[], *rows], [*rows, []], strict=True), _MOST_ROWS_ABOVE_HEADER + 1)
    start = next((i for i, (above, row) in enumerate(pairs) if starts(above, row, width)), 0)
    header = rows[start - 1] if start else []

    def body() -> Iterator[Record]:
        # Files that were joined end to end repeat their header.
        return (record for record in islice(records(), start, None) if not _repeats(record[1], header))

    facts |= {"width": width, "has_title": start > 1, "first_row": rows[0] if rows else ()}
    return Table(name, [field.strip() for field in header], body, **facts)


def _repeats(fields: Sequence[str], header: Sequence[str]) -> bool:
    return len(fields) == len(header) and all(map(_is_same_title, fields, header))


def _is_same_title(field: str, title: str) -> bool:
    return field.strip(' "\ufeff').lower() == title.strip().lower()


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if any(field.strip(" \t\r\n\x1a") for field in record[1]))


def _split(lines: Iterable[str], separator: str) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        fields = re.split(" +", line.strip(" \r\n")) if separator == " " else line.rstrip("\r\n").split("\t")
        yield number, list(map(unquoted, fields)) if '"' in line else fields


def _parse(lines: Iterable[str], name: str, separator: str, strict: bool) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    numbered = enumerate((line.rstrip(" \r\n") for line in lines), 1)
    for number, line in numbered:
        if '"' not in line:  # half the time of the csv module
            yield (
                number,
                line.split(separator) if " " not in line else re.split(f"[{separator}] *", line.lstrip(" ")),
            )
            continue
        more = (text.replace("\r", "\n") + "\n" for _, text in chain([(number, line)], numbered))
        try:
            fields = next(csv.reader(more, delimiter=separator, skipinitialspace=True, strict=strict))
        except csv.Error:
            raise InputError(f"{name}, line {number}: a quotation mark is misplaced or not closed.") from None
        yield number, fields
