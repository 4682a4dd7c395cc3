"""The robustness chapter's text, against the published run."""

from findings import check_text, published
from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.stats.verdicts import HOLDS
from instability.table import select
from instability_sections.robustness.analysis import CHANGES, check_cells, rate_cells, seed_beside_text
from instability_sections.robustness.claims import check_claim


def test_the_text_is_the_published_runs():
    run = published("sentences", "floor", "robustness")
    checks = check_cells(run.table)
    bits, dim = ({key: doubling_slope(own, size) for key, own in checks.items()} for size in ("bits", "dim"))
    assert all(bits[key].high < 0 for key in ("fasttext", "cnn", "crf"))
    assert bits["finetune"].low < 0 < bits["finetune"].high and dim["finetune"].high < 0 < dim["fasttext"].low
    reseeded = {
        name: doubling_slope(select(checks["different_seeds"], algorithm=name), "bits")
        for name in run.params.algorithms
    }
    assert reseeded["cbow"].high < 0 and reseeded["mc"].high < 0
    assert reseeded["glove"].low < 0 < reseeded["glove"].high
    assert HOLDS not in [check_claim(run.table, *check, "conll").verdict for check in CHANGES.items()]
    floors = outcomes(run.table, section="robustness", variant="embedding_seed")
    beside = seed_beside_text(checks["base"], floors)
    assert (beside["seed"] >= beside["text"]).all()
    rates = rate_cells(run.table).groupby("rate")["disagreement"].mean()
    sizes = checks["base"].groupby(["dim", "bits"])["disagreement"].mean()
    assert rates.iloc[1:].is_monotonic_increasing and rates.max() - rates.min() > sizes.max() - sizes.min()
    check_text(
        "robustness",
        [
            f"It gets {run.params.robust_fasttext_share:.0%} of the text",
            f"the slope for precision is {bits['finetune'].value:+.2f}",
            f"disagreement, by {dim['fasttext'].value:.2f} points",
            "a new seed flips {seed:.1f}% of predictions, and two years of new text flip {text:.1f}%".format(
                **beside.loc["cbow"]
            ),
            "For MC it is {seed:.1f}% against {text:.1f}%".format(**beside.loc["mc"]),
            f"from {rates.min():.0f}% to {rates.max():.0f}%",
            f"trains for {run.params.cnn_epochs} epochs",
        ],
    )
