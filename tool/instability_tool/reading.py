"""The options that say how a user's inputs are read."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from instability.embedding import as_matrix
from instability.errors import InputError
from instability_tool.readers.vectors import is_path, read_rows, words_of
from instability_tool.readers.vectors.rows import Rows, checked
from instability_tool.sides import Side


@dataclass(frozen=True)
class Reading:
    """The options of `compare` and `choose` that say what to read, and how. `prompts` are by (age, role)."""

    task: Any
    queries: Any
    qrels: Any
    score: str | None
    exclude: Any
    words: Any
    texts: Any
    prompts: Mapping[tuple[str, str], str | None]
    id_column: str | None
    vector_column: str | None
    text_column: str | None
    label_column: str | None
    allow_pickle: bool
    device: str

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Reading":
        """From a call's arguments by name."""
        prompts = {
            (age, role): arguments[f"{age}_{role}_prompt"]
            for age in ("old", "new")
            for role in ("query", "document")
        }
        names = cls.__dataclass_fields__.keys() - {"prompts"}
        return cls(prompts=prompts, **{name: arguments[name] for name in names})

    @property
    def files(self) -> list[Any]:
        return [self.task, self.queries, self.qrels, self.exclude, self.words, self.texts]

    def side(self, source: Any, role: str, words: Any, notes: list[str], **columns: str | None) -> Side:
        # A reader copies, since it drops repeated words in place. An index may not fit in memory twice.
        if type(source) is np.ndarray and source.dtype == np.float32 and words is None:
            rows = checked(Rows(None, as_matrix(source, role)), role)
        else:
            rows = read_rows(source, role, words, self.allow_pickle, **columns)
        if rows.undecoded:
            raise InputError(f"{name_of(source, role)}: {rows.undecoded}")
        notes += [note for note in rows.notes if note not in notes]
        return Side(name_of(source, role), words_of(rows), rows.vectors, named=rows.words is not None)

    @property
    def columns(self) -> dict[str, str | None]:
        return {"id_column": self.id_column, "vector_column": self.vector_column}


def name_of(source: Any, role: str) -> str:
    return os.fspath(source) if is_path(source) else role


def age_of(role: str) -> str:
    """Whose prompts an input takes."""
    return "new" if role.startswith("new") or role == "anchors[1]" else "old"
