"""What the chapter on your own embeddings works on: the user's files, or else the study's first algorithm."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instability.data.sentences import Task
from instability.data.vectors import file_and_part, is_encoder
from instability.embedding import Embedding
from instability.errors import InputError
from instability.figures.style import name_of
from instability.jobs import Job
from instability.params import Params
from instability.practice.choice import choose
from instability.practice.comparison import compare
from instability.practice.report import Report
from instability.sections import Cell, folders_of, no_rows
from instability.sections.embeddings import WordJobs
from instability.sections.sentences import task_jobs

if TYPE_CHECKING:
    from instability.study import Study


def _jobs(params: Params) -> dict[Any, Job]:
    words, algorithm, seed = WordJobs(params), params.algorithms[0], params.seeds[0]
    jobs: dict[Any, Job] = {
        "vocabulary": words.vocabulary,
        "scale": words.scale,
        "reseed": words.old(algorithm, params.tuning_dim, seed + 1),
    }
    for dim in sorted({*params.dims, params.tuning_dim}):
        jobs |= {("old", dim): words.old(algorithm, dim, seed), ("new", dim): words.new(algorithm, dim, seed)}
    if not params.compare_task:
        (jobs["task"],) = task_jobs(params, params.tasks[:1]).values()
    return jobs


def cells(params: Params) -> list[Cell]:
    """The user's files need no job, but a missing one should stop the run before any training."""
    for key in ("old", "new", "reseed"):
        source = _found(params, key)
        if source and not is_encoder(source) and not file_and_part(source)[0].exists():
            raise InputError(f"compare_{key} names {source}, and there is no such file.")
    return [] if params.compare_old else [Cell(job, rows=no_rows) for job in _jobs(params).values()]


def _found(params: Params, key: str) -> str | None:
    name = getattr(params, f"compare_{key}")
    path = folders_of(params).find(name)
    return (str(path) if path.exists() else name) if name else None


@dataclass(frozen=True)
class Subject:
    """`pairs` holds an (old, new) pair for each dimension. `origin` is for captions."""

    params: Params
    old: Any
    new: Any
    reseed: Any
    pairs: list[tuple[Any, Any]]
    task: Any
    origin: str

    @property
    def settings(self) -> dict[str, Any]:
        params = self.params
        return {
            "task": self.task,
            "words": _found(params, "words"),
            "texts": _found(params, "texts"),
            "top": params.measure_words,
            "alpha": params.alpha,
            "k": params.k,
            "allow_pickle": params.compare_allow_pickle,
        }

    def compare(self) -> Report:
        return compare(self.old, self.new, reseed=self.reseed, **self.settings)

    def choose(self, dim: int) -> Report:
        """`dim` is the dimension of the compared pair."""
        params = self.params
        budget = params.compare_budget or 2 * (dim if params.compare_old else max(params.dims))
        derive = params.compare_derive if len(self.pairs) == 1 else None
        return choose(self.pairs, budget, derive=derive, **self.settings)


def subject_of(study: "Study") -> Subject:
    params, task = study.params, _found(study.params, "task")
    study.results("compare")
    if params.compare_old:
        old, new, reseed = (_found(params, key) for key in ("old", "new", "reseed"))
        origin = f"Yours: {Path(params.compare_old).name} against {Path(params.compare_new).name}."
        return Subject(params, old, new, reseed, [(old, new)], task, origin)
    results = {key: study.store.artifact(job.key) for key, job in _jobs(params).items()}
    words, dim = results["vocabulary"]["words"], params.tuning_dim

    def embedding(key: Any) -> Embedding:
        return Embedding(words, results[key]["vectors"])

    return Subject(
        params,
        embedding(("old", dim)),
        embedding(("new", dim)),
        embedding("reseed"),
        [(embedding(("old", each)), embedding(("new", each))) for each in params.dims],
        task or Task(*(results["task"][key] for key in ("texts", "labels", "splits", "classes"))),
        f"{name_of(params.algorithms[0])}. {study.origin}",
    )
