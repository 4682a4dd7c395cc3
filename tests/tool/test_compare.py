"""The embeddings here are synthetic."""

import csv
import json

import numpy as np
import pytest
from scipy.stats import ortho_group

import instability as ins
from instability_sections.compare.protocol import plan, reports_of

RANDOM = np.random.default_rng(0)
WORDS = [f"w{i}" for i in range(600)]
X, NOISE, OTHER_NOISE = RANDOM.normal(size=(3, 600, 8)).astype(np.float32)
# Every vector turns by a right angle.
TURNED = X @ np.kron(np.eye(4), [[0, 1], [-1, 0]])


def write(path, vectors, words=WORDS):
    path.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, vectors, strict=True)))
    return path


@pytest.fixture
def task(tmp_path):
    """Labelled ids, with the first coordinate's sign as the label and the last 300 as the test split."""
    rows = (
        f"{w},{int(x[0] > 0)},{'train' if i < 300 else 'test'}\n"
        for i, (w, x) in enumerate(zip(WORDS, X, strict=True))
    )
    (tmp_path / "task.csv").write_text("item_id,label,split\nunknown,0,test\n" + "".join(rows))
    return tmp_path / "task.csv"


def test_a_rotation_breaks_only_frozen_models(task):
    report = ins.compare(X, TURNED, words=WORDS, task=task)
    values = [found["value"] for found in report["measures"].values()]
    assert values == pytest.approx([0, 1, 0, 0, 1], abs=1e-3)
    assert any(note.startswith("The scores leave out 1 of the task's examples") for note in report["notes"])
    assert report["frozen"]["flips"] == pytest.approx(50)
    assert report["frozen"]["recall"] < 5
    assert report["aligned"] == pytest.approx({"flips": 0, "recall": 100}, abs=1e-3)
    frozen, aligned, retrained = (
        report["task"][case]["disagreement"] for case in ("frozen", "aligned", "retrained")
    )
    assert 35 < frozen["low"] < frozen["value"] < frozen["high"] < 65
    # With no flip in n examples, Wilson's interval ends at z² / (n + z²).
    assert (
        aligned
        == retrained
        == pytest.approx({"value": 0, "low": 0, "high": 100 * 3.8415 / 303.8415}, abs=1e-3)
    )
    assert report["task"]["old_accuracy"]["value"] > 90
    assert (report["words"]["moved"], report["task"]["test_examples"]) == ([], 300)
    assert "safe" not in str(report)


def test_flips_are_those_of_random_classifiers():
    planes = np.random.default_rng(1).normal(size=(8, 4000))
    simulated = 100 * np.mean((X @ planes > 0) != ((X + NOISE) @ planes > 0))
    assert ins.compare(X, X + NOISE)["frozen"]["flips"] == pytest.approx(simulated, abs=0.3)


def test_words_are_matched_by_name_and_the_mover_is_found():
    new = np.vstack([X[2:], NOISE[:1]])
    new[5] = X[100]
    report = ins.compare(ins.Embedding(WORDS, X), ins.Embedding([*WORDS[2:], "fresh"][::-1], new[::-1]))
    words = report["words"]
    assert (words["shared"], words["added"], words["removed"]) == (598, ["fresh"], ["w0", "w1"])
    assert (words["moved"][0]["word"], words["moved"][0]["neighbours_new"][0]) == ("w7", "w100")


def test_the_measures_are_the_librarys_and_dimensions_may_differ(task):
    new, anchors = np.hstack([X + NOISE, OTHER_NOISE[:, :3]]), (X + OTHER_NOISE / 2, X)
    report = ins.compare(
        X, new, words=WORDS, anchors=anchors, top=500, task=task, fail_above={"frozen_flips": 1}
    )
    for name, found in report["measures"].items():
        options = {"anchors": [a[:500] for a in anchors]} if name == "eigenspace_instability" else {}
        assert found["value"] == pytest.approx(getattr(ins, name)(X[:500], new[:500], **options))
        assert (found["value"] > found["unrelated"]) == found["higher_is_stable"]
    assert (report["frozen"], report["task"]["frozen"]) == (None, None)
    assert "dimensions differ" in report["gate"][0]["warning"]


@pytest.mark.parametrize(
    ("change", "measures", "on_task"),
    [
        (0.05, "no larger on any", "is below"),
        (0.5, "times", "cannot be told"),
        (3, "larger on every", "is above"),
    ],
)
def test_the_change_is_stated_against_a_new_seed(task, change, measures, on_task):
    reseed = (X + 0.5 * OTHER_NOISE) @ ortho_group.rvs(8, random_state=0)
    said = " ".join(str(ins.compare(X, X + change * NOISE, reseed=reseed, words=WORDS, task=task)).split())
    assert measures in said
    assert f"retraining {on_task}" in said


def test_a_copy_is_no_noise_floor():
    report = ins.compare(X, X + NOISE, reseed=TURNED)
    assert (report["reseed"], report["measures"]["pip_loss"]["ratio"]) == (None, None)
    assert "no noise floor" in report["notes"][0]


def test_bad_pairs_are_refused(task):
    for cause, new, options in (
        ("Too few shared items: 8, where dimension 8", X[:8], {}),
        ("only the seed changed", X, {"reseed": X[:, :4]}),
        ("zero vector", 0 * X, {}),
        ("only 0 of the task's 601 examples", X, {"task": task}),
        ("There is no file data/absent.vec", "data/absent.vec", {}),
    ):
        with pytest.raises(ins.InputError, match=cause):
            ins.compare(X, new, **options)


def test_the_command_gates_and_keeps_words_as_text(command, tmp_path):
    odd = ["<b>", "=1+1", "\x1b[2J", "'a"]
    old, new = write(tmp_path / "old", X), write(tmp_path / "new", TURNED, [*odd, *WORDS[4:]])
    outputs = ["--html", tmp_path / "page", "--csv", tmp_path / "table"]
    done = command("compare", old, new, "--fail-above", "frozen_flips=10", *outputs)
    assert (done.returncode, "frozen_flips = 50 is ABOVE 10" in done.stdout, "\x1b" in done.stdout) == (
        1,
        True,
        False,
    )
    page = (tmp_path / "page").read_text()
    assert ("&lt;b&gt;" in page, "<b>" in page) == (True, False)
    rows = csv.DictReader((tmp_path / "table").read_text("utf-8-sig").splitlines())
    assert [row["word"] for row in rows if row["status"] == "added"] == ["<b>", "'=1+1", "\x1b[2J", "''a"]
    done = command("compare", old, new, "--json", "--fail-above", "aligned_flips=10")
    assert (done.returncode, json.loads(done.stdout)["words"]["added"]) == (0, odd)


def test_the_command_refuses_without_a_traceback_or_a_loss(command, case, tmp_path):
    old = write(tmp_path / "old", X)
    (tmp_path / "link").symlink_to(old)
    before = old.read_bytes()
    for cause, arguments in {
        "line 3": [case("nan-values")[0]],
        "not replaced": [old, "--html", tmp_path / "link"],
    }.items():
        done = command("compare", old, *arguments)
        assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert old.read_bytes() == before


def test_the_chapter_trains_only_when_it_has_no_files(tiny_study, tmp_path):
    own = reports_of(tiny_study()).comparison
    assert own["reseed"]["dim"] == 8
    assert own["task"]["old_accuracy"]["low"] > own["task"]["majority_accuracy"]
    assert reports_of(tiny_study(compare_task=tiny_study().params.tasks[0])).comparison["task"] == own["task"]
    study = tiny_study(
        compare_old=str(write(tmp_path / "old", X)), compare_new=str(write(tmp_path / "new", TURNED))
    )
    assert plan(study.params) == []
    assert reports_of(study).comparison["frozen"]["flips"] == pytest.approx(50)
    with pytest.raises(ins.InputError, match="both compare_old and compare_new"):
        tiny_study(compare_old="old.txt")


def test_unnamed_rows_are_not_paired_when_their_counts_differ():
    for call in (ins.compare, lambda *pair: ins.choose([pair], 8)):
        with pytest.raises(ins.InputError, match=r"counts differ.* 600, .* 599"):
            call(X, X[1:])


@pytest.mark.parametrize(
    ("cause", "old", "new"),
    [("leading zeros", "00{}", "{}"), ("Unicode form", "caf\u00e9{}", "cafe\u0301{}")],
)
def test_ids_that_nearly_match_stay_apart_with_a_note(cause, old, new):
    def pair(count):
        return [ins.Embedding([*map(form.format, range(count)), *WORDS[count:]], X) for form in (old, new)]

    report = ins.compare(*pair(20))
    assert report["words"]["shared"] == 580
    assert f"20 ids of old differ from ids of new only in {cause}" in report["notes"][0]
    with pytest.raises(ins.InputError, match=cause):
        ins.compare(*pair(600))


def test_a_blind_measure_is_named_first_and_its_gate_does_not_pass(command, tmp_path):
    old = X + 30
    np.save(tmp_path / "old", old)
    np.save(tmp_path / "shuffled", old[::-1])
    done = command(
        "compare", "old.npy", "shuffled.npy", "--fail-above", "eigenspace_instability=0.001", cwd=tmp_path
    )
    assert (done.returncode, "cannot judge" in done.stderr) == (2, True)
    assert "cannot tell this pair from unrelated embeddings: eigenspace instability" in " ".join(
        " ".join(done.stdout.splitlines()[1:3]).split()
    )
    related = ins.compare(
        old, old + NOISE / 10, fail_above={"eigenspace_instability": 0.001, "knn_distance": 0.5}
    )
    assert not any(found["blind"] for found in related["measures"].values())
    loose, strict = related["gate"]
    assert ("would pass too" in loose["warning"], loose["void"], strict["warning"]) == (True, True, None)


def test_the_examples_and_classes_that_flip_are_listed(task):
    task.write_text(task.read_text().replace("item_id,label", "thing,kind"))
    columns = {"text_column": "thing", "label_column": "kind"}
    report = ins.compare(
        X, X + NOISE, words=WORDS, task=task, fail_above={"retrained_accuracy_loss": 5}, **columns
    )
    found, rows = report["task"], list(csv.DictReader(report.to_csv().splitlines()))
    for case in ("frozen", "aligned", "adapted", "distilled", "averaged", "retrained"):
        flipped = [row for row in rows if (row["status"], row["case"]) == ("flipped", case)]
        assert len(flipped) == round(3 * found[case]["disagreement"]["value"]) > 0
        assert all(row["label"] == str(int(X[int(row["word"][1:]), 0] > 0)) for row in flipped)
        assert sum(
            int(row["flips"]) for row in rows if (row["status"], row["case"]) == ("class", case)
        ) == len(flipped)
    broken = next(row["word"] for row in flipped if row["old"] == row["label"])
    assert f"<td>{broken}</td>" in report.to_html()
    (check,) = report["gate"]
    assert check["value"] == found["old_accuracy"]["value"] - found["retrained"]["accuracy"]["value"] > 5


def test_recall_is_the_share_of_an_old_indexs_results_that_stay():
    old, new = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (X, X + NOISE / 2))
    before, after = (np.argsort(9 * np.eye(600) - asked @ old.T)[:, :5] for asked in (old, new))
    kept = np.mean([len({*a} & {*b}) / 5 for a, b in zip(before, after, strict=True)])
    assert ins.compare(X, X + NOISE / 2)["frozen"]["recall"] == pytest.approx(100 * kept)


def test_the_csv_gives_each_rows_neighbour_overlap():
    old, new = X.copy(), X + NOISE / 4
    new[550], new[551], old[551] = 0, 0, 0
    rows = list(csv.DictReader(ins.compare(old, new, top=400).to_csv().splitlines()))
    found = [float(row["neighbour_overlap"]) for row in rows]
    assert np.mean(found[:400]) == pytest.approx(ins.knn_overlap(old[:400], new[:400]))
    before, after = (np.argsort(-x[:400] @ x[500] / np.linalg.norm(x[:400], axis=1))[:5] for x in (old, new))
    assert (found[500], found[550], found[551]) == (len({*before} & {*after}) / 5, 0, 1)


@pytest.mark.parametrize(
    ("noun", "form"), [("word", "{letters}"), ("item", "sku-{i}"), ("text", "How do I pay bill {i}?")]
)
def test_reports_call_the_rows_what_they_are(noun, form):
    ids = [form.format(i=i, letters="".join(chr(97 + int(d)) for d in str(i))) for i in range(600)]
    pair = [ins.Embedding(ids, x) for x in (X, X + NOISE)]
    for report in (ins.compare(*pair), ins.choose([pair], 8)):
        page = report.to_html().lower()
        assert (f"600 {noun}s" in page, "word" in page.partition("<body>")[2]) == (True, noun == "word")


def test_a_task_with_too_many_classes_is_refused_before_the_vectors_are_read(tmp_path):
    (tmp_path / "task").write_text("id,label\n" + "".join(f"{i},c{i % 501}\n" for i in range(5000)))
    for call in (ins.compare, lambda *pair, task: ins.choose([pair], 8, task=task)):
        with pytest.raises(ins.InputError, match="501 classes, and the limit is 500"):
            call(X, X * np.nan, task=tmp_path / "task")


def test_the_chapter_takes_queries(tiny_study, tmp_path):
    files = {"old": X, "new": TURNED, "old-queries": NOISE[:20], "new-queries": -NOISE[:20]}
    old, new, *queries = (str(write(tmp_path / name, v, WORDS[: len(v)])) for name, v in files.items())
    reports = reports_of(
        tiny_study(compare_old=old, compare_new=new, compare_queries=queries, compare_score="dot")
    )
    assert reports.comparison["served"]["scores"] == reports.choice["queries"]["scores"] == ["dot"]
    assert (reports.comparison["search"]["mixed"]["overlap"], reports.choice["ranked_by"]) == (0, "fidelity")
