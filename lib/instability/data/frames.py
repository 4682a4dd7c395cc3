"""Tables whose values have types (Parquet, Arrow, JSON, Excel, data frames), through pandas and pyarrow."""

import io
import json
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np

from instability.data.messages import refusing, some
from instability.errors import InputError

PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff"
COLUMNAR = (PARQUET, _ARROW_FILE, _ARROW_STREAM)
BINARY = (*COLUMNAR, b"PK\x03\x04")


def as_field(value: Any) -> str:
    """A value as a CSV file would hold it, so that every format gives one result."""
    if type(value) is str:
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bytes):
        is_uuid = len(value) == 16 and not (value.isascii() and value.decode().isprintable())
        return str(uuid.UUID(bytes=value)) if is_uuid else value.decode(errors="backslashreplace")
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") and not isinstance(value, str) else text


def read_columnar(stream: IO[bytes], name: str) -> Any:
    """A Parquet or Arrow file as a data frame."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    start = stream.read(8)
    stream.seek(0)
    with refusing(f"{name} is a damaged {'Parquet' if start.startswith(PARQUET) else 'Arrow'} file"):
        if start.startswith(PARQUET):
            table = pq.ParquetFile(stream).read(use_threads=False)
        else:
            table = (pa.ipc.open_file if start == _ARROW_FILE else pa.ipc.open_stream)(stream).read_all()
        table.validate(full=True)
        while any(pa.types.is_struct(column.type) for column in table.schema):
            table = table.flatten()
        return table.to_pandas(use_threads=False, integer_object_nulls=True)


def read_sheets(workbook: bytes, name: str) -> dict[str, list[list[str]]]:
    """The rows of each sheet of an Excel workbook that has any."""
    import pandas as pd

    with refusing(f"{name} is a damaged spreadsheet"), pd.ExcelFile(io.BytesIO(workbook), "openpyxl") as book:
        sheets = pd.read_excel(book, None, header=None, dtype=object, na_filter=False)
    return {title: s.map(as_field).to_numpy().tolist() for title, s in sheets.items() if len(s)}


def is_json(start: str) -> bool:
    objects, lists = r'(\[\s*)?\{\s*"', r'\[\s*\[\s*("|[-+\d.e]+\s*[,\]])'
    a_list_a_line = r"\[\s*[-\d][^\]\n]*,[^\]\n]*\]\s*\n\s*\["
    comments = r"((//|#|```).*\n\s*)*"  # which the parser then names as the fault
    return bool(re.match(rf"\s*{comments}({objects}|{lists}|{a_list_a_line})", start))


def json_content(text: IO[str], name: str) -> Any:
    """A JSON document, or the list of those in JSON Lines. Lists of numbers become arrays as they are read."""
    decoder = json.JSONDecoder(object_hook=lambda record: {key: _compact(v) for key, v in record.items()})
    documents = []
    for number, line in enumerate(text, 1):
        try:
            if line.strip(" \t\r\n\x1a"):
                documents.append(decoder.decode(line.lstrip("\ufeff")))
        except json.JSONDecodeError:  # a document of many lines, or several on one
            rest, at = line + text.read(), 0
            while (start := re.compile(r"[^\s\x1a]").search(rest, at)) is not None:
                try:
                    document, at = decoder.raw_decode(rest, start.start())
                except json.JSONDecodeError as error:
                    where = f"{name}, line {number + error.lineno - 1}"
                    raise InputError(f"{where}: this is not valid JSON ({error.msg}).") from None
                documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def _compact(value: Any) -> Any:
    is_vector = isinstance(value, list) and {float} <= set(map(type, value)) <= {float, int}
    return np.array(value, float) if is_vector else value


def json_records(content: Any) -> Sequence[Mapping] | None:
    """The list of objects that `content` is, or that it wraps, as an API's response does."""
    if isinstance(content, list | tuple):
        return content if content and all(isinstance(record, Mapping) for record in content) else None
    if not isinstance(content, Mapping):
        return None
    if content and all(isinstance(r, Mapping) and r.get("id") == key for key, r in content.items()):
        return list(content.values())  # as Pinecone's fetch has them
    found = [records for value in content.values() if (records := json_records(value))]
    return found[0] if len(found) == 1 else None


def is_split_frame(content: Mapping) -> bool:
    """As pandas writes one with orient="split"."""
    return {"columns", "data"} <= content.keys() <= {"columns", "data", "index"}


def json_frame(content: Any, name: str) -> Any:
    """Nested keys get dotted names. Keys that differ only in letter case are one column."""
    with refusing(f"{name} holds no table, with an object a row"):
        return _json_frame(content, name)


def _json_frame(content: Any, name: str) -> Any:
    import pandas as pd

    if (records := json_records(content)) is not None:
        rows = [dict(_flattened(record, "")) for record in records]
        return pd.DataFrame(rows, columns=list(dict.fromkeys(chain.from_iterable(rows))), dtype=object)
    if not isinstance(content, Mapping):
        raise ValueError("it is a list of other things")
    if is_split_frame(content):
        return pd.DataFrame(content["data"], content.get("index"), content["columns"], dtype=object)
    if all(isinstance(value, Mapping) for value in content.values()):
        frame = pd.DataFrame(content, dtype=object)
        return frame if _is_by_column(frame, name) else frame.T
    columns = {key: list(v) for key, v in content.items() if isinstance(v, list | tuple | np.ndarray)}
    count = max(map(len, columns.values()), default=0)
    columns = {key: values for key, values in columns.items() if len(values) == count}
    return pd.DataFrame(columns if len(columns) > 1 else [content], dtype=object)


def _is_by_column(frame: Any, name: str) -> bool:
    """Of an object of objects. Rows outnumber columns, except for vectors, whose dimensions are numbered."""
    if len(frame) >= len(frame.columns):
        return True
    keys = list(map(str, frame.columns))
    runs = ([f"{keys[0].rstrip('01')}{start + i}" for i in range(len(keys))] for start in (0, 1))
    may_be_vectors = keys in runs and all(isinstance(value, float | int) for value in frame.iloc[:, 0])
    if may_be_vectors and keys[0] != "0":  # pandas' own columns count from 0
        cause = f"{name}: the keys {some(keys)} may name rows or dimensions."
        raise InputError(f"{cause} Save the table with orient='split'.")
    return may_be_vectors


def _flattened(record: Mapping, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        inner = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(inner, Mapping):
            yield from _flattened(inner, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".lower(), value
