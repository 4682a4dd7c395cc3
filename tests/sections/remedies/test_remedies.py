import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import instability as ins
import synthetic
from instability.jobs.parts import committed_keys
from instability.remedies import distillation_targets, sticky_quantize, warm_start
from instability_sections.remedies.analysis import (
    choose_settings,
    chosen_prices,
    prices,
    update_cells,
    values_of,
)
from instability_sections.remedies.data import MOVIELENS, read_histories
from instability_sections.remedies.models import make_cloze
from instability_sections.remedies.protocol import recommender
from instability_sections.remedies.protocol.releases import Releases, settled
from instability_sections.remedies.protocol.shipping import Remedy, releases_of
from instability_sections.words.protocol.embeddings import WordJobs


def test_a_code_sticks_only_within_the_margin():
    # At 1 bit with a clip value of 1, a step is 2: the level 1 holds down to 1 − 0.75 × 2.
    assert sticky_quantize([[-0.4, -0.6, 9.0, 0.4]], [[1.0, 1, 1, -1]], 1, 1, 0.75).tolist() == [
        [1, -1, 1, -1]
    ]


@pytest.mark.parametrize("bits", [1, 2, 4, 32])
def test_half_a_step_is_plain_rounding(bits):
    old, new = np.random.default_rng(0).standard_normal((2, 50, 6))
    assert np.array_equal(
        sticky_quantize(new, ins.quantize(old, bits, 1.5), bits, 1.5, 0.5), ins.quantize(new, bits, 1.5)
    )


def test_distillation_mixes_the_label_and_the_old_model():
    np.testing.assert_allclose(
        distillation_targets([0, 1], [[0.2, 0.8], [0.5, 0.5]], 0.25), [[0.8, 0.2], [0.125, 0.875]]
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sticky_quantize(np.ones((2, 2)), np.ones((3, 2)), 1, 1), "one shape"),
        (lambda: distillation_targets([0], [[2.0, -1.0]]), "softmax"),
        (lambda: distillation_targets([2], [[0.5, 0.5]]), "from 0 to 1"),
        (lambda: warm_start(np.ones((2, 2)), "text"), "must be an Embedding"),
        (lambda: warm_start(ins.Embedding(["a"], np.ones((1, 2))), "absent.txt"), "not a file"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ins.InputError, match=cause):
        call()


@pytest.mark.parametrize("with_outputs", [True, False])
def test_a_warm_start_stays_closer_than_a_retraining(tiny, tiny_study, with_outputs):
    study = tiny_study()
    jobs = WordJobs(study.params)
    trained, fresh = (study.result(side("cbow", 8, 0)) for side in (jobs.old, jobs.new))
    old = ins.Embedding(study.result(jobs.vocabulary)["words"], trained["vectors"])
    outputs = trained["outputs"] if with_outputs else None
    warm = warm_start(old, tiny.parent / "corpus.txt", outputs=outputs, window=4, sample=0.01)
    assert warm.words == old.words
    assert (
        0
        < ins.semantic_displacement(old.vectors, warm.vectors)
        < ins.semantic_displacement(old.vectors, fresh["vectors"])
    )


def test_text_fit_tells_a_good_embedding_from_noise():
    words = [synthetic.word(topic, rank) for rank in range(80) for topic in range(4)]
    cloze = make_cloze(map(str.split, synthetic.corpus_text(300).splitlines()), words, 5000, np.arange(320))
    assert cloze.wins(np.tile(np.eye(4), (80, 1))).mean() > 0.65
    assert cloze.wins(np.random.default_rng(0).standard_normal((320, 8))).mean() == pytest.approx(
        0.5, abs=0.04
    )


def test_freshness_is_a_share_of_a_gain_that_every_seed_sees():
    fits = {"frozen": [(70, 70), (72, 70)], "paper": [(74, 71), (76, 69)], "moves": [(71, 71), (73, 71)]}
    rows = [
        {"variant": variant, "seed": seed, "all": every, "rising": rising}
        for variant, seeds in fits.items()
        for seed, (every, rising) in enumerate(seeds)
    ]
    cells = pd.DataFrame(rows).assign(setting="", update=1, disagreement=0, quality_new=0, planted=0)
    found = values_of(prices(cells)).loc["moves", ""]
    assert found["all"] == pytest.approx(25) and np.isnan(found["rising"])


def test_the_choice_prefers_stability_only_among_the_accurate_and_fresh():
    rows = [
        ("moves", "stale", 1, 0, 90, 10),
        ("moves", "good", 9, -0.4, 80, 60),
        ("moves", "mild", 12, 1, 95, 95),
    ]
    rows += [("moves", "wrong", 2, -5, 99, 99), ("warm", "a", 1, 0, 10, 10), ("warm", "b", 5, 0, 40, 40)]
    valid = pd.DataFrame(rows, columns=["variant", "setting", "flips", "accuracy", "rising", "all"])
    chosen = choose_settings(valid.set_index(["variant", "setting"]), 0.5, 50)
    assert chosen.to_dict() == {("moves", "good"): True, ("warm", "b"): False}


@pytest.mark.parametrize("remedy", [Remedy("moves", 0.25), Remedy("counts", 0.1), Remedy("reseed")])
def test_what_is_measured_is_what_release_ships(remedy):
    random = np.random.default_rng(0)
    truth, counts = random.normal(size=(2, 200, 8)), list(random.integers(1, 50, (2, 200)))
    last, new, again = (list(truth + noise * random.normal(size=truth.shape)) for noise in (0.6, 0.3, 0.3))
    _, (users, items) = releases_of(remedy, [last, new], counts, [again])
    options = {
        "moves": {"gain": 0.25},
        "counts": {"gain": 0.1, "counts": counts},
        "reseed": {"reseed": again[1]},
    }
    made = ins.release(last[1], new[1], queries=(last[0], new[0]), **options[remedy.name])
    np.testing.assert_allclose([made.queries.vectors, made.embedding.vectors], [users, items], atol=1e-9)


def test_a_warm_start_can_add_words(tmp_path):
    (tmp_path / "new.txt").write_text("a b fresh rare\n" + "a b fresh\n" * 9)
    old = ins.Embedding(["b", "a"], np.eye(2))
    assert warm_start(old, tmp_path / "new.txt", min_count=5).words == ["b", "a", "fresh"]


def test_the_experiment_has_its_fixed_points(tiny_study):
    study = tiny_study()
    results = study.table("remedies")
    for bits in (1, 32):
        priced = values_of(
            chosen_prices(results, study.params, "cbow", bits).drop(columns=["setting", "passes"])
        )
        assert priced.loc["frozen", ["flips", "planted"]].tolist() == [0, 0]
        assert priced.loc["paper", "planted"] > 90
    steps = values_of(prices(update_cells(results, "releases")))
    assert steps.loc[("uniform", "gain=0.5"), "planted"] == pytest.approx(100 * (1 - 0.5**4), abs=5)
    assert steps.loc[("moves", "gain=0.1"), "flips"] < steps.loc[("paper", ""), "flips"]


def lines_of(study, job, name="tokens"):
    return set(study.result(job).path(f"{name}.txt").read_text().splitlines())


def test_releases_hold_out_new_paragraphs_and_grow_the_vocabulary(tiny_study, tmp_path):
    """The new date edits each old paragraph a little, and adds some on two topics, one with new words."""
    random, kept = np.random.default_rng(0), synthetic.corpus_text(600).splitlines()
    added = [
        " ".join(synthetic.sentence(random, 2 + page % 2, 25, 1)).replace("d", "e") for page in range(600)
    ]
    dates = {"old": kept, "new": [f"{old} a1\n{new}" for old, new in zip(kept, added, strict=True)]}
    for name, pages in dates.items():
        (tmp_path / name).write_text(
            "".join(f'<doc id="{n}">\n{page}\n</doc>\n' for n, page in enumerate(pages))
        )
    study = tiny_study(
        remedy_dates=[str(tmp_path / name) for name in dates], remedy_share=0.9, remedy_updates=2
    )
    releases = Releases(settled(study.params))
    first, middle, last = (lines_of(study, releases.text(moment)) for moment in releases.lines["steps"])
    assert first <= set(kept) and not first & last and middle < first | last
    assert len(middle & first) == pytest.approx(len(first) / 2, rel=0.2)
    valid, test = (lines_of(study, releases.snapshots[-1], name) for name in ("valid", "test"))
    assert valid and test and valid | test < set(added) - last and not valid & test
    old, new = (study.result(releases.vocabulary(moment))["words"] for moment in releases.lines["dates"])
    assert new[: len(old)] == old and {word[0] for word in new[len(old) :]} == {"e"}


def test_a_recommender_is_judged_on_what_its_users_do_next(tiny_study, tmp_path, monkeypatch):
    """Synthetic: each user rates 20 of the 30 films of one of four tastes."""
    random = np.random.default_rng(0)
    rows = [
        (user, 100 * (user % 4) + film, time)
        for user in range(80)
        for time, film in enumerate(random.permutation(30)[:20])
    ]
    path = tmp_path / "ratings.csv"
    pd.DataFrame(rows[::-1], columns=["userId", "movieId", "timestamp"]).to_csv(path, index=False)
    assert read_histories(path).query("userId == 0")["movieId"].tolist() == [film for _, film, _ in rows[:20]]
    own = replace(MOVIELENS, hashes={path.name: hashlib.sha256(path.read_bytes()).hexdigest()})
    monkeypatch.setattr(recommender, "MOVIELENS", own)
    study = tiny_study(
        data=str(tmp_path), recommender_algorithms="als", recommender_dim=4, recommender_updates=2
    )
    priced = values_of(prices(update_cells(study.table("recommender"), "recommender")))
    # Two films come next, among the 12 to 17 of a user's taste that they have not seen.
    assert priced.loc[("paper", ""), "precision"] == pytest.approx(100 * (2 / 17 + 2 / 12) / 2, abs=3)
    assert priced.loc[("frozen", ""), "churn"] == 0 < priced.loc[("paper", ""), "churn"]


def test_the_reference_remedies_do_not_depend_on_the_word_experiment():
    changes = {"corpus": "wikipedia-2020-large", "old_corpus": "wikipedia-2018-large", "vocabulary": 100_000}
    changes |= {"lowercase": False, "cbow_rate": 0.07, "cbow_sample": 0.01, "cbow_epochs": 7, "window": 3}
    changes |= {
        "glove_adagrad": "stanford",
        "glove_x_max": 100,
        "glove_rate": 0.01,
        "mc_rate": 0.2,
        "mc_batch": 9,
    }
    changes |= {
        "sst2_phrases": True,
        "unknown_words": "random",
        "linear_keep": "best",
        "linear_order": "fixed",
    }
    changes |= {
        "cbow_trainer": "own",
        "draws": "keyed",
        "kge_graph": "fb15k",
        "kge_epochs": 9,
        "tuning_dim": 50,
    }
    stored, changed = (
        [
            each.job.key
            for each in ins.open_study("reference", **given).plan("keyed", "remedies", "recommender")
        ]
        for given in ({}, changes)
    )
    assert stored == changed and set(stored) <= committed_keys()


def test_embeddings_are_aligned_and_rounded_by_word():
    old = ins.Embedding(["a", "b", "gone"], np.array([[1.0, 1], [1, -1], [-1, -1]]))
    new = ins.Embedding(["fresh", "b", "a"], np.array([[3.0, -2], [-1, 1], [1, 1]]))
    aligned = ins.align(new, to=old)
    np.testing.assert_allclose(aligned.vectors, [[-2, 3], [1, -1], [1, 1]])
    drifted = ins.Embedding(new.words, aligned.vectors * [[0.1], [-0.1], [-1]])
    shipped = sticky_quantize(drifted, old, 1, 1)
    assert (shipped.words, shipped.vectors.tolist()) == (new.words, [[-1, 1], [1, -1], [-1, -1]])
