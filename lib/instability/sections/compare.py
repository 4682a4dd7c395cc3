"""What the chapter on your own embeddings works on: the user's files, or else the study's first algorithm."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import model_validator

from instability.analysis.names import name_of
from instability.data.sentences import Task, is_built_in, task_name
from instability.data.sources import Source
from instability.data.vectors import file_and_part
from instability.embedding import Embedding
from instability.errors import InputError, printable
from instability.pipeline.jobs import Job, Output, Work, stage
from instability.pipeline.store import Artifact
from instability.practice.choice import choose
from instability.practice.comparison import compare
from instability.practice.encoding import is_encoder
from instability.sections import Measurement, folders_of, no_rows
from instability.sections.embeddings import WordJobs
from instability.sections.fields import (
    AS_LIST,
    PATHS,
    Group,
    Natural,
)
from instability.sections.sentences import task_jobs

if TYPE_CHECKING:
    from instability.sections.params import Params
    from instability.study import Study


Place = Annotated[str, PATHS]
Prompts = Annotated[tuple[str, ...], AS_LIST]
_FILE_KEYS = ("old", "new", "reseed", "task", "words", "texts", "qrels")


class CompareParams(Group):
    """Your own embeddings"""

    compare_old: Place = ""
    """Your old embedding: a file, or an encoder's hub name or folder. Unset, the study's own pair is used."""
    compare_new: Place = ""
    """The embedding that would replace it."""
    compare_reseed: Place = ""
    """The old data trained with another seed, for the noise floor."""
    compare_task: Place = ""
    """A file of labelled texts or ids, or a built-in task. The study's own pair takes the first of `tasks`."""
    compare_words: Place = ""
    """A word list, for files whose rows have no names."""
    compare_texts: Place = ""
    """Texts for encoders: one a line, or a table with ids."""
    compare_queries: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """Search queries: one file of texts, a BEIR folder, `scifact`, `banking77`, or a file of vectors for each side."""
    compare_qrels: Place = ""
    """Judgements of the queries' results, as TREC or BEIR qrels."""
    compare_score: Literal["", "cosine", "dot"] = ""
    """What search ranks by. Unset, it is the encoder's own score, or both for vectors of uneven length."""
    compare_exclude: Place = ""
    """A table of queries and the documents that they must not find."""
    compare_query_prompts: Prompts = ()
    """What goes before a query, for the old encoder and the new. An empty one leaves the encoder's own."""
    compare_document_prompts: Prompts = ()
    """The same, before any other text."""
    compare_id_column: str = ""
    """The column of your tables that names the rows, if that is unclear."""
    compare_vector_column: str = ""
    """The column that holds the vectors, likewise."""
    compare_budget: Natural = 0
    """The most bits a word; 0 takes twice the largest dimension."""
    compare_derive: Literal["pca", "truncate"] = "pca"
    """How smaller dimensions of your pair are made."""
    compare_allow_pickle: bool = False
    """Open gensim's own files. A pickle can run any code."""

    @model_validator(mode="after")
    def _files_come_as_a_pair(self) -> Self:
        for key in ("old", "new", "reseed", "words", "texts", "queries", "qrels", "exclude"):
            if getattr(self, f"compare_{key}") and not (self.compare_old and self.compare_new):
                raise ValueError(f"compare_{key} is set, so both compare_old and compare_new must be")
        for key in ("compare_query_prompts", "compare_document_prompts"):
            if len(getattr(self, key)) not in (0, 2):
                raise ValueError(f"{key} takes two prompts, the old encoder's and the new one's")
        return self


@dataclass(frozen=True)
class Reports:
    """What `compare` and `choose` answer. `origin` is for captions."""

    comparison: dict[str, Any]
    choice: dict[str, Any]
    origin: str


@stage("reports", version=2)
def report_on_pairs(
    work: Work,
    compared: dict[str, Artifact],
    pairs: list[list[Artifact]],
    vocabulary: Artifact,
    task: Artifact | Source,
    budget: int,
    derive: str | None,
    settings: dict[str, Any],
) -> Output:
    def embedding(trained: Artifact) -> Embedding:
        return Embedding(vocabulary["words"], trained["vectors"])

    # A user's file may label ids, which only `compare`'s own reader knows.
    fields = ("texts", "labels", "splits", "classes")
    settings = settings | {
        "task": task.fetch()[0] if isinstance(task, Source) else Task(*(task[key] for key in fields))
    }
    sides: dict[str, Any] = {role: embedding(trained) for role, trained in compared.items()}
    sizes = [(embedding(old), embedding(new)) for old, new in pairs]
    comparison = compare(**sides, **settings)
    comparison["task"]["examples"] = []  # this result may be published, and a task's texts may not
    return {"comparison": comparison, "choice": choose(sizes, budget, derive=derive, **settings)}


def _settings(params: Params) -> dict[str, Any]:
    return {"top": params.measure_words, "alpha": params.alpha, "k": params.k}


def _own_reports(params: Params) -> Job:
    words, algorithm, seed, dim = WordJobs(params), params.algorithms[0], params.seeds[0], params.tuning_dim
    name = params.compare_task or params.tasks[0]
    (loaded,) = task_jobs(params, [name]).values()
    return report_on_pairs(
        compared={
            "old": words.old(algorithm, dim, seed),
            "new": words.new(algorithm, dim, seed),
            "reseed": words.old(algorithm, dim, seed + 1),
        },
        pairs=[[words.old(algorithm, d, seed), words.new(algorithm, d, seed)] for d in params.dims],
        vocabulary=words.vocabulary,
        task=loaded.sources[0] if params.compare_task and not is_built_in(name) else loaded,
        budget=params.compare_budget or 2 * max(params.dims),
        derive=params.compare_derive if len(params.dims) == 1 else None,
        settings=_settings(params),
    )


def plan(params: Params) -> list[Measurement]:
    """The user's files need no job, but a missing one should stop the run before any training."""
    for key in ("old", "new", "reseed"):
        source = _found(params, key)
        if source and not is_encoder(source) and not file_and_part(source)[0].exists():
            raise InputError(f"compare_{key} names {source}, and there is no such file.")
    return [] if params.compare_old else [Measurement(_own_reports(params), rows=no_rows)]


def _found(params: Params, key: str) -> str | None:
    return _located(params, getattr(params, f"compare_{key}"))


def _located(params: Params, name: str) -> str | None:
    path = folders_of(params).find(name)
    return (str(path) if path.exists() else name) if name else None


@contextmanager
def _folders_in_use(params: Params) -> Iterator[None]:
    """`compare` finds its cache and the built-in data by the environment."""
    folders, before = folders_of(params), dict(os.environ)
    ours = {"INSTABILITY_CACHE": str(folders.cache), "INSTABILITY_DATA": str(folders.data or "")}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update({name: before[name] for name in ours if name in before})


@contextmanager
def _options_as_parameters(params: Params) -> Iterator[None]:
    """A message of `compare` offers its command's options, and a notebook has parameters in their place."""

    def parameter(option: re.Match[str]) -> str:
        name = re.sub(r"^(?:old|new)_(\w+_prompt)$", r"\1s", option[1].replace("-", "_"))
        return next((key for key in (f"compare_{name}", name) if hasattr(params, key)), option[0])

    try:
        yield
    except InputError as error:
        raise InputError(re.sub(r"(?<!\S)--([a-z]+(?:-[a-z]+)*)", parameter, str(error))) from None


def _short_names(params: Params) -> dict[str, str]:
    """For each absolute path that a report may hold, as much of its end as tells it from the others."""
    given = [getattr(params, f"compare_{key}") for key in _FILE_KEYS]
    found = [
        file_and_part(name)[0]
        for place in (*given, *params.compare_queries)
        if (name := _located(params, place))
    ]
    names = {}
    for path in (path for path in found if path.is_absolute()):
        namesakes = [other.absolute().parent for other in found if other.name == path.name]
        names[str(path)] = names[str(path.resolve())] = os.path.relpath(path, os.path.commonpath(namesakes))
    return names


def _renamed(found: Any, names: dict[str, str]) -> Any:
    if isinstance(found, dict):
        return {key: _renamed(value, names) for key, value in found.items()}
    if isinstance(found, list):
        return [_renamed(value, names) for value in found]
    if isinstance(found, str) and os.sep in found:
        for path in sorted(names, key=len, reverse=True):
            found = found.replace(path, names[path])
    return found


def reports_of(study: Study) -> Reports:
    """A book may be published, so the reports hold no path of this machine."""
    reports, names = _reports(study), _short_names(study.params)
    comparison, choice, origin = _renamed([reports.comparison, reports.choice, reports.origin], names)
    return Reports(comparison, choice, printable(origin))


def _reports(study: Study) -> Reports:
    params = study.params
    if not params.compare_old:
        own = study.result(_own_reports(params))
        task = name_of(task_name(params.compare_task or params.tasks[0]))
        origin = f"{name_of(params.algorithms[0])}, with the task {task}. {study.origin}"
        return Reports(own["comparison"], own["choice"], origin)

    settings: dict[str, Any] = _settings(params) | {
        key: _found(params, key) for key in ("task", "words", "texts", "qrels", "exclude")
    }
    settings |= {"allow_pickle": params.compare_allow_pickle, "device": params.device}
    columns = {"id": params.compare_id_column, "vector": params.compare_vector_column}
    columns |= {"text": params.text_column, "label": params.label_column} if params.compare_task else {}
    settings |= {f"{role}_column": name or None for role, name in columns.items()}
    settings["score"] = params.compare_score or None
    settings["queries"] = [_located(params, name) for name in params.compare_queries] or None
    for role in ("query", "document"):
        for age, prompt in zip(("old", "new"), getattr(params, f"compare_{role}_prompts"), strict=False):
            settings[f"{age}_{role}_prompt"] = prompt or None
    old, new, reseed = (_found(params, key) for key in ("old", "new", "reseed"))
    with _folders_in_use(params), _options_as_parameters(params):
        comparison = compare(old, new, reseed=reseed, **settings)
        budget = params.compare_budget or 2 * comparison["new"]["dim"]
        choice = choose([(old, new)], budget, derive=params.compare_derive, **settings)
    origin = f"Yours: {old} against {new}."
    return Reports(comparison, choice, origin)
