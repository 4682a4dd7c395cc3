"""The opening page's text and the README's findings, against the published run."""

import pytest

from findings import check_text, prose_of, published, published_study
from instability.jobs.parts import committed_table
from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.stats.verdicts import HOLDS, IN_PART, UNDECIDED, UNTESTED
from instability_sections.contents import CONTENTS
from instability_sections.overview.claims import headline_claims
from instability_sections.remedies.analysis import prices, update_cells, values_of
from instability_sections.robustness.analysis import seed_beside_text
from instability_sections.theory.analysis import theory_checks
from instability_sections.theory.claims import proposition_claim
from places import ROOT

README = " ".join((ROOT / "README.md").read_text(encoding="utf-8").replace("**", "").split())


@pytest.fixture(scope="module")
def claims():
    run = published(*CONTENTS.experiments_of(["scorecard"]))
    return headline_claims(
        run.table, run.measured(), run.params, proposition_claim(theory_checks(published_study()))
    )


def test_the_text_is_the_published_runs(claims):
    _, precision, dimension, unrounded, *_ = claims
    (formula,) = (claim for claim in claims if "precision alone" in claim.statement)
    assert len(claims) <= 12 and UNTESTED not in [claim.verdict for claim in claims]
    assert [c.verdict for c in (precision, dimension, unrounded)] == [HOLDS, IN_PART[HOLDS], UNDECIDED]
    assert formula.verdict == UNDECIDED and 0 < formula.estimate.value < 0.1
    run = published("sentences", "floor")
    cells, floors = run.sentences(), outcomes(run.table, section="robustness", variant="embedding_seed")
    for few in (cells[cells["bits"] == bits] for bits in (1, 2)):
        assert doubling_slope(few, "dim").high < 0 < doubling_slope(few[few["task"] != "subj"], "dim").high
    assert seed_beside_text(cells, floors).eval("seed >= text").all()
    for algorithm in run.params.algorithms:
        flips = values_of(prices(update_cells(committed_table("remedies"), "remedies", algorithm=algorithm)))[
            "flips"
        ]
        assert flips["moves", "gain=0.25"] < flips["paper", ""] / 3
    by_bits = cells.groupby("bits")["disagreement"].mean().round()
    assert by_bits[8] == by_bits[16] == by_bits[32]
    check_text("scorecard", [f"{by_bits[1]:.0f}% of predictions change at 1 bit, and {by_bits[8]:.0f}% at 8"])


def test_the_readmes_findings_are_the_opening_pages():
    prose = prose_of("scorecard")
    assert prose[prose.index("- More bits") : prose.index("Then [blend")] in README


def test_the_book_stays_short():
    assert sum(len(prose_of(chapter).split()) for chapter in CONTENTS.chapters) <= 13_000
