"""Search by dot product, and with exclusions. The users and items here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import instability as ins
from instability import nearest as nearest_module
from instability.nearest import nearest
from instability_tool.readers.search_files import read_pairs
from instability_tool.search.quality import judge
from instability_tool.search.rules import scorings
from instability_tool.sides import Side
from places import TESTS

RANDOM = np.random.default_rng(0)
DIM = 16
ITEMS = (RANDOM.normal(size=(400, DIM)) + 0.5) * RANDOM.lognormal(0, 0.5, size=(400, 1))
USERS = RANDOM.normal(size=(120, DIM)) + 0.3
NEW_ITEMS, NEW_USERS = (side + 0.3 * RANDOM.normal(size=side.shape) for side in (ITEMS, USERS))
_LIKED = np.argsort(-USERS @ ITEMS.T)
SEEN = {user: liked[:20:2] for user, liked in enumerate(_LIKED)}
QRELS = {str(user): dict.fromkeys(map(str, liked[1:10:2]), 1) for user, liked in enumerate(_LIKED)}


def served(users, items, k=10):
    scores = users @ items.T
    for user, seen in SEEN.items():
        scores[user, seen] = -np.inf
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def ndcg(results):
    return judge(results.astype(str).tolist(), list(QRELS.values()))["ndcg"].mean()


@pytest.mark.parametrize("device", [None, "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("size", [1e-100, 1, 1e100])
def test_search_by_dot_is_exact_and_leaves_out_what_is_barred(monkeypatch, device, size):
    for name, count in {
        "_QUERIES_AT_ONCE": 7,
        "_DOCUMENTS_AT_ONCE": 64,
        "_DOCUMENTS_ON_A_DEVICE": 64,
    }.items():
        monkeypatch.setattr(nearest_module, name, count)
    barred = np.array([(user, item) for user, seen in SEEN.items() for item in seen])
    found = nearest(USERS, size * ITEMS, 10, device, score="dot", rows=np.arange(400)[::-1], barred=barred)
    np.testing.assert_array_equal(found, served(USERS, ITEMS))


@pytest.mark.parametrize("size", [2.0**-140, 2.0**120])
def test_search_by_dot_takes_the_whole_range_of_float32(size):
    items = np.round(16 * ITEMS).astype(np.float32)
    found = nearest(USERS, items * np.float32(size), 10, score="dot")
    np.testing.assert_array_equal(found, nearest(USERS, items, 10, score="dot"))


def test_compare_reports_the_served_lists():
    report = ins.compare(ITEMS, NEW_ITEMS, queries=(USERS, NEW_USERS), qrels=QRELS, score="dot", exclude=SEEN)
    old = served(USERS, ITEMS)
    for case, found in {"new": served(NEW_USERS, NEW_ITEMS), "mixed": served(NEW_USERS, ITEMS)}.items():
        kept = np.mean([len({*a[:5]} & {*b[:5]}) / 5 for a, b in zip(old, found, strict=True)])
        assert report["search"][case]["overlap"] == pytest.approx(kept)
        assert report["search"][case]["ndcg"]["value"] == pytest.approx(ndcg(found))
    assert "Search by dot (120 queries, 1,200 pairs excluded" in str(report)


def test_a_query_with_few_documents_left_gets_a_short_list():
    exclude = {user: range(user % 3, 400) for user in range(120)}
    options = {"queries": (USERS, NEW_USERS), "qrels": {str(user): {"5": 1} for user in range(120)}}
    report = ins.compare(ITEMS, NEW_ITEMS, exclude=exclude, **options)
    assert (report["search"]["new"]["overlap"], report["search"]["new"]["recall"]["value"]) == (1, 0)
    assert any("120 relevant pairs" in note for note in report["notes"])
    choice = ins.choose([(ITEMS, NEW_ITEMS)], 16, exclude=exclude, **options)
    assert {(c["fidelity"], c["search"]["ndcg"]["value"]) for c in choice["candidates"]} == {(100, 0)}


@pytest.mark.parametrize(
    "content",
    [
        "7,01\n8,b\n",
        "7 01\n8  b\n",
        "7\t01\t4.5\t964982703\n8\tb\t3\t964981247\n",
        "7 0 01 1\n8 0 b 1\n",
        "\ufeffuserId,movieId,rating\r\n7,01,4.0\r\n8,b,5.0\r\n",
        ",item_id,user_id\n0,01,7\n1,b,8\n",
        '{"user": 7, "item": "01"}\n{"user": 8, "item": "b"}\n',
    ],
)
def test_exclusions_as_people_save_them(file, content):
    assert read_pairs(file(content)) == [("7", "01"), ("8", "b")]


def test_exclusions_from_memory_and_parquet(tmp_path):
    frame = pd.DataFrame({"item": [1, 2], "user": [7, 7]})
    frame.to_parquet(tmp_path / "seen.parquet")
    for source in (
        frame,
        tmp_path / "seen.parquet",
        {7: [1, 2]},
        [(7, 1), (7, 2)],
        np.array([[7, 1], [7, 2]]),
    ):
        assert read_pairs(source) == [("7", "1"), ("7", "2")]


@pytest.mark.parametrize(
    ("cause", "options"),
    {
        "cosine or dot": {"score": "ip"},
        "--exclude needs --queries": {"exclude": SEEN, "queries": None},
        "No row of exclude .* leading zeros": {"exclude": [("007", "1")]},
        "other way round": {"exclude": [(item, 7) for item in range(400)]},
        "list of \\(query, document\\) pairs": {"exclude": {"7": "12"}},
    }.items(),
)
def test_rules_that_cannot_work_are_refused(cause, options):
    with pytest.raises(ins.InputError, match=cause):
        ins.compare(ITEMS, NEW_ITEMS, **{"queries": (USERS, NEW_USERS)} | options)


def test_each_side_keeps_its_own_score():
    uneven, even = ITEMS, ITEMS / np.linalg.norm(ITEMS, axis=1, keepdims=True)

    def of(*sides):
        return scorings([Side("side", [], vectors, score=score) for vectors, score in sides])

    assert of((even, None), (even, "euclidean")) == [("cosine", "cosine")]
    assert of((uneven, None), (uneven, "dot")) == [("cosine", "dot"), ("dot", "dot")]
    with pytest.raises(ins.InputError, match="euclidean distance"):
        of((uneven, "euclidean"))


def test_a_query_with_a_documents_id_and_vector_does_not_find_itself():
    old, new = (ins.Embedding([f"i{row}" for row in range(400)], side) for side in (ITEMS, NEW_ITEMS))
    own = ins.compare(old, new, queries=(old, new), score="cosine")
    assert (own["served"]["excluded"], own["search"]["new"]["first_changed"] > 0.2) == (400, True)
    others = ins.Embedding(old.words[:120], USERS)
    assert ins.compare(old, new, queries=(others, others))["served"]["excluded"] == 0


def test_saved_vectors_of_prompted_queries_do_not_find_themselves_either():
    documents, asked = (ins.Embedding([f"i{row}" for row in range(400)], side) for side in (ITEMS, NEW_ITEMS))
    for step, excluded in ((1, 400), (0, 0)):
        qrels = {f"i{row}": {f"i{(row + step) % 400}": 1} for row in range(400)}
        report = ins.compare(documents, documents, queries=(asked, asked), qrels=qrels, score="cosine")
        assert report["served"]["excluded"] == excluded


def stated_ndcg(choice):
    (found,) = (c["search"] for c in choice["candidates"] if choice["chosen"].items() <= c.items())
    return (found["validation"] + found["ndcg"]["value"]) / 2


@pytest.mark.parametrize("score", ["dot", None])
def test_each_release_serves_by_dot_as_it_was_scored(tmp_path, score):
    options = {"qrels": QRELS, "exclude": SEEN, "score": score, "rescore": 0, "size": (DIM, 2)}
    random, last, items, users = np.random.default_rng(1), None, ITEMS, USERS
    for release in range(4):
        newer = items + 0.3 * random.normal(size=items.shape), users + 0.1 * random.normal(size=users.shape)
        path = tmp_path / str(release)
        choice = ins.choose(
            [(items, newer[0])], 32, queries=(users, newer[1]), previous=last, write=path, **options
        )
        last, (items, users) = path, newer
        results = served(users @ load_file(path)["rotation"], ins.load(path).vectors)
        assert (choice["queries"]["scores"], stated_ndcg(choice)) == (["dot"], pytest.approx(ndcg(results)))


def test_with_no_score_and_no_judgements_lengths_are_kept_and_the_worse_counts(tmp_path):
    choice = ins.choose(
        [(ITEMS, NEW_ITEMS)], 128, queries=(USERS, NEW_USERS), rescore=0, write=tmp_path / "out"
    )
    lengths = [np.linalg.norm(side, axis=1) for side in (NEW_ITEMS, ins.load(tmp_path / "out").vectors)]
    assert np.corrcoef(lengths)[0, 1] > 0.99
    gaps = [c["fidelity"] - np.mean(list(c["fidelity_by_score"].values())) for c in choice["candidates"]]
    assert np.mean(gaps) < -2
    assert "Fidelity, cosine  Fidelity, dot" in str(choice)


def test_a_release_at_unit_length_is_not_continued_by_dot(tmp_path):
    options = {"pairs": [(ITEMS, NEW_ITEMS)], "budget": 16, "queries": (USERS, NEW_USERS)}
    ins.choose(score="cosine", write=tmp_path / "first", **options)
    with pytest.raises(ins.InputError, match="cannot be searched by dot"):
        ins.choose(score="dot", previous=tmp_path / "first", write=tmp_path / "second", **options)


def test_a_tasks_texts_are_not_released_as_documents(tmp_path):
    case, task = TESTS / "cases" / "encoder-dot", tmp_path / "task.csv"
    documents = pd.read_json(case / "data" / "corpus.jsonl", lines=True, dtype=False)
    documents.assign(label=documents.index % 2)[["text", "label"]].to_csv(task, index=False)
    ins.choose([(case / "old", case / "new")], 16, queries=case / "data", task=task, write=tmp_path / "out")
    assert ins.load(tmp_path / "out").words == list(documents["_id"])


def test_the_commands_take_a_score_and_exclusions(command, tmp_path):
    for name, vectors in {"a": ITEMS, "b": NEW_ITEMS, "qa": USERS, "qb": NEW_USERS}.items():
        np.save(tmp_path / name, vectors)
    (tmp_path / "seen").write_text("who,what\n0,1\n0,2\n")
    line = "a.npy b.npy --queries qa.npy --queries qb.npy --score dot --exclude seen"
    assert "by dot (120 queries, 2 pairs excluded)" in command("compare", *line.split(), cwd=tmp_path).stdout
    assert "Search is by dot" in command("choose", "--budget=16", *line.split(), cwd=tmp_path).stdout
    assert "not replaced" in command("compare", *line.split(), "--csv=seen", cwd=tmp_path).stderr
