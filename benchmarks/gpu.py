"""Each kind of job on a card and on all cores: do they agree, does the card repeat itself, and which does more?

As in a sweep, every core runs a job of its own, and the card runs two. It needs only a stock torch image with numba,
SciPy and transformers, and leaves out a row whose package is missing. `--device cpu` rehearses it with no card.
"""

import argparse
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from gpu_work import CHECKS
from instability.errors import InputError
from instability.jobs.workers import JOBS_A_CARD
from instability.machine.device import resolve_device, working_on


def keep_barrier(given):
    global barrier
    barrier = given


def twice(check, device, size):
    """Runs in a worker. The first time imports, compiles and makes the data. The second starts with the others'."""
    with threadpool_limits(1), working_on(resolve_device(device or "cpu")):
        try:
            first = check(device, size)
        finally:
            barrier.wait()
        started = time.perf_counter()
        return first, check(device, size), time.perf_counter() - started


class Team:
    """Processes that do the same job at once."""

    def __init__(self, count):
        context, self.count = multiprocessing.get_context("spawn"), count
        self.pool = ProcessPoolExecutor(count, context, keep_barrier, (context.Barrier(count),))

    def run(self, *job):
        """Every result, and the seconds that pass for each job done."""
        done = [future.result() for future in [self.pool.submit(twice, *job) for _ in range(self.count)]]
        return [result for *both, _ in done for result in both], max(each[2] for each in done) / self.count


def teams(jobs, device):
    cores = Team(jobs)
    return cores, cores if device == "cpu" else Team(min(JOBS_A_CARD, jobs))


def measured(cores, card, device, size, check, most, relative, absolute):
    """A row's cells, and whether it failed."""
    (expected, *_), baseline = cores.run(check, None, size)
    (first, *others), seconds = card.run(check, device, size)
    apart = np.mean(~np.isclose(first, expected, relative, absolute))
    unsteady = max(np.mean(first != other) for other in others)
    times = f"{baseline:.3g} s | {seconds:.3g} s | {baseline / seconds:.1f}×"
    return f"{times} | {apart:.2%} | {unsteady:.2%}", apart > most or unsteady > 0


def main(checks):
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=float, default=1, help="scales the work")
    parser.add_argument(
        "--jobs", type=int, default=cores, help="cores to compare with; each needs about 2 GB"
    )
    options, failures = parser.parse_args(), 0
    device = resolve_device(options.device)
    both = teams(options.jobs, device)
    print(
        f"| Work | A job, on {options.jobs} cores | On {device} | Speed-up "
        "| Differs from the CPU | Differs when run again | |"
    )
    print("|---" * 7 + "|")
    for name, check in checks.items():
        try:
            cells, failed = measured(*both, device, options.size, *check)
            verdict = "FAILED" if failed else "ok"
        except ModuleNotFoundError as error:
            cells, failed, verdict = "| | | |", False, f"not run: it needs {error.name}"
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            cells, failed, verdict = "| | | |", True, f"FAILED: {cause}"
            for team in both:  # after a card's fault, every later call in that process fails too
                team.pool.shutdown()
            both = teams(options.jobs, device)
        failures += failed
        print(f"| {name} | {cells} | {verdict} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    try:
        sys.exit(main(CHECKS))
    except InputError as error:
        sys.exit(f"Error: {error}")
