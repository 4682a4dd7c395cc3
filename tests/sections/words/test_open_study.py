"""The study as a researcher holds it."""

import numpy as np
import pandas as pd
import pytest

import instability as ins
from instability.table import select
from instability_sections.compare.protocol import reports_of
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import SentenceJobs

CELL = {"algorithm": "mc", "dim": 4, "bits": 2, "seed": 0}


@pytest.fixture(scope="module")
def study(tiny):
    return ins.open_study(tiny)


def test_a_pair_is_the_one_that_the_table_measured(study):
    old, new = study.pair("mc", dim=4, bits=2, seed=0)
    assert old.words == new.words
    assert len(np.unique([old.vectors, new.vectors])) == 4
    stored = select(study.table("measures"), metric="pip_loss", **CELL)["value"].item()
    assert ins.pip_loss(old.vectors, new.vectors) == pytest.approx(stored)


def check_predictions(study):
    rows = study.predictions("topics", **CELL)
    assert list(rows) == ["split", "text", "label", "old", "new"]
    table = select(study.table("sentences"), **CELL).set_index(["split", "metric"])["value"]
    assert set(rows["split"]) == {"valid", "test"}
    for split, part in rows.groupby("split"):
        assert 100 * (part["old"] != part["new"]).mean() == pytest.approx(table[split, "disagreement"])
        assert 100 * (part["new"] == part["label"]).mean() == pytest.approx(table[split, "quality_new"])
    return rows


def test_predictions_give_the_tables_scores_and_each_texts_own_label(study):
    rows = check_predictions(study)
    task = study.result(SentenceJobs(WordJobs(study.params)).tasks["topics"])
    labelled = set(zip(task["texts"], np.array(task["classes"])[task["labels"]], strict=True))
    assert set(zip(rows["text"], rows["label"], strict=True)) <= labelled


def test_a_result_that_holds_only_the_test_split_is_completed(tiny, tmp_path):
    study = ins.open_study(tiny, cache=str(tmp_path), algorithms="mc", dims=4, bits=2, tuning_dim=4)
    each, models = study.results("sentences")[0]
    released = {name: models[name] for name in ("rows", "old", "new")}
    (models.folder / "job.json").unlink()
    with study.store.claim(each.job.key) as draft:
        study.store.commit(each.job.key, draft, released, {})
    assert "old_valid" not in study.result(each.job)
    check_predictions(study)


def test_a_readers_measure_is_scored_as_the_five_are(study):
    def spoiler(x, y):
        x[:] = 0
        return 1

    scores = study.score(spoiler=spoiler, mine=ins.pip_loss).set_index(["criterion", "task", "algorithm"])
    assert scores.loc["mine"].equals(scores.loc["pip_loss"])
    assert scores.loc["mine"]["spearman"].notna().all()
    valid, test = study.measured("valid"), study.measured()
    assert test["ceiling"].equals(valid["disagreement"])
    assert len(scores.loc["ceiling"]) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.table("embeddings"), "no experiment 'embeddings'. There are: sentences, floor"),
        (lambda s: s.pair("cbwo", 4), "no algorithm 'cbwo'. It has: cbow, mc"),
        (lambda s: s.pair("mc", 5), "no dimension 5. It has: 4, 8. For another, open the study with dims="),
        (lambda s: s.pair("mc", [4, 8]), "no dimension"),
        (lambda s: s.predictions("mr", "mc", 4), "no task 'mr'. It has: topics"),
        (lambda s: s.score(split="train"), "no split 'train'. It has: valid, test"),
        (lambda s: s.score(mine=3), "mine must be a function"),
        (lambda s: s.score(pip_loss=ins.pip_loss), "'pip_loss' is taken"),
        (lambda s: s.score(mine=lambda x, y: x - y), "one finite number, but for algorithm=cbow"),
        (lambda s: s.results("measures")[0][1]["knn"], "no 'knn'. It has: .*knn_curve"),
        (lambda s: ins.open_study("quick", dim=4), "The nearest is 'dims'"),
    ],
)
def test_a_wrong_name_lists_the_right_ones(study, call, message):
    with pytest.raises(ins.InputError, match=message):
        call(study)


def test_reprs_are_short(study):
    each, result = study.results("sentences")[0]
    assert max(len(repr(thing)) for thing in (study, each, each.job, result, study.pair("mc", 4))) < 250


def test_training_is_announced_first_and_only_when_there_is_some(tiny, tmp_path, capsys):
    study = ins.open_study(tiny, cache=str(tmp_path))
    study.pair("mc", 4)
    first = capsys.readouterr().err.splitlines()[0]
    assert "2 × embedding" in first
    assert first.endswith(" s with 1 worker.")
    study.pair("mc", 4)
    assert not capsys.readouterr().err


def test_the_authors_protocol_changes_results_and_still_gives_zero_for_the_same_text(tiny):
    theirs = {"linear_keep": "best", "linear_order": "fixed", "unknown_words": "random", "ner_tags": "bioes"}
    theirs |= {
        "glove_adagrad": "stanford",
        "glove_rate": 0.05,
        "algorithms": "glove",
        "dims": 8,
        "vocabulary": 250,
    }
    same = ins.open_study(tiny, old_fraction=1, **theirs).table("sentences", "entities")
    assert not select(same, metric="disagreement")["value"].any()
    assert select(same, metric="quality_new", bits=32, task="entities")["value"].min() > 50
    default = ins.open_study(
        tiny, algorithms="glove", dims=8, vocabulary=250, glove_rate=0.05, old_fraction=1
    )
    assert not default.table("sentences")["value"].equals(select(same, task="topics")["value"])


def test_the_compare_chapter_offers_its_own_parameters_and_they_work(tiny, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2, 60, 3)).tolist()
    file = tmp_path / "both.parquet"
    pd.DataFrame({"id": range(60), "small": vectors[0], "large": vectors[1]}).to_parquet(file)
    files = {"compare_old": str(file), "compare_new": str(file)}
    with pytest.raises(ins.InputError, match="compare_qrels needs compare_queries"):
        reports_of(ins.open_study(tiny, **files, compare_qrels=str(file)))
    assert (
        reports_of(ins.open_study(tiny, **files, compare_vector_column="large")).comparison["old"]["dim"] == 3
    )
