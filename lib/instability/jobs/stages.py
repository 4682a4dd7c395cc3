"""A job is a stage and its arguments. Its key names its result, so equal work is never done twice."""

import hashlib
import importlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from instability.data.sources import Source
from instability.plugins import Plugin

# What a stage returns: arrays and JSON values by name.
Output = dict[str, Any]
# A job's description inherits these from its inputs, so that it says which cell it belongs to.
_TELLING_ARGUMENTS = ("algorithm", "task", "dim", "bits", "seed")

_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Work:
    """What a running stage may use. Nothing here may change its result."""

    device: str
    # Files written here become part of the result.
    folder: Path
    # Survives a killed run, and is removed when the job finishes: the place for checkpoints.
    scratch: Path

    @property
    def gpu(self) -> str | None:
        """The device for code that has a path of its own for the CPU, which spares a worker the import of torch."""
        return None if self.device == "cpu" else self.device


@dataclass(frozen=True)
class Cost:
    """A rough guess for one core. It orders the work and says how long it takes, and changes no result.

    `items` counts what the result holds, such as tokens or triples, for the guesses of the jobs that read it.
    """

    seconds: float = 0.1
    disk_bytes: float = 2e4
    items: float = 0


@dataclass(frozen=True)
class Stage:
    name: str
    version: int
    function: Callable[..., Any]
    batch_over: tuple[str, ...]
    only_reads: bool
    card_seconds: Callable[["Job"], float] | None
    cost: Callable[["Job"], Cost]
    precheck: Callable[..., None] | None

    def __call__(self, **arguments: Any) -> "Job":
        return Job(self, arguments)

    def __reduce__(self) -> tuple:
        return _find_stage, (self.function.__module__, self.function.__name__)


def _find_stage(module: str, name: str) -> Stage:
    return getattr(importlib.import_module(module), name)


def stage(
    name: str,
    version: int,
    batch_over: tuple[str, ...] = (),
    only_reads: bool = False,
    card_seconds: Callable[["Job"], float] | None = None,
    cost: Cost | Callable[["Job"], Cost] | None = None,
    precheck: Callable[..., None] | None = None,
) -> Callable[[Callable[..., Any]], Stage]:
    """Turns `function(work, **arguments) -> Output` into a maker of jobs.

    An argument that is a job reaches the function as its `Artifact`. Raise `version` whenever the same
    arguments would give another result.

    Jobs that differ only in the arguments `batch_over` run together: the function then takes
    `(device, [arguments, ...])`, and returns their outputs in order. A stage that `only_reads` a small file runs
    before any training, so that a faulty file stops the run early.
    Only a stage with `card_seconds(job)` is given a GPU: that guesses its time there, on the scale of `cost`.
    Inputs named `old` and `new` are a pair, and are made on one kind of device.
    `precheck(jobs, results)` may refuse the stage's jobs before any training; `results(jobs)` runs what it needs.
    """
    guess = cost if callable(cost) else lambda job: cost or Cost()
    return lambda function: Stage(
        name, version, function, batch_over, only_reads, card_seconds, guess, precheck
    )


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    stage: Stage
    arguments: Mapping[str, Any]
    # The same work under another key, to see whether it repeats itself.
    again: bool = False

    @cached_property
    def recipe(self) -> str:
        content = {
            "stage": self.stage.name,
            "version": self.stage.version,
            "arguments": _as_json(self.arguments),
        }
        return json.dumps(content | ({"again": True} if self.again else {}), sort_keys=True, allow_nan=False)

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.recipe.encode()).hexdigest()

    @cached_property
    def batch(self) -> str:
        """Equal for the jobs that run together."""
        if not self.stage.batch_over:
            return self.key
        return self.stage(**{**self.arguments, **dict.fromkeys(self.stage.batch_over)}).key

    @cached_property
    def cost(self) -> Cost:
        return self.stage.cost(self)

    @cached_property
    def inputs(self) -> list["Job"]:
        return [value for value in _leaves(self.arguments) if isinstance(value, Job)]

    @cached_property
    def sources(self) -> list[Source]:
        return [value for value in _leaves(self.arguments) if isinstance(value, Source)]

    @cached_property
    def plugins(self) -> list[Plugin]:
        return [value for value in _leaves(self.arguments) if isinstance(value, Plugin)]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The arguments that a person would recognise the job by."""
        # The first input wins: a later one, such as a tuned rate, may come from another cell.
        inputs = reversed(self.inputs)
        inherited = {k: v for job in inputs for k, v in job.settings.items() if k in _TELLING_ARGUMENTS}
        own: dict[str, Any] = {}
        for name, value in self.arguments.items():
            if isinstance(value, Source):
                own[name] = value.name
            elif not any(isinstance(leaf, Job | Source | Plugin) for leaf in _leaves(value)):
                content = _as_json(value)
                own |= content if isinstance(content, dict) else {name: content}
        known = {name: value for name, value in (inherited | own).items() if value is not None}
        return {name: known[name] for name in _TELLING_ARGUMENTS if name in known} | known

    def __str__(self) -> str:
        return f"{self.stage.name}({', '.join(f'{name}={value}' for name, value in self.settings.items())})"

    def __repr__(self) -> str:
        told = [f"{name}={self.settings[name]}" for name in _TELLING_ARGUMENTS if name in self.settings]
        return f"<job {' '.join([self.stage.name, *told, self.key[:8]])}>"


def planned_once(method: _Method) -> _Method:
    """Keeps a planner's answers. Thousands of cells share a few inputs, and each new job hashes its own key."""

    @wraps(method)
    def remembering(planner: Any, *arguments: Any, **keywords: Any) -> Any:
        answers, question = vars(planner).setdefault("_answers", {}), (method, arguments, *keywords.items())
        if question not in answers:
            answers[question] = method(planner, *arguments, **keywords)
        return answers[question]

    return cast(_Method, remembering)


def with_inputs_as(value: Any, convert: Callable[[Job], Any]) -> Any:
    """`value` with `convert` applied to each job inside it."""
    if isinstance(value, Job):
        return convert(value)
    if isinstance(value, Mapping):
        return {name: with_inputs_as(item, convert) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_inputs_as(item, convert) for item in value)
    return value


def in_order(
    targets: Iterable[Job],
    stop_at: Callable[[Job], bool] = lambda job: False,
    is_leaf: Callable[[Job], bool] = lambda job: False,
) -> list[Job]:
    """The targets and all that they need, each once and after its inputs.

    It leaves out a job where `stop_at` holds, and that job's inputs where `is_leaf` does.
    """
    seen: set[str] = set()
    ordered: list[Job] = []

    def visit(job: Job) -> None:
        if job.key not in seen:
            seen.add(job.key)
            if not stop_at(job):
                for needed in () if is_leaf(job) else job.inputs:
                    visit(needed)
                ordered.append(job)

    for target in targets:
        visit(target)
    return ordered


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield value


def _as_json(value: Any) -> Any:
    if isinstance(value, Job):
        return value.key
    if isinstance(value, Source):
        return value.identity
    if isinstance(value, Plugin):
        return f"{value.name} {value.sha256}"
    if is_dataclass(value) and not isinstance(value, type):
        return _as_json(asdict(value))
    if isinstance(value, Mapping):
        return {name: _as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    # 3 and 3.0 are one value, whichever way a parameter was written.
    return int(value) if isinstance(value, float) and value.is_integer() else value
