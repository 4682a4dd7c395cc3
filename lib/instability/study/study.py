"""A study is a set of parameters and its store. It answers with tables, computed or found."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

import pandas as pd

from instability.jobs import parts, runner
from instability.jobs.costs import describe_work
from instability.jobs.repeats import require_repeats
from instability.jobs.stages import Job, in_order
from instability.jobs.store import Artifact, Store
from instability.jobs.workers import core_count
from instability.machine.device import check_device
from instability.study.contents import Contents, Measurement
from instability.study.params import P, profile_names, read_params
from instability.table import make_table


def rows_of(plan: Iterable[Measurement], store: Store) -> list[dict]:
    return [{**each.keys, **row} for each in plan for row in each.rows(store.artifact(each.job.key))]


@dataclass(frozen=True, repr=False)
class Study(Generic[P]):
    """A run of the experiments in `contents`. It trains what the cache lacks, and says so first."""

    params: P
    contents: Contents
    scheduler: str | None = None

    def __post_init__(self) -> None:
        _ = self.params.folders  # refuses a bad cache or data folder
        if self.scheduler is None:  # on a cluster, each worker answers for its own device
            check_device(self.params.device)

    @cached_property
    def store(self) -> Store:
        return Store(self.params.folders.cache)

    @property
    def experiments(self) -> tuple[str, ...]:
        """The names that `table` takes."""
        return tuple(self.contents.experiments)

    def profile(self, name: str | Path, overrides: Mapping[str, Any] | None = None) -> P:
        """The parameters of another profile or params file."""
        return read_params(self.contents.params, name, overrides)

    def table(self, *experiments: str) -> pd.DataFrame:
        """The rows of results.csv for those of `experiments`, as in `study.table("sentences", "measures")`."""
        unread = [experiment for experiment in experiments if experiment not in self._rows]
        self.run(each.job for each in self.plan(*unread))
        for experiment in unread:
            source = {"source": self.source_of(experiment)}
            self._rows[experiment] = [source | row for row in rows_of(self.plan(experiment), self.store)]
        return make_table(row for experiment in experiments for row in self._rows[experiment])

    def source_of(self, experiment: str) -> str:
        """The `source` of that experiment's rows: the run's name, and the reader's steps that made them."""
        own = self.contents.params_for([experiment], self.params).own_steps
        return "+".join([self.params.name, *own.values()])

    def plan(self, *experiments: str) -> list[Measurement]:
        """The last jobs of those experiments, each with its keys in the table. It runs nothing."""
        unplanned = [experiment for experiment in experiments if experiment not in self._planned]
        self._planned.update({name: self.contents.plan(name, self.params) for name in unplanned})
        built_in = [name for name in unplanned if not self.contents.experiments[name].takes_own_steps]
        if built_in and (own := self.params.own_steps):
            note = f"These use the built-in {' and '.join(own)}, not yours: {', '.join(built_in)}."
            print(note, file=sys.stderr)
        return [each for experiment in experiments for each in self._planned[experiment]]

    def run(self, jobs: Iterable[Job]) -> list[Job]:
        """Puts the jobs' results in the store, and returns those that had to run."""
        lacking = [job for job in jobs if not self._has(job)]
        if not lacking:
            return []
        parts.restore(lacking, self.store)
        missing = runner.missing_jobs(lacking, self.store)
        if not missing:
            return []
        workers = None if self.scheduler else self.params.jobs or core_count()
        print(describe_work(missing, workers), file=sys.stderr)

        ran: list[Job] = []

        def run(targets: list[Job]) -> list[Artifact]:
            ran.extend(runner.run(targets, self.store, self.params.device, self.params.jobs, self.scheduler))
            return [self.store.artifact(job.key) for job in targets]

        for stage in dict.fromkeys(job.stage for job in missing):
            if stage.precheck:
                stage.precheck([job for job in missing if job.stage is stage], run)
        require_repeats(in_order(lacking), self.store, run)
        run(lacking)
        return ran

    def _has(self, job: Job) -> bool:
        """A chapter asks for its thousands of results several times, and their checksums are read once."""
        artifact = self.store.artifact(job.key)
        if artifact.folder.exists() if job.key in self._checked else artifact.is_intact():
            self._checked.add(job.key)
            return True
        return False

    @cached_property
    def _checked(self) -> set[str]:
        return set()

    def result(self, job: Job) -> Artifact:
        """A job's outputs, by name."""
        self.run([job])
        return self.store.artifact(job.key)

    def results(self, *experiments: str) -> list[tuple[Measurement, Artifact]]:
        """Each entry of `plan` with its job's outputs."""
        plan = self.plan(*experiments)
        self.run(each.job for each in plan)
        return [(each, self.store.artifact(each.job.key)) for each in plan]

    @cached_property
    def _planned(self) -> dict[str, list[Measurement]]:
        return {}

    @cached_property
    def _rows(self) -> dict[str, list[dict]]:
        return {}

    @cached_property
    def label(self) -> str:
        """The run's name, what was changed if that is a profile's name, and the reader's own steps."""
        name, own = self.params.name, self.params.own_steps
        steps = "".join(f", with the {key} “{function}”" for key, function in own.items())
        if name not in profile_names():
            return f"the run “{name}”{steps}"
        changed = [key for key in self.profile(name).differences(self.params) if key not in own]
        shown = ", ".join(changed) if len(changed) <= 3 else f"{len(changed)} parameters"
        return f"the {name} profile" + (f" with {shown} changed" if changed else "") + steps
