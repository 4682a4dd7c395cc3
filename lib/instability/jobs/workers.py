"""Where jobs run: processes on this machine, a few of them on each GPU, or a dask cluster."""

import math
import os
import queue
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from instability.errors import InputError
from instability.machine.device import cards_of

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "RAYON_NUM_THREADS",
    ),
    "1",
)
# loky takes a growth of 300 MB for a leak and restarts the worker; importing torch is enough for that.
_WORKER_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


# Each process that opens a card takes about half a gigabyte of it, before any work.
JOBS_A_CARD = 2


class Workers:
    """Executors by place: "cpu", and the devices that take the jobs which use a GPU."""

    def __init__(self, executors: Mapping[str, Executor], most: float, most_a_device: float) -> None:
        self._executors, self._most, self._most_a_device = executors, most, most_a_device
        self._busy: dict[Future, str] = {}

    def free_place(self, on_gpu: bool) -> str | None:
        """Where a job can start now, if anywhere."""
        self._busy = {future: place for future, place in self._busy.items() if not future.done()}
        if len(self._busy) >= self._most:
            return None
        devices = [place for place in self._executors if place != "cpu"]
        if not (on_gpu and devices):
            return "cpu"
        load = Counter(self._busy.values())
        idlest = min(devices, key=load.__getitem__)
        return idlest if load[idlest] < self._most_a_device else None

    def submit(self, place: str, function: Callable, *arguments: Any) -> Future:
        future = self._executors[place].submit(function, *arguments)
        self._busy[future] = place
        return future


@contextmanager
def workers_for(count: int, device: str, scheduler: str | None) -> Iterator[Workers]:
    """A `count` of 0 is one a core. On a cluster, each worker finds what `device` means there."""
    if scheduler is not None:
        with _cluster(scheduler) as client:
            yield Workers(dict.fromkeys(("cpu", device), client.get_executor(pure=False)), math.inf, math.inf)
        return
    count = count or core_count()
    # A process keeps to one place, so that only a few ever open each card.
    executors = {place: _LocalWorkers(count) for place in ("cpu", *cards_of(device))}
    try:
        yield Workers(executors, count, JOBS_A_CARD)
    finally:
        for executor in executors.values():
            executor.shutdown()


def core_count() -> int:
    from loky import cpu_count

    return cpu_count()


class _LocalWorkers(Executor):
    """One process pool a worker, so that a crash or an out-of-memory kill fails only its own job."""

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers)
        self._idle: queue.LifoQueue = queue.LifoQueue()
        self._started: list[Any] = []
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, function: Callable, /, *arguments: Any, **keywords: Any) -> Future:
        return self._threads.submit(self._run, function, *arguments, **keywords)

    def _run(self, function: Callable, *arguments: Any, **keywords: Any) -> Any:
        from loky import ProcessPoolExecutor

        with self._lock:
            if self._closed:
                raise BrokenExecutor
            if self._idle.empty():
                pool = ProcessPoolExecutor(
                    1, initializer=_follow_parent, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
                )
                self._started.append(pool)
            else:
                pool = self._idle.get()
            future = pool.submit(function, *arguments, **keywords)
        result = future.result()
        self._idle.put(pool)
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
        while not self._idle.empty():
            self._idle.get().shutdown()
        for pool in self._started:
            pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends this worker if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _cluster(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs dask.distributed: run pip install ".[cluster]" in the checkout.'
        ) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address}: {error}") from None
