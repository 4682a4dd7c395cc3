"""Runs the chapters' jobs and writes the table, or says what that would cost."""

import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from instability import table
from instability.data.sources import UserFiles
from instability.errors import InputError, printable
from instability.jobs.costs import duration, wall_seconds
from instability.jobs.parts import committed_keys
from instability.jobs.runner import missing_jobs
from instability.jobs.stages import Job, in_order
from instability.jobs.workers import core_count
from instability.machine.files import write_text
from instability.study.study import Study

_CELL = [key for key in table.KEYS if key != "source"]


def _targets(study: Study, only: Sequence[str]) -> list[Job]:
    return [
        each.job for each in study.plan(*study.contents.experiments_of(study.contents.chapters_named(only)))
    ]


def _only_reads_a_users_file(job: Job) -> bool:
    return job.stage.only_reads and any(isinstance(source, UserFiles) for source in job.sources)


def run_sweep(study: Study, only: Sequence[str], out: Path) -> Path:
    """Writes the run's rows over those of an earlier table in `out`. No row that it does not replace is lost."""
    targets, path = _targets(study, only), out / "results.csv"
    # A bad folder should fail now, not after the training. So should a faulty task or graph file.
    _earlier_table(path)
    out.mkdir(parents=True, exist_ok=True)
    if not os.access(out, os.W_OK):
        raise InputError(f"{out} cannot be written to. Choose another --out.")
    ran = study.run(job for job in in_order(targets) if _only_reads_a_users_file(job)) + study.run(targets)
    print(
        f"Ran {len(ran):,} of {len(in_order(targets)):,} jobs; the cache is {printable(str(study.store.cache))}"
    )
    rows, earlier = (
        study.table(*study.contents.experiments_of(study.contents.chapters_named(only))),
        _earlier_table(path),
    )
    # Within a variant, the task tells the chapters apart.
    kept, outdated = _left_over(
        earlier, rows, ["section", "variant", "task"] if only else ["section", "variant"]
    )
    if len(outdated):
        copy = next(file for n in count(1) if not (file := out / f"results-earlier-{n}.csv").exists())
        shutil.copy(path, copy)
        print(
            f"This run's numbers differ from those in results.csv, so {len(outdated):,} rows that it did not redo "
            f"no longer fit there. The earlier table is kept whole, as {printable(str(copy))}"
        )
    write_text(path, table.to_csv(pd.concat([kept, rows])))
    return path


def _earlier_table(path: Path) -> pd.DataFrame:
    advice = "It is not replaced: move it, or choose another --out."
    try:
        rows = table.read_csv(path) if path.exists() else table.make_table([])
    except InputError as error:
        raise InputError(f"{error}. {advice}") from None
    if added := [column for column in rows if column not in [*table.KEYS, "value"]]:
        raise InputError(f"{path} has a column {added[0]!r} that no run wrote. {advice}")
    return rows


def _left_over(
    earlier: pd.DataFrame, rows: pd.DataFrame, group: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The earlier rows that `rows` do not replace: those that can stand beside them, and those that cannot.

    A run repeats its numbers, so a group in which one differs was made with other settings.
    """
    now = earlier[_CELL].merge(rows, "left", on=_CELL)["value"].to_numpy()
    is_left = np.isnan(now)
    differs = ~is_left & ~np.isclose(now, earlier["value"], rtol=1e-6)
    is_outdated = earlier.assign(differs=differs).groupby(group)["differs"].transform("any").to_numpy(bool)
    return earlier[is_left & ~is_outdated], earlier[is_left & is_outdated]


def describe_sweep(study: Study, only: Sequence[str]) -> str:
    targets = _targets(study, only)
    saved = committed_keys()
    missing = {job.key for job in missing_jobs(targets, study.store, saved)} - saved
    everything = in_order(targets)
    kinds = defaultdict(list)
    for job in everything:
        algorithm = job.arguments.get("algorithm")
        kinds[f"{job.stage.name} ({algorithm})" if algorithm else job.stage.name].append(job)

    def line(name: str, jobs: list[Job]) -> str:
        left = [job.cost for job in jobs if job.key in missing]
        time, disk = (
            duration(sum(cost.seconds for cost in left)),
            _size(sum(cost.disk_bytes for cost in left)),
        )
        return f"{name:<24}{len(jobs):>7,}{len(jobs) - len(left):>8,}{len(left):>8,}{time:>12}{disk:>11}"

    workers = study.params.jobs or core_count()
    seconds = wall_seconds([job for job in everything if job.key in missing], workers)
    return "\n".join(
        [
            f"{'Stage':<24}{'Jobs':>7}{'Cached':>8}{'To run':>8}{'CPU time':>12}{'Disk':>11}",
            *(line(name, jobs) for name, jobs in kinds.items()),
            line("Total", everything),
            f"\nAbout {duration(seconds)} on {workers} CPU workers. "
            "Time and disk are rough estimates from the sizes of the inputs.",
        ]
    )


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
