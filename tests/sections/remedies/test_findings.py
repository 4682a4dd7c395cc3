"""The chapter's and the README's fixed text, against the stored run."""

import math

import pytest

from findings import check_text
from instability.jobs.parts import committed_table
from instability.table import select
from instability_sections.contents import load_params
from instability_sections.remedies.analysis import chosen_prices, keyed_cells, prices, update_cells, values_of
from places import ROOT

PAPER, FROZEN, BLEND = ("paper", ""), ("frozen", ""), ("moves", "gain=0.25")


@pytest.fixture(scope="module")
def stored():
    return committed_table("remedies", "recommender", "keyed")


@pytest.fixture(scope="module")
def found(stored):
    """`found(section, algorithm)[remedy]` has that remedy's test scores as attributes."""

    def scores(section, algorithm, **keys):
        priced = values_of(prices(update_cells(stored, section, algorithm=algorithm, **keys)))
        return {row.Index: row for row in priced.itertuples()}

    return scores


def test_validation_data_chooses_the_settings_that_the_text_speaks_of(stored):
    params = load_params("reference")
    assert (params.remedy_least_freshness, params.remedy_accuracy_loss) == (85, 0.5)
    floats, bit = (chosen_prices(stored, params, "cbow", bits) for bits in (32, 1))
    wanted = {"moves": "gain=0.25", "counts": "gain=0.25", "warm": "rate=0.05", "distill": "weight=0.9"}
    assert (
        floats.loc[list(wanted), "setting"].to_dict() == wanted and floats.loc[list(wanted), "passes"].all()
    )
    assert bit.loc["counts+sticky", "setting"] == "gain=0.25 margin=0.6"
    assert floats.loc["moves", "accuracy"].low < 0 < floats.loc["moves", "accuracy"].high
    valid = values_of(prices(update_cells(stored, "remedies", "valid", algorithm="cbow")))
    assert 80 < valid.loc[("counts", "gain=0.1"), ["rising", "all"]].min() < 85


def test_the_findings_are_the_stored_runs(stored, found):
    cbow, glove, mc = (found("remedies", name) for name in ("cbow", "glove", "mc"))
    als, bpr = (found("recommender", name) for name in ("als", "bpr"))
    bit, steps = found("remedies", "cbow", bits=1), found("releases", "cbow")
    first = select(update_cells(stored, "releases"), variant="moves", setting="gain=0.25", update=1)
    keyed = (
        select(keyed_cells(stored), algorithm="cbow", bits=32, change=1)
        .groupby("variant")["disagreement"]
        .mean()
    )
    counted, sticky = cbow["counts", "gain=0.1"], bit["counts+sticky", "gain=0.25 margin=0.6"]
    half, skipping, taught = bpr["moves", "gain=0.5"], bpr["seldom", "every=2"], cbow["distill", "weight=0.9"]
    assert all(each[BLEND].flips < each[PAPER].flips / 3 for each in (cbow, glove, mc))
    assert counted.flips < cbow[PAPER].flips / 5 and math.isnan(glove[BLEND].rising)
    assert abs(als["moves", "gain=0.5"].lost - als["seldom", "every=2"].lost) < 1

    headline = [
        f"CBOW's flips from {cbow[PAPER].flips:.1f}% to {cbow[BLEND].flips:.1f}%",
        f"{als[BLEND].lost:.0f} to {bpr[BLEND].lost:.0f}% of its precision",
    ]
    params = load_params("reference")
    assert als[BLEND].lost > 0 and half.churn < skipping.churn and half.lost < skipping.lost
    assert steps[BLEND].planted > 95 and bit[PAPER].flips > cbow[PAPER].flips
    chapter = [
        f"kept {params.remedy_least_freshness:g}% freshness",
        "It is 0.25.",
        "Freshness can pass 100%",
        "At a gain of 0.25, CBOW's",
        "A gain of 0.25 takes ALS's",
        "When 1% of the text changes",
        f"dimension {params.remedy_dim}, and",
        f"GloVe's flips from {glove[PAPER].flips:.1f}% to {glove[BLEND].flips:.1f}%",
        f"MC's from {mc[PAPER].flips:.1f}% to {mc[BLEND].flips:.1f}%",
        f"keeps {cbow[BLEND].rising:.0f}% freshness on rising words, and {cbow[BLEND].all:.0f}% on all",
        f"no new text at all earns {cbow['control', 'gain=0.25'].all:.0f}%",
        f"new words alone earns {cbow['uniform', ''].all:.0f}%",
        f"a gain of 0.1 leaves {counted.flips:.1f}%",
        f"go {first['planted'].mean():.0f}% of the way in the first release, and {steps[BLEND].planted:.0f}% by",
        f"freshness is {steps[BLEND].rising:.0f}% on rising words and {steps[BLEND].all:.0f}% on all",
        f"averaged {steps[BLEND].flips:.1f}% against {steps[PAPER].flips:.1f}%",
        f"gone {cbow[BLEND].planted:.0f}% of the way, and MC's only {mc[BLEND].planted:.0f}%",
        f"loses {als[FROZEN].lost:.0f}% of ALS's precision, and {bpr[FROZEN].lost:.0f}% of BPR's",
        f"ALS's churn from {als[PAPER].churn:.0f}% to {als[BLEND].churn:.0f}%, and loses {als[BLEND].lost:.0f}%",
        f"BPR's from {bpr[PAPER].churn:.0f}% to {bpr[BLEND].churn:.0f}%, and loses {bpr[BLEND].lost:.0f}%",
        f"0.5 gives {half.churn:.0f}% churn and loses {half.lost:.0f}%",
        f"other training gives {skipping.churn:.0f}% and loses {skipping.lost:.0f}%",
        f"lost {als['reseed', ''].lost:.0f}% for ALS, and {bpr['reseed', ''].lost:.0f}% for BPR",
        f"plain retraining flips {bit[PAPER].flips:.1f}%",
        f"flips {sticky.flips:.1f}%, but keeps only {sticky.rising:.0f}%",
        f"flips {keyed['keyed']:.1f}% in place of {keyed['plain']:.1f}%",
        f"still flips {cbow['keyed', ''].flips:.1f}%",
        f"fresh, it flips {cbow['warm', 'rate=0.05'].flips:.1f}%",
        f"flips {taught.flips:.1f}%, and loses {-taught.accuracy:.1f} points",
        f"never updating loses {-cbow[FROZEN].accuracy:.1f} points",
    ]
    check_text("remedies", headline + chapter)
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    headline.append(f"over ten this gain loses {half.lost:.0f}%")
    assert [text for text in headline if text not in readme] == []
