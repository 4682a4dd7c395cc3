"""Runs notebooks with papermill, on a few kernels that are kept: a new one spends seconds on imports."""

import logging
import os
import queue
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from instability.errors import InputError

_PATIENCE_SECONDS = 120
# Imports and tables make millions of objects that stay, and Python would search them for garbage again and again.
RARE_COLLECTIONS = "import gc; gc.set_threshold(100_000)"


@contextmanager
def started_kernels(count: int, modules: Sequence[str] = ()) -> Iterator[list[Any]]:
    """Kernels that import `modules` in the background, while the caller goes on."""
    with ExitStack() as stack:
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        if not os.access(Path.home(), os.W_OK):  # matplotlib's warning of it would fail the build
            environment.setdefault("MPLCONFIGDIR", stack.enter_context(tempfile.TemporaryDirectory()))
        yield [stack.enter_context(_started_kernel(environment, modules)) for _ in range(count)]


def execute_notebooks(
    targets: Mapping[Path, Path], parameters: Mapping[str, str], kernels: list[Any]
) -> None:
    """Writes each notebook, executed, to its target, and ends the kernels. The first failure stops them all."""
    # The error that we raise says what papermill would log.
    logging.getLogger("papermill").addHandler(logging.NullHandler())
    idle: queue.SimpleQueue = queue.SimpleQueue()

    def execute(notebook: Path) -> None:
        manager = idle.get()
        try:
            _execute(manager, notebook, targets[notebook], parameters)
        finally:
            idle.put(manager)

    for manager in kernels:
        idle.put(manager)
    with ThreadPoolExecutor(len(kernels)) as pool:
        try:
            finished = as_completed([pool.submit(execute, notebook) for notebook in targets])
            for future in tqdm(finished, total=len(targets), desc="Notebooks", unit="chapter"):
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for manager in kernels:
                manager.signal_kernel(signal.SIGTERM)  # the pool waits for the notebooks that still run


def _execute(manager: Any, notebook: Path, target: Path, parameters: Mapping[str, str]) -> None:
    import papermill

    try:
        _forget_names(manager)
        papermill.execute_notebook(
            notebook,
            target,
            dict(parameters),
            km=manager,
            progress_bar=False,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        where = "" if error.ename in ("InputError", "JobError") else f"\nin the cell\n{error.source}"
        raise InputError(
            f"The notebook {notebook.name} failed:\n{error.ename}: {error.evalue}{where}"
        ) from None
    except RuntimeError as error:  # the kernel died, or never answered
        raise InputError(f"The notebook {notebook.name} failed: {error}. It may be out of memory.") from None


def _forget_names(manager: Any) -> None:
    """No notebook may see what an earlier one defined."""
    client = manager.blocking_client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=_PATIENCE_SECONDS)
        client.execute("get_ipython().reset()", silent=True)
        # Unlike waiting for the reply, this notices a dead kernel.
        client.wait_for_ready(timeout=_PATIENCE_SECONDS)
    finally:
        client.stop_channels()


@contextmanager
def _started_kernel(environment: Mapping[str, str], modules: Sequence[str]) -> Iterator[Any]:
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    manager = KernelManager(
        # With no folders to search, a kernel that the user has registered as python3 cannot stand in for this Python.
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        client_class="jupyter_client.asynchronous.AsyncKernelClient",
    )
    start = "; ".join([RARE_COLLECTIONS, *(f"import {module}" for module in modules)])
    manager.start_kernel(
        extra_arguments=[f"--IPKernelApp.exec_lines={start}"],
        env=dict(environment),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield manager
    finally:
        manager.shutdown_kernel(now=True)
