"""A cold `make book` and `make read` in two clones: python benchmarks/book.py BASELINE_CLONE THIS_CLONE

Installing is not timed; downloading the data and the model is.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from harness import report_growth


def resident_bytes(parent: psutil.Process) -> int:
    total = 0
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def make(clone: str, target: str) -> float:
    """The seconds that `make target` takes from an empty cache."""
    subprocess.run(["make", ".venv/.installed"], cwd=clone, check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as cache:
        started, used, peak = time.perf_counter(), children_seconds(), 0
        settings = {**os.environ, "INSTABILITY_CACHE": cache, "HF_HUB_CACHE": f"{cache}/hub"}
        build = subprocess.Popen(["make", target], cwd=clone, env=settings, stdout=sys.stderr)
        while build.poll() is None:
            peak = max(peak, resident_bytes(psutil.Process()))
            time.sleep(1)
        seconds = time.perf_counter() - started
    if build.returncode:
        sys.exit(f"make {target} failed in {clone}")
    cpu = children_seconds() - used
    print(f"make {target} in {clone}: {seconds:.0f} s, {cpu:.0f} s of CPU, {peak / 1e9:.1f} GB", flush=True)
    return seconds


if __name__ == "__main__":
    baseline, ours = sys.argv[1:]
    for target in ("book", "read"):
        report_growth(f"A cold `make {target}`", make(baseline, target), make(ours, target))
