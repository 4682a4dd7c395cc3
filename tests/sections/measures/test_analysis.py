import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from instability import table
from instability.errors import InputError
from instability.plot.claims import claims_table
from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope, spearman
from instability.stats.resampling import Estimate
from instability.stats.verdicts import Claim
from instability_sections.labels.analysis import with_printed
from instability_sections.labels.claims import trend_claims
from instability_sections.measures.analysis.distances import with_distances
from instability_sections.measures.analysis.selection import (
    Contest,
    lead,
    resampled_scores,
    score_criteria,
)
from instability_sections.measures.analysis.views import picks
from instability_sections.measures.claims import measure_claims
from instability_sections.theory.claims import proposition_claim
from instability_sections.words.analysis.slopes import relative_fall
from instability_sections.words.claims import tradeoff_claims
from instability_sections.words.data.authors import authors_table
from instability_sections.words.data.printed import printed, reanalysed


@pytest.fixture(scope="module")
def released(real_data):
    return authors_table(real_data)


@pytest.mark.parametrize("number", ["1", "2", "3", "9a", "9b", "9c", "10", "11"])
def test_the_authors_measurements_give_the_papers_table(released, number):
    scores = score_criteria(with_distances(released)).melt(
        ["task", "algorithm", "criterion"], var_name="score"
    )
    paper = table.select(printed("criteria"), table=number)
    both = paper.merge(scores, on=["task", "algorithm", "criterion", "score"], suffixes=("_printed", ""))
    assert len(both) == len(paper) >= 30
    wrong = both[(both["value"] - both["value_printed"]).abs() > 0.005 + 1e-9]
    # The paper prints 0.74 for this one.
    known = [["subj", "cbow", "knn_overlap", 0.734]] if number == "1" else []
    assert wrong[["task", "algorithm", "criterion", "value"]].round(3).to_numpy().tolist() == known


@pytest.mark.parametrize(
    ("algorithms", "expected"),
    [(["cbow", "mc"], [-1.368, -1.517, -1.218]), (["cbow", "glove", "mc"], [-1.314, -1.421, -1.206])],
)
def test_the_authors_measurements_give_the_slopes(released, algorithms, expected):
    cells = outcomes(table.select(released, algorithm=algorithms))
    slopes = [doubling_slope(cells, against, 1000) for against in ("memory", "bits", "dim")]
    assert [round(slope.value, 3) for slope in slopes] == expected
    assert all(slope.low < slope.value < slope.high < 0 for slope in slopes)


def test_the_authors_measurements_give_the_headline_of_5_to_37_percent(released):
    found = relative_fall(outcomes(table.select(released, algorithm=["cbow", "glove", "mc"])), 1000)
    # The paper divides numbers that it has rounded.
    assert found == pytest.approx(printed("relative").set_index("quantity")["value"].to_dict(), rel=0.02)


def test_the_baselines_on_the_authors_measurements(released):
    cells = with_distances(table.select(released, algorithm=["cbow", "glove", "mc"]))
    means = score_criteria(cells).groupby("criterion").mean(numeric_only=True)
    assert means["spearman"][["memory_alone", "eigenspace_instability", "knn_overlap"]].round(3).tolist() == [
        0.77,
        0.788,
        0.825,
    ]
    margin = means["oracle_gap"]["knn_overlap"] - means["oracle_gap"]["high_precision"]
    scores = resampled_scores(cells, ["knn_overlap", "high_precision"])
    assert lead(scores, "oracle_gap", "knn_overlap", ["high_precision"]).value == pytest.approx(margin)
    assert margin == pytest.approx(0.57 - 1.47, abs=0.01)


def grid(disagreement):
    rows = [(seed, dim, bits) for seed in range(3) for dim in (25, 50, 100) for bits in (1, 2, 4)]
    cells = pd.DataFrame(rows, columns=["seed", "dim", "bits"]).assign(task="toy", algorithm="toy")
    return cells.assign(memory=cells["dim"] * cells["bits"], disagreement=disagreement(cells))


def test_fits_recover_planted_slopes():
    cells = grid(lambda c: 30 - 2 * np.log2(c["dim"]) - 1 * np.log2(c["bits"]))
    assert [doubling_slope(cells, name).value for name in ("dim", "bits", "memory")] == pytest.approx(
        [-2, -1, -1.5]
    )
    assert np.isnan(doubling_slope(cells[cells["dim"] == 25], "dim").value)


def test_copies_of_a_cell_do_not_narrow_the_interval():
    cells = grid(lambda c: np.random.default_rng(0).normal(size=len(c)))
    copies = pd.concat([cells.assign(task=str(copy)) for copy in range(10)])
    one, many = doubling_slope(cells, "memory"), doubling_slope(copies, "memory")
    assert (many.low, many.high) == pytest.approx((one.low, one.high))


def test_selection_scores_by_hand():
    cells = pd.DataFrame({"dim": [25, 100, 200], "bits": [8, 2, 1], "disagreement": [12.0, 9.0, 8.0]})
    cells = cells.assign(task="toy", algorithm="toy", seed=0, memory=200, measure=[0.3, 0.1, 0.2])
    assert Contest(cells).scores(cells["measure"].to_numpy()) == pytest.approx(
        {
            "spearman": 0.5,
            "pairwise_error": 1 / 3,
            "worst_pair_gap": 1,
            "oracle_gap": 1,
            "worst_oracle_gap": 1,
        }
    )
    assert picks(cells.assign(memory=[100, 300, 200], quality_new=0), ["measure"], 250)["dim"].item() == 200


def test_spearman_handles_ties_as_scipy_does():
    a, b = np.random.default_rng(0).integers(5, size=(2, 40))
    assert spearman(a, b) == pytest.approx(spearmanr(a, b).statistic)


CELL = {"source": "NA", "section": "words", "algorithm": "cbow", "dim": 4, "bits": 1, "seed": 0}


def test_a_table_survives_csv(tmp_path):
    rows = [
        {"metric": "knn_overlap", "setting": 5.0, "value": 0.1 + 0.2},
        {"metric": "m", "task": "null", "value": 1},
    ]
    made = table.make_table(rows, **CELL)
    (tmp_path / "results.csv").write_text(table.to_csv(made))
    pd.testing.assert_frame_equal(table.read_csv(tmp_path / "results.csv"), made)
    assert made["setting"].tolist() == ["5", "none"]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([{"value": 1}], "missing key"),
        ([{"metric": "m", "value": 1}] * 2, "repeated"),
        ([{"metric": "m"}], "not finite"),
    ],
)
def test_a_faulty_table_is_refused(rows, fault):
    with pytest.raises(InputError, match=fault):
        table.make_table(rows, **CELL)


def test_a_missing_measure_is_an_error():
    lone = table.make_table([{"metric": "disagreement", "task": "t", "split": "test", "value": 1}], **CELL)
    with pytest.raises(InputError, match="no eigenspace_instability"):
        with_distances(lone)


@pytest.mark.parametrize(
    ("estimate", "verdict"),
    [
        (Estimate(0, -0.05, 0.05), "holds"),
        (Estimate(0, -0.05, 0.15), "inconclusive"),
        (Estimate(0.2, 0.15, 0.3), "does not hold"),
        (Estimate(0), "inconclusive"),
    ],
)
def test_a_verdict_needs_the_whole_interval(estimate, verdict):
    assert Claim("", "", estimate, (-0.1, 0.1)).verdict == verdict


def test_the_claims_on_the_authors_measurements_have_the_printed_values(released):
    cells = with_distances(table.select(released, algorithm=["cbow", "glove", "mc"]))
    claims = tradeoff_claims(cells, 1000) + measure_claims(cells, printed("criteria"))
    expected = [claim.printed for claim in claims]
    assert [claim.estimate.value for claim in claims] == pytest.approx(expected, abs=0.025)
    assert claims[0].verdict == "holds"


def test_the_committed_summary_is_what_the_script_makes(real_data, request):
    summaries = runpy.run_path(request.config.rootpath / "results" / "reanalyse.py")["summaries"]
    for name, summary in summaries(real_data).items():
        pd.testing.assert_frame_equal(summary, reanalysed(name), atol=1e-5)


@pytest.mark.parametrize(("printed_value", "differs"), [(-1.3, True), (-0.8, False), ("falls", False)])
def test_a_claim_can_hold_at_another_size_than_printed(printed_value, differs):
    claim = Claim("It falls", "", Estimate(-0.8, -1, -0.6), (-np.inf, 0), printed_value)
    assert (claim.verdict, claim.differs_in_size) == ("holds", differs)
    assert claims_table({"Run": [claim]}, "").markup.count("†") == 2 * differs


def test_an_inconclusive_claim_that_misses_the_printed_value_is_marked():
    claim = Claim("It falls", "", Estimate(0, -0.2, 0.2), (-np.inf, 0), -1.2)
    markup = claims_table({"Run": [claim]}, "").markup
    assert "<td>−1.2</td>" in markup
    assert "Inconclusive<br><small>0.00 (−0.20 to 0.20)\u00a0†</small>" in markup


def test_a_failing_claim_is_named_and_stays_text():
    claims = {"Run": [Claim("It <falls>", "a slope", Estimate(2, 1, 3), (-np.inf, 0), "falls")]}
    markup = claims_table(claims, "").markup
    assert "It &lt;falls&gt;<br><small>a slope</small>" in markup
    assert "Does not hold<br><small>2.00 (1.00 to 3.00)</small>" in markup


@pytest.mark.parametrize(("scale", "verdict"), [(1, "holds"), (1.5, "does not hold")])
def test_the_proposition_is_judged_by_its_simulation(scale, verdict):
    gaps = np.random.default_rng(0).exponential(scale, 2000)
    checks = pd.DataFrame({"closed_form": [0.1, 0.4, 0], "gaps": [0.1 * gaps, 0.4 * gaps, 0 * gaps]})
    assert proposition_claim(checks).verdict == verdict


def test_the_label_papers_trends_point_its_way_in_its_own_table():
    claims = trend_claims(with_printed(printed("label_accuracies")))
    assert [claim.estimate.value for claim in claims] == [claim.printed for claim in claims]
    assert [claim.verdict for claim in claims[:3]] == ["holds in part", "inconclusive", "holds in part"]
    assert all(claim.region[0] < claim.estimate.value < claim.region[1] for claim in claims)


@pytest.mark.parametrize(
    ("estimate", "spec", "text"),
    [
        (Estimate(-0.04), "+.1f", "0.0"),
        (Estimate(0.04), "+.1f", "0.0"),
        (Estimate(-0.004), ".0%", "0%"),
        (Estimate(-0.06), "+.1f", "−0.1"),
        (Estimate(10), "+.0f", "+10"),
        (Estimate(-np.inf), ".1f", "−inf"),
        (Estimate(0.02, -0.01, 0.3), "+.1f", "0.0 (−0.0 to +0.3)"),
    ],
)
def test_a_value_that_rounds_to_zero_has_no_sign_but_an_interval_end_keeps_its_own(estimate, spec, text):
    assert format(estimate, spec) == text
