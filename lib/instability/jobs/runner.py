"""Runs the jobs that the store lacks, each as soon as its inputs are there."""

import errno
import json
import sys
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
from instability.jobs.placement import has_mixed_sides, place, set_aside
from instability.jobs.stages import Job, Stage, Work, in_order, with_inputs_as
from instability.jobs.store import Store
from instability.jobs.workers import Workers, device_at, workers_for
from instability.machine.device import CardError, working_on

_MOST_FAILURES_SHOWN = 20
_MIXED = "another run made one of its sides meanwhile, on another kind of device; run again to mend the pair"


@dataclass(frozen=True)
class _Call:
    """What a worker gets: keys and settings, never arrays."""

    key: str
    recipe: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class _Failure:
    cause: str
    # No other device would mend it.
    is_final: bool = False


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
    """Puts every target in the store, and returns the jobs that had to run.

    A job that fails on a card is tried again with the card to itself, and then, under "auto", on the CPU.
    """
    targets, ran = list(targets), dict[str, Job]()
    failures, strikes = dict[str, _Failure](), Counter[str]()
    missing = missing_jobs(targets, store)
    while missing:
        with workers_for(workers, device, scheduler, is_card_shared=not strikes) as pool:
            barred = {key for key in strikes if strikes[key] > 1 and device == "auto"}
            on_card, misfits = place(missing, store, pool, barred)
            while misfits:
                set_aside(misfits, store)
                targets += misfits  # the caller may count on one that it found in the store
                missing = missing_jobs(targets, store)
                on_card, misfits = place(missing, store, pool, barred)
            ran |= {job.key: job for job in missing}
            found = _attempt(missing, failures, on_card, pool, store)
        again = [key for key in found if key in on_card and not found[key].is_final]
        strikes.update(again)
        again = [key for key in again if strikes[key] == 1 or device == "auto"]
        failures |= {key: failure for key, failure in found.items() if key not in again}
        if not again:
            break
        where = "with a card to itself" if strikes[again[0]] == 1 else "on the CPU"
        print(
            f"{len(again)} of the GPU's jobs failed. {ran[again[0]]!r} runs again {where}: {found[again[0]].cause}",
            file=sys.stderr,
        )
        missing = missing_jobs(targets, store)
    if failures:
        raise JobError(_report(failures, list(ran.values())))
    return list(ran.values())


def _attempt(
    jobs: list[Job], given_up: Container[str], on_card: Container[str], pool: Workers, store: Store
) -> dict[str, _Failure]:
    for source in {source.identity: source for job in jobs for source in job.sources}.values():
        source.fetch()
    store.root.mkdir(parents=True, exist_ok=True)
    total = sum(job.cost.seconds for job in jobs)
    bar_format = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(total=total, desc="Training", bar_format=bar_format, mininterval=1) as bar:
        return _drain(jobs, given_up, on_card, pool, store, bar)


def _longest_chains(jobs: list[Job]) -> dict[str, float]:
    """The cost of each job and of the longest chain that waits for it. `jobs` are in dependency order."""
    chains = {job.key: job.cost.seconds for job in jobs}
    for job in reversed(jobs):
        for needed in job.inputs:
            if needed.key in chains:
                chains[needed.key] = max(chains[needed.key], needed.cost.seconds + chains[job.key])
    return chains


def _drain(
    jobs: list[Job], given_up: Container[str], on_card: Container[str], pool: Workers, store: Store, bar: tqdm
) -> dict[str, _Failure]:
    """Runs `jobs`, and returns each new failure by key. What needs a failed job never gets ready."""
    by_key, chains, sizes = (
        {job.key: job for job in jobs},
        _longest_chains(jobs),
        Counter(job.batch for job in jobs),
    )
    graph = TopologicalSorter({job.key: [i.key for i in job.inputs if i.key in by_key] for job in jobs})
    graph.prepare()
    gathering: dict[str, list[Job]] = defaultdict(list)
    ready: list[list[Job]] = []
    running: dict[Future, list[Job]] = {}
    failures, finished = dict[str, _Failure](), 0
    while True:
        for job in map(by_key.__getitem__, graph.get_ready()):
            if job.key in given_up:
                continue
            if has_mixed_sides(job, store):
                failures[job.key] = _Failure(_MIXED, is_final=True)
                continue
            gathering[job.batch].append(job)
            if len(gathering[job.batch]) == sizes[job.batch]:
                ready.append(gathering.pop(job.batch))
        if not ready and not running:  # a failed input holds up the rest of a batch
            ready, gathering = list(gathering.values()), defaultdict(list)
        # Starting the longest chains first keeps every worker busy until the end.
        for batch in sorted(ready, key=lambda batch: -max(chains[job.key] for job in batch)):
            if free := pool.free_place(batch[0].key in on_card):
                ready.remove(batch)
                calls = [
                    _Call(j.key, j.recipe, with_inputs_as(j.arguments, lambda i: store.artifact(i.key)))
                    for j in batch
                ]
                running[pool.submit(free, _execute, batch[0].stage, calls, store, free)] = batch
        if not running:
            return failures
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            batch, failure = running.pop(future), _failure_of(future)
            if failure is None:
                graph.done(*(job.key for job in batch))
                finished += len(batch)
                bar.set_postfix_str(f"{finished} of {len(jobs)} jobs", refresh=False)
                bar.update(min(sum(job.cost.seconds for job in batch), bar.total - bar.n))
            elif len(batch) > 1:
                ready += [[job] for job in batch]  # find the one at fault
            else:
                failures[batch[0].key] = failure


def _failure_of(future: Future) -> _Failure | None:
    try:
        return future.result()
    except Exception as error:
        died = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
        return _Failure("its worker process died; it may have run out of memory") if died else _failure(error)


def _execute(stage: Stage, calls: list[_Call], store: Store, where: str) -> _Failure | None:
    """Runs in a worker."""
    try:
        if not store.root.is_dir():
            raise InputError(f"this worker cannot see {store.root}; all workers must share the cache folder")
        with ExitStack() as stack, threadpool_limits(1):
            drafts = {
                key: stack.enter_context(store.claim(key)) for key in sorted(call.key for call in calls)
            }
            calls = [call for call in calls if not store.artifact(call.key).is_intact()]  # another run's work
            if calls:
                device = device_at(where, store.root / "workers")
                with working_on(device):
                    _compute(stage, calls, drafts, store, device)
    except Exception as error:
        return _failure(error)
    return None


def _compute(stage: Stage, calls: list[_Call], drafts: dict[str, Path], store: Store, device: str) -> None:
    started, cpu_started = time.perf_counter(), time.process_time()
    if stage.batch_over:
        outputs = stage.function(device, [call.arguments for call in calls])
    else:
        work = Work(device, drafts[calls[0].key], store.scratch(calls[0].key, device))
        outputs = [stage.function(work, **calls[0].arguments)]
    cost = {
        "device": device,
        "seconds": (time.perf_counter() - started) / len(calls),
        "cpu_seconds": (time.process_time() - cpu_started) / len(calls),
    }
    for call, output in zip(calls, outputs, strict=True):
        store.commit(call.key, drafts[call.key], output, json.loads(call.recipe) | cost)


def _failure(error: Exception) -> _Failure:
    # NumPy reports a full disk as a short write, with no error number.
    if isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT) or "requested and" in str(error)
    ):
        return _Failure("the disk is full; free some space or move the cache", is_final=True)
    if isinstance(error, InputError):
        return _Failure(str(error), is_final=not isinstance(error, CardError))
    return _Failure(f"{type(error).__name__}: {error}")


def _report(failures: dict[str, _Failure], jobs: list[Job]) -> str:
    lines = [f"  {job}: {failures[job.key].cause}" for job in jobs if job.key in failures]
    if len(lines) > _MOST_FAILURES_SHOWN:
        lines[_MOST_FAILURES_SHOWN:] = [f"  and {len(lines) - _MOST_FAILURES_SHOWN} more"]
    lost = set(failures)
    for job in jobs:
        if any(needed.key in lost for needed in job.inputs):
            lost.add(job.key)
    head = f"{len(failures)} of {len(jobs)} jobs failed, and {len(lost) - len(failures)} that need them did not run:"
    return "\n".join([head, *lines, f"The other {len(jobs) - len(lost)} finished, and will not run again."])
