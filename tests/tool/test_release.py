"""Synthetic trainings: a known truth, plus noise, in a frame of their own."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ortho_group

import instability as ins
from instability_tool import saving

DIM = 16
ITEMS, USERS = (
    np.random.default_rng(seed).normal(size=(rows, DIM)) for seed, rows in ((100, 600), (101, 400))
)
IDS = [f"item{row}" for row in range(len(ITEMS))]


def trained(seed, items=ITEMS, users=USERS, noise=0.3):
    random, turn = np.random.default_rng(seed), ortho_group.rvs(DIM, random_state=seed)
    items, users = ((x + noise * random.normal(size=x.shape)) @ turn for x in (items, users))
    return ins.Embedding(IDS, items), ins.Embedding([f"user{row}" for row in range(len(users))], users)


def error(embedding, truth=ITEMS):
    return np.sum((ins.align(embedding.vectors, to=truth) - truth) ** 2, axis=1)


def liked(items=ITEMS, users=USERS):
    best = np.argsort(-users @ items.T)[:, :10]
    return {f"user{user}": {IDS[row]: 1 for row in rows} for user, rows in enumerate(best)}


(LAST, LAST_USERS), (NEW, NEW_USERS) = trained(0), trained(1)


def test_with_no_evidence_it_only_aligns_and_products_survive():
    made = ins.release(LAST, NEW, queries=(LAST_USERS, NEW_USERS), score="dot")
    products = made.queries.vectors @ made.embedding.vectors.T
    np.testing.assert_allclose(products, NEW_USERS.vectors @ NEW.vectors.T, atol=1e-9)
    assert np.mean((made.embedding.vectors - LAST.vectors) ** 2) == pytest.approx(2 * 0.3**2, rel=0.05)
    (use,) = made.report["release"]["uses"]
    churn, lag = ([row[key] for row in use["gains"]] for key in ("churn", "lag"))
    assert churn == sorted(churn) and lag == sorted(lag, reverse=True) and churn[0] < churn[-1] / 3
    assert "only aligned" in str(made.report) and "Nothing was written" in str(made.report)


def test_rows_match_by_id_and_new_ones_come_in_whole():
    order = np.random.default_rng(0).permutation(np.arange(20, 600))
    new = ins.Embedding([IDS[row] for row in order], NEW.vectors[order])
    last, last_users = (
        ins.Embedding(IDS[:590], LAST.vectors[:590]),
        ins.Embedding(*(x[:395] for x in vars(LAST_USERS).values())),
    )
    made, whole = (ins.release(last, new, queries=(last_users, NEW_USERS), gain=gain) for gain in (0.25, 1))
    assert made.embedding.words == new.words and made.queries.words == NEW_USERS.words
    is_new = order >= 590
    np.testing.assert_array_equal(made.embedding.vectors[is_new], whole.embedding.vectors[is_new])
    np.testing.assert_array_equal(made.queries.vectors[395:], whole.queries.vectors[395:])
    gone, way = (each.embedding.vectors[~is_new] - LAST.vectors[order[~is_new]] for each in (made, whole))
    assert np.median(gone / way) == pytest.approx(0.25)
    assert [len(made.report["words"][key]) for key in ("added", "removed")] == [10, 20]
    assert made.report["release"]["queries"] == {"shared": 395, "added": 5, "removed": 0}


@pytest.mark.parametrize("counts", [None, (np.ones(600), np.ones(600))])
def test_a_planted_change_gets_through_at_once_and_noise_does_not(counts):
    truth = np.vstack([ITEMS[9::-1], ITEMS[10:]])
    made = ins.release(LAST, trained(1, truth)[0], gain=0.1, counts=counts).embedding
    assert error(made, truth)[:10].mean() < 2 * error(LAST).mean() < error(LAST, truth)[:10].mean() / 5
    assert np.median(np.sum((made.vectors - LAST.vectors) ** 2, axis=1)) < 0.02 * 2 * DIM * 0.3**2


def test_a_line_of_releases_gets_nearer_the_truth_than_any_training():
    released = LAST
    for seed in range(1, 7):
        released = ins.release(released, trained(seed)[0], gain=0.25).embedding
    assert error(released).mean() < error(LAST).mean() / 3


@pytest.mark.parametrize("form", ["dict", "series", "frame", "csv", "bare", "parquet"])
def test_a_row_that_became_commoner_moves_all_the_way(tmp_path, form):
    def given(name, first):
        counts = pd.Series([first] + [10] * 599, pd.Index(IDS, name="item_id"), name="count")[::-1]
        counts.to_csv(tmp_path / f"{name}.csv")
        counts.to_csv(tmp_path / f"{name}.bare", sep=" ", header=False)
        counts.reset_index().to_parquet(tmp_path / f"{name}.parquet")
        held = {"dict": dict(counts), "series": counts, "frame": counts.to_frame()}
        return held.get(form, tmp_path / f"{name}.{form}")

    made = ins.release(LAST, NEW, gain=0.1, counts=(given("last", 10), given("new", 30))).embedding
    assert np.flatnonzero(np.isclose(made.vectors, ins.align(NEW, to=LAST).vectors).all(axis=1)).tolist() == [
        0
    ]


@pytest.mark.parametrize("reseeded", ["new", "old"])
def test_a_second_seed_sets_the_gain_by_the_share_that_is_news(reseeded):
    truth = ITEMS + 0.6 * np.random.default_rng(5).normal(size=ITEMS.shape)
    again = trained(2, truth if reseeded == "new" else ITEMS)[0]
    made = ins.release(LAST, trained(1, truth)[0], reseed=again)
    assert made.report["release"]["gain"] == pytest.approx(0.36 / (0.36 + 0.18), abs=0.03)
    assert error(made.embedding, truth).mean() == pytest.approx(DIM * 0.3**2, rel=0.1)


def test_judgements_allow_a_low_gain_for_noise_and_none_for_news():
    def chosen(items, users, noise, count=400):
        (last, last_users), (new, new_users) = trained(0, noise=noise), trained(1, items, users, noise)
        qrels = dict(list(liked(items, users).items())[:count])
        made = ins.release(last, new, queries=(last_users, new_users), qrels=qrels, score="dot")
        return made.report["release"]["gain"]

    drift = 0.4 * np.random.default_rng(5).normal(size=(1000, DIM))
    assert chosen(ITEMS, USERS, 0.3) <= 0.25
    assert chosen(ITEMS + drift[:600], USERS + drift[600:], 0.03) == 1
    assert chosen(ITEMS, USERS, 1e-6, count=8) == 1  # a few equal scores show nothing


@pytest.mark.parametrize(("is_learnable", "gain"), [(True, 0.1), (False, 1)])
def test_a_task_is_evidence_only_if_it_is_learnt(tmp_path, is_learnable, gain):
    labels = np.arange(600) % 2
    items = ITEMS + 4 * labels[:, None] * is_learnable
    splits = np.repeat(["train", "valid", "test"], 200)
    pd.DataFrame({"id": IDS, "label": labels, "split": splits}).to_csv(tmp_path / "task.csv", index=False)
    report = ins.release(trained(0, items)[0], trained(1, items)[0], task=tmp_path / "task.csv").report
    assert report["release"]["gain"] == gain
    (row,) = (row for row in report["release"]["uses"][0]["gains"] if row["gain"] == gain)
    assert 100 * row["quality"] == pytest.approx(report["task"]["retrained"]["accuracy"]["value"], abs=1)


def test_lengths_survive():
    last, new = (x.vectors / np.linalg.norm(x.vectors, axis=1, keepdims=True) for x in (LAST, NEW))
    last[0], new[1] = 0, 0
    lengths = np.linalg.norm(ins.release(last, new, gain=0.25).embedding.vectors, axis=1)
    np.testing.assert_allclose(lengths, np.arange(600) != 1)
    same, longer = (ins.release(LAST.vectors, scale * NEW.vectors, gain=0.25) for scale in (1, 10))
    np.testing.assert_allclose(longer.embedding.vectors, 10 * same.embedding.vectors, atol=0.3)


def test_the_same_training_changes_nothing_and_no_input_is_touched():
    vectors = LAST.vectors.astype(np.float32)
    np.testing.assert_array_equal(ins.release(vectors, vectors, gain=0.5).embedding.vectors, vectors)
    new = NEW.vectors.astype(np.float32)
    ins.release(vectors, new, gain=0.5)
    np.testing.assert_array_equal(new, NEW.vectors.astype(np.float32))


SHUFFLED = ins.Embedding(IDS[::-1], NEW.vectors)


@pytest.mark.parametrize(
    ("cause", "last", "new", "options"),
    [
        ("unrelated.*start a new line", LAST, SHUFFLED, {}),
        ("unrelated", LAST.vectors + 20, NEW.vectors[::-1] + 20, {}),
        ("dimension 16.*write-adapter", LAST, ins.Embedding(IDS, NEW.vectors[:, :8]), {}),
        ("share 0 ids", LAST, ins.Embedding([f"x{name}" for name in IDS], NEW.vectors), {}),
        ("counts differ", LAST.vectors, NEW.vectors[:-1], {}),
        ("No one rotation", LAST, NEW, {"queries": (trained(7)[1], NEW_USERS)}),
        ("unrelated.*--reseed", LAST, NEW, {"reseed": SHUFFLED}),
        ("from 0 to 1", LAST, NEW, {"gain": 2}),
        ("twice", LAST, NEW, {"counts": "counts.csv"}),
        ("counts only 0", LAST, NEW, {"counts": ({"a": 1}, {"a": 1})}),
        ("not a number", LAST, NEW, {"counts": ({"item0": -1}, {"item0": 1})}),
        ("Give --write-queries", LAST, NEW, {"queries": (LAST_USERS, NEW_USERS), "write": "e.npz"}),
        ("one of .parquet", LAST, NEW, {"write": "e.safetensors"}),
        ("is for compare", LAST, NEW, {"fail_above": {"pip_loss_ratio": 1}}),
        ("takes vectors", LAST, "sentence-transformers/all-MiniLM-L6-v2", {}),
    ],
)
def test_bad_input_is_refused(cause, last, new, options):
    with pytest.raises(ins.InputError, match=cause):
        ins.release(last, new, **options)


def test_choose_refuses_to_follow_an_unrelated_release(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    ins.choose([(LAST, NEW)], 64, write=first)
    for old in (NEW, SHUFFLED):
        with pytest.raises(ins.InputError, match=r"unrelated.*leave out --previous"):
            ins.choose([(old, SHUFFLED)], 64, previous=first, write=second)
    assert list(tmp_path.iterdir()) == [first]
    assert ins.choose([(NEW, trained(2)[0])], 64, previous=first, write=second)["notes"] == []


def test_a_release_that_was_cut_short_is_still_related_to_its_source(tmp_path):
    random = np.random.default_rng(0)
    old = random.normal(size=(1500, 256))
    new, newer = (old + 0.1 * random.normal(size=old.shape) for _ in range(2))
    options = {"size": (2, 1), "derive": "truncate"}
    ins.choose([(old, new)], 2, write=tmp_path / "first", **options)
    report = ins.choose([(new, newer)], 2, previous=tmp_path / "first", write=tmp_path / "next", **options)
    assert report["written"]["previous"]["changed"] < 5


@pytest.mark.parametrize("limit", [1, 99])
def test_a_gate_that_is_crossed_or_cannot_judge_writes_nothing(tmp_path, limit):
    made = ins.release(LAST, NEW, write=tmp_path / "e.npz", fail_above={"frozen_flips": limit})
    assert not list(tmp_path.iterdir()) and made.report["release"]["written"] == []


def test_neither_file_is_replaced_if_one_fails(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("full")

    monkeypatch.setitem(saving._FORMATS, ".csv", (full, "^$"))
    files = {"write": tmp_path / "items.npz", "write_queries": tmp_path / "users.csv"}
    files["write"].write_text("old")
    with pytest.raises(OSError, match="full"):
        ins.release(LAST, NEW, queries=(LAST_USERS, NEW_USERS), **files)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_command_reports_on_the_very_files_that_it_writes(tmp_path, command):
    for name, embedding in {"a": LAST, "b": NEW, "ua": LAST_USERS, "ub": NEW_USERS}.items():
        ins.save(embedding, tmp_path / f"{name}.npz")
    line = (
        "release a.npz b.npz --queries ua.npz --queries ub.npz --score dot --gain 0.25 --write-queries uc.npz"
    )
    done = command(*line.split(), "--write", "c.parquet", "--json", "--html", "r.html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    report, (a, c, ua, uc) = (
        json.loads(done.stdout),
        (tmp_path / n for n in ("a.npz", "c.parquet", "ua.npz", "uc.npz")),
    )
    compared = ins.compare(a, c, queries=(ua, uc), score="dot")
    assert all(report[key] == compared[key] for key in ("measures", "frozen", "search"))
    held = ins.release(LAST, NEW, queries=(LAST_USERS, NEW_USERS), gain=0.25).embedding
    np.testing.assert_allclose(ins.load(c).vectors, held.vectors, atol=1e-12)
    churn = {row["gain"]: row["churn"] for row in report["release"]["uses"][0]["gains"]}
    assert churn[0.25] == pytest.approx(100 - 100 * compared["search"]["new"]["overlap"])
    assert "Wrote c.parquet and uc.npz" in (tmp_path / "r.html").read_text()
    refused = command(*line.split(), "--write", "./a.npz", cwd=tmp_path)
    assert refused.returncode == 2 and "is an input" in refused.stderr
