"""The tradeoff chapter's text, against the published run."""

import re

import nbformat

from findings import check_text, published, published_study
from instability.stats.fits import doubling_slope
from instability.stats.verdicts import HOLDS, IN_PART
from instability.table import select
from instability_sections.words.analysis.inside import corpus_sizes
from instability_sections.words.analysis.released import released_slopes
from instability_sections.words.analysis.slopes import relative_fall
from instability_sections.words.claims import word_claims
from instability_sections.words.data.printed import printed
from places import ROOT


def test_the_text_is_the_published_runs():
    run, released = published("sentences", "entities"), released_slopes()
    cells, params = run.sentences(), run.params
    memory, bits, dim, _, _, taggers = word_claims(run.table, params)
    assert [c.verdict for c in (memory, bits, dim, taggers)] == [HOLDS, HOLDS, IN_PART[HOLDS], HOLDS]
    assert not bits.differs_in_size and dim.differs_in_size and not taggers.differs_in_size
    assert "subj" in [group.level for group in dim.rests_on]
    ours = {b: doubling_slope(own, "dim") for b, own in cells.groupby("bits")}
    assert ours[1].high < 0 and ours[2].high < 0 and abs(ours[32].value) < 0.1
    assert all(released["dim", b].high < 0 for b in ours)
    tagged = {b: doubling_slope(own, "dim") for b, own in run.entities.groupby("bits")}
    assert tagged[1].high < 0 < tagged[32].value
    flips, right = (cells.groupby("bits")[metric].mean() for metric in ("disagreement", "quality_new"))
    assert flips[4] - flips[32] < (flips[1] - flips[32]) / 4 and flips[8] - flips[32] < 0.2
    wide = select(cells, bits=32).groupby("dim")["quality_new"].mean()
    fall, paper = relative_fall(cells, 1000), printed("relative").set_index("quantity")["value"]
    tokens = corpus_sizes(published_study())["new_tokens"]
    assert (len(params.dims), len(params.bits), len(params.seeds), params.fit_below) == (6, 6, 3, 1000)
    check_text(
        "tradeoff",
        [
            f"and {flips[32]:.0f}% of its predictions change",
            f"in a single bit, {flips[1]:.0f}% change",
            f"with {tokens // 1e6:.0f} million tokens",
            f"has {round(4.5e9 / tokens, -1):.0f} times as much text",
            f"slope is {memory.estimate.value:.2f}, where the paper's is {memory.printed}",
            f"removes {paper['least']:.0f}% to {paper['most']:.0f}% of the flips",
            f"gives us {fall['least']:.0f}% to {fall['most']:.0f}%",
            f"slope of {bits.estimate.value:.2f}, which matches the paper's {bits.printed}",
            "within 0.2 points of that at 32",
            f"only {dim.estimate.value:.2f}, against the paper's {dim.printed}",
            f"from {wide[25]:.0f}% with 25 dimensions to {wide[800]:.0f}% with 800",
            f"adds only {right[32] - right[1]:.1f} points",
            f"is {taggers.estimate.value:.2f}, close to the {taggers.printed:.2f}",
        ],
    )


def test_the_worked_example_is_not_the_luck_of_its_splits(capsys):
    cells = nbformat.read(ROOT / "notebooks" / "tradeoff.ipynb", 4).cells
    steps = [cell.source for cell in cells if cell.cell_type == "code" and not cell.metadata.get("tags")][:4]
    imports = """
import numpy as np
import instability as ins
from instability.study.notebook import agree
from instability_sections.words.data.sample import load_sample, sample_sentences
"""
    for seed in (0, 1):
        exec("\n".join([imports, *steps]).replace("default_rng(0)", f"default_rng({seed})"), {})
        one, two, four, full = map(int, re.findall(r"disagreement (\d+)%", capsys.readouterr().out))
        assert one > two > four >= full
