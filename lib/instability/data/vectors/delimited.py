"""CSV and TSV: a column a dimension, or one column of lists, with or without ids and a header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from statistics import median_high

from instability.data.text import unquoted
from instability.data.vectors.columns import Column, is_list, kind_of, list_items, pick_columns, whole_ids
from instability.data.vectors.content import LONGEST_LINE, Line
from instability.data.vectors.numbers import (
    VALUES_AT_ONCE,
    Collector,
    has_decimal_commas,
    is_number,
    is_whole,
    ragged,
)
from instability.data.vectors.rows import Rows
from instability.errors import InputError

Record = tuple[int, list[bytes]]


def _records(name: str, lines: Iterable[Line], separator: str) -> Iterator[Record]:
    """The rows that are not blank. Only a line with a quotation mark needs the csv module."""
    csv.field_size_limit(2**31 - 1)
    lines, mark = iter(lines), separator.encode()
    for number, line in lines:
        cells = line.split(mark)
        if b'"' in line and separator == "\t":
            cells = [unquoted(cell.decode("latin-1")).encode("latin-1") for cell in cells]
        elif b'"' in line:
            texts = _continued(line, lines)
            try:
                row = next(csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(
                    f"{name}, line {number}: a quotation mark is misplaced or not closed."
                ) from None
            cells = [cell.encode("latin-1") for cell in row]
        if any(cell.strip() for cell in cells):
            yield number, cells


def _continued(line: bytes, lines: Iterator[Line]) -> Iterator[str]:
    """`line`, and the next ones for as long as a quoted cell needs them. Latin-1 keeps every byte."""
    size = 0
    while (size := size + len(line) + 1) <= LONGEST_LINE + 1:
        yield line.rstrip(b" ").decode("latin-1") + "\n"
        number, line = next(lines, (0, b""))
        if not number:
            return


def _sampled(sample: Sequence[Line], separator: str) -> list[Record]:
    records: list[Record] = []
    with suppress(InputError):  # the sample may end within a quoted cell
        records.extend(_records("", sample, separator))
    return records


def numbers_found(sample: Sequence[Line], separator: str, lists_only: bool = False) -> int:
    """How many numbers a typical line holds, if `separator` is right."""

    def count(cells: list[bytes]) -> int:
        listed = max(
            (len(list_items(cell)) + is_number(cells[0]) for cell in cells if is_list(cell)), default=0
        )
        return listed if lists_only else max(listed, sum(map(is_number, cells))) * (len(cells) > 1)

    return median_high([count(cells) for _, cells in _sampled(sample, separator)[-15:]] or [0])


def _is_data(cells: Sequence[bytes], width: int) -> bool:
    numbers = [cell for cell in cells[1:] if is_number(cell)]
    if any(map(is_list, cells)) or not all(map(is_whole, numbers)):
        return True
    # pandas calls unnamed columns 0, 1, 2 and so on.
    labels = [cell.strip() for cell in cells if is_number(cell)]
    counts_up = any(labels == [b"%d" % (start + i) for i in range(len(labels))] for start in (0, 1))
    return 2 * len(numbers) >= width - 1 and not counts_up


def read_delimited(
    name: str, sample: Sequence[Line], lines: Iterator[Line], separator: str, part: str
) -> Rows:
    records, notes = _sampled(sample, separator), []
    numeric = (cells for _, cells in records if any(is_number(cell) or is_list(cell) for cell in cells))
    width = Counter(map(len, numeric)).most_common(1)[0][0]
    start = next((i for i, (_, cells) in enumerate(records) if _is_data(cells, width)), 0)
    header = records[start - 1][1] if start else []
    if start > 1:
        notes.append(f"the text above line {records[start - 1][0]} was skipped.")
    names = [cell.decode(errors="replace").strip() for cell in header]
    # R writes no name for its column of row names.
    names = ["", *names] if len(names) == width - 1 and names[-1] else names + [""] * width
    body = [(number, cells) for number, cells in records[start:] if len(cells) == width and cells != header]
    samples = [[cells[i] for _, cells in body] for i in range(width)]
    columns = [Column(title, kind_of(cells), cells) for title, cells in zip(names, samples, strict=False)]
    ids, places = pick_columns(columns, name, notes, part)
    listed = columns[places[0]].kind == "list"
    if not listed:
        _check_no_gap(columns, places, ids, name, body[0][0])
    if separator == "," and not header and all(is_whole(cell) for i in places for cell in samples[i]):
        _check_not_split_decimals([samples[i] for i in places], name, body[0][0])

    def values_of(cells: list[bytes]) -> list[bytes]:
        return list_items(cells[places[0]]) if listed else [cells[i] for i in places]

    dim = median_high(len(values_of(cells)) for _, cells in body)
    rows = Collector(name, dim, has_decimal_commas([(n, values_of(cells)) for n, cells in body], name))
    needed, batch = max(*places, ids or 0) + 1, []
    for number, cells in _records(name, lines, separator):
        if number < records[start][0] or cells == header:
            continue
        if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
            advice = f" Put quotes around a word that holds {separator!r}." * (len(cells) > width)
            raise InputError(f"{name}, line {number}: {len(cells)} fields, expected {width}.{advice}")
        if len(values := values_of(cells)) != dim:
            raise ragged(name, number, len(values), dim)
        word = b"" if ids is None else cells[ids].strip(b" \t") or cells[ids]
        if ids is not None and not word:
            raise InputError(f"{name}, line {number}: the word or id is missing.")
        batch.append((number, word, values))
        if len(batch) * dim >= VALUES_AT_ONCE:
            rows.add_cells(batch)
            batch = []
    rows.add_cells(batch)
    rows.notes += notes
    result = rows.finish(ids is not None)
    if ids is not None and result.words and columns[ids].kind == "whole":
        result.words = whole_ids(result.words)
    return result


def _check_no_gap(
    columns: Sequence[Column], places: list[int], ids: int | None, name: str, line: int
) -> None:
    """A column of values that is empty, or is not numbers, must not pass for one that can be left out."""
    for i, column in enumerate(columns):
        is_dimension = min(places) < i < max(places) or (
            column.kind == "empty" and column.name[-1:].isdigit()
        )
        if is_dimension and column.kind in ("text", "empty") and i != ids:
            raise InputError(
                f"{name}, line {line}: column {i + 1} is among the values, but holds no numbers."
            )


def _check_not_split_decimals(columns: Sequence[Sequence[bytes]], name: str, line: int) -> None:
    signed = [any(cell.startswith(b"-") for cell in cells) for cells in columns]
    if len(columns) % 2 == 0 and any(signed[::2]) and not any(signed[1::2]):
        raise InputError(
            f"{name}, line {line}: commas seem both to separate values and to mark decimals. "
            "Save the file with decimal points, or with semicolons between values."
        )
