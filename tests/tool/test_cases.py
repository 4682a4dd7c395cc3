"""The cases that go through `compare`, each with its right outcome."""

import json
from functools import reduce

import numpy as np
import pytest

import instability as ins
from places import TESTS

CASES = TESTS / "cases"


def pair(name):
    return [next((CASES / name).glob(f"{side}.*")) for side in ("old", "new")]


def test_an_archives_ids_pair_its_rows():
    report = ins.compare(*pair("npz-id-name"))
    assert (report["measures"]["knn_overlap"]["value"], report["frozen"]["flips"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "shared", "note"),
    [
        ("leading-zeros", 40, "leading zeros"),
        ("nfc-nfd", 40, "Unicode"),
    ],
)
def test_the_report_says_what_may_have_been_misread(name, shared, note):
    report = ins.compare(*pair(name))
    assert (report["words"]["shared"], note in " ".join(report["notes"])) == (shared, True)


@pytest.mark.parametrize(("name", "cause"), [("ubinary", "packed bits"), ("uint8-offset", "offset")])
def test_codes_are_not_compared_as_numbers(name, cause):
    with pytest.raises(ins.InputError, match=cause):
        ins.compare(*pair(name))


def expected(name):
    return json.loads((CASES / name / "expected.json").read_text())["expected"]


def check_values(report, values):
    found = {path: reduce(dict.get, path.split("."), report) for path in values}
    assert found == pytest.approx(values, abs=0.001)


@pytest.mark.parametrize(
    ("name", "folder"), [("encoder-dot", "data"), ("self-match", "data"), ("self-match", "control")]
)
def test_an_encoder_is_searched_as_it_is_served(name, folder):
    report = ins.compare(CASES / name / "old", CASES / name / "new", queries=CASES / name / folder)
    check_values(report, expected(name).get(folder, expected(name))["values"])
    assert report["search_by_dot"] is None


def test_factors_are_reported_by_both_scores_and_judged_by_the_worse():
    folder, values = CASES / "factors-dot", expected("factors-dot")["values"]
    options = {"queries": [folder / "old-q.vec", folder / "new-q.vec"], "qrels": folder / "held.txt"}
    options["fail_above"] = {"new_ndcg_loss": 0.05}
    both, dot, cosine = (
        ins.compare(*pair(folder), score=score, **options) for score in (None, "dot", "cosine")
    )
    check_values(dot, values)
    assert (both["search"], both["search_by_dot"]) == (cosine["search"], dot["search"])
    assert [report["gate"][0]["crossed"] for report in (both, dot, cosine)] == [True, True, False]
    assert "Search by dot" in str(both)


def test_hidden_labels_do_not_pass_a_gate(command):
    task, gate = CASES / "glue-hidden-labels" / "task.csv", "frozen_negative_flips=1"
    done = command("compare", *pair("glue-hidden-labels"), "--task", task, "--fail-above", gate)
    assert (done.returncode, "label '-1'" in done.stderr) == (2, True)


def test_a_folder_of_arrow_parts_is_no_encoder(tmp_path):
    (tmp_path / "data-00000.arrow").write_bytes((CASES / "hf-arrow" / "input.arrow").read_bytes())
    assert ins.load(tmp_path).words == ins.load(CASES / "hf-arrow" / "input.arrow").words


def test_vectors_of_a_smaller_scale_do_not_keep_the_old_codes(tmp_path):
    v1, v2, v3 = (CASES / "sticky-rescaled" / f"v{i}.npy" for i in (1, 2, 3))
    ins.choose([(v1, v2)], 32, size=(32, 1), write=tmp_path / "first")
    files = {"previous": tmp_path / "first", "write": tmp_path / "second"}
    with pytest.raises(ins.InputError, match="unrelated"):
        ins.choose([(v2, v3)], 32, **files)
    assert not files["write"].exists()

    # As short as v3, and at 45 degrees to v2, so that a quarter of the signs change.
    last, noise = np.load(v2), np.load(v3)
    related = (last * noise.std() / last.std() + noise) / np.sqrt(2)
    report = ins.choose([(v2, related)], 32, **files)
    assert report["written"]["previous"]["changed_unsticky"] == pytest.approx(25, abs=2)
    assert report["written"]["previous"]["changed"] > 8
    assert "clip value no longer fits" in " ".join(report["notes"])


@pytest.mark.parametrize(
    "file",
    [
        "qrels-fractions/gains.tsv",
        "qrels-json/judged.json",
        "qrels-other-header/test.tsv",
        "qrels-pairs/pairs.tsv",
        "qrels-ratings/test.rating",
    ],
)
def test_judgements_give_their_scores(file):
    folder = (CASES / file).parent
    queries = [folder / "old-q.vec", folder / "new-q.vec"]
    check_values(ins.compare(*pair(folder), queries=queries, qrels=CASES / file), expected(folder)["values"])


@pytest.mark.parametrize(
    ("name", "files"),
    {
        "beir-no-test": {"queries": "data"},
        "mteb-folder": {"queries": "data"},
        "texts-json-dict": {"texts": "docs.tsv", "queries": "asked.json"},
        "trec-topics": {"texts": "docs.tsv", "queries": "asked.txt"},
        "tsv-named-txt": {"texts": "docs.tsv", "queries": "dev-subset.txt"},
    }.items(),
)
def test_queries_are_encoded_without_their_ids_and_markup(name, files, monkeypatch):
    monkeypatch.chdir(CASES / name)
    check_values(ins.compare("old", "new", **files), expected(name)["values"])


@pytest.mark.parametrize(
    "file", ["texts-id-name/docs.csv", "texts-legacy-encoding/notes.csv", "tsv-empty-text/collection.tsv"]
)
def test_texts_give_their_vectors(file):
    folder = (CASES / file).parent
    found = ins.load(folder / "model", texts=CASES / file)
    assert found.words == expected(folder)["words"]
    np.testing.assert_allclose(found.vectors, expected(folder)["vectors"], atol=0.001)


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize(
    "file",
    [
        "bigquery-list/rows.json",
        "bigquery-weights/w.json",
        "pinecone-fetch/fetched.json",
        "spark-als-folder/model/itemFactors",
    ],
)
def test_exports_give_their_vectors(file):
    found, right = ins.load(CASES / file), expected(file.partition("/")[0])
    assert found.words == right["words"]
    np.testing.assert_allclose(found.vectors, right["vectors"], atol=0.001)


def test_turkish_capitals_find_their_words():
    report = ins.compare(*pair("task-turkish-case"), task=CASES / "task-turkish-case" / "reviews.csv")
    check_values(report, expected("task-turkish-case")["values"])


def test_what_cannot_be_read_rightly_is_refused(monkeypatch):
    monkeypatch.chdir(CASES)
    with pytest.raises(ins.InputError, match="several tables, in 'itemFactors', 'userFactors'"):
        ins.load("spark-als-folder/model")
    with pytest.raises(ins.InputError, match="line 23: 3 fields, expected 2"):
        ins.load("tsv-tab-in-text/model", texts="tsv-tab-in-text/collection.tsv")
    with pytest.raises(ins.InputError, match=r"only 0 of .* must be segmented"):
        ins.compare(*pair("task-unsegmented"), task="task-unsegmented/reviews.csv")
    monkeypatch.chdir("qrels-word-grades")
    with pytest.raises(ins.InputError, match="line 2: the grade is 'Exact'"):
        ins.compare("old.vec", "new.vec", queries=["old-q.vec", "new-q.vec"], qrels="marks.csv")
