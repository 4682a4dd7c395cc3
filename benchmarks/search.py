"""Exact search, against FAISS's flat index: python benchmarks/search.py [DOCUMENTS]

The vectors are synthetic. It needs the `benchmarks` extra, and at full size 7 GB of memory.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import faiss
import numpy as np
import torch

import instability as ins
from harness import report_growth, timed
from instability import nearest
from instability_tool.search.index import Index
from instability_tool.sides import Side

DIM, QUERIES, DEPTH = 384, 1000, 10
# The command in a process of its own, with all that it imports.
PEAK = """
import atexit, re, sys, instability.cli
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
instability.cli.main()
"""


def synthetic(documents: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The old and the new documents, and their queries."""
    random = np.random.default_rng(0)
    old, new = (random.standard_normal((documents, DIM), np.float32) for _ in range(2))
    new *= 0.5
    new += old
    noise = 2 * random.standard_normal((QUERIES, DIM), np.float32)
    return [old, new], [old[:QUERIES] + noise, new[:QUERIES] + noise]


def flat_index(documents: np.ndarray) -> faiss.Index:
    index = faiss.IndexFlatIP(DIM)
    for part in np.array_split(documents, 100):
        index.add(part / np.linalg.norm(part, axis=1, keepdims=True))
    return index


def time_cases(documents: list[np.ndarray], queries: list[np.ndarray]) -> None:
    """FAISS's time leaves out building its index. Ours includes scaling each document to unit length."""
    ids = list(map(str, range(len(documents[0]))))
    old, new = (Side(age, ids, vectors) for age, vectors in zip(("old", "new"), documents, strict=True))
    adapted = ins.fit_adapter(new.vectors, to=old.vectors)(queries[1])
    size = f"{QUERIES:,} queries over {len(ids):,} × {DIM}"
    cases = {
        "old": (old, queries[0]),
        "new": (new, queries[1]),
        "mixed": (old, queries[1]),
        "adapted": (old, adapted),
    }
    # The way that the full size takes, at every size, so that the two sizes below differ in nothing else.
    nearest._WORTH_IMPORTING_TORCH = 0
    for case, (side, asked) in cases.items():
        flat = flat_index(side.vectors)
        baseline, (_, theirs) = timed(lambda: flat.search(asked, DEPTH), 2)  # noqa: B023
        seconds, ours = timed(lambda: Index(side, old, None).search(asked, DEPTH), 2)  # noqa: B023
        flat.reset()
        assert np.mean(ours == theirs) > 0.999  # float32 may swap two near ties
        report_growth(f"{size}, the {case} case, against FAISS", baseline, seconds)
    tenth = Side("tenth", ids[: len(ids) // 10], old.vectors[: len(ids) // 10])
    small, _ = timed(lambda: Index(tenth, tenth, None).search(adapted, DEPTH), 2)
    report_growth("The same, against a tenth of the documents", small, seconds)


def main(count: int) -> None:
    torch.set_num_threads(1)
    documents, queries = synthetic(count)
    time_cases(documents, queries)
    if sys.platform != "linux":
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, vectors in zip(("old", "new", "old-q", "new-q"), documents + queries, strict=True):
            np.save(Path(folder) / name, vectors)
        (Path(folder) / "qrels").write_text("".join(f"{row} 0 {row} 1\n" for row in range(QUERIES)))
        megabytes = sum(vectors.nbytes for vectors in documents) / 1e6
        del documents
        line = "compare old.npy new.npy --queries old-q.npy --queries new-q.npy --qrels qrels --score cosine"
        printed = subprocess.check_output([sys.executable, "-c", PEAK, *line.split()], cwd=folder, text=True)
    assert "The same, adapted" in printed
    peak = 1024 * int(printed.split()[-1]) / 1e6
    report_growth("The whole `compare`'s peak memory, against the two matrices'", megabytes, peak, "MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
