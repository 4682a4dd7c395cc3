"""Reads named columns from CSV, TSV and JSON Lines files, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from instability.data.text import unquoted
from instability.errors import InputError

# A line number, and the row's value for each wanted column that the file has.
Record = tuple[int, dict[str, str]]
# For each wanted column, the headers that it may have, the likeliest first.
Columns = Mapping[str, Sequence[str]]

SEPARATORS = "\t,;|"
_MOST_LINES_ABOVE_HEADER = 30


class NoHeaderError(InputError):
    pass


def read_records(path: Path, text: str, required: Columns, optional: Columns) -> list[Record]:
    """The rows of `text`, the content of `path`, that are not blank."""
    reader = _json_records if re.match(r'\s*(\[\s*)?\{\s*"', text) else _delimited_records
    return list(reader(path, text, required, optional))


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def _locate(headers: Iterable[str], columns: Columns) -> dict[str, int]:
    plain = [_plain(header) for header in headers]
    found = {
        name: [plain.index(p) for p in map(_plain, names) if p in plain] for name, names in columns.items()
    }
    return {name: positions[0] for name, positions in found.items() if positions}


def _wanted(required: Columns) -> str:
    return " and ".join(f"a {name} column ({', '.join(names)})" for name, names in required.items())


def _json_records(path: Path, text: str, required: Columns, optional: Columns) -> Iterator[Record]:
    for number, record in _json_objects(path, text):
        positions = _locate(record, {**required, **optional}) if isinstance(record, dict) else {}
        if not positions.keys() >= required.keys():
            raise InputError(f"{path}, record {number}: expected an object with {_wanted(required)}.")
        values = {name: list(record.values())[position] for name, position in positions.items()}
        for name, value in values.items():
            if isinstance(value, list | dict):
                raise InputError(
                    f"{path}, record {number}: the {name} must be one value, not a list or an object."
                )
        yield number, {name: "" if value is None else str(value).strip() for name, value in values.items()}


def _json_objects(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    decoder, gap, position, number = json.JSONDecoder(parse_constant=lambda _: None), re.compile(r"\s*"), 0, 0
    while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}).") from None
        for record in value if isinstance(value, list) else [value]:
            number += 1
            yield number, record


def _delimited_records(path: Path, text: str, required: Columns, optional: Columns) -> Iterator[Record]:
    lines = text.split("\n")
    start, separator, header = _find_header(path, lines, required)
    positions = _locate(header, {**required, **optional})
    plain = [_plain(cell) for cell in header]
    for position in positions.values():
        if plain.count(plain[position]) > 1:
            raise InputError(f"{path}, line {start + 1}: two columns are named {header[position].strip()!r}.")
    for number, cells in _rows(path, lines, start + 1, separator, len(header)):
        if not any(cell.strip() for cell in cells) or [_plain(cell) for cell in cells] == plain:
            continue
        is_short = len(cells) <= max(positions[name] for name in required)
        if is_short or any(
            cell.strip() for cell in cells[max(i for i, name in enumerate(header) if name.strip()) + 1 :]
        ):
            advice = "" if is_short else f" Put quotes around text that holds {separator!r}."
            raise InputError(
                f"{path}, line {number}: {len(cells)} fields, but the header has {len(header)}.{advice}"
            )
        yield number, {name: cells[i].strip() if i < len(cells) else "" for name, i in positions.items()}


def _find_header(path: Path, lines: list[str], required: Columns) -> tuple[int, str, list[str]]:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    for index in filled[:_MOST_LINES_ABOVE_HEADER]:
        for separator in SEPARATORS:
            header = next(csv.reader([lines[index][:10_000]], delimiter=separator, skipinitialspace=True))
            if len(set(_locate(header, required).values())) == len(required):
                return index, separator, header
    first = f"Its first line is {lines[filled[0]][:80]!r}" if filled else "It is empty"
    raise NoHeaderError(f"{path} has no header row with {_wanted(required)}. {first}.")


def _rows(
    path: Path, lines: list[str], start: int, separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    body = lines[start:]
    if separator == "\t" and all(line.count("\t") == width - 1 for line in body if line.strip()):
        # A stray quotation mark must not swallow the next rows.
        for number, line in enumerate(body, start + 1):
            yield number, list(map(unquoted, line.split("\t")))
        return
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        (f"{line.rstrip(' ')}\n" for line in body), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = start + 1
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a quotation mark is misplaced or not closed ({error})."
        ) from None
