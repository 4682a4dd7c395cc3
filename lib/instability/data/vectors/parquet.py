"""Parquet: a column a dimension, or one column of lists."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from instability.data.vectors.columns import Column, pick_columns
from instability.data.vectors.content import Content, check_dimension, check_unpacked
from instability.data.vectors.rows import Rows, as_words
from instability.errors import InputError


def _kind(of: pa.DataType) -> str:
    if pa.types.is_list(of) or pa.types.is_large_list(of) or pa.types.is_fixed_size_list(of):
        return "list" if _kind(of.value_type) in ("whole", "real") else "empty"
    if pa.types.is_dictionary(of):
        return _kind(of.value_type)
    if any(word in str(of).partition("<")[0] for word in ("string", "binary")):
        return "text"
    return "whole" if pa.types.is_integer(of) else "real" if pa.types.is_floating(of) else "empty"


def read_parquet(content: Content, part: str) -> Rows:
    name = content.name
    try:
        with content.as_file() as path, pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            entries = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
            check_unpacked(4 * entries, path.stat().st_size, name)
            table = file.read(use_threads=False)
            table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is a damaged Parquet file: {error}") from None
    if not len(table):
        raise InputError(f"{name} holds no vectors.")
    notes: list[str] = []
    first = [str(cell).encode() for cell in table[0][:100]]
    columns = [
        Column(field.name, _kind(field.type), first if i == 0 else []) for i, field in enumerate(table.schema)
    ]
    ids, places = pick_columns(columns, name, notes, part)
    words = None if ids is None else as_words(table[ids].to_pylist(), name, notes)
    if columns[places[0]].kind != "list":  # a null becomes NaN, and is refused as that
        return Rows(words, np.stack([table[i].to_numpy() for i in places], axis=1), notes)
    lists = table[places[0]].combine_chunks()
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    dim = int(sorted(lengths[:99])[len(lengths[:99]) // 2])
    check_dimension(dim, name)
    for row in np.flatnonzero(lengths != dim)[:1]:
        raise InputError(f"{name}, row {row + 1}: {lengths[row]} values, expected {dim}.")
    return Rows(words, lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, dim), notes)
