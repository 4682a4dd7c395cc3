"""Embeddings from files and from memory."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from instability.errors import InputError
from instability_tool.readers.vectors.rows import Request, Rows, as_words, checked


def words_of(rows: Rows) -> list[str]:
    return rows.words or [str(row) for row in range(len(rows.vectors))]


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def file_and_part(source: Any) -> tuple[Path, str]:
    name, _, part = os.fspath(source).partition("::")
    return (Path(source), "") if Path(source).exists() else (Path(name).expanduser(), part)


def read_rows(
    source: Any,
    role: str,
    words: Any,
    allow_pickle: bool,
    *,
    id_column: str | None = None,
    vector_column: str | None = None,
) -> Rows:
    """What had to be mended is in the notes. `role` is what messages call a source that is not a file."""
    from instability_tool.readers.vectors.arrays import rows_of_object
    from instability_tool.readers.vectors.formats import read_file

    name = os.fspath(source) if is_path(source) else role
    id_name, vector_name = ("" if column is None else str(column) for column in (id_column, vector_column))
    request = Request(name, "", "" if is_path(words) else id_name, vector_name, allow_pickle)
    try:
        if is_path(source):
            path, part = file_and_part(source)
            rows = read_file(path, replace(request, part=part))
        else:
            rows = rows_of_object(source, request)
    except MemoryError:
        raise InputError(f"{name} does not fit in this machine's memory.") from None
    if words is not None and rows.words is not None:
        rows.notes.append("it names its own rows, so the word list was not used for it.")
    elif is_path(words):
        from instability_tool.readers.vectors.word_lists import read_word_list

        request = replace(request, name=os.fspath(words), id_column=id_name)
        rows.words = read_word_list(Path(words), len(rows.vectors), request, rows.notes)
    elif words is not None:
        rows.words = as_words(words, "words", rows.notes)
    return checked(rows, name)
