"""The models of a task: a user's own, their successors, and the linear one's rate. The embeddings are synthetic."""

import json

import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import instability as ins
from instability_tool.probes import paired_gain

X, NOISE = np.random.default_rng(0).normal(size=(2, 900, 8)).astype(np.float32)
Y = X + NOISE / 2
LABELS = (X[:, 0] > 0).astype(int) + (X[:, 1] > 0.5)
TRAIN, TEST = slice(500), slice(600, None)


def task_of(folder, labels):
    splits = ["train"] * 500 + ["valid"] * 100 + ["test"] * 300
    rows = (f"{row},{label},{split}\n" for row, (label, split) in enumerate(zip(labels, splits, strict=True)))
    (folder / "task.csv").write_text("id,label,split\n" + "".join(rows))
    return folder / "task.csv"


@pytest.fixture
def task(tmp_path):
    return task_of(tmp_path, LABELS)


def fitted(model, x):
    return model.fit(x[TRAIN], LABELS[TRAIN])


def percent(flags):
    return pytest.approx(100 * np.mean(flags))


def test_a_users_model_is_judged_as_they_would_by_hand(task):
    given, aligned = KNeighborsClassifier(3), ins.align(Y, to=X)
    found = ins.compare(X, Y, task=task, model=given)["task"]
    old, new = (fitted(KNeighborsClassifier(3), x) for x in (X, aligned))
    before, truth = old.predict(X[TEST]), LABELS[TEST]
    for case, after in {
        "frozen": old.predict(Y[TEST]),
        "retrained": new.predict(aligned[TEST]),
        "averaged": (old.predict_proba(X[TEST]) + new.predict_proba(aligned[TEST])).argmax(axis=1),
    }.items():
        assert found[case]["disagreement"]["value"] == percent(before != after)
        assert found[case]["fixed"] == np.sum((before != truth) & (after == truth))
        assert found[case]["broken"] == np.sum((before == truth) & (after != truth))
        assert found[case]["accuracy_change"]["value"] == percent(1 * (after == truth) - (before == truth))
    assert (found["model"], found["distilled"]) == ("KNeighborsClassifier", None)
    assert not hasattr(given, "classes_")


def test_distillation_trains_on_the_old_models_view(task):
    found = ins.compare(X, Y, task=task, model=LogisticRegression(C=0.01))["task"]["distilled"]
    old, aligned = fitted(LogisticRegression(C=0.01), X), ins.align(Y, to=X)
    weights = (old.predict_proba(X[TRAIN]) + np.eye(3)[LABELS[TRAIN]]) / 2
    new = LogisticRegression(C=0.01).fit(aligned[TRAIN].repeat(3, axis=0), [0, 1, 2] * 500, weights.ravel())
    assert found["disagreement"]["value"] == percent(old.predict(X[TEST]) != new.predict(aligned[TEST]))


def test_the_mean_flips_less_and_states_its_cost(task):
    report = ins.compare(X, np.hstack([Y, NOISE[::-1, :4]]), task=task)
    flips = {case: report["task"][case]["negative_flips"]["value"] for case in ("retrained", "averaged")}
    assert 0 < flips["averaged"] < flips["retrained"] / 2
    said = " ".join(str(report).split())
    assert "20 dimensions in place of 12" in said
    assert "a clear loss" in said
    assert "need predict_proba" in str(ins.compare(X, Y, task=task, model=LinearSVC))


def test_a_class_that_training_lacks_does_not_shift_the_probabilities(tmp_path):
    task = task_of(tmp_path, np.r_[1 + (X[:-5, 0] > 0), [0] * 5])
    found = ins.compare(X, X, task=task, model=LogisticRegression())["task"]
    assert (found["averaged"]["disagreement"]["value"], found["distilled"]["accuracy"]["value"] > 90) == (
        0,
        True,
    )


def test_the_paired_interval_covers_and_calls_a_small_gain_chance():
    random = np.random.default_rng(0)
    draws = random.choice(3, (1000, 300), p=[0.05, 0.03, 0.92])
    found = [paired_gain(row == 0, row == 1) for row in draws]
    assert 0.93 < np.mean([each["low"] <= 2 <= each["high"] for each in found]) < 0.97
    rows = np.arange(1750)
    gain = paired_gain(rows < 37, (rows >= 37) & (rows < 67))
    assert gain == pytest.approx({"value": 0.4, "low": -0.52, "high": 1.32}, abs=0.01)


def test_a_models_own_noise_is_not_measured(task):
    class Dice:
        def fit(self, x, y):
            self.plane = np.random.default_rng().normal(size=8)

        def predict(self, x):
            return 1 * (x @ self.plane > 0)

    unseeded = make_pipeline(ExtraTreesClassifier(3))
    assert ins.compare(X, X, task=task, model=unseeded)["task"]["retrained"]["disagreement"]["value"] == 0
    with pytest.raises(ins.InputError, match="two fits on the same vectors disagree"):
        ins.compare(X, X, task=task, model=Dice())


def test_a_quantized_pair_is_retrained_on_as_it_is_served(task):
    old, new = ins.quantize(X, 1, 1), ins.quantize(Y @ ortho_group.rvs(8, random_state=0), 1, 1)
    report = ins.compare(old, new, task=task, model=DecisionTreeClassifier())
    before, after = (fitted(DecisionTreeClassifier(random_state=0), x).predict(x[TEST]) for x in (old, new))
    assert report["task"]["retrained"]["disagreement"]["value"] == percent(before != after)
    assert "are quantized" in str(report)
    assert ins.compare(X, Y.astype(np.float16), task=task)["task"]["retrained_on_aligned"]


def test_a_rate_that_is_accurate_by_luck_is_not_taken(tmp_path):
    """On these noisy labels, the last epoch's accuracy favours the rate 0.1, at which 3.7% would flip."""
    task = task_of(tmp_path, 1 * (X[:, 0] + 4 * np.random.default_rng(7).normal(size=900) > 0))
    found = ins.compare(X, X + NOISE / 20, task=task)["task"]
    assert (found["rate"], found["retrained"]["disagreement"]["value"] < 1) == (0.01, True)


def test_shorter_new_vectors_get_a_rate_of_their_own(task):
    found = ins.compare(30 * X, X / 30, task=task)["task"]
    assert found["retrained"]["accuracy_change"]["value"] > -5


def test_release_scores_its_gains_with_the_users_model(task):
    report = ins.release(X, Y, task=task, model=KNeighborsClassifier(3), gain=1).report
    old, new = (fitted(KNeighborsClassifier(3), x).predict(x[TEST]) for x in (X, ins.align(Y, to=X)))
    assert report["release"]["uses"][0]["gains"][-1]["churn"] == percent(old != new)


def test_choose_ranks_by_the_users_model(task):
    report = ins.choose([(X, Y)], 256, task=task, model=lambda seed: KNeighborsClassifier(3))
    (whole,) = (c for c in report["candidates"] if c["memory"] == 256)
    old, new = (fitted(KNeighborsClassifier(3), x).predict(x[TEST]) for x in (X, Y))
    assert whole["task"]["disagreement"]["value"] == percent(old != new)
    assert "The model is KNeighborsClassifier" in " ".join(str(report).split())


MINE = """\
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
print("loading")
near = KNeighborsClassifier(3)
number = 3
class Short(KNeighborsClassifier):
    def predict(self, x):
        return np.zeros(2)
class Names(KNeighborsClassifier):
    def predict(self, x):
        return np.array(["spam"] * len(x))
class Logits(KNeighborsClassifier):
    def predict_proba(self, x):
        return 5 * super().predict_proba(x)
class Broken(KNeighborsClassifier):
    def fit(self, x, y):
        return 1 / 0
"""


def test_the_command_takes_a_model_and_keeps_its_prints_out(command, task, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    np.save(tmp_path / "old", X)
    np.save(tmp_path / "new", Y)
    line = ["compare", "old.npy", "new.npy", "--task", task, "--model", "mine.py:near"]
    found = json.loads(command(*line, "--json", cwd=tmp_path).stdout)["task"]
    assert found == ins.compare(X, Y, task=task, model=KNeighborsClassifier(3))["task"] | {
        "model": "mine.py:near"
    }
    assert (
        command(*line, "--html", "mine.py", cwd=tmp_path).returncode,
        (tmp_path / "mine.py").read_text(),
    ) == (2, MINE)


@pytest.mark.parametrize(
    ("name", "cause"),
    {
        "number": "line 5: it must have fit and predict",
        "Short": r"line 6: predict must give the shape \(400,\)",
        "Names": "line 9: .* not spam",
        "Logits": "line 12: .* sum to 1",
        "Broken": "line 17: ZeroDivisionError",
        "absent": "has no 'absent'",
    }.items(),
)
def test_a_faulty_model_is_named_with_its_line(task, tmp_path, name, cause):
    (tmp_path / "mine.py").write_text(MINE)
    with pytest.raises(ins.InputError, match=cause):
        ins.compare(X, Y, task=task, model=f"{tmp_path}/mine.py:{name}")


def test_a_model_needs_a_task():
    with pytest.raises(ins.InputError, match="--model needs --task"):
        ins.compare(X, Y, model=LinearSVC())
