import gzip
from collections import Counter

import numpy as np
import pytest

import instability as ins
from instability.errors import InputError
from instability.jobs.runner import missing_jobs
from instability.table import select
from instability_sections.theory.analysis import theory_checks
from instability_sections.words.protocol.embeddings import WordJobs

WORDS = ("sentences", "entities", "measures")


def test_the_same_text_and_seed_give_exactly_zero_disagreement(tiny, tiny_study, tmp_path):
    # The packed copy has another hash, so both sides are really trained.
    (tmp_path / "copy.gz").write_bytes(gzip.compress((tiny.parent / "corpus.txt").read_bytes()))
    study = tiny_study(old_corpus=str(tmp_path / "copy.gz"), algorithms="cbow,glove,mc,fasttext", dims=8)
    jobs = WordJobs(study.params)
    assert jobs.old("cbow", 8, 0).key != jobs.new("cbow", 8, 0).key
    table = study.table(*WORDS)
    disagreement = select(table, metric="disagreement")
    assert set(disagreement["task"]) == {"topics", "entities"}
    assert len(set(disagreement["algorithm"])) == 4
    assert not disagreement["value"].any()
    assert not select(table, metric=["eigenspace_instability", "pip_loss"])["value"].any()


def test_the_table_is_complete_and_the_models_learn(tiny_study):
    table = tiny_study().table(*WORDS)
    assert len(select(table, task="topics", metric="disagreement")) == 2 * 2 * 3 * 2
    assert select(table, metric="disagreement")["value"].max() > 0
    best = select(table, metric="quality_new", dim=8, bits=32).groupby("task")["value"].min()
    assert best["topics"] > 70
    assert best["entities"] > 70


def test_stored_measures_equal_the_public_functions(tiny_study):
    study = tiny_study(alpha=2.25, k=7)
    jobs, table = WordJobs(study.params), select(study.table("measures"), algorithm="mc", dim=4, bits=2)
    old, new, *anchors = (
        study.result(side("mc", dim, 0))["vectors"] for dim in (4, 8) for side in (jobs.old, jobs.new)
    )
    x, y = (ins.quantize(m, 2, ins.best_clip(old, 2)) for m in (old, ins.align(new, to=old)))
    stored = table.set_index(["metric", "setting"])["value"]
    assert stored["eigenspace_instability", "2.25"] == pytest.approx(
        ins.eigenspace_instability(x, y, anchors, 2.25)
    )
    assert stored["knn_overlap", "7"] == ins.knn_overlap(x, y, k=7, queries=100)
    for name in ("semantic_displacement", "pip_loss", "eigenspace_overlap"):
        assert stored[name, "none"] == pytest.approx(getattr(ins, name)(x, y))


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"alpha": 2, "k": 10, "ks": [3], "jobs": 5, "name": "other"}, {}),
        ({"dims": 4, "bits": "1,2", "algorithms": "cbow"}, {}),
        ({"knn_queries": 60}, {"measures": 12}),
        ({"linear_epochs": 6}, {"linear rate": 2, "linear models": 12}),
        ({"bits": "1,2,3"}, {"clip": 4, "linear models": 4, "measures": 4}),
        ({"ner_hidden": 9}, {"taggers": 2}),
        (
            {"mc_epochs": 3},
            {
                "embedding": 4,
                "rotation": 2,
                "clip": 6,
                "anchors": 1,
                "measures": 6,
                "linear rate": 1,
                "linear models": 6,
            },
        ),
    ],
)
def test_a_change_recomputes_only_what_depends_on_it(tiny_study, change, stages):
    tiny_study().table(*WORDS)
    changed = tiny_study(**change)
    missing = missing_jobs([cell.job for cell in changed.plan(*WORDS)], changed.store)
    assert Counter(job.stage.name for job in missing) == stages


def test_proposition_1_holds_on_trained_embeddings(tiny_study):
    checks = theory_checks(tiny_study())
    np.testing.assert_allclose(checks["closed_form"], checks["dense"], rtol=1e-8)
    assert (np.abs(checks["simulated"] - checks["closed_form"]) < 4 * checks["error"]).all()
    assert (checks["error"] < 0.1 * checks["closed_form"]).all()


def test_the_label_says_what_was_changed():
    from instability_sections.contents import load_params
    from instability_sections.study import WholeStudy

    assert WholeStudy(load_params("quick", {"jobs": 1})).label == "the quick profile"
    assert WholeStudy(load_params("quick", {"dims": 25})).label == "the quick profile with dims changed"


def test_a_sentence_task_may_have_the_tagging_tasks_name_only_if_tagging_is_off(tiny, tiny_study, tmp_path):
    task = tmp_path / "entities.csv"
    task.write_bytes((tiny.parent / "topics.csv").read_bytes())
    with pytest.raises(InputError, match="would both be called 'entities'"):
        tiny_study(tasks=str(task)).plan("sentences")
    cells = tiny_study(tasks=str(task), ner_algorithms="").measured()
    assert set(cells["task"]) == {"entities"}


def test_a_job_is_described_by_its_own_cell_and_not_by_the_one_that_tuned_its_rate(tiny_study):
    plan = tiny_study(seeds=[0, 1]).plan("sentences")
    cells = [cell for cell in plan if cell.job.stage.name == "linear models"]
    assert len(cells) >= 24
    for cell in cells:
        assert all(f"{name}={cell.keys[name]}" in str(cell.job) for name in ("algorithm", "dim", "seed")), (
            cell.job
        )
