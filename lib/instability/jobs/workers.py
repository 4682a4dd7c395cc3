"""Where jobs run: processes on this machine, a few of them on each GPU, or a dask cluster."""

import math
import os
import queue
import signal
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from instability.errors import InputError
from instability.machine.device import CardError, resolve_device, working_cards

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
_WORKER_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


# Each process that opens a card takes about half a gigabyte of it, before any work.
JOBS_A_CARD = 2


class Workers:
    """The processes of this machine, by place: "cpu" or a card. One keeps to its place, so few open each card."""

    def __init__(self, count: int, device: str, is_card_shared: bool) -> None:
        self.count, self.device = count, device
        self._most: float = count
        self._most_a_card: float = JOBS_A_CARD if is_card_shared else 1
        self._executors: dict[str, Executor] = {}
        self._busy: dict[Future, str] = {}

    @cached_property
    def cards(self) -> list[str]:
        """The place of each card."""
        return list(working_cards(self.device))

    def free_place(self, on_card: bool) -> str | None:
        """Where a job can start now, if anywhere."""
        self._busy = {future: place for future, place in self._busy.items() if not future.done()}
        if len(self._busy) >= self._most:
            return None
        if not on_card:
            return "cpu"
        load = Counter(self._busy.values())
        idlest = min(self.cards, key=load.__getitem__)
        return idlest if load[idlest] < self._most_a_card * self.cards.count(idlest) else None

    def submit(self, place: str, function: Callable, *arguments: Any) -> Future:
        if place not in self._executors:
            self._executors[place] = self._executor(place)
        future = self._executors[place].submit(function, *arguments)
        self._busy[future] = place
        return future

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown()

    def _executor(self, place: str) -> Executor:
        return _LocalWorkers(self.count)


class _ClusterWorkers(Workers):
    """Workers may join and leave, so dask queues the jobs, and the place "cuda" is each worker's own card."""

    def __init__(self, address: str, device: str, is_card_shared: bool) -> None:
        super().__init__(0, device, is_card_shared)
        self._most, self._most_a_card = math.inf, math.inf if is_card_shared else 1
        self._client, self._hosts_without_cards = _cluster(address), set[str]()

    @cached_property
    def cards(self) -> list[str]:
        self._client.wait_for_workers(1)
        workers = self._hosts()
        self.count = len(workers)
        one_a_host = list({host: worker for worker, host in workers.items()}.values())
        found = self._client.run(_count_cards, self.device, workers=one_a_host)
        self._hosts_without_cards = {workers[worker] for worker, cards in found.items() if not cards}
        if self.device != "auto" and not any(found.values()):
            raise CardError(
                f"No worker of the cluster can use device {self.device!r}. Set it to auto or cpu."
            )
        return ["cuda" if self.device == "auto" else self.device] * sum(found.values())

    def close(self) -> None:
        self._client.close()

    def _executor(self, place: str) -> Executor:
        if place == "cpu" or not self._hosts_without_cards:
            return self._client.get_executor(pure=False)
        hosts = set(self._hosts().values()) - self._hosts_without_cards
        # Others are allowed only once these have left: else the job would wait for ever.
        return self._client.get_executor(pure=False, workers=sorted(hosts), allow_other_workers=True)

    def _hosts(self) -> dict[str, str]:
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        return {address: facts["host"] for address, facts in workers.items()}


def workers_for(count: int, device: str, scheduler: str | None, is_card_shared: bool) -> closing[Workers]:
    """A `count` of 0 is one a core."""
    if scheduler is None:
        return closing(Workers(count or core_count(), device, is_card_shared))
    return closing(_ClusterWorkers(scheduler, device, is_card_shared))


def _count_cards(device: str) -> int:
    try:
        return len(list(working_cards(device)))
    except CardError:
        return 0


def device_at(place: str, shared: Path) -> str:
    """Runs in a worker. Those of one machine take its cards in turn, by locks in the `shared` folder."""
    return resolve_device(place, _turn(shared)[0] if place == "cuda" else 0)


@cache
def _turn(shared: Path) -> tuple[int, FileLock]:
    """The least number that no living worker of this machine holds. The lock is kept, so that it stays held."""
    turn = 0
    while True:
        lock = FileLock(shared / f"{socket.gethostname()}-{turn}.lock", blocking=False, thread_local=False)
        with suppress(Timeout):
            lock.acquire()
            return turn, lock
        turn += 1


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
