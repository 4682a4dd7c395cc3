"""`save`: an embedding as a plain file, which pandas, NumPy or gensim opens."""

import io
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from instability.data.messages import some
from instability.embedding import Embedding, as_matrix, float_type
from instability.errors import InputError
from instability.machine.files import replacing
from instability_tool.readers.vectors.rows import as_words
from instability_tool.sides import slices

# NumPy pads every id to the longest.
_MOST_PADDED_CHARACTERS = 2**29


def _write_parquet(file: IO[bytes], ids: list[str], vectors: np.ndarray) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    dim = vectors.shape[1]
    schema = pa.schema({"id": pa.string(), "vector": pa.list_(pa.from_numpy_dtype(vectors.dtype), dim)})
    with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for part in slices(len(ids), dim):
            lists = pa.FixedSizeListArray.from_arrays(vectors[part].ravel(), dim)
            writer.write_table(pa.table([ids[part], lists], schema=schema))


def _write_npz(file: IO[bytes], ids: list[str], vectors: np.ndarray) -> None:
    if len(ids) * (longest := max(map(len, ids))) > _MOST_PADDED_CHARACTERS:
        raise InputError(f"An .npz file would pad every id to {longest:,} characters. Save as .parquet.")
    np.savez(file, ids=np.array(ids), vectors=vectors)


def _write_lines(file: IO[bytes], header: str, ids: list[str], vectors: np.ndarray, separator: str) -> None:
    """Each number has the fewest digits that give it back exactly."""
    import pyarrow as pa
    from pyarrow import csv

    file.write(f"{header}\n".encode())
    for part in slices(len(ids), vectors.shape[1]):
        numbers, columns = io.BytesIO(), {str(i): column for i, column in enumerate(vectors[part].T)}
        csv.write_csv(pa.table(columns), numbers, csv.WriteOptions(include_header=False, delimiter=separator))
        for name, line in zip(ids[part], numbers.getvalue().splitlines(), strict=True):
            file.write(f"{name}{separator}".encode() + line + b"\n")


def _write_vec(file: IO[bytes], ids: list[str], vectors: np.ndarray) -> None:
    _write_lines(file, f"{len(ids)} {vectors.shape[1]}", ids, vectors, " ")


def _write_csv(file: IO[bytes], ids: list[str], vectors: np.ndarray) -> None:
    header = ",".join(["id", *(f"dim_{i}" for i in range(vectors.shape[1]))])
    _write_lines(file, header, ['"{}"'.format(name.replace('"', '""')) for name in ids], vectors, ",")


# For each ending, its writer and the ids that would not come back as they were written.
_FORMATS: dict[str, tuple[Callable[[IO[bytes], list[str], np.ndarray], None], str]] = {
    ".parquet": (_write_parquet, r"\A\Z"),
    ".npz": (_write_npz, r"\0\Z"),
    ".vec": (_write_vec, r"\A\Z|[ \t\r\n\0]"),
    ".csv": (_write_csv, r"\A\Z|\A[ \t]|[ \t]\Z|[\r\n\0]"),
}


def ending_of(path: Any) -> str:
    if not isinstance(path, str | os.PathLike) or (ending := Path(path).suffix.lower()) not in _FORMATS:
        raise InputError(
            f"The file's ending gives its format. End {path!s:.200} in one of {', '.join(_FORMATS)}."
        )
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write.")
    return ending


def check_ids(ids: Iterable[str], path: Any) -> None:
    ending = ending_of(path)
    if unfit := list(filter(re.compile(rf"{_FORMATS[ending][1]}|[\ud800-\udfff]").search, ids)):
        raise InputError(
            f"A {ending} file cannot hold the ids {some(unfit)}. Rename them, or take another format."
        )


def save_together(files: Mapping[Any, Embedding]) -> None:
    """None takes its place until all are written. The ids have passed `check_ids`."""
    with ExitStack() as stack:
        for path, embedding in files.items():
            with stack.enter_context(replacing(Path(path))).open("wb") as file:
                _FORMATS[ending_of(path)][0](file, embedding.words, embedding.vectors)


def save(embedding: Embedding, path: str | os.PathLike) -> None:
    """Writes a .parquet, .npz, .vec or .csv file, by the ending of `path`. Ids are saved as text."""
    if not isinstance(embedding, Embedding):
        raise InputError(f"save takes an Embedding(words, vectors), not a {type(embedding).__name__}.")
    ids, vectors = as_words(embedding.words, "words", []), as_matrix(embedding.vectors, "vectors")
    if len(set(ids)) < len(ids):
        raise InputError(
            f"{len(ids) - len(set(ids)):,} of the ids repeat an earlier one. Keep one row for each."
        )
    check_ids(ids, path)
    save_together({path: Embedding(ids, vectors.astype(float_type(vectors), copy=False))})
