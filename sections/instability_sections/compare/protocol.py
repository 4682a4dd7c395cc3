"""What the chapter on your own embeddings works on: the user's files, or else the study's first algorithm."""

import os
from dataclasses import dataclass, replace
from typing import Any

from instability.data.sentences import Task, is_built_in, task_name
from instability.data.sources import Source
from instability.embedding import Embedding
from instability.errors import InputError, printable
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.rates import Search, search_rate
from instability.plot.names import name_of
from instability.study.contents import Measurement, no_rows
from instability.study.study import Study
from instability_sections.compare.params import CompareParams
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import task_jobs
from instability_tool.choice import best_of, choice_of
from instability_tool.classifiers import Linear
from instability_tool.comparison import comparison_of
from instability_tool.encoding import is_encoder
from instability_tool.inputs import Inputs, read_inputs
from instability_tool.options import ChooseOptions
from instability_tool.probes import Probe
from instability_tool.readers.vectors import file_and_part

_FILE_KEYS = ("old", "new", "reseed", "task", "words", "texts", "qrels")


@dataclass(frozen=True)
class Reports:
    """What `compare` and `choose` answer. `subject` says what was compared."""

    comparison: dict[str, Any]
    choice: dict[str, Any]
    subject: str


@stage(
    "reports",
    version=2,
    cost=lambda job: Cost(sum(old.settings["dim"] for old, _ in job.arguments["pairs"]) * 0.02),
)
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
    labelled = task.fetch()[0] if isinstance(task, Source) else Task(*(task[key] for key in fields))
    options = ChooseOptions(task=labelled, derive=derive, **settings)
    old, new, reseed = (embedding(compared[role]) for role in ("old", "new", "reseed"))
    inputs = read_inputs({"old": old, "new": new}, options, reseed=reseed)
    comparison = comparison_of(_at_the_papers_rate(inputs), options)
    comparison["task"]["examples"] = []  # this result may be published, and a task's texts may not
    sizes = {
        f"{age} {number}": embedding(trained)
        for number, pair in enumerate(pairs, 1)
        for age, trained in zip(("old", "new"), pair, strict=True)
    }
    choice = choice_of(_at_the_papers_rate(read_inputs(sizes, options)), budget, options)
    return {"comparison": comparison, "choice": choice}


def _at_the_papers_rate(inputs: Inputs) -> Inputs:
    """As elsewhere in the study, all models share one rate: the most accurate on the widest old embedding."""
    assert inputs.task
    widest = max(inputs.sides[::2], key=lambda side: side.dim)
    probe = Probe(inputs.task, [widest], [])
    found = search_rate(
        {0: probe.features(widest)}, probe.task.labels, probe.task.splits, Search(search_runs=1)
    )
    return replace(inputs, task=replace(inputs.task, model=Linear((found["rate"],))))


def _settings(params: CompareParams) -> dict[str, Any]:
    return {"top": params.measure_words, "alpha": params.alpha, "k": params.k}


def _own_reports(params: CompareParams) -> Job:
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


def plan(params: CompareParams) -> list[Measurement]:
    """The user's files need no job, but a missing one should stop the run before any training."""
    for key in ("old", "new", "reseed"):
        source = _found(params, key)
        if source and not is_encoder(source) and not file_and_part(source)[0].exists():
            raise InputError(f"compare_{key} names {source}, and there is no such file.")
    return [] if params.compare_old else [Measurement(_own_reports(params), rows=no_rows)]


def _found(params: CompareParams, key: str) -> str | None:
    return _located(params, getattr(params, f"compare_{key}"))


def _located(params: CompareParams, name: str) -> str | None:
    path = params.folders.find(name)
    return (str(path) if path.exists() else name) if name else None


def _short_names(params: CompareParams) -> dict[str, str]:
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


def reports_of(study: Study[CompareParams]) -> Reports:
    """A book may be published, so the reports hold no path of this machine."""
    reports, names = _reports(study), _short_names(study.params)
    comparison, choice, subject = _renamed([reports.comparison, reports.choice, reports.subject], names)
    return Reports(comparison, choice, printable(subject))


def _reports(study: Study[CompareParams]) -> Reports:
    params = study.params
    if not params.compare_old:
        own = study.result(_own_reports(params))
        task = name_of(task_name(params.compare_task or params.tasks[0]))
        # A stored ranking may be from a release that would choose a size of poor quality.
        best = best_of(own["choice"]["candidates"])
        choice = own["choice"] | {"chosen": {key: best[key] for key in ("dim", "bits")}}
        return Reports(own["comparison"], choice, f"{name_of(params.algorithms[0])}, with the task {task}.")

    old, new, reseed = (_found(params, key) for key in ("old", "new", "reseed"))
    try:
        options = _options(params)
        inputs = read_inputs({"old": old, "new": new}, options, reseed=reseed, folders=params.folders)
        comparison = comparison_of(inputs, options)
        choice = choice_of(inputs, params.compare_budget or 2 * comparison["new"]["dim"], options)
    except InputError as error:
        if " --" not in f" {error}":
            raise
        advice = "The chapter has parameters in place of options, such as compare_texts for --texts."
        raise InputError(f"{error}\n{advice}") from None
    return Reports(comparison, choice, f"Yours: {old} against {new}.")


def _options(params: CompareParams) -> ChooseOptions:
    given: dict[str, Any] = {
        key: _found(params, key) for key in ("task", "words", "texts", "qrels", "exclude")
    }
    given["queries"] = [_located(params, name) for name in params.compare_queries]
    for key in ("score", "id_column", "vector_column", "derive", "allow_pickle"):
        given[key] = getattr(params, f"compare_{key}")
    if params.compare_task:
        given |= {"text_column": params.text_column, "label_column": params.label_column}
    for kind in ("query", "document"):
        for age, prompt in zip(("old", "new"), getattr(params, f"compare_{kind}_prompts"), strict=False):
            given[f"{age}_{kind}_prompt"] = prompt
    # A parameter is empty where it is not set.
    return ChooseOptions(
        device=params.device, **_settings(params), **{key: given[key] for key in given if given[key]}
    )
