import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

import synthetic
from instability.data.sentences import read_task, task_sources
from instability.errors import InputError
from instability.table import select
from instability_sections.contents import load_params
from instability_sections.labels.analysis import beside_printed, curve_misses, effect, records, with_gains
from instability_sections.labels.data.class_counts import CLASS_COUNTS, scaled_labels
from instability_sections.labels.data.similarity import pairs_source, read_scored_pairs
from instability_sections.labels.models import matrix as label_matrix
from instability_sections.labels.models.low_rank import blocked_svd, least_error, row_losses, spectrum
from instability_sections.labels.models.matrix import pair_claims, random_labels, task_blocks
from instability_sections.labels.models.senteval import evaluate, splits_of
from instability_sections.labels.protocol import density as label_density
from instability_sections.labels.protocol import tasks as label_tasks
from instability_sections.words.data.printed import printed

FULL_SIZE = {"labels_scale": 1, "labels_folds": 10}


@pytest.mark.parametrize("shape", [(60, 80), (80, 60)])
def test_the_truncated_svd_meets_the_bound_and_rivals_do_not(shape):
    matrix = random_labels(shape, 0.2, 0).astype(float)
    values, basis = spectrum(matrix, 20)
    u, exact, vt = np.linalg.svd(matrix)
    np.testing.assert_allclose(values, exact, atol=1e-9)
    for rank, (loss, error) in zip((3, 20), row_losses(matrix, basis, (3, 20)), strict=True):
        np.testing.assert_allclose(loss, np.abs(matrix - u[:, :rank] * exact[:rank] @ vt[:rank]).sum(axis=1))
        assert error == pytest.approx(least_error(values, rank))
    nudged = np.linalg.qr(basis + 0.01 * np.random.default_rng(0).standard_normal(basis.shape))[0]
    assert next(row_losses(matrix, nudged, [20]))[1] > least_error(values, 20)


@pytest.mark.parametrize(("mix", "cells"), [("sparse", 2), ("even", 3), ("dense", 2)])
def test_the_well_populated_cells_of_table_1(mix, cells):
    output = label_density.truncate_mix.function(None, mix, (4000, 4300), [40], 0)
    both = beside_printed(pd.DataFrame(output["losses"]).assign(mix=mix), 40).query("rows > 100")
    assert len(both) == cells
    # Each side's mean has a standard error, and the printed one is a whole number.
    allowed = 3 * np.sqrt(2 / both["rows"]) * both["std_printed"] + 0.5
    assert ((both["loss"] - both["loss_printed"]).abs() < allowed).all()
    np.testing.assert_allclose(both["std"], both["std_printed"], rtol=0.15)
    assert output["errors"][0]["error"] == pytest.approx(output["errors"][0]["bound"], rel=1e-4)


def test_a_task_matrix_holds_the_classes_and_then_noise(monkeypatch):
    monkeypatch.setattr(label_matrix, "_BLOCK_ENTRIES", 200 * 70)
    labels = np.arange(50) % 3
    first, again, other = (list(task_blocks(labels, 200, 300, 0.1, seed)) for seed in (0, 0, 1))
    matrix = np.hstack(first)
    assert matrix.shape == (200, 300)
    np.testing.assert_array_equal(matrix[:, :3], np.vstack([np.eye(3)[labels], np.zeros((150, 3))]))
    assert matrix[:, 3:].mean() == pytest.approx(0.1, abs=0.005)
    np.testing.assert_array_equal(matrix, np.hstack(again))
    assert (first[1] != first[2]).any()
    assert (first[1] != other[1]).any()


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_the_blocked_svd_converges_on_the_exact_one(monkeypatch, density):
    monkeypatch.setattr(label_matrix, "_BLOCK_ENTRIES", 150 * 60)
    blocks = partial(task_blocks, np.arange(100) % 2, 150, 250, density, 0)
    u, values, _ = np.linalg.svd(np.hstack(list(blocks())).astype(float))
    vectors = blocked_svd(blocks, 150, 5, steps=60, seed=0)
    np.testing.assert_allclose(np.abs(vectors), np.abs(u[:, :5] * values[:5]), atol=5e-3)


def test_the_blocked_svd_takes_no_more_memory_for_more_columns(monkeypatch):
    monkeypatch.setattr(label_matrix, "_BLOCK_ENTRIES", 500 * 100)

    def peak(columns):
        tracemalloc.start()
        blocked_svd(partial(task_blocks, np.arange(100) % 2, 500, columns, 0.5, 0), 500, 10, 1, 0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10_000) < 1.1 * peak(500) < 500 * 10_000 / 4


def test_the_full_size_plans_every_printed_cell_within_the_memory_limit():
    cells = label_tasks.plan(load_params(overrides=FULL_SIZE))
    planned = {tuple(cell.keys[key] for key in ("algorithm", "density", "dim", "task")) for cell in cells}
    paper = printed("label_accuracies")[["algorithm", "density", "full_dim", "task"]]
    assert planned == set(paper.itertuples(index=False, name=None))
    shapes = {job.arguments["shape"] for cell in cells for job in cell.job.inputs}
    assert shapes == {(70_000, 120_000), (70_042, 120_000)}
    with pytest.raises(InputError, match=r"limit is 8 GB. Lower labels_svd_dims"):
        label_tasks.plan(load_params(overrides=FULL_SIZE | {"labels_svd_dims": 10_000}))


@pytest.mark.parametrize("task", CLASS_COUNTS)
def test_class_counts_are_those_of_the_real_files(real_data, task):
    real = read_task(task, task_sources(task, "original", real_data), 0)
    # The reader holds out splits of its own where the benchmark has none.
    splits = np.where(np.isin(real.splits, list(CLASS_COUNTS[task])), real.splits, 0)
    for split, counts in CLASS_COUNTS[task].items():
        if (task, split) != ("sst2", 0):  # GLUE's
            assert tuple(np.bincount(real.labels[splits == split])) == counts


@pytest.mark.parametrize(("task", "tests", "trials"), [("cr", 3, 3), ("trec", 1, 3), ("sst5", 1, 1)])
def test_no_test_sentence_trains_or_tunes(task, tests, trials):
    labels, splits = scaled_labels(task, 0.05)
    plan = splits_of(task, labels, splits, 3, 0)
    assert [len(inner) for _, inner in plan] == [trials] * tests
    for (train, test), inner in plan:
        assert not np.isin(test, np.concatenate([train, *(rows for trial in inner for rows in trial)])).any()
        assert not any(np.isin(*trial).any() for trial in inner)
    tested = np.sort(np.concatenate([test for (_, test), _ in plan]))
    np.testing.assert_array_equal(tested, np.flatnonzero((splits == 2) | (task == "cr")))


def test_a_classifier_finds_the_answer_and_without_it_names_the_majority():
    labels, splits = scaled_labels("mpqa", 0.02)
    told, blind = (evaluate("mpqa", x, labels, splits, 2, 0) for x in (np.eye(2)[labels], np.ones((213, 2))))
    assert told["accuracy"] == 100
    assert blind["accuracy"] == blind["majority"] == pytest.approx(100 * 146 / 213, abs=0.01)


def test_the_claims_about_pairs_hold_only_as_corrected():
    claims = pair_claims(0.1, 200, 500, 0)
    assert claims["root_error"] < 1e-12 < 0.05 < claims["printed_error"]
    assert claims["complements_where_present"] == 1
    assert claims["complements"] == pytest.approx(1 - 0.9**2, abs=0.01)


def test_an_effect_compares_the_extremes_with_all_else_equal():
    paper = select(printed("label_accuracies"), algorithm="binary", task="cr")
    assert effect(paper, "full_dim", "accuracy").value == pytest.approx((66.01 - 99.92 + 91.02 - 99.31) / 2)
    assert np.isnan(effect(select(paper, density=0.5), "density", "accuracy").value)


def test_gains_are_shares_of_what_the_full_width_adds():
    cuts = pd.DataFrame({"dim": [8, 2], "accuracy": [90, 60], "majority": 50, "variance_kept": [100, 40]})
    both = [cuts.assign(task="good"), cuts.assign(task="useless", accuracy=[49, 51])]
    gains = with_gains(pd.concat(both, ignore_index=True).assign(algorithm="cbow"))
    assert select(gains, task="good")["gain_kept"].tolist() == [25, 100]
    assert curve_misses(gains, "variance_kept").to_dict() == {("cbow", "good"): 15}


def test_the_sts_benchmark_is_read_whole(real_data):
    texts, scores = read_scored_pairs(pairs_source("stsb", real_data).fetch()[0])
    assert (len(texts), len(scores), scores.min(), scores.max()) == (2758, 1379, 0, 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("one,two,three\na,b,1\n", "line 1"),
        ("a,b,1\na,b,c,2\n", "line 2"),
        ("a,b,nan\n", "line 1"),
        ("", "two pairs"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, content, message):
    (tmp_path / "pairs.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_scored_pairs(tmp_path / "pairs.csv")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"labels_rank": 4000}, "labels_rank holds 4000.* 3999"),
        ({"labels_scale": 0.0001}, "labels_scale leaves 7 rows"),
        ({"labels_scale": 0.001}, "leaves cr with 5 sentences, too few for 2 folds"),
        ({"labels_least_dim": 5}, "6 classes of trec"),
        ({"labels_tasks": "sst"}, "nearest valid value is 'sst"),
        ({"labels_folds": 1}, "labels_folds cannot be 1"),
        ({"labels_real_ranks": 200}, "a rank below labels_word_dim"),
    ],
)
def test_bad_parameters_name_their_cause(overrides, message):
    with pytest.raises(InputError, match=message):
        load_params(overrides=overrides)


def test_the_chapter_runs_from_parameters_to_table(tiny_study, tmp_path):
    random = np.random.default_rng(0)
    pairs = [
        [" ".join(synthetic.sentence(random, topic, 12, 0.9)) for topic in (i % 3, i % 3 + i % 2)]
        + [str(1 - i % 2)]
        for i in range(60)
    ]
    (tmp_path / "pairs.csv").write_text("".join(",".join(pair) + "\n" for pair in [*pairs, ["?", "a1", "0"]]))
    study = tiny_study(labels_similarity=str(tmp_path / "pairs.csv"))
    table = study.table("labels")
    assert set(table["section"]) == {"labels"}
    accuracy = select(table, metric="accuracy")
    assert select(accuracy, algorithm="binary", variant="full_dim_40")["value"].min() > 95
    factored = select(accuracy, algorithm="svd", task="mr").groupby("setting")["value"].mean()
    assert factored["0.01"] > 90 > 75 > factored["0.5"]
    real = with_gains(records(study, "label_embeddings", "scores")).set_index(["task", "dim"])
    for task in ("topics", "sentence pairs"):
        assert real["score"][task, 8] > 70
        assert real["variance_kept"][task, 2] < real["variance_kept"][task, 8] == pytest.approx(100)
