"""Runs the jobs that the store lacks, each as soon as its inputs are there."""

import errno
import json
import time
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from instability.errors import InputError, JobError
from instability.jobs.stages import Job, Stage, Work, in_order, with_inputs_as
from instability.jobs.store import Store
from instability.jobs.workers import Workers, workers_for
from instability.machine.device import resolve_device

_MOST_FAILURES_SHOWN = 20


@dataclass(frozen=True)
class _Call:
    """What a worker gets: keys and settings, never arrays."""

    key: str
    recipe: str
    arguments: dict[str, Any]


def missing_jobs(targets: Iterable[Job], store: Store, obtainable: Container[str] = ()) -> list[Job]:
    """The jobs that the store lacks to hold every target whole. A job whose key is `obtainable` needs no inputs."""
    return in_order(
        targets, lambda job: store.artifact(job.key).is_intact(), is_leaf=lambda job: job.key in obtainable
    )


def run(
    targets: Iterable[Job],
    store: Store,
    device: str = "cpu",
    workers: int = 0,
    scheduler: str | None = None,
) -> list[Job]:
    """Puts every target in the store, and returns the jobs that had to run."""
    missing = missing_jobs(targets, store)
    if not missing:
        return []
    for source in {source.identity: source for job in missing for source in job.sources}.values():
        source.fetch()
    store.root.mkdir(parents=True, exist_ok=True)
    costs = {job.key: job.cost.seconds for job in missing}
    bar_format = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with (
        workers_for(workers, device, scheduler) as pool,
        tqdm(total=sum(costs.values()), desc="Training", bar_format=bar_format, mininterval=1) as bar,
    ):
        failures = _drain(missing, costs, pool, store, bar)
    if failures:
        raise JobError(_report(failures, missing))
    return missing


def _longest_chains(jobs: list[Job], costs: dict[str, float]) -> dict[str, float]:
    """The cost of each job and of the longest chain that waits for it. `jobs` are in dependency order."""
    chains = dict(costs)
    for job in reversed(jobs):
        for needed in job.inputs:
            if needed.key in chains:
                chains[needed.key] = max(chains[needed.key], costs[needed.key] + chains[job.key])
    return chains


def _drain(
    jobs: list[Job], costs: dict[str, float], pool: Workers, store: Store, bar: tqdm
) -> dict[str, str]:
    """Runs `jobs`, and returns the cause of each failure by key. What needs a failed job never gets ready."""
    by_key, chains, sizes = (
        {job.key: job for job in jobs},
        _longest_chains(jobs, costs),
        Counter(job.batch for job in jobs),
    )
    graph = TopologicalSorter({job.key: [i.key for i in job.inputs if i.key in by_key] for job in jobs})
    graph.prepare()
    gathering: dict[str, list[Job]] = defaultdict(list)
    ready: list[list[Job]] = []
    running: dict[Future, list[Job]] = {}
    failures, finished = dict[str, str](), 0
    while True:
        for job in map(by_key.__getitem__, graph.get_ready()):
            gathering[job.batch].append(job)
            if len(gathering[job.batch]) == sizes[job.batch]:
                ready.append(gathering.pop(job.batch))
        if not ready and not running:  # a failed input holds up the rest of a batch
            ready, gathering = list(gathering.values()), defaultdict(list)
        # Starting the longest chains first keeps every worker busy until the end.
        for batch in sorted(ready, key=lambda batch: -max(chains[job.key] for job in batch)):
            if place := pool.free_place(batch[0].stage.on_gpu):
                ready.remove(batch)
                calls = [
                    _Call(j.key, j.recipe, with_inputs_as(j.arguments, lambda i: store.artifact(i.key)))
                    for j in batch
                ]
                running[pool.submit(place, _execute, batch[0].stage, calls, store, place)] = batch
        if not running:
            return failures
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            batch, cause = running.pop(future), _cause_of(future)
            if cause is None:
                graph.done(*(job.key for job in batch))
                finished += len(batch)
                bar.set_postfix_str(f"{finished} of {len(jobs)} jobs", refresh=False)
                bar.update(min(sum(costs[job.key] for job in batch), bar.total - bar.n))
            elif len(batch) > 1:
                ready += [[job] for job in batch]  # find the one at fault
            else:
                failures[batch[0].key] = cause


def _cause_of(future: Future) -> str | None:
    try:
        return future.result()
    except Exception as error:
        died = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
        return "its worker process died; it may have run out of memory" if died else _cause(error)


def _execute(stage: Stage, calls: list[_Call], store: Store, device: str) -> str | None:
    """Runs in a worker. Returns the cause of a failure, or None."""
    try:
        if not store.root.is_dir():
            raise InputError(f"this worker cannot see {store.root}; all workers must share the cache folder")
        with ExitStack() as stack, threadpool_limits(1):
            drafts = {
                key: stack.enter_context(store.claim(key)) for key in sorted(call.key for call in calls)
            }
            calls = [call for call in calls if not store.artifact(call.key).is_intact()]  # another run's work
            if calls:
                _compute(stage, calls, drafts, store, resolve_device(device))
    except Exception as error:
        return _cause(error)
    return None


def _compute(stage: Stage, calls: list[_Call], drafts: dict[str, Path], store: Store, device: str) -> None:
    started, cpu_started = time.perf_counter(), time.process_time()
    if stage.batch_over:
        outputs = stage.function(device, [call.arguments for call in calls])
    else:
        work = Work(device, drafts[calls[0].key], store.scratch(calls[0].key))
        outputs = [stage.function(work, **calls[0].arguments)]
    cost = {
        "device": device,
        "seconds": (time.perf_counter() - started) / len(calls),
        "cpu_seconds": (time.process_time() - cpu_started) / len(calls),
    }
    for call, output in zip(calls, outputs, strict=True):
        store.commit(call.key, drafts[call.key], output, json.loads(call.recipe) | cost)


def _cause(error: Exception) -> str:
    # NumPy reports a full disk as a short write, with no error number.
    if isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT) or "requested and" in str(error)
    ):
        return "the disk is full; free some space or move the cache"
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _report(failures: dict[str, str], jobs: list[Job]) -> str:
    lines = [f"  {job}: {failures[job.key]}" for job in jobs if job.key in failures]
    if len(lines) > _MOST_FAILURES_SHOWN:
        lines[_MOST_FAILURES_SHOWN:] = [f"  and {len(lines) - _MOST_FAILURES_SHOWN} more"]
    lost = set(failures)
    for job in jobs:
        if any(needed.key in lost for needed in job.inputs):
            lost.add(job.key)
    head = f"{len(failures)} of {len(jobs)} jobs failed, and {len(lost) - len(failures)} that need them did not run:"
    return "\n".join([head, *lines, f"The other {len(jobs) - len(lost)} finished, and will not run again."])
