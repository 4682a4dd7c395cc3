"""The chapter on where flips come from, against the published run."""

from findings import check_text, published
from instability.stats.fits import doubling_slope
from instability.stats.verdicts import HOLDS, IN_PART, UNDECIDED
from instability.table import select
from instability_sections.sensitivity.analysis.flips import classifier_slopes, flip_cells, source_levels
from instability_sections.sensitivity.analysis.settings import by_setting, verdicts


def test_the_text_is_the_published_runs():
    run = published("flips", "sensitivity")
    cbow = select(flip_cells(run.table), algorithm="cbow")
    levels, slopes = source_levels(cbow), classifier_slopes(cbow)
    assert 0 < slopes["logistic_0.1"].high < 0.1
    assert doubling_slope(select(cbow, variant="text", setting="adam", bits=1), "dim").high < 0
    right = select(cbow, variant="text", dim=400, bits=32).groupby("setting")["quality_new"].mean()
    settings = by_setting(run.table, run.params.fit_below)
    assert verdicts(settings, "bits") == {HOLDS: 12} and verdicts(settings, "dim_unrounded") == {
        UNDECIDED: 12
    }
    cut = verdicts(settings, "dim")
    check_text(
        "sensitivity",
        [
            f"new text change {levels['text'].value:.1f}% of",
            f"another seed, changes {levels['seed'].value:.1f}%",
            f"alone flips {levels['classifier'].value:.1f}% of predictions",
            f"together flip only {levels['all'].value:.1f}%",
            f"newer text flips {levels['rounded'].value:.1f}%",
            f"by {slopes['adam'].value:+.2f} points under Adam, and by {slopes['logistic_0.1'].value:+.2f} under",
            f"costs {right['adam'] - right['logistic_0.1']:.1f} points",
            f"under {cut[HOLDS]} settings, and in part under {cut[IN_PART[HOLDS]]}",
            "the paper's 4.5 billion",
        ],
    )
