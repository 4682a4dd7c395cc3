"""The chapter's fixed text, against the stored run."""

import pytest

from findings import check_text, published, published_study
from instability.stats.verdicts import FAILS, HOLDS, IN_PART, UNDECIDED
from instability.table import select
from instability_sections.labels.analysis import (
    beside_printed,
    real_cuts,
    records,
    running_shares,
    with_gains,
    with_printed,
)
from instability_sections.labels.claims import mathematical_claims, trend_claims
from instability_sections.labels.figures.density import spectrum_slider
from instability_sections.labels.models.matrix import MIXES, ROW_DENSITIES


def density_phrases(study):
    params = study.params
    kept = [shares[39] for shares in running_shares(records(study, "label_density", "spectrum"), 2).values()]
    both = beside_printed(records(study, "label_density", "losses"), 40)
    losses, rows = (both.pivot(index="mix", columns="density", values=name) for name in ("loss", "rows"))
    assert set(losses.idxmin(axis=1)) == {0.001} and losses.loc["sparse"].idxmax() != 0.1
    assert rows.loc["sparse"].tolist() == [3600, 396, 4] == rows.loc["dense"].tolist()[::-1]
    assert len(kept) == len(MIXES) == 3
    many = both[both["rows"] > 4]
    return [
        f"{params.labels_rows:,} sentences by {params.labels_columns:,} labels",
        "{:.1%}, {:.0%} or {:.0%}".format(*ROW_DENSITIES),
        f"At rank {params.labels_rank}, the SVD keeps only {min(kept):.0f} to {max(kept):.0f}%",
        f"within {(many['loss'] / many['loss_printed'] - 1).abs().max():.0%} of the paper's",
    ]


def task_phrases(study):
    assert (study.params.labels_scale, study.params.labels_least_dim) == (0.1, 8)
    scores = with_printed(records(study, "label_tasks", "scores"))
    means = scores.groupby(["algorithm", "density", "full_dim"])["accuracy"].mean()
    guess, sparse, dense = scores["majority"].mean(), means["svd", 0.01], means["svd", 0.5]
    assert means[:, 0.01].min() > 90 and dense.max() < guess + 5 and scores["task"].nunique() == 7
    assert means["binary", 0.5].iloc[:-1].min() > 99 and means["binary", 0.5].iloc[-1] < 75

    binary, svd, denser, coverage = trend_claims(scores)
    assert [claim.verdict for claim in (binary, denser, svd, coverage)] == [IN_PART[HOLDS], HOLDS] + [
        UNDECIDED
    ] * 2
    assert [group.level for group in binary.rests_on] == [40000, 0.5]
    assert sum(group.alone.value > 0 for group in svd.subgroups if group.factor == "task") == 2
    apart = (scores["accuracy"] - scores["printed"]).abs()
    assert set(scores["algorithm"][apart > 20]) == {"svd"}
    covering = select(scores, task="sst2", algorithm="svd", density=0.5)[["printed", "accuracy"]].mean()
    return [
        f"narrow embeddings with {sparse.mean():.0f}% accuracy",
        f"it gets {dense.mean():.0f}%, little better",
        f"it averages {dense.mean():.0f}%, and always naming the commonest class gets {guess:.0f}%",
        f"Denser labels cost {-denser.estimate.value:.0f} points",
        f"binary embedding costs {-binary.estimate.value:.0f} points",
        f"paper's {apart.count()} accuracies, {(apart <= 5).sum()} are within 5 points",
        "gets {:.0f}% on SST-2, the task that covers every row, and we get {:.0f}%".format(*covering),
        f"smallest test set has {scores['tested'].min()} sentences",
    ]


def real_phrases():
    cuts = with_gains(real_cuts(published("labels").table))
    means = cuts.groupby(["algorithm", "dim"])[["width", "variance_kept", "gain_kept"]].mean()
    below = means[means["variance_kept"] < 99]
    assert (below["gain_kept"] > below["variance_kept"]).all()
    return [
        "32 of its {:.0f} dimensions, the encoder keeps {:.0f}% of its variance and {:.0f}% of".format(
            *means.loc["encoder", 32]
        ),
        "CBOW, with 32 of {:.0f}, keeps {:.0f}% and {:.0f}%".format(*means.loc["cbow", 32]),
    ]


def test_the_findings_are_the_stored_runs():
    study = published_study()
    assert [claim.verdict for claim in mathematical_claims(study)] == [HOLDS] * 2 + [FAILS] * 3
    check_text(
        "labels", ["Drop 5% of its labels", *density_phrases(study), *task_phrases(study), *real_phrases()]
    )


def test_the_sliders_markers_show_what_the_rebuilt_matrices_keep():
    spectra, errors = (records(published_study(), "label_density", name) for name in ("spectrum", "errors"))
    (slider,) = spectrum_slider(spectra, [10, 320], 10).figure.layout.sliders
    for step, rank in zip(slider.steps, (10, 320), strict=True):
        rebuilt = select(errors, dim=rank).set_index("mix").loc[["sparse", "even", "dense"]]
        kept = 100 - 100 * (rebuilt["error"] / rebuilt["norm"]) ** 2
        assert [y for (y,) in step.args[0]["y"]] == pytest.approx(kept.tolist(), abs=0.06)
