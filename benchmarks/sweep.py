"""A sweep on two cores against one, and corpus preparation on ten times the text. Both use IMDB reviews."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import report_growth, report_speedup, timed
from instability.data.corpora import file_lines, token_lines, write_tokens
from instability.data.sources import Folders
from instability_sections.words.data.corpus import corpus_lines, corpus_source
from instability_sections.words.models.cooccurrence import count_cooccurrences

SWEEP = [
    "sweep",
    "--only",
    "measures",
    "--set",
    "seeds=0",
    "--set",
    "algorithms=cbow,mc",
    "--set",
    "corpus_share=0.25",
]


def cores(folder, folders):
    def sweep(jobs):
        place = folder / f"jobs-{jobs}"
        options = [
            "--jobs",
            jobs,
            "--cache",
            place,
            "--out",
            place,
            "--data",
            folders.downloads,
            "--set",
            "tasks=mr",
        ]
        subprocess.run(
            [sys.executable, "-m", "instability", *SWEEP, *map(str, options)], check=True, capture_output=True
        )
        return (place / "results.csv").read_text()

    (one, expected), (two, found) = (timed(lambda jobs=jobs: sweep(jobs)) for jobs in (1, 2))
    assert found == expected
    report_speedup("A sweep on 2 cores, against 1", one, two)


def preparation(folder, reviews):
    def prepare(path):
        counts = write_tokens(file_lines(path), folder / "tokens", (0, 1), 0, True)
        count_cooccurrences(
            token_lines(folder / "tokens"), [word for word, _ in counts.most_common(10_000)], 15
        )
        return counts.total()

    for name, count in (("warm", 10), ("tenth", len(reviews) // 10), ("all", len(reviews))):
        (folder / name).write_text("\n".join(reviews[:count]), encoding="utf-8")
    _, (small, few), (large, many) = (
        timed(lambda n=name: prepare(folder / n), 2) for name in ("warm", "tenth", "all")
    )
    report_growth(
        f"Tokens and co-occurrence counts of {many / 1e6:.1f}M tokens, against {few / 1e6:.2f}M",
        small,
        large,
    )


if __name__ == "__main__":
    folders = Folders.of()
    reviews = [text for _, text in corpus_lines(corpus_source(("imdb",), folders))]
    with tempfile.TemporaryDirectory() as temporary:
        preparation(Path(temporary), reviews)
        cores(Path(temporary), folders)
