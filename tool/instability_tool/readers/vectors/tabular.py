"""Vectors in a table: a column a dimension, or one column of lists, with or without ids and a header."""

import re
from collections.abc import Sequence
from itertools import islice
from statistics import median_high
from typing import Any

import numpy as np

from instability.data.messages import some
from instability.data.tables import SAMPLE_ROWS, Record, Table, frame_table, whole_ids
from instability.embedding import as_array
from instability.errors import InputError
from instability_tool.readers.vectors.columns import Column, id_candidates, pick_ids, pick_values
from instability_tool.readers.vectors.content import check_dimension
from instability_tool.readers.vectors.names import VECTOR_NAME
from instability_tool.readers.vectors.numbers import (
    VALUES_AT_ONCE,
    Collector,
    is_list,
    is_number,
    is_whole,
    list_items,
)
from instability_tool.readers.vectors.rows import Request, Rows, as_fields, with_index

Fields = dict[int, list[str]]


def starts_vectors(above: list[str], row: list[str], width: int) -> bool:
    numbers = [text for text in row[1:] if is_number(text)]
    if not all(map(is_whole, numbers)) or any(map(is_list, row)):
        return True
    # pandas calls unnamed columns 0, 1, 2 and so on.
    labels = [text.strip() for text in row if is_number(text)]
    counts_up = any(labels == [str(start + i) for i in range(len(labels))] for start in (0, 1))
    # A first vector that is missing, or does not parse, must not make its row the header.
    is_faulty = any(
        VECTOR_NAME.fullmatch(title.strip()) and not re.fullmatch(r"[\w .-]{1,20}", text)
        for title, text in zip(above, row, strict=False)
    )
    is_numeric = 2 * len(numbers) >= width - 1 and not counts_up
    return is_numeric or (is_faulty and len(above) == len(row) == width)


def rows_of_frame(frame: Any, request: Request, unit: str = "row") -> Rows:
    frame = frame.astype(np.float32) if all(dtype.kind == "b" for dtype in frame.dtypes) else frame
    if "processed_input" in frame and len(kinds := list(map(str, frame["processed_input"].unique()))) > 1:
        raise InputError(
            f"{request.name} holds BigQuery's weights of {some(kinds)}. Export one kind of them."
        )
    wrapped = [title for title, column in frame.items() if any(map(_is_wrapped, column.head()))]
    frame = frame.assign(**{title: frame[title].map(_unwrapped) for title in wrapped})
    return rows_of_table(frame_table(with_index(frame), request.name, unit), request)


def _is_wrapped(value: Any) -> bool:
    """BigQuery exports each number of a list as an object."""
    first = value[0] if isinstance(value, list | np.ndarray) and len(value) else None
    return isinstance(first, dict) and first.keys() in ({"element"}, {"item"}, {"factor", "weight"})


def _unwrapped(value: Any) -> list:
    entries = sorted(value, key=lambda entry: int(entry.get("factor", 0))) if _is_wrapped(value) else []
    return [number for entry in entries for key, number in entry.items() if key != "factor"]


def rows_of_table(table: Table, request: Request) -> Rows:
    check_dimension(max(table.width - 10, 1), table.name)  # before the slower look at every field
    sample = [record for record in islice(table.records(), SAMPLE_ROWS) if len(record[1]) == table.width]
    if not sample:
        raise InputError(f"{table.name} holds no vectors.")
    is_title = len(table.header) == 1 or (table.width > 2 and sum(map(bool, table.header)) == 1)
    has_skipped = table.frame is None and (table.has_title or is_title)
    notes = ["the text above the table was skipped."] if has_skipped else []
    columns = _columns(table, sample)
    values = pick_values(columns, request, notes)
    candidates = id_candidates(columns, values, request)
    listed = len(values) == 1 and columns[values[0]].kind not in ("whole", "real")
    if table.separator == "," and not table.header:
        _check_not_split_decimals([columns[i].sample for i in values], table.where(sample[0][0]))
    rows = _typed_rows(table, values, listed)
    if rows is None:
        rows, fields = _text_rows(table, sample, values, listed, candidates)
    else:
        fields = {i: as_fields(table.frame.iloc[:, i].tolist(), notes) for i in candidates}
    ids = candidates
    if not request.id_column:
        ids = [i for i in [pick_ids(columns, fields, table.name)] if i is not None]
    for i in ids:
        if "" in fields[i]:
            raise InputError(f"{table.name}, {rows.place(fields[i].index(''))}: the word or id is missing.")
    parts = [whole_ids(fields[i]) for i in ids]
    rows.words = list(map(" / ".join, zip(*parts, strict=True))) if ids else None
    counts_rows = [0] if not ids and 0 in candidates and not columns[0].name else []
    rows.notes += notes + _left_out(columns, values + counts_rows, ids, request, table.where(sample[0][0]))
    return rows


def _columns(table: Table, sample: Sequence[Record]) -> list[Column]:
    names = [re.sub(r"^Unnamed: \d+$", "", name) for name in table.header]
    # R writes no name for its column of row names.
    names = ["", *names] if len(names) == table.width - 1 and any(names[-1:]) else names + [""] * table.width
    columns = [Column(names[i], [fields[i] for _, fields in sample]) for i in range(table.width)]
    if table.frame is not None:
        is_text = [isinstance(value, str) for value in table.frame.iloc[0]]
        for i, column in enumerate(columns):
            is_code = is_text[i] and not all(is_text) and column.kind == "whole"
            column.is_key = is_code or i < table.frame.attrs.get("index_columns", 0)
    return columns


def _text_rows(
    table: Table, sample: Sequence[Record], values: list[int], listed: bool, candidates: list[int]
) -> tuple[Rows, Fields]:
    first = [(n, list_items(row[values[0]]) if listed else [row[i] for i in values]) for n, row in sample]
    dim = median_high(len(row) for _, row in first) or 1
    collector = Collector(table.name, table.unit, dim, first)
    fields: Fields = {i: [] for i in candidates}
    run = slice(values[0], values[-1] + 1) if values == list(range(values[0], values[-1] + 1)) else None
    records = table.rows(max(values + candidates[:1]) + 1, table.width)
    while batch := list(islice(records, VALUES_AT_ONCE // dim + 1)):
        numbers = [number for number, _ in batch]
        texts: list[str] = []
        for _, row in batch:
            texts += row[run] if run else [row[i] for i in values]
        (collector.add_lists if listed else collector.add_fields)(numbers, texts)
        for i in candidates:
            fields[i] += (row[i].strip(" \t") or row[i] for _, row in batch)
    return collector.finish(None, []), fields


def _typed_rows(table: Table, values: list[int], listed: bool) -> Rows | None:
    """None where the values are text, or hold some: the reader of text names the row at fault."""
    if table.frame is None:
        return None
    block = table.frame.iloc[:, values].infer_objects()
    if not listed:
        is_numeric = all(dtype.kind in "iufb" for dtype in block.dtypes)
        dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in block.dtypes]
        if not is_numeric or block.isna().any(axis=None):
            return None
        vectors = np.array(block.to_numpy(np.result_type(*dtypes)), order="C")
    else:
        try:
            vectors = np.stack([_as_vector(value) for value in block.iloc[:, 0]])
        except (ValueError, TypeError):
            return None
    rows = Rows(None, vectors, [], lambda row: f"{table.unit} {row + 1}")
    return rows if vectors.dtype.kind in "iufb" else None


def _as_vector(value: Any) -> np.ndarray:
    vector = as_array(value)
    vector = _as_vector(vector[0]) if len(vector) == 1 and np.ndim(vector[0]) else vector
    if vector.ndim != 1:
        raise ValueError
    return vector


def _left_out(
    columns: Sequence[Column], values: list[int], ids: list[int], request: Request, where: str
) -> list[str]:
    """A column of values that is empty, or is not numbers, must not pass for one that can be left out."""
    used, low, high = {*values, *ids}, min(values), max(values)
    stems = {match[1] for i in values if (match := re.fullmatch(r"(\D*)\d+", columns[i].name))}
    present = [i for i, column in enumerate(columns) if column.name or column.kind != "empty" or i < high]
    unused = {i: columns[i] for i in present if i not in used}
    for i, column in unused.items():
        is_sibling = column.name[-1:].isdigit() and column.name.rstrip("0123456789") in stems
        is_dimension = is_sibling or (low < i < high and (not column.name or column.kind == "empty"))
        if is_dimension and column.kind in ("text", "empty") and not request.vector_column:
            raise InputError(f"{where}: column {i + 1} is among the values, but holds no numbers.")
    titles = [column.name or f"column {i + 1}" for i, column in enumerate(columns)]
    names = [titles[i] for i in unused]
    if not names or (request.id_column and request.vector_column):
        return []
    source = f" The ids are from {some([titles[i] for i in ids])}." if ids else ""
    return [f"columns that are neither the ids nor the vectors were left out: {some(names)}.{source}"]


def _check_not_split_decimals(columns: Sequence[Sequence[str]], where: str) -> None:
    signed = [any(text.startswith("-") for text in column) for column in columns]
    is_paired = len(columns) % 2 == 0 and any(signed[::2]) and not any(signed[1::2])
    if is_paired and all(is_whole(text) for column in columns for text in column):
        raise InputError(
            f"{where}: commas seem both to separate values and to mark decimals. "
            "Save the file with decimal points, or with semicolons between values."
        )
