"""The experiments, each with its parameters and a function from those to the jobs behind its rows of the table."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

from instability.data.sources import Folders
from instability.errors import InputError
from instability.pipeline.jobs import Job
from instability.pipeline.store import Artifact

if TYPE_CHECKING:
    from instability.sections.params import Params

# Each experiment is a module of this package with a function `plan(params) -> list[Measurement]`.
# A chapter lists those that it draws on.
CHAPTERS: dict[str, tuple[str, ...]] = {
    "tradeoff": ("sentences", "floor", "entities"),
    "theory": ("theory",),
    "measures": ("sentences", "measures"),
    "selection": ("sentences", "measures", "entities"),
    "kge": ("kge",),
    "bert": ("retrained", "bert", "swap"),
    "robustness": ("sentences", "floor", "robustness"),
    "sensitivity": ("sensitivity", "flips"),
    "remedies": ("keyed", "remedies"),
    "labels": ("labels",),
    "compare": ("compare",),
    "search": ("search",),
    "authors": (),
    "scorecard": (
        "sentences",
        "measures",
        "floor",
        "entities",
        "theory",
        "kge",
        "retrained",
        "bert",
        "robustness",
        "labels",
    ),
}
EXPERIMENTS = (
    *dict.fromkeys(experiment for experiments in CHAPTERS.values() for experiment in experiments),
    *("label_density", "label_tasks", "label_embeddings"),  # the three that make up "labels"
)
# What the `section` column calls a group of chapters; `--only` takes these names too.
SECTION_CHAPTERS = {"words": ("tradeoff", "theory", "measures", "selection")}


def stored_rows(artifact: Artifact) -> list[dict]:
    return artifact["rows"]


def no_rows(artifact: Artifact) -> list[dict]:
    return []


@dataclass(frozen=True)
class Measurement:
    """A job, the table keys that all its rows share, and how to read those rows from its result."""

    job: Job
    keys: dict[str, Any] = field(default_factory=dict)
    rows: Callable[[Artifact], list[dict]] = field(default=stored_rows, repr=False)


def plan_of(experiment: str, params: Params) -> list[Measurement]:
    if experiment not in EXPERIMENTS:
        raise InputError(f"There is no experiment {experiment!r}. There are: {', '.join(EXPERIMENTS)}.")
    return importlib.import_module(f"{__name__}.{experiment}").plan(params)


def folders_of(params: Params) -> Folders:
    return Folders.of(params.cache, params.data)


def grid(**axes: tuple) -> Iterator[dict[str, Any]]:
    """Every combination of the values on the axes."""
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
