"""The text of the chapters on the measures, on choosing a size, and on the authors' data."""

import numpy as np
import pytest

from findings import check_text, published
from instability.measures import MEASURES
from instability.table import select
from instability_sections.measures.analysis.selection import (
    CEILING,
    CRITERIA,
    lead,
    resampled_scores,
    score_criteria,
)
from instability_sections.measures.analysis.sizes import size_means, sizes_to_ship
from instability_sections.measures.analysis.tuning import TUNED
from instability_sections.measures.analysis.views import accuracy_costs
from instability_sections.measures.claims import WEAKER_MEASURES
from instability_sections.words.data.printed import printed, reanalysed

OURS, KNN, TUNED_KNN = "eigenspace_instability", "knn_overlap", TUNED["knn_overlap"]
SCALE = "36 sizes, each trained with three random seeds by three algorithms: CBOW, GloVe and MC"


@pytest.fixture(scope="module")
def run():
    run = published("sentences", "measures", "entities")
    params = run.params
    assert (len(params.dims) * len(params.bits), len(params.seeds)) == (36, 3)
    assert (params.algorithms, params.tasks) == (("cbow", "glove", "mc"), ("sst2", "mr", "subj", "mpqa"))
    return run


@pytest.fixture(scope="module")
def cells(run):
    return run.with_tuned()


@pytest.fixture(scope="module")
def resampled(cells):
    return resampled_scores(cells, [*MEASURES, TUNED_KNN, "precision_alone"])


def means(scores):
    return scores.groupby("criterion").mean(numeric_only=True)


def scored(cells):
    return means(score_criteria(cells, [*CRITERIA, TUNED_KNN, CEILING]))


def over_precision(resampled, score, criterion):
    return lead(resampled, score, criterion, ["precision_alone"])


def test_the_measures_chapter(run, cells, resampled):
    ours, theirs = scored(cells)["spearman"], means(reanalysed("criteria"))["spearman"]
    edge = over_precision(resampled, "spearman", OURS)
    assert edge.low < 0 < edge.value
    assert ours[list(MEASURES)].idxmax() == OURS and ours[OURS] - ours[KNN] < 0.05
    assert ours.idxmax() == CEILING
    edges = {
        name: np.subtract(*scored(own)["spearman"][[OURS, "precision_alone"]])
        for name, own in cells.groupby("algorithm")
    }
    assert edges["glove"] > 0.1 and max(abs(edges["cbow"]), abs(edges["mc"])) < 0.02
    assert run.tuned[OURS] == run.params.alpha and run.tuned[KNN] > run.params.k
    assert over_precision(resampled, "spearman", TUNED_KNN).low > 0
    leads = [each[OURS] - each[WEAKER_MEASURES].max() for each in (theirs, ours)]
    assert leads[0] > 3 * leads[1] > 0
    assert np.ptp(cells[cells["bits"] >= 8].groupby("bits")["disagreement"].mean()) < 0.5
    assert run.params.anchor_dim == max(run.params.dims)
    check_text(
        "measures",
        [
            SCALE,
            f"with a correlation of {ours[OURS]:.2f}",
            f"in each entry reaches {ours['precision_alone']:.2f}",
            f"It reaches {ours[CEILING]:.2f}",
            f"falls to {scored(select(cells, bits=32))['spearman'][OURS]:.2f}",
            f"PIP loss is no guide at all, at {ours['pip_loss']:.2f}",
            f"The paper chose α = {run.params.alpha:g} and k = {run.params.k}",
            f"That gives α = {run.tuned[OURS]:g} again, but k = {run.tuned[KNN]:g}",
            f"tuning lifts k-NN overlap from {ours[KNN]:.2f} to {ours[TUNED_KNN]:.2f}",
            f"weaker measures by {leads[0]:.2f}. Here it leads by {leads[1]:.2f}",
            f"memory alone reaches {theirs['memory_alone']:.2f}, against the measure's {theirs[OURS]:.2f}",
        ],
    )


def test_what_the_measures_are_blind_to():
    toy = np.random.default_rng(0).standard_normal((100, 5))

    def blind(changed):
        return {name for name, m in MEASURES.items() if abs(m.as_distance(m.function(toy, changed))) < 1e-3}

    assert blind(toy[:, ::-1]) == set(MEASURES)
    assert blind(2 * toy) == set(MEASURES) - {"pip_loss"}
    assert blind(toy * np.geomspace(0.2, 5, 5)) == {OURS, "eigenspace_overlap"}


def test_the_selection_chapter(run, cells, resampled):
    advised = sizes_to_ship(run.measured("valid"), cells).set_index(["first", "budget"]).sort_index()
    accurate, stable = (advised.loc[first] for first in ("accuracy", "stability"))
    assert set(accurate.loc[100:1600, "bits"]) == {2} and set(stable.loc[100:1600, "bits"]) == {4, 8}
    assert (accurate.loc[50:1600, "dim"] > stable.loc[50:1600, "dim"]).all()
    assert accurate.iloc[-1].equals(stable.iloc[-1])
    sizes = size_means(cells)
    for (_, budget), pick in advised.iterrows():  # chosen on validation sentences, and unbeaten on the test
        beating = (sizes["disagreement"] < pick["disagreement"]) & (
            sizes["quality_new"] > pick["quality_new"]
        )
        assert not beating[sizes["memory"] <= budget].any()

    lost = accuracy_costs(cells, [OURS, "disagreement"])["accuracy_lost"]
    assert (lost["disagreement"] > 3).mean() > 0.4
    ours, theirs = scored(cells), means(reanalysed("criteria"))["oracle_gap"]
    errors, gaps = ours["pairwise_error"], ours["oracle_gap"]
    assert errors[OURS] < errors["precision_alone"] and gaps[OURS] > gaps["high_precision"]
    assert (gaps[list(MEASURES)] < gaps["high_precision"]).sum() == 3
    assert all(over_precision(resampled, "oracle_gap", name).high > 0 for name in [*MEASURES, TUNED_KNN])
    assert theirs[OURS] < theirs["high_precision"] / 2
    taggers = score_criteria(run.measured_entities(), [OURS, "high_precision"])
    assert taggers["worst_oracle_gap"].tolist() == [0] * 6

    def size(row):
        return f"{row['dim']:.0f} dimensions at {row['bits']:.0f} bits"

    first, second = accurate.loc[400], stable.loc[400]
    check_text(
        "selection",
        [
            SCALE,
            f"its picks lose {lost[OURS].mean():.1f} points of accuracy",
            "within 1 point of the best accuracy",
            "The margins of 1 point",
            f"{size(first)}: {first['quality_new']:.0f}% of predictions are right, and {first['disagreement']:.0f}%",
            f"{size(second)}: {second['quality_new']:.0f}% are right, and {second['disagreement']:.0f}% change",
            f"From {stable.index[-1]:,} bits you need not choose, since {size(stable.iloc[-1])}",
            f"eigenspace instability loses {lost[OURS].mean():.1f} points",
            f"Its worst loses {lost[OURS].max():.1f}. Even the oracle loses {lost['disagreement'].mean():.1f}",
            f"instability is wrong {errors[OURS]:.0%} of the time",
            f"higher precision is wrong {errors['precision_alone']:.0%} of the time",
            f"The measure's gap is {gaps[OURS]:.2f} points",
            f"the highest precision is {gaps['high_precision']:.2f}",
            f"still gives up {gaps[CEILING]:.2f} points",
            f"a gap of {theirs[OURS]:.2f} points, and the highest precision had {theirs['high_precision']:.2f}",
        ],
    )


def test_the_authors_chapter():
    scores, paper = reanalysed("criteria"), printed("criteria")
    both = paper.merge(scores.melt(["task", "algorithm", "criterion"], var_name="score", value_name="ours"))
    matches = ((both["value"] - both["ours"]).abs() <= 0.005 + 1e-6).sum()
    fits = reanalysed("slopes").pivot(index="against", columns="algorithms", values="value")
    rounds = fits.round(1).sub(printed("slopes").set_index("against")["value"], axis=0).abs().max() < 1e-9
    assert rounds.to_dict() == {"cbow mc": False, "cbow glove mc": True}
    correlations, gaps = means(scores)["spearman"], means(scores)["oracle_gap"]
    assert 0 < correlations[OURS] - correlations["memory_alone"] < 0.03
    check_text(
        "authors",
        [
            f"reproduces {matches} of the {len(paper)} scores",
            f"differ by at most {(fits['cbow mc'] - fits['cbow glove mc']).abs().max():.2f} points",
            f"has a correlation of {correlations['memory_alone']:.2f}",
            f"instability, has {correlations[OURS]:.2f}",
            f"gives up {gaps[OURS]:.2f} points to the best choice",
            f"an entry gives up {gaps['high_precision']:.2f}",
        ],
    )
