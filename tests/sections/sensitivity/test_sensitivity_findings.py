"""The chapter on where flips come from, against the published run."""

import pytest

from findings import check_text, published
from instability.stats.verdicts import HOLDS, IN_PART, UNDECIDED
from instability.table import select
from instability_sections.sensitivity.analysis.flips import (
    classifier_slopes,
    flip_cells,
    measure_scores,
    source_levels,
)
from instability_sections.sensitivity.analysis.settings import by_setting, verdicts
from instability_sections.words.analysis.released import released_slopes


def helped(cells, source, classifier):
    """The algorithms whose slope for dimension is clearly below zero."""
    groups = cells.groupby("algorithm")
    return {name for name, own in groups if classifier_slopes(own, source)[classifier].high < 0}


def flip_phrases(run):
    cells = flip_cells(run.table)
    levels = {name: source_levels(own) for name, own in cells.groupby("algorithm")}
    cbow, glove, mc = (
        {key: level.value for key, level in levels[name].items()} for name in ("cbow", "glove", "mc")
    )
    for name, level in levels.items():
        assert (abs(level["seed"].value - level["text"].value) < 1.5) == (name != "mc")
        assert level["rounded"].value > level["text"].value + 3
    assert glove["text"] == min(level["text"].value for level in levels.values()) < glove["classifier"]

    assert helped(cells, "text", "adam") == set()
    assert all(helped(cells, "text", f"logistic_{c}") == {"glove"} for c in (10, 1, 0.1))
    assert helped(cells, "text", "rounded") == {"cbow", "glove"}
    assert helped(cells, "both", "adam") == {"glove", "mc"}
    trained = cells[cells["algorithm"] != "glove"]
    shared, separate = classifier_slopes(trained), classifier_slopes(trained, "both")
    assert separate["logistic_0.1"].high < 0 < shared["logistic_0.1"].high < 0.1
    authors = released_slopes()["dim", 32].value
    assert classifier_slopes(select(cells, algorithm="mc"), "both")["adam"].value == pytest.approx(
        authors, abs=0.1
    )

    widest = select(cells, variant="text", dim=400, bits=32)
    right = widest.pivot_table("quality_new", "algorithm", "setting")
    assert right["adam"].idxmin() == "glove"
    price = (right["adam"] - right["logistic_0.1"]).drop("glove").mean()
    scores = measure_scores(run.table, run.params.alpha, run.params.k)
    weaker = scores.loc[["semantic_displacement", "pip_loss", "eigenspace_overlap"]].max()
    (lead,) = {
        f"{lead:.2f}" for lead in (scores.loc["eigenspace_instability"] - weaker)[["glove", "tuned_glove"]]
    }
    return [
        f"new text change {cbow['text']:.1f}% of",
        f"another seed, changes {cbow['seed']:.1f}%",
        f"from {right['adam']['glove']:.0f}% to {right['adam']['tuned_glove']:.0f}%",
        f"{mc['seed']:.1f}% against {mc['text']:.1f}%",
        f"alone flips {cbow['classifier']:.1f}%, and all three together only {cbow['all']:.1f}%",
        f"the mean slope is {shared['adam'].value:+.2f} points a doubling",
        f"into {shared['logistic_0.1'].value:+.2f}, whose",
        f"costs {price:.1f} points",
        f"clear mean slope of {separate['logistic_0.1'].value:+.2f}",
        f"by {lead} with either",
        f"at 32 bits is {authors:.2f}",
    ]


def test_the_text_is_the_published_runs():
    run = published("flips", "sensitivity")
    settings = by_setting(run.table, run.params.fit_below)
    assert verdicts(settings, "bits") == {HOLDS: 12}
    assert verdicts(settings, "dim_unrounded") == {UNDECIDED: 12}
    cut = verdicts(settings, "dim")
    check_text(
        "sensitivity",
        [
            *flip_phrases(run),
            f"under {cut[HOLDS]} settings, and in part under {cut[IN_PART[HOLDS]]}",
            "the paper's 4.5 billion",
        ],
    )
