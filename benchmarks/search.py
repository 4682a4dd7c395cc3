"""Exact search, against FAISS's flat index: python benchmarks/search.py [DOCUMENTS]

The vectors are synthetic. It needs the `benchmarks` extra, and at full size 7 GB of memory.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from harness import report_growth, timed
from instability_tool.search.index import Index
from instability_tool.sides import Side

DIM, QUERIES, DEPTH, EXCLUDED = 384, 1000, 10, 20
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


def flat_index(documents: np.ndarray, score: str) -> faiss.Index:
    index = faiss.IndexFlatIP(DIM)
    for part in np.array_split(documents, 100):
        index.add(part / np.linalg.norm(part, axis=1, keepdims=True) if score == "cosine" else part)
    return index


def flat_search(index: faiss.Index, queries: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """FAISS cannot exclude for each query, so it finds as many more, and drops them."""
    found = index.search(queries, DEPTH + seen.shape[1])[1]
    is_seen = (found[:, :, None] == seen[:, None]).any(axis=2)
    return np.take_along_axis(found, np.argsort(is_seen, axis=1, kind="stable")[:, :DEPTH], axis=1)


def time_cases(documents: np.ndarray, queries: np.ndarray) -> None:
    """FAISS's time leaves out building its index. Ours includes scaling each document."""
    side = Side("documents", list(map(str, range(len(documents)))), documents)
    # A query has seen the document that it was made from, and some at random.
    seen = np.random.default_rng(1).integers(len(documents), size=(QUERIES, EXCLUDED))
    seen[:, 0] = np.arange(QUERIES)
    size = f"{QUERIES:,} queries over {len(documents):,} × {DIM}"
    for score in ("cosine", "dot"):
        flat = flat_index(documents, score)
        for hidden in (seen[:, :0], seen):
            index = Index(side, side, None, score, hidden.astype(str).tolist())
            baseline, theirs = timed(partial(flat_search, flat, queries, hidden), 2)
            seconds, ours = timed(partial(index.search, queries, DEPTH), 2)
            assert np.mean(ours == theirs) > 0.999  # float32 may swap two near ties
            report_growth(f"{size} by {score}, {hidden.shape[1]} excluded, against FAISS", baseline, seconds)
        flat.reset()
    tenth = Side("tenth", side.words[: len(documents) // 10], documents[: len(documents) // 10])
    small, _ = timed(partial(Index(tenth, tenth, None, "dot").search, queries, DEPTH), 2)
    report_growth("The same, against a tenth of the documents", small, seconds)


def main(count: int) -> None:
    documents, queries = synthetic(count)
    time_cases(documents[0], queries[0])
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
