"""What a section declares, and the list of sections that a study is handed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

from pydantic import create_model

from instability.errors import InputError, closest_name
from instability.jobs.stages import Job
from instability.jobs.store import Artifact
from instability.study.fields import Group, RunParams, TuningParams

R = TypeVar("R", bound=RunParams)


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


def grid(**axes: tuple) -> Iterator[dict[str, Any]]:
    """Every combination of the values on the axes."""
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


@dataclass(frozen=True)
class Experiment:
    """`plan` goes from the parameters to the jobs behind some rows of the table.

    The parameters `read_with` change how its results are read, and no job. In the reference run it is stored in
    the parts whose names start with `part`, if that is not its own name. Unless it `takes_own_steps`, its plan
    gets the built-in quantizer and model in place of a reader's.
    """

    plan: Callable[[Any], list[Measurement]]
    read_with: tuple[str, ...] = ()
    part: str = ""
    takes_own_steps: bool = False


@dataclass(frozen=True)
class Chapter:
    """The notebook of that name. `--only` takes its `group` too, and `page` renames it in the book."""

    experiments: tuple[str, ...]
    group: str = ""
    page: str = ""


@dataclass(frozen=True)
class Section:
    params: tuple[type[Group], ...]
    experiments: Mapping[str, Experiment]
    chapters: Mapping[str, Chapter]


class Contents:
    """A section comes after those that it builds on."""

    def __init__(self, *sections: Section) -> None:
        self.groups: list[type[Group]] = [
            RunParams,
            TuningParams,
            *(group for section in sections for group in section.params),
        ]
        self.experiments = {name: each for section in sections for name, each in section.experiments.items()}
        self.chapters = {name: each for section in sections for name, each in section.chapters.items()}

    @cached_property
    def params(self) -> type[Any]:
        """Every parameter, in one flat, frozen model."""
        inherited = {base for group in self.groups for base in group.__mro__[1:]}
        return create_model("Params", __base__=tuple(g for g in reversed(self.groups) if g not in inherited))

    def plan(self, experiment: str, params: RunParams) -> list[Measurement]:
        if experiment not in self.experiments:
            raise InputError(
                f"There is no experiment {experiment!r}. There are: {', '.join(self.experiments)}."
            )
        return self.experiments[experiment].plan(self.params_for([experiment], params))

    def params_for(self, experiments: Iterable[str], params: R) -> R:
        """Experiments that are read together have a reader's steps in all of them or in none, so that they compare."""
        all_take_them = all(self.experiments[name].takes_own_steps for name in experiments)
        return params if all_take_them else params.with_built_in_steps()

    def part_of(self, experiment: str) -> str:
        return self.experiments[experiment].part or experiment

    def page_of(self, chapter: str) -> str:
        return self.chapters[chapter].page or chapter

    def chapters_named(self, names: Sequence[str]) -> list[str]:
        """The chapters that `--only` means; all of them if there are no names."""
        wanted = [name.strip() for listed in names for name in listed.split(",")]
        known = list(
            dict.fromkeys([*self.chapters, *filter(None, (c.group for c in self.chapters.values()))])
        )
        for name in wanted:
            if name not in known:
                raise InputError(
                    f"There is no section {name!r}. The nearest is {closest_name(name, known)!r}; "
                    f"all: {', '.join(known)}."
                )
        return [name for name, each in self.chapters.items() if not wanted or {name, each.group} & {*wanted}]

    def experiments_of(self, chapters: Iterable[str]) -> list[str]:
        return list(
            dict.fromkeys(name for chapter in chapters for name in self.chapters[chapter].experiments)
        )
