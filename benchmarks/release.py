"""`release` on large files, against loading both and saving one: python benchmarks/release.py [ROWS [ENDING]...]

The files are synthetic. Each side runs in a process of its own, and is charged its CPU time and its peak memory.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import instability as ins
from harness import report_growth

DIM = 128
COPY = "import sys, instability as ins; a, b = map(ins.load, sys.argv[1:3]); ins.save(b, sys.argv[3])"


def write_pair(last: Path, new: Path, rows: int) -> None:
    random, ids = np.random.default_rng(0), [f"item{row}" for row in range(rows)]
    vectors = random.standard_normal((rows, DIM), np.float32)
    ins.save(ins.Embedding(ids, vectors), last)
    vectors += random.standard_normal((rows, DIM), np.float32) / 2
    ins.save(ins.Embedding(ids[::-1], vectors[::-1, ::-1]), new)


def cost(*arguments: object) -> tuple[float, float]:
    """Seconds, and megabytes as Linux counts them."""
    line, environment = [sys.executable, *map(str, arguments)], os.environ | {"OMP_NUM_THREADS": "1"}
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL, env=environment).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main(rows: int, endings: list[str]) -> None:
    for ending in endings:
        with tempfile.TemporaryDirectory() as folder:
            last, new, out = (Path(folder) / f"{name}{ending}" for name in ("last", "new", "out"))
            with ProcessPoolExecutor(1) as pool:  # a child starts from its parent's peak memory
                pool.submit(write_pair, last, new, rows).result()
            baseline = cost("-c", COPY, last, new, out)
            ours = cost("-m", "instability", "release", last, new, "--gain", 0.25, "--write", out)
        report_growth(f"`release` of {rows:,} × {DIM} in {ending}, with its report", baseline[0], ours[0])
        report_growth("Its peak memory", baseline[1], ours[1], "MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2:] or [".parquet", ".npz"])
