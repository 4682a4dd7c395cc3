"""The one place where a command's inputs are read. What can fail quickly is read first."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.data.sources import Folders
from instability.embedding import as_matrix, magnitude
from instability.errors import InputError
from instability.machine.device import check_device
from instability_tool.encoding import CachedEncoder, is_encoder, require_texts
from instability_tool.options import Options
from instability_tool.packed import Packed, read_packed
from instability_tool.readers.judged import COLLECTIONS, collection_sources, read_collection
from instability_tool.readers.search_files import (
    is_beir_folder,
    read_beir,
    read_pairs,
    read_qrels,
    read_texts_by_id,
)
from instability_tool.readers.vectors import file_and_part, is_path, read_rows, words_of
from instability_tool.readers.vectors.rows import Rows, checked
from instability_tool.search.index import search_device
from instability_tool.search.queries import Queries, matched_queries
from instability_tool.search.rules import excluded_documents, known_pairs
from instability_tool.sides import Shared, Side, noun_for

if TYPE_CHECKING:
    from instability_tool.classifiers import TaskWithModel

_ID_HEADERS = ("id", "item", "item_id", "word", "token", "key", "entity", "node", "ids", "items")
# Beyond these, sums of products leave the range of float64, or of the float32 of probes and releases.
LARGEST_VALUE, LARGEST_FLOAT32_VALUE = 1e140, 1e30
# A probe's time and memory grow with its classes times its examples.
MOST_CLASSES = 500


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that a report is made from. `sides` are an old embedding and then its new one, for each pair.

    `queries` has a side for each of them. `device` is where search runs. `previous` is the last packed release.
    """

    sides: list[Side]
    reseed: Side | None
    anchors: list[Side]
    task: "TaskWithModel | None"
    queries: Queries | None
    device: str | None
    encoders: list[dict[str, Any]]
    notes: list[str]
    previous: Packed | None = None

    @cached_property
    def pairs(self) -> list[Shared]:
        return list(map(Shared, self.sides[::2], self.sides[1::2]))


def read_inputs(
    paired: Mapping[str, Any],
    options: Options,
    *,
    reseed: Any = None,
    anchors: Sequence[Any] | None = None,
    previous: Any = None,
    writes: bool = False,
    folders: Folders | None = None,
) -> Inputs:
    """`paired` has the sources of `sides` by role, which also names one that is no file.

    A role that starts with "new" takes the new prompts. `folders` default to the environment's.
    """
    sources = dict(paired) if reseed is None else {**paired, "reseed": reseed}
    sources |= {f"anchors[{i}]": anchor for i, anchor in enumerate(anchors or ())}
    encoded = [role for role, source in sources.items() if is_encoder(source)]
    notes: list[str] = []
    check_device(options.device)
    _check_request(sources, encoded, options)
    packed = None if previous is None else read_packed(Path(previous), os.fspath(previous))
    task = None if options.task is None else _read_task(options, folders)
    if options.queries is not None:
        options = _with_collection(options, bool(encoded), folders)
    texts = {} if options.texts is None else read_texts_by_id(options.texts, "texts", options.id_column)
    all_texts = texts
    if task and encoded:  # a task may label the texts' ids, or bring texts of its own
        all_texts = texts | {text: text for text in task.texts if text not in texts}
    for role in encoded:
        require_texts(sources[role], all_texts if options.queries is None else texts)

    sides = _read_sides(sources, encoded, options, notes)
    encoders = {role: CachedEncoder(sources[role], options.device, folders) for role in encoded}
    queries = None
    if options.queries is not None:
        queries = _read_queries(options, {role: encoders.get(role) for role in paired}, notes)
    for role, encoder in encoders.items():
        prompt = options.prompt(_age(role), "document")
        vectors = encoder.encode(list(all_texts.values()), "document" if queries else None, prompt)
        score, extra = options.score or encoder.similarity, len(all_texts) - len(texts)
        sides[role] = Side(encoder.name, list(all_texts), vectors, extra=extra, score=score)
    for side in [*sides.values(), *(queries.sides if queries else ())]:
        _check_size(side, LARGEST_FLOAT32_VALUE if task or writes else LARGEST_VALUE)

    noun = "text" if encoded else noun_for(sides[next(iter(paired))].words)
    sides = {role: replace(side, noun="document" if queries else noun) for role, side in sides.items()}
    searched = [sides[role] for role in paired]
    if queries:
        queries.check_against(searched, notes)
        barred = []
        if options.exclude is not None:
            name = _source_name(options.exclude, "exclude")
            barred = known_pairs(read_pairs(options.exclude), name, queries.sides[0], searched, notes)
        queries = replace(queries, excluded=excluded_documents(queries, searched[0], texts, barred, notes))
    anchor_sides = [sides[role] for role in sources if role.startswith("anchors")]
    facts = [encoder.facts(role) for role, encoder in encoders.items()]
    device = search_device(options.device, searched, len(queries.ids) if queries else 0)
    return Inputs(searched, sides.get("reseed"), anchor_sides, task, queries, device, facts, notes, packed)


def _source_name(source: Any, role: str) -> str:
    return os.fspath(source) if is_path(source) else role


def _age(role: str) -> str:
    return "new" if role.startswith("new") or role == "anchors[1]" else "old"


def _check_request(sources: Mapping[str, Any], encoded: list[str], options: Options) -> None:
    for role, source in sources.items():
        if is_path(source) and role not in encoded and not file_and_part(source)[0].exists():
            raise InputError(f"There is no file {os.fspath(source)}.")
    if options.texts is not None and not encoded:
        raise InputError("--texts is for encoders, and every input is a file. To name rows, use --words.")
    has_task_file = is_path(options.task) and Path(options.task).exists()
    if (options.text_column or options.label_column) and not has_task_file:
        raise InputError("--text-column and --label-column name the columns of the file that --task gives.")
    for age in ("old", "new"):
        for kind in ("query", "document"):
            if options.prompt(age, kind) is not None and age not in map(_age, encoded):
                raise InputError(
                    f"--{age}-{kind}-prompt is for an encoder, and the {age} embedding is not one."
                )
        if options.prompt(age, "query") is not None and options.queries is None:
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


def _read_task(options: Options, folders: Folders | None) -> "TaskWithModel":
    from instability.data import sentences
    from instability_tool.classifiers import Linear, OwnModel, TaskWithModel

    task = options.task
    if is_path(task) and Path(task).is_file():
        task = sentences.read_labelled(
            Path(task),
            text_column=options.text_column or "",
            label_column=options.label_column or "",
            text_headers=(*sentences.TEXT_HEADERS, *_ID_HEADERS),
        )
    elif is_path(task):
        name = os.fspath(task)
        task = sentences.read_task(name, sentences.task_sources(name, "index", folders or Folders.of()), 0)
    elif not isinstance(task, sentences.Task):
        raise InputError(f"task must be a file or the name of a built-in task, not a {type(task).__name__}.")
    if len(task.classes) > MOST_CLASSES:
        raise InputError(
            f"The task has {len(task.classes):,} classes, and the limit is {MOST_CLASSES}. Check that its labels "
            "are not ids or scores, or keep its commonest classes."
        )
    model = Linear() if options.model is None else OwnModel(options.model)
    return TaskWithModel(task.texts, task.labels, task.splits, task.classes, model)


def _read_sides(
    sources: Mapping[str, Any], encoded: list[str], options: Options, notes: list[str]
) -> dict[str, Side]:
    """Those that are not encoders. A file in two roles, such as an anchor that is also the old side, is read once."""
    read, sides = dict[tuple, Side](), {}
    for (role, source), words in zip(sources.items(), _word_lists(options.words, len(sources)), strict=True):
        if role not in encoded:
            name = _source_name(source, role)
            key = name, is_path(source), id(words)
            if key not in read:
                read[key] = _read_side(source, name, words, options, notes)
            sides[role] = replace(read[key], score=options.score)
    return sides


def _word_lists(words: Any, count: int) -> list[Any]:
    is_nested = isinstance(words, list | tuple) and all(
        isinstance(entry, list | tuple | np.ndarray | os.PathLike) for entry in words
    )
    lists = list(words) if is_nested else [words]
    if len(lists) not in (1, count):
        raise InputError(f"Give one word list, or one for each of the {count} embeddings, not {len(lists)}.")
    return lists * (count // len(lists))


def _read_side(source: Any, name: str, words: Any, options: Options, notes: list[str]) -> Side:
    # A reader copies, since it drops repeated words in place. An index may not fit in memory twice.
    if type(source) is np.ndarray and source.dtype == np.float32 and words is None:
        rows = checked(Rows(None, as_matrix(source, name)), name)
    else:
        columns = {"id_column": options.id_column, "vector_column": options.vector_column}
        rows = read_rows(source, name, words, options.allow_pickle, **columns)
    if rows.undecoded:
        raise InputError(f"{name}: {rows.undecoded}")
    notes += [note for note in rows.notes if note not in notes]
    return Side(name, words_of(rows), rows.vectors, named=rows.words is not None)


def _query_sources(queries: Any, has_encoder: bool) -> list[Any]:
    """A list of strings is the queries' texts, unless it names files."""
    if not isinstance(queries, list | tuple):
        return [queries]
    are_texts = has_encoder and all(isinstance(entry, str) for entry in queries)
    with suppress(OSError, ValueError):  # a text can be too long for a name
        are_texts = are_texts and not any(
            entry in COLLECTIONS or Path(entry).exists() for entry in queries[:1]
        )
    return [queries] if are_texts else list(queries)


def _with_collection(options: Options, has_encoder: bool, folders: Folders | None) -> Options:
    """A BEIR folder or a built-in collection as the queries also gives the documents and the judgements."""
    given = _query_sources(options.queries, has_encoder)
    for position, source in enumerate(given):
        if is_beir_folder(source):
            found = read_beir(Path(source), options.qrels)
        elif is_path(source) and str(source) in COLLECTIONS and not Path(source).is_file():
            found = read_collection(str(source), collection_sources(str(source), folders or Folders.of()))
        else:
            continue
        if not has_encoder:
            raise InputError(
                f"{source} holds texts, and no input is an encoder. Give each side's query vectors."
            )
        given[position] = found.queries
        texts = found.documents if options.texts is None else options.texts
        options = replace(options, texts=texts, qrels=found.qrels if options.qrels is None else options.qrels)
    return replace(options, queries=given)


def _read_queries(
    options: Options, encoders: Mapping[str, CachedEncoder | None], notes: list[str]
) -> Queries:
    """`encoders` are by role, with None for an embedding that came as vectors."""
    given = options.queries
    if len(given) == 1 and all(encoders.values()):
        given = given * len(encoders)
    if len(given) != len(encoders):
        raise InputError(
            f"Give --queries once for each of the {len(encoders)} embeddings, in their order: as vectors for a "
            "file, and as texts for an encoder. Once is enough only if all are encoders."
        )
    qrels = None if options.qrels is None else read_qrels(options.qrels)
    sides, read = [], dict[int, dict[str, str]]()
    for (role, encoder), source in zip(encoders.items(), given, strict=True):
        name = _source_name(source, f"the {role} queries")
        if encoder is None:
            sides.append(_query_vectors(source, name, options, notes))
            continue
        texts = read[id(source)] = read.get(id(source)) or read_texts_by_id(source, name)
        if not texts:
            raise InputError(f"There is no query in {name}.")
        vectors = encoder.encode(list(texts.values()), "query", options.prompt(_age(role), "query"))
        sides.append(Side(name, list(texts), vectors))
    return matched_queries(
        sides, {key: text for each in read.values() for key, text in each.items()}, qrels, notes
    )


def _query_vectors(source: Any, name: str, options: Options, notes: list[str]) -> Side:
    if options.id_column or options.vector_column:  # the documents' columns, which the queries need not have
        with suppress(InputError):
            return _read_side(source, name, None, options, notes)
    return _read_side(source, name, None, replace(options, id_column=None, vector_column=None), notes)
