"""Reads the embeddings, the task and the queries that a user names. What can fail quickly is read first."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.embedding import magnitude
from instability.errors import InputError
from instability_tool.encoding import CachedEncoder, is_encoder, require_texts
from instability_tool.readers.vectors import file_and_part, is_path
from instability_tool.reading import Reading, age_of
from instability_tool.sides import SCORES, Side

if TYPE_CHECKING:
    from instability.data.sentences import Task
    from instability_tool.search.queries import Queries

_ID_HEADERS = ("id", "item", "item_id", "word", "token", "key", "entity", "node", "ids", "items")
# Beyond these, sums of products leave the range of float64, or of the float32 of probes and releases.
LARGEST_VALUE, LARGEST_FLOAT32_VALUE = 1e140, 1e30
# A probe's time and memory grow with its classes times its examples.
MOST_CLASSES = 500


@dataclass(frozen=True)
class Inputs:
    sides: list[Side]
    task: "Task | None"
    queries: "Queries | None"
    notes: list[str]
    encoders: list[dict[str, Any]]


def read_inputs(sources: Mapping[str, Any], reading: Reading, searched: int, writes: bool = False) -> Inputs:
    """`sources` are by role, and the first `searched` of them get queries."""
    from instability_tool.readers.search_files import read_texts_by_id
    from instability_tool.search.queries import named_collection, read_queries
    from instability_tool.search.rules import excluded_documents

    encoded = [role for role, source in sources.items() if is_encoder(source)]
    _check_request(sources, encoded, reading)
    notes: list[str] = []
    task = _read_task(reading)
    if task and len(task.classes) > MOST_CLASSES:
        raise InputError(
            f"The task has {len(task.classes):,} classes, and the limit is {MOST_CLASSES}. Check that its labels "
            "are not ids or scores, or keep its commonest classes."
        )
    reading = named_collection(reading, bool(encoded))
    texts = {} if reading.texts is None else read_texts_by_id(reading.texts, "texts", reading.id_column)
    # A task may label the texts' ids, or bring texts of its own.
    all_texts = texts | {text: text for text in (task.texts if task and encoded else ()) if text not in texts}
    for role in encoded:
        require_texts(sources[role], all_texts if reading.queries is None else texts)
    lists = dict(zip(sources, _word_lists(reading.words, len(sources)), strict=True))
    sides = {
        role: reading.side(source, role, lists[role], notes, **reading.columns)
        for role, source in sources.items()
        if role not in encoded
    }
    encoders = {role: CachedEncoder(sources[role], reading.device) for role in encoded}
    queries = read_queries(reading, {role: encoders.get(role) for role in list(sources)[:searched]}, notes)
    for role, encoder in encoders.items():
        prompt = reading.prompts[age_of(role), "document"]
        vectors = encoder.encode(list(all_texts.values()), "document" if queries else None, prompt)
        sides[role] = Side(encoder.name, list(all_texts), vectors, extra=len(all_texts) - len(texts))
    own_scores = {role: encoder.similarity for role, encoder in encoders.items()}
    ordered = [replace(sides[role], score=reading.score or own_scores.get(role)) for role in sources]
    for side in [*ordered, *(queries.sides if queries else ())]:
        _check_size(side, LARGEST_FLOAT32_VALUE if task or writes else LARGEST_VALUE)
    if queries:
        queries.check_against(ordered[:searched], notes)
        excluded = excluded_documents(queries, ordered[:searched], texts, reading.exclude, notes)
        queries = replace(queries, excluded=excluded)
    return Inputs(ordered, task, queries, notes, [each.facts(role) for role, each in encoders.items()])


def _check_request(sources: Mapping[str, Any], encoded: list[str], reading: Reading) -> None:
    for role, source in sources.items():
        if is_path(source) and role not in encoded and not file_and_part(source)[0].exists():
            raise InputError(f"There is no file {os.fspath(source)}.")
    if reading.texts is not None and not encoded:
        raise InputError("--texts is for encoders, and every input is a file. To name rows, use --words.")
    for option, given in (("--qrels", reading.qrels), ("--exclude", reading.exclude)):
        if given is not None and reading.queries is None:
            raise InputError(f"{option} needs --queries.")
    if reading.score not in (None, *SCORES):
        raise InputError(f"score must be cosine or dot, not {reading.score!r}.")
    if (reading.text_column or reading.label_column) and not (
        is_path(reading.task) and Path(reading.task).exists()
    ):
        raise InputError("--text-column and --label-column name the columns of the file that --task gives.")
    for (age, role), prompt in reading.prompts.items():
        if prompt is not None and age not in map(age_of, encoded):
            raise InputError(f"--{age}-{role}-prompt is for an encoder, and the {age} embedding is not one.")
        if prompt is not None and role == "query" and reading.queries is None:
            raise InputError(
                f"--{age}-query-prompt needs --queries. Other texts take --{age}-document-prompt."
            )


def _check_size(side: Side, most: float) -> None:
    if side.vectors.dtype == np.float32 and most == LARGEST_VALUE:
        return
    if not 1 / most <= (size := magnitude(side.vectors)) <= most:
        raise InputError(
            f"{side.name} has values of about {size:.0e}, whose products "
            f"{'overflow' if size > 1 else 'underflow'}. Divide the vectors by that."
        )


def _word_lists(words: Any, count: int) -> list[Any]:
    is_nested = isinstance(words, list | tuple) and all(
        isinstance(entry, list | tuple | np.ndarray | os.PathLike) for entry in words
    )
    lists = list(words) if is_nested else [words]
    if len(lists) not in (1, count):
        raise InputError(f"Give one word list, or one for each of the {count} embeddings, not {len(lists)}.")
    return lists * (count // len(lists))


def _read_task(reading: Reading) -> "Task | None":
    if (task := reading.task) is None:
        return None
    from instability.data import sentences
    from instability.data.sources import Folders

    if isinstance(task, sentences.Task):
        return task
    if not is_path(task):
        raise InputError(f"task must be a file or the name of a built-in task, not a {type(task).__name__}.")
    if Path(task).is_file():
        return sentences.read_labelled(
            Path(task),
            text_column=reading.text_column or "",
            label_column=reading.label_column or "",
            text_headers=(*sentences.TEXT_HEADERS, *_ID_HEADERS),
        )
    return sentences.read_task(
        os.fspath(task), sentences.task_sources(os.fspath(task), "index", Folders.of()), 0
    )
