"""Recomputes the paper's tables from its authors' released measurements, into results/authors."""

from pathlib import Path

import pandas as pd

from instability.data.sources import Folders
from instability.stats.fits import doubling_slope
from instability.table import select
from instability_sections.measures.analysis.distances import with_distances
from instability_sections.measures.analysis.selection import score_criteria
from instability_sections.sensitivity.analysis.settings import claims_of, levels_of, slopes_of
from instability_sections.words.data.authors import authors_table

FIT_BELOW = 1000


def trends(cells):
    """What the paper only draws, for its three algorithms. Only `taggers_cut` leaves out large memories."""
    sentences, taggers = cells[cells["task"] != "conll"], select(cells, task="conll")
    found = {
        **{("dim", bits): doubling_slope(own, "dim") for bits, own in sentences.groupby("bits")},
        ("taggers", 0): doubling_slope(taggers, "memory"),
        ("taggers_cut", 0): doubling_slope(taggers, "memory", FIT_BELOW),
    }
    return [{"finding": finding, "bits": bits, **vars(slope)} for (finding, bits), slope in found.items()]


def summaries(folders):
    cells = with_distances(select(authors_table(folders), algorithm=["cbow", "glove", "mc"]))
    slopes = [
        {"algorithms": " ".join(algorithms), "against": against}
        | vars(doubling_slope(select(cells, algorithm=algorithms), against, FIT_BELOW))
        for algorithms in (["cbow", "mc"], ["cbow", "glove", "mc"])
        for against in ("memory", "bits", "dim")
    ]
    by_algorithm = [
        {"algorithm": algorithm, "finding": finding, **vars(slope), **levels_of(own)}
        for algorithm, own in cells[cells["task"] != "conll"].groupby("algorithm")
        for finding, slope in slopes_of(claims_of(own, FIT_BELOW)).items()
    ]
    found = {
        "criteria": score_criteria(cells),
        "slopes": slopes,
        "sensitivity": by_algorithm,
        "trends": trends(cells),
    }
    return {name: pd.DataFrame(summary).round(6) for name, summary in found.items()}


if __name__ == "__main__":
    folder = Path(__file__).parent / "authors"
    folder.mkdir(exist_ok=True)
    for name, summary in summaries(Folders.of()).items():
        summary.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
