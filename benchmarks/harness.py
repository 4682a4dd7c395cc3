"""Times work beside its baseline, in one run and on one thread, and prints a row of a Markdown table."""

import time
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least seconds over `repeats` runs, and the last result."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            started = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - started)
    return min(seconds), result


def report_speedup(work: str, baseline: float, ours: float) -> None:
    _row(work, baseline, ours, f"{baseline / ours:.1f}× faster", "s")


def report_growth(work: str, baseline: float, ours: float, unit: str = "s") -> None:
    _row(work, baseline, ours, f"{ours / baseline:.2f}× as much", unit)


def _row(work: str, baseline: float, ours: float, ratio: str, unit: str) -> None:
    print(f"| {work} | {baseline:.3g} {unit} | {ours:.3g} {unit} | {ratio} |", flush=True)
