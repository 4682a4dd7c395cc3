"""Loading and comparing large text files, against gensim: python benchmarks/loading.py [WORDS]

The files are synthetic, in word2vec's text format with six decimals, as the original tool writes them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

import instability as ins
from harness import report_growth, report_speedup, timed

DIM = 300
# Run in a process of its own. The first load brings in the libraries, which are not the file's cost.
MEMORY = """
import re, sys, instability as ins
def status(key): return 1024 * int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
ins.load(sys.argv[1])
before = status("VmRSS")
ins.load(sys.argv[2])
print(status("VmHWM") - before)
"""


def write_pair(old: Path, new: Path, words: int) -> None:
    random, line = np.random.default_rng(0), "word%d" + " %.6f" * DIM + "\n"
    with old.open("w") as first, new.open("w") as second:
        for file in (first, second):
            file.write(f"{words} {DIM}\n")
        for row in range(words):
            x, noise = random.normal(0, 0.4, (2, DIM))
            first.write(line % (row, *x.tolist()))
            second.write(line % (row, *(x + noise / 2).tolist()))


def python(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True)


def main(words: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, old, new = (Path(folder) / name for name in ("small.txt", "old.txt", "new.txt"))
        write_pair(small, new, 10)
        write_pair(old, new, words)
        ins.load(small)
        baseline, theirs = timed(lambda: KeyedVectors.load_word2vec_format(old))
        seconds, ours = timed(lambda: ins.load(old))
        assert ours.words == theirs.index_to_key
        assert np.array_equal(ours.vectors, theirs.vectors)
        size, megabytes = f"{words:,} × {DIM}", ours.vectors.nbytes / 1e6
        del ours, theirs
        report_speedup(f"Load {size} text, against gensim", baseline, seconds)
        if sys.platform == "linux":
            peak = int(python("-c", MEMORY, small, old)) / 1e6
            report_growth("Its peak memory, against the matrix's", megabytes, peak, "MB")
        # The command's own process inherits no thread limit, so it sets one.
        command = "import instability.cli as c, threadpoolctl as t; t.threadpool_limits(1); c.main()"
        seconds, report = timed(lambda: python("-c", command, "compare", old, new))
        assert f"{words:,} words are shared" in report
        report_growth("`compare` on two such files, against gensim loading one", baseline, seconds)
    seconds, _ = timed(lambda: python("-m", "instability", "--help"), repeats=5)
    report_growth("`instability --help`, against half a second", 0.5, seconds)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400_000)
