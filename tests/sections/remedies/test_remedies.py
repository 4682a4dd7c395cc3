import numpy as np
import pandas as pd
import pytest

import instability as ins
import synthetic
from instability.jobs.parts import committed_keys
from instability.remedies import distillation_targets, sticky_quantize, warm_start
from instability.table import select
from instability_sections.remedies.analysis import (
    choose_settings,
    first_update,
    freshness,
    prices,
    update_cells,
    winner,
)
from instability_sections.remedies.figures import library_setting
from instability_sections.remedies.models import make_cloze
from instability_sections.remedies.protocol.releases import Releases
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
    cloze = make_cloze(map(str.split, synthetic.corpus_text(300).splitlines()), words, 5000)
    assert cloze.wins(np.tile(np.eye(4), (80, 1))).mean() > 0.65
    assert cloze.wins(np.random.default_rng(0).standard_normal((320, 8))).mean() == pytest.approx(
        0.5, abs=0.04
    )


def test_freshness_is_a_share_of_a_real_gain():
    frozen = np.random.default_rng(0).random(1000)
    assert freshness(frozen + 0.05, frozen, frozen + 0.2)["freshness"] == pytest.approx(25)
    assert "freshness" not in freshness(frozen, frozen, frozen[::-1])


def test_the_choice_prefers_stability_only_among_the_accurate_and_fresh():
    rows = [("paper", "none", 15, 70, 100), ("sticky", "stale", 1, 70, 10), ("sticky", "good", 9, 69.6, 80)]
    rows += [("sticky", "mild", 12, 71, 95), ("distill", "wrong", 2, 65, 100), ("frozen", "none", 0, 70, 0)]
    valid = pd.DataFrame(rows, columns=["variant", "setting", "disagreement", "quality_new", "freshness"])
    chosen = choose_settings(valid, 0.5, 50)[["variant", "setting", "admissible"]].to_numpy().tolist()
    assert chosen == [
        ["sticky", "good", True],
        ["paper", "none", True],
        ["distill", "wrong", False],
        ["frozen", "none", False],
    ]


def test_a_warm_start_can_add_words(tmp_path):
    (tmp_path / "new.txt").write_text("a b fresh rare\n" + "a b fresh\n" * 9)
    old = ins.Embedding(["b", "a"], np.eye(2))
    assert warm_start(old, tmp_path / "new.txt", min_count=5).words == ["b", "a", "fresh"]


def test_the_experiment_has_its_fixed_points(tiny_study):
    results = tiny_study().table("remedies")
    assert results.groupby("bits")["variant"].nunique().to_dict() == {1: 15, 32: 9}
    table = select(results, split="test", bits=1)
    assert select(table, variant="frozen", metric=["disagreement", "freshness"])["value"].tolist() == [0] * 10
    assert select(table, variant="paper", metric="freshness")["value"].tolist() == pytest.approx([100] * 5)
    changes = first_update(results)[1].set_index("variant")["disagreement"]
    assert changes["warm+sticky+distill"] < changes["paper"]
    followed = select(update_cells(results), update=1).set_index("variant")["disagreement"]
    assert followed.to_dict() == changes.drop("control").to_dict()
    priced = prices(results, 32, 0.5, 50)
    assert [priced.loc[name, "freshness"].value for name in ("frozen", "paper")] == pytest.approx([0, 100])


def test_there_is_no_winner_where_no_score_sees_a_gain(tiny_study):
    results = tiny_study().table("remedies")
    blind = results.assign(value=results["value"].mask(results["metric"] == "fresh_gain_error", 100))
    assert winner(results, prices(results, 32, 100, 0), 32)
    priced = prices(blind, 32, 100, 0)
    assert winner(blind, priced, 32) is None and np.isnan(priced.loc["warm", "freshness"].value)


def test_a_setting_is_shown_as_the_library_takes_it():
    assert library_setting("warm=0.3 sticky=0.75 distill=0.6", 0.05) == "rate=0.015, margin=0.75, weight=0.6"


def lines_of(study, job, name="tokens"):
    return set(study.result(job).path(f"{name}.txt").read_text().splitlines())


def test_no_release_sees_the_held_out_text(tiny_study, tmp_path):
    (tmp_path / "old.txt").write_text(synthetic.corpus_text(seed=1))
    study = tiny_study(old_corpus=str(tmp_path / "old.txt"))
    releases = Releases(study.params)
    texts = [releases.text(update) for update in (0, 2, 4)]
    texts += [cloze.arguments["corpus"] for cloze in releases.held_out(1)["text"].values()]
    study.run(texts)
    first, middle, last, valid, test = (lines_of(study, job) for job in texts)
    assert first & middle and middle & last and not first & last
    assert not (valid | test) & (first | middle | last) and not valid & test


def test_dates_hold_out_new_paragraphs_and_grow_the_vocabulary(tiny_study, tmp_path):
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
        remedy_dates=[str(tmp_path / name) for name in dates], remedy_share=0.9, remedy_cbow_sample=0
    )
    priced, releases = prices(study.table("remedies"), 32, 0.5, 50), Releases(study.params)
    seen, valid, test = (lines_of(study, releases.text(1), name) for name in ("tokens", "valid", "test"))
    assert valid and test and valid | test < set(added) - seen and not valid & test
    old, new = (study.result(releases.words(release).vocabulary)["words"] for release in (0, 1))
    assert new[: len(old)] == old and {word[0] for word in new[len(old) :]} == {"e"}
    assert priced.loc["keyed", "freshness"].value == pytest.approx(100, abs=20)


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
        [each.job.key for each in ins.open_study("reference", **given).plan("keyed", "remedies")]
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
