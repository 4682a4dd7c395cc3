import gzip

import numpy as np
import pytest
from scipy import special

from instability.table import select
from instability_sections.sensitivity.models import converged_predictions

SMALL = {"flips_seeds": [0], "flips_dims": [8], "flips_bits": [1, 32], "flips_share": 0.5}


def test_the_logistic_regression_is_the_optimum_whatever_the_features_frame():
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 6)) * np.geomspace(1, 0.03, 6)
    labels, is_training = (features[:, 4] + random.normal(0, 0.05, 600) > 0).astype(int), np.arange(600) < 300
    x = features - features[is_training].mean(axis=0)
    x = np.c_[x / np.sqrt((x[is_training] ** 2).sum(axis=1).mean()), np.ones(600)]
    moved = 7 * features @ np.linalg.qr(random.normal(size=(6, 6)))[0] + 3
    found = converged_predictions(moved, labels, is_training, [0.1, 10])
    for c, predicted in zip([0.1, 10], found, strict=True):
        weights, ridge = np.zeros(7), np.diag([1 / c] * 6 + [0])
        for _ in range(30):
            p = special.expit(x[:300] @ weights)
            slope = x[:300].T @ (p - labels[:300]) + ridge @ weights
            weights -= np.linalg.solve((x[:300].T * p * (1 - p)) @ x[:300] + ridge, slope)
        assert np.array_equal(predicted, x @ weights > 0)
    assert not np.array_equal(*found)


def test_each_source_changes_what_it_names(tiny_study):
    (crossed, *_) = tiny_study(**SMALL, flips_algorithms=["tuned_glove"], flips_glove_epochs=3).plan("flips")

    def changes(pair):
        old, new = (pair[side].arguments for side in ("old", "new"))
        assert old["settings"]["epochs"] == 3
        return old["text"].key != new["text"].key, old["seed"] != new["seed"]

    found = {source: changes(pairs[0]) for source, pairs in crossed.job.arguments["pairs"].items()}
    assert found == {"text": (True, False), "seed": (False, True), "both": (True, True)}


def test_the_crossing_is_whole_and_its_adam_is_the_main_experiments(tiny_study):
    study = tiny_study(**SMALL | {"flips_share": 1}, flips_algorithms=["mc"])
    rows = select(study.table("flips"), metric="disagreement", split="test")
    assert rows.groupby("variant").size().to_dict() == {"text": 10, "seed": 10, "both": 10, "neither": 2}
    main = select(
        study.table("sentences"), metric="disagreement", split="test", algorithm="mc", dim=8, bits=[1, 32]
    )
    assert select(rows, variant="text", setting="adam")["value"].tolist() == main["value"].tolist()
    assert 100 * study.results("flips")[0][1]["flips"].mean(axis=1) == pytest.approx(rows["value"].to_numpy())


def test_the_same_text_and_seeds_flip_nothing(tiny, tiny_study, tmp_path):
    (tmp_path / "copy.gz").write_bytes(gzip.compress((tiny.parent / "corpus.txt").read_bytes()))
    study = tiny_study(**SMALL, flips_algorithms=["mc"], old_corpus=str(tmp_path / "copy.gz"))
    rows = select(study.table("flips"), metric="disagreement")
    assert not select(rows[rows["setting"] != "adam_reseeded"], variant="text")["value"].any()
    assert select(rows, variant="seed")["value"].any()
