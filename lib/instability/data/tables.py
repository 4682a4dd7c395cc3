"""The one reader of tables, for vectors, texts, judgements, tasks and triples, and the one rule for their ids."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from instability.data import frames
from instability.data.messages import pick_part, some
from instability.data.text import read_bytes, text_of
from instability.errors import InputError

# A row's number in its file, and its fields.
Record = tuple[int, list[str]]
# Whether the data starts at a row, given the row above it and the table's usual width.
Starts = Callable[[list[str], list[str], int], bool]
# For each wanted column, the headers that it may have, the likeliest first.
Headers = Mapping[str, Sequence[str]]

SEPARATORS = "\t;|,"
SAMPLE_ROWS = 100
_MOST_ROWS_ABOVE_HEADER = 30
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_WHOLE_ID = re.compile(r"(?:-?\d+(?:\.0+|,00?)?)?")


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
            if len(fields) < needed or "".join(fields[width:]).strip():
                cause = f"{self.where(number)}: {len(fields)} fields, expected {width}."
                if len(fields) > width and self.separator not in " ":
                    cause += f" Put quotes around text that holds {self.separator!r}."
                raise InputError(cause)
            yield number, fields if len(fields) == width else [*fields, *[""] * width][:width]

    def column(self, place: int, role: str, read: Callable[[str], Any] = str, required: bool = True) -> list:
        """`read` of each stripped field. Its `ValueError` ends the sentence that starts with the role."""
        titles, values = list(map(bare_name, self.header)), []
        if any(titles[place : place + 1]) and titles.count(titles[place]) > 1:
            raise InputError(f"{self.name}: two columns are named {self.header[place]!r}.")
        width = max((i + 1 for i, title in enumerate(self.header) if title), default=self.width)
        texts = ((n, row[place]) for n, row in self.rows(place + 1 if required else 0, max(width, place + 1)))
        for number, value in texts if self.frame is None else enumerate(self.frame.iloc[:, place], 1):
            try:
                if required and value is np.nan and self.unit == "record":
                    raise ValueError("is missing")
                if isinstance(value, list | np.ndarray):
                    raise ValueError("must be one value, not a list")
                values.append(read(frames.as_field(value).strip()))
            except ValueError as error:
                raise InputError(f"{self.where(number)}: the {role} {error}.") from None
        return values

    def ids(self, place: int, role: str) -> list[str]:
        return whole_ids(self.column(place, role, filled))

    def lacking(self, wanted: Headers, advice: str) -> InputError:
        first = (self.separator or ",").join(self.header or self.first_row)
        found = f"It starts with {first[:80]!r}" if first else "It is empty"
        columns = " and ".join(f"a {role} column ({', '.join(names)})" for role, names in wanted.items())
        return InputError(f"{self.name} has no header row with {columns}. {found}. {advice}")


def bare_name(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def find_columns(header: Sequence[str], wanted: Headers) -> dict[str, int]:
    """The places of the wanted columns that `header` has. Letter case and punctuation do not count."""
    titles = list(map(bare_name, header))
    found = {role: [n for n in map(bare_name, names) if n in titles] for role, names in wanted.items()}
    return {role: titles.index(names[0]) for role, names in found.items() if names}


def has_columns(header: Sequence[str], wanted: Headers) -> bool:
    return len(set(find_columns(header, wanted).values())) == len(wanted)


def filled(field: str) -> str:
    if not field:
        raise ValueError("is empty")
    return field


def whole_ids(ids: list[str]) -> list[str]:
    """pandas and spreadsheets save the id 101 as 101.0. Among other ids, such as 1.5 or a word, it stays so."""
    if not all(map(_WHOLE_ID.fullmatch, ids)):
        return ids
    return [re.sub(r"[.,].*", "", unicodedata.normalize("NFKC", each)) for each in ids]


def file_content(path: Path) -> str | bytes:
    """A file's text, or the bytes of a Parquet, Arrow or Excel file."""
    content = read_bytes(path)
    return content if content.startswith(frames.BINARY) else text_of(content, str(path))


def read_table(content: Any, name: str, starts: Starts, separators: str = SEPARATORS) -> Table:
    """From what `file_content` gives, a data frame, or any of JSON's layouts."""
    if isinstance(content, bytes) and not content.startswith(frames.COLUMNAR):
        return sheet_table(content, name, starts)
    if isinstance(content, bytes):
        content = frames.read_columnar(io.BytesIO(content), name)
    if hasattr(content, "columns"):
        return frame_table(content, name)
    if isinstance(content, str) and not frames.is_json(content):
        return delimited_table(partial(iter, content.split("\n")), name, starts, separators)
    document = frames.json_content(io.StringIO(content), name) if isinstance(content, str) else content
    return frame_table(frames.json_frame(document, name), name, "record")


def frame_table(frame: Any, name: str, unit: str = "row") -> Table:
    def records() -> Iterator[Record]:
        rows = frame.itertuples(index=False, name=None)
        return enumerate(([frames.as_field(value) for value in row] for row in rows), 1)

    header = ["" if label is None else str(label) for label in frame.columns]
    return Table(name, header, records, unit, frame, width=len(header))


def sheet_table(workbook: bytes, name: str, starts: Starts, sheet: str | None = None) -> Table:
    """The sheet that has such data. `sheet` is None where the user has no way to name one."""
    tables = {
        title: _below_header(name, partial(enumerate, rows, 1), starts, unit="row")
        for title, rows in frames.read_sheets(workbook, name).items()
    }
    fitting = [title for title, t in tables.items() if t.header or starts([], list(t.first_row), t.width)]
    titles = list(tables) if sheet else fitting or list(tables)
    if sheet is None and len(titles) > 1:
        raise InputError(f"{name} has the sheets {some(titles)}. Save the one that you mean by itself.")
    return tables[pick_part(titles, sheet or "", name, "sheet")]


def delimited_table(
    lines: Callable[[], Iterable[str]], name: str, starts: Starts, separators: str = SEPARATORS
) -> Table:
    """The separator is the one that gives a header and the most rows of one width. The first wins a tie."""
    sample = list(islice(filter(str.strip, lines()), 4 * SAMPLE_ROWS))

    def read(source: Callable[[], Iterable[str]], separator: str, literal: bool, strict: bool) -> Table:
        def records() -> Iterator[Record]:
            return _split(source(), separator) if literal else _parse(source(), name, separator, strict)

        return _below_header(name, records, starts, separator=separator)

    def fit(table: Table) -> int:
        widths = [len(fields) for _, fields in islice(table.records(), SAMPLE_ROWS)]
        return widths.count(table.width) + 2 * (len(table.header) > 1) if table.width > 1 else 0

    dialects = [(mark, mark in "\t ") for mark in separators] + [("\t", False)]
    best = max((read(lambda: sample, *dialect, strict=False) for dialect in dialects), key=fit)
    literal = best.separator == " "
    if best.separator == "\t":
        # Most such files do not quote, and a stray quotation mark must not swallow the next rows.
        above, texts = next(best.records(), (1, []))[0] - 1, filter(str.strip, lines())
        literal = not any(line.count('"') % 2 for line in list(islice(texts, above))) and all(
            line.rstrip().count("\t") < best.width <= line.count("\t") + 1 for line in texts
        )
    return read(lines, best.separator, literal, strict=True)


def _below_header(name: str, records: Callable[[], Iterator[Record]], starts: Starts, **facts: Any) -> Table:
    """The header is the row above the first that `starts` the data. If none does, there is no header."""
    rows: list[list[str]] = []
    with suppress(InputError):  # the fault is reported when the rows are read, if this is a table at all
        rows.extend(fields for _, fields in islice(filter(_is_filled, records()), SAMPLE_ROWS))
    widths = Counter(len(fields) for fields in rows[::-1] if len(fields) > 1)
    width = widths.most_common(1)[0][0] if widths else 1
    pairs = islice(zip([[], *rows], [*rows, []], strict=True), _MOST_ROWS_ABOVE_HEADER + 1)
    start = next((i for i, (above, row) in enumerate(pairs) if starts(above, row, width)), 0)
    header = [field.strip() for field in rows[start - 1]] if start else []

    def is_data(record: Record) -> bool:  # files that were joined end to end repeat their header
        fields, bare = record[1], ' "\ufeff'
        return len(fields) != len(header) or any(
            field.strip(bare).lower() != title.lower() for field, title in zip(fields, header, strict=True)
        )

    facts |= {"width": width, "has_title": start > 1, "first_row": rows[0] if rows else ()}
    return Table(
        name, header, lambda: filter(is_data, islice(filter(_is_filled, records()), start, None)), **facts
    )


def _is_filled(record: Record) -> bool:
    return bool("".join(record[1]).strip(" \t\r\n\x1a"))


def unquoted(field: str) -> str:
    """In a file that may not quote, only a field that is quoted as a whole counts as that."""
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(field)) else field


def _split(lines: Iterable[str], separator: str) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        fields = re.split(" +", line.strip(" \r\n")) if separator == " " else line.rstrip("\r\n").split("\t")
        yield number, list(map(unquoted, fields)) if '"' in line else fields


def _parse(lines: Iterable[str], name: str, separator: str, strict: bool) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    numbered = enumerate((line.rstrip(" \r\n") for line in lines), 1)
    for number, line in numbered:
        if '"' not in line:  # half the time of the csv module
            spaced = " " in line
            yield number, re.split(f"[{separator}] *", line.lstrip(" ")) if spaced else line.split(separator)
            continue
        more = (text.replace("\r", "\n") + "\n" for _, text in chain([(number, line)], numbered))
        try:
            yield number, next(csv.reader(more, delimiter=separator, skipinitialspace=True, strict=strict))
        except csv.Error:
            raise InputError(f"{name}, line {number}: a quotation mark is misplaced or not closed.") from None
