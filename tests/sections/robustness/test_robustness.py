import itertools

import numpy as np
import pytest
import torch

from instability.models.bags import look_up
from instability.table import select
from instability_sections.robustness.models import train_classifier
from instability_sections.words.models.loop import build
from instability_sections.words.models.tagger import Tagger

NEURAL = {"cnn": {"widths": (3, 4, 5), "channels": 8, "dropout": 0.5}, "finetune": {}}


def test_the_crf_equals_an_enumeration_of_all_paths():
    tagger = build(lambda: Tagger(5, 3, 4, 1, 0, 0, crf=True), 0, "cpu").eval().requires_grad_(False)
    crf, vectors = tagger.crf, torch.randn(2, 4, 5)
    for parameter in crf.parameters():
        parameter.normal_()
    paths, tags = list(itertools.product(range(3), repeat=4)), torch.tensor([[0, 2, 1, 1], [2, 2, 0, 1]])
    loss = 0
    for emissions, true, decoded in zip(tagger(vectors), tags.tolist(), tagger.decode(vectors), strict=True):
        scores = torch.stack(
            [
                crf.start_transitions[p[0]]
                + emissions[range(4), p].sum()
                + crf.transitions[p[:-1], p[1:]].sum()
                + crf.end_transitions[p[-1]]
                for p in paths
            ]
        )
        assert tuple(decoded) == paths[scores.argmax()]
        loss += (scores.logsumexp(0) - scores[paths.index(tuple(true))]) / 4
    assert tagger.loss(vectors, tags).item() == pytest.approx(loss.item(), rel=1e-5)


@pytest.mark.parametrize("kind", NEURAL)
def test_classifiers_learn_and_repeat_with_empty_and_short_sentences(kind):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=300)
    texts = [["abc"[label], *["?"] * random.integers(7)] for label in labels[:-1]] + [[]]
    splits = np.arange(300) % 3
    settings = {"kind": kind, "rate": 0.05, "epochs": 5, "batch": 8, "most_sentences": 0, **NEURAL[kind]}
    first, second = (
        train_classifier(
            np.eye(3, dtype=np.float32), look_up(texts, "abc"), labels, splits, 0, "cpu", **settings
        )
        for _ in range(2)
    )
    assert np.array_equal(first, second)
    assert np.mean((first == labels)[splits > 0]) > 0.95


def test_every_check_runs_and_each_source_of_randomness_acts_alone(tiny_study):
    study = tiny_study()
    table = select(study.table("sentences", "floor", "robustness"), metric="disagreement")
    assert set(table["variant"]) == {
        *("base", "fasttext", "cnn", "finetune", "crf", "different_seeds", "learning_rate"),
        *("initial_weights", "sampling_order", "embedding_data", "embedding_seed"),
    }
    assert (
        table.groupby("variant")["value"].max().drop("crf") > 0
    ).all()  # the toy's tags are too easy to differ on
    assert select(study.table("robustness"), variant="crf", metric="quality_new")["value"].min() > 50
    jobs = {cell.keys["variant"]: cell.job.arguments for cell in study.plan("floor", "robustness")}

    def differs(variant):
        pair, old, new = (jobs[variant][name] for name in ("pair", "old_seeds", "new_seeds"))
        embeddings = [pair[side].arguments for side in ("old", "new")]
        changed = (
            embeddings[0]["text"].key != embeddings[1]["text"].key,
            embeddings[0]["seed"] != embeddings[1]["seed"],
        )
        return [old[0] != new[0], old[1] != new[1], *changed]

    sources = ("initial_weights", "sampling_order", "embedding_data", "embedding_seed")
    assert np.array_equal(list(map(differs, sources)), np.eye(4))


@pytest.mark.parametrize(("floor_dims", "expected"), [("", {4, 8}), ("8,99", {8}), ("99", {4, 8})])
def test_the_floor_and_different_seeds_keep_to_floor_dims(tiny_study, floor_dims, expected):
    cells = tiny_study(floor_dims=floor_dims).plan("floor", "robustness")
    for variant in ("embedding_seed", "different_seeds"):
        assert {cell.keys["dim"] for cell in cells if cell.keys["variant"] == variant} == expected


@pytest.mark.parametrize(
    ("seeds", "gap", "pairs"),
    [("0,1", 0, [(0, 1)]), ("0,1,2", 0, [(0, 1), (1, 2), (2, 0)]), ("0,1", 2, [(0, 2), (1, 3)])],
)
def test_the_floor_counts_each_pair_of_seeds_once(tiny_study, seeds, gap, pairs):
    plan = tiny_study(seeds=seeds, floor_seed_gap=gap, dims=4, algorithms="mc").plan("floor")
    sides = [each.job.arguments["pair"] for each in plan]
    assert [(pair["old"].arguments["seed"], pair["new"].arguments["seed"]) for pair in sides] == pairs
