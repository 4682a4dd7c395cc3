"""The theory chapter's text, against the published run."""

from findings import check_text, published_study
from instability.stats.fits import spearman
from instability.stats.verdicts import HOLDS
from instability_sections.theory.analysis import ridge_ratios, theory_checks
from instability_sections.theory.claims import proposition_claim


def test_the_text_is_the_published_runs():
    params, checks = published_study().params, theory_checks(published_study())
    claim = proposition_claim(checks)
    assert claim.verdict == HOLDS
    assert ((checks["simulated"] - checks["closed_form"]).abs() < 2 * checks["error"]).all()
    assert checks.loc[checks["flipped"] == 0, "dim"].min() >= 400
    ratios = ridge_ratios(checks, params.theory_ridges).groupby("ridge")["ratio"].agg(["min", "max"])
    check_text(
        "theory",
        [
            f"on {len(checks)} sizes of CBOW",
            f"{params.theory_words:,} words and {params.theory_draws:,} draws",
            f"give {claim.estimate.value:.2f} times the formula",
            "weakest penalty, the real gap is {:.2f} to {:.2f} times".format(*ratios.iloc[0]),
            "strongest, it is only {:.2f} to {:.2f} times".format(*ratios.iloc[-1]),
            f"perfect order, is {spearman(checks['closed_form'], checks['flipped']):.2f}",
        ],
    )
