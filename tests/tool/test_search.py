"""The documents, queries and judgements here are synthetic."""

import csv
import json

import ir_measures
import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.stats import ortho_group, ttest_1samp, ttest_rel

import instability as ins
from instability import nearest as nearest_module
from instability.nearest import nearest
from instability_sections.search.analysis import search_cells, slope_over_queries, swaps_of
from instability_tool.search.quality import judge

RANDOM = np.random.default_rng(0)
DIM = 32
DOCUMENTS = (RANDOM.normal(size=(600, DIM)) * np.geomspace(1.5, 0.7, DIM)).astype(np.float32)
QUERIES = (DOCUMENTS[:200] + 1.3 * RANDOM.normal(size=(200, DIM))).astype(np.float32)
QRELS = {str(q): {str(q): 2, str(q + 200): 1, str(q + 400): 0} for q in range(200)}
TURN = ortho_group.rvs(DIM, random_state=0).astype(np.float32)


def swapped(vectors, noise=0.0):
    """As another encoder would give them: turned, at one length, and with a large common mean."""
    moved = (vectors + noise * np.random.default_rng(len(vectors)).normal(size=vectors.shape)) @ TURN
    return (0.4 * moved / np.linalg.norm(moved, axis=1, keepdims=True) + DIM**-0.5).astype(np.float32)


NEW, NEW_QUERIES = swapped(DOCUMENTS, 0.4), swapped(QUERIES, 0.4)


def plain_search(queries, documents, k=10):
    unit = documents / np.linalg.norm(documents.astype(float), axis=1, keepdims=True)
    return np.argsort(-np.einsum("qd,nd->qn", queries.astype(float), unit), axis=1, kind="stable")[:, :k]


def their_scores(results, qrels, measure):
    run = {str(q): {str(d): float(-rank) for rank, d in enumerate(rows)} for q, rows in enumerate(results)}
    found = {score.query_id: score.value for score in ir_measures.iter_calc([measure], qrels, run)}
    return np.array([found[query] for query in qrels])


@pytest.mark.parametrize("device", [None, "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("order", ["random", "improving", "repeated"])
def test_search_is_exact_and_ties_go_to_the_earlier_row(monkeypatch, device, order):
    for name, count in {
        "_QUERIES_AT_ONCE": 7,
        "_DOCUMENTS_AT_ONCE": 64,
        "_DOCUMENTS_ON_A_DEVICE": 64,
    }.items():
        monkeypatch.setattr(nearest_module, name, count)
    documents, queries = DOCUMENTS, QUERIES[:20]
    if order == "improving":
        documents, queries = DOCUMENTS[plain_search(QUERIES[:1], DOCUMENTS, 600)[0, ::-1]], QUERIES[:1]
    elif order == "repeated":
        documents = np.tile(DOCUMENTS[:45], (13, 1))
    for k in (1, 10, 100):
        np.testing.assert_array_equal(
            nearest(queries, documents, k, device), plain_search(queries, documents, k)
        )


@pytest.mark.parametrize("device", [None, "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("score", ["cosine", "dot"])
@pytest.mark.parametrize("count", [3, 17, 100])
def test_copies_of_a_document_tie_wherever_they_stand(device, score, count):
    """BLAS rounds a product by its place in a block, and by the block's size."""
    random = np.random.default_rng(0)
    distinct, queries = (random.standard_normal((rows, 384), np.float32) for rows in (301, count))
    found = nearest(queries, np.tile(distinct, (7, 1)), 10, device, score=score)
    first, second = nearest(queries, distinct, 2, score=score).T
    np.testing.assert_array_equal(
        found, np.c_[first[:, None] + 301 * np.arange(7), second[:, None] + 301 * np.arange(3)]
    )


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_search_ignores_lengths_and_leaves_its_inputs(size):
    documents = np.vstack([DOCUMENTS * np.float32(size), np.zeros((1, DIM), np.float32)])
    before = documents.copy()
    np.testing.assert_array_equal(nearest(QUERIES, documents, 5), plain_search(QUERIES, DOCUMENTS, 5))
    np.testing.assert_array_equal(documents, before)


def test_ndcg_and_recall_are_those_of_ir_measures():
    random = np.random.default_rng(1)
    results = [random.permutation(30)[: random.integers(3, 15)] for _ in range(100)]
    qrels = {
        str(q): {
            str(d): int(random.integers(-1, 4)) for d in random.permutation(40)[: random.integers(1, 25)]
        }
        for q in range(100)
    } | {"0": {"1": 0}}
    ours = judge([list(map(str, rows)) for rows in results], list(qrels.values()))
    np.testing.assert_allclose(ours["ndcg"], their_scores(results, qrels, ir_measures.nDCG @ 10), atol=1e-12)
    np.testing.assert_allclose(ours["recall"], their_scores(results, qrels, ir_measures.R @ 10), atol=1e-12)


@pytest.fixture(scope="module")
def report():
    return ins.compare(DOCUMENTS, NEW, queries=(QUERIES, NEW_QUERIES), qrels=QRELS)


def test_the_four_cases_are_four_searches(report):
    results = {
        "old": plain_search(QUERIES, DOCUMENTS),
        "new": plain_search(NEW_QUERIES, NEW),
        "mixed": plain_search(NEW_QUERIES, DOCUMENTS),
        "adapted": plain_search(ins.fit_adapter(NEW, to=DOCUMENTS)(NEW_QUERIES), DOCUMENTS),
    }
    ndcg = {case: their_scores(found, QRELS, ir_measures.nDCG @ 10) for case, found in results.items()}
    for case, found in report["search"].items():
        kept = [len({*a[:5]} & {*b[:5]}) / 5 for a, b in zip(results["old"], results[case], strict=True)]
        assert found["overlap"] == pytest.approx(np.mean(kept))
        assert found["first_changed"] == np.mean(results["old"][:, 0] != results[case][:, 0])
        assert found["ndcg"]["low"] < found["ndcg"]["value"] == pytest.approx(ndcg[case].mean())
    new = report["search"]["new"]
    interval = ttest_rel(ndcg["new"], ndcg["old"]).confidence_interval()
    assert (new["ndcg_change"]["low"], new["ndcg_change"]["high"]) == pytest.approx(interval)
    assert new["lost"][0]["new"] - new["lost"][0]["old"] == pytest.approx(min(ndcg["new"] - ndcg["old"]))
    assert ndcg["mixed"].mean() < 0.1 < 0.85 * ndcg["old"].mean() < ndcg["adapted"].mean()


def test_another_order_is_no_change_even_among_equal_documents():
    words, documents = [f"d{row}" for row in range(600)], np.tile(DOCUMENTS[:50], (12, 1))
    asked = ins.Embedding([f"q{row}" for row in range(200)], QUERIES)
    search = ins.compare(
        ins.Embedding(words, documents),
        ins.Embedding(words[::-1], documents[::-1]),
        queries=(asked, ins.Embedding(asked.words[::-1], QUERIES[::-1])),
    )["search"]
    assert all(found == {"overlap": 1, "first_changed": 0} for found in search.values())


def test_each_index_holds_its_own_documents():
    words = list(map(str, range(600)))
    old, new = ins.Embedding(words[100:], DOCUMENTS[100:]), ins.Embedding(words, DOCUMENTS)
    found = ins.compare(old, new, queries=(QUERIES, QUERIES), qrels=QRELS)
    assert found["search"]["mixed"]["overlap"] == 1 > found["search"]["new"]["overlap"]
    assert found["search"]["new"]["ndcg_change"]["low"] > 0.1
    assert "lacks relevant documents" in found["notes"][0]


def test_few_documents_of_another_dimension_are_still_searched():
    wide, queries = np.hstack([NEW, NEW])[:40], (QUERIES[:40], np.hstack([NEW_QUERIES, NEW_QUERIES])[:40])
    found = ins.compare(
        DOCUMENTS[:40], wide, queries=queries, fail_above={"knn_distance": 0.5, "new_ndcg_loss": 0.5}
    )
    assert (found["search"]["mixed"], found["measures"]) == (None, {})
    assert "only through the adapter" in found.to_html()
    assert [check["warning"].partition("because ")[2] for check in found["gate"]] == [
        "there are too few documents.",
        "it needs --qrels.",
    ]
    choice = ins.choose([(DOCUMENTS[:40], wide)], 64, queries=queries)
    assert "64x1 rescored" in choice.to_html()


def test_gates_on_search_are_losses():
    limits = {"mixed_ndcg_loss": 0.1, "adapted_ndcg_loss": 0.1, "new_overlap_loss": 0.01}
    options = {"queries": (QUERIES, NEW_QUERIES), "qrels": QRELS, "score": "cosine"}
    report = ins.compare(DOCUMENTS, NEW, fail_above=limits, **options)
    checks, search = report["gate"], report["search"]
    assert [check["crossed"] for check in checks] == [True, False, True]
    assert checks[0]["value"] == pytest.approx(
        search["old"]["ndcg"]["value"] - search["mixed"]["ndcg"]["value"]
    )
    with pytest.raises(ins.InputError, match="from 0 to 1"):
        ins.compare(DOCUMENTS, NEW, fail_above={"new_overlap_loss": 20}, **options)


@pytest.mark.parametrize(
    ("cause", "options"),
    {
        "once for each of the 2": {"queries": QUERIES},
        "have dimension 8": {"queries": (QUERIES, QUERIES[:, :8])},
        "counts differ": {"queries": (QUERIES, QUERIES[1:])},
        "--qrels needs --queries": {"qrels": QRELS},
        "No judged query .* leading zeros": {"queries": (QUERIES, QUERIES), "qrels": {"007": {"7": 1}}},
        "No relevant document": {"queries": (QUERIES, QUERIES), "qrels": {"7": {"d7": 1}}},
        "is for an encoder": {"queries": (QUERIES, QUERIES), "new_query_prompt": "query: "},
    }.items(),
)
def test_queries_that_cannot_work_are_refused(cause, options):
    with pytest.raises(ins.InputError, match=cause):
        ins.compare(DOCUMENTS, NEW, **options)


def test_the_command_writes_the_adapter_and_every_query(command, tmp_path, report):
    for name, vectors in {"old": DOCUMENTS, "new": NEW, "q-old": QUERIES, "q-new": NEW_QUERIES}.items():
        np.save(tmp_path / name, vectors)
    (tmp_path / "qrels").write_text("".join(f"{q} 0 {d} {g}\n" for q in QRELS for d, g in QRELS[q].items()))
    line = "compare old.npy new.npy --queries q-old.npy --queries q-new.npy --qrels qrels --json --csv table"
    done = command(
        *line.split(), "--write-adapter", "map", "--fail-above", "mixed_ndcg_loss=0.1", cwd=tmp_path
    )
    assert (done.returncode, json.loads(done.stdout)["search"]) == (1, report["search"])
    assert ins.load_adapter(tmp_path / "map").score == report["adapter"]["score"]
    rows = csv.DictReader((tmp_path / "table").read_text("utf-8-sig").splitlines())
    ndcg = [float(row["new"]) for row in rows if row["case"] == "adapted"]
    assert (len(ndcg), np.mean(ndcg)) == (200, pytest.approx(report["search"]["adapted"]["ndcg"]["value"]))
    assert command(*line.split(), "--write-adapter", "qrels", cwd=tmp_path).returncode == 2


def choose(**options):
    return ins.choose([(DOCUMENTS, NEW)], DIM, queries=(QUERIES, NEW_QUERIES), **options)


def test_choose_ranks_by_quality_and_offers_rescored_signs():
    choice = choose(qrels=QRELS)
    assert (choice["ranked_by"], choice["chosen"]["rescore"]) == ("ndcg", 40)
    assert min(candidate["dim"] for candidate in choice["candidates"]) == 2
    signs = {c["rescore"]: c["fidelity"] for c in choice["candidates"] if c["bits"] == 1}
    assert signs[40] > 1.3 * signs[0]
    merits = [candidate["search"]["validation"] for candidate in choice["candidates"]]
    assert merits == sorted(merits, reverse=True)
    assert choice["candidates"][0]["rescore_memory"] == 32 * DIM
    assert "1,024 bits a document beyond the budget" in " ".join(str(choice).split())


def test_the_test_queries_do_not_move_the_choice():
    ids = sorted(QRELS)
    test = [ids[row] for row in np.random.default_rng(0).permutation(200)[100:]]
    fair, spoilt = (
        choose(qrels=qrels)["candidates"] for qrels in (QRELS, QRELS | {q: {"599": 1} for q in test})
    )
    assert [c["search"]["validation"] for c in fair] == [c["search"]["validation"] for c in spoilt]
    assert spoilt[0]["search"]["ndcg"]["value"] < 0.05 < 0.3 < fair[0]["search"]["ndcg"]["value"]


def test_the_release_serves_as_it_was_scored_and_the_next_keeps_its_recipe(tmp_path):
    choice = choose(qrels=QRELS, rescore=0, size=(DIM, 1), write=tmp_path / "first")
    assert choice["chosen"]["centred"]
    tensors, scores = load_file(tmp_path / "first"), choice["candidates"][0]["search"]
    unit = NEW_QUERIES / np.linalg.norm(NEW_QUERIES, axis=1, keepdims=True)
    results = plain_search(
        (unit - tensors["centre"]) @ tensors["rotation"], ins.load(tmp_path / "first").vectors
    )
    ndcg = their_scores(results, QRELS, ir_measures.nDCG @ 10).mean()
    assert ndcg == pytest.approx((scores["validation"] + scores["ndcg"]["value"]) / 2)

    later = ins.choose([(NEW, NEW @ TURN)], DIM, previous=tmp_path / "first", write=tmp_path / "second")
    assert (later["written"]["previous"]["changed"], later["notes"]) == (0, [])
    np.testing.assert_allclose(load_file(tmp_path / "second")["centre"], tensors["centre"] @ TURN, atol=1e-6)


def test_the_chapters_sizes_are_what_compare_finds(tiny_study):
    study = tiny_study()
    (swap,), cells = swaps_of(study), search_cells(study.table("search"), "plain")
    full = cells[cells["memory"] == cells["memory"].max()].iloc[0]
    search = swap.comparison["search"]
    assert full["results_changed"] == pytest.approx(100 * (1 - search["new"]["overlap"]), abs=0.5)
    assert full["ndcg_old"] == pytest.approx(search["old"]["ndcg"]["value"], abs=0.005)
    assert 100 * (1 - swap.kept["plain"][8, 32].mean()) == pytest.approx(full["results_changed"])


def test_the_slope_is_in_points_a_doubling_with_an_interval_over_queries():
    own = np.array([-2.0, -4, -6, -8])
    slope = slope_over_queries({(dim, 2): 0.5 - own * np.log2(dim) / 100 for dim in (2, 4, 16)})
    assert (slope.value, slope.low, slope.high) == pytest.approx(
        (-5, *ttest_1samp(own, 0).confidence_interval())
    )
