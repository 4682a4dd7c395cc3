"""A threshold passes only if it was able to fail. The embeddings here are synthetic."""

import json

import numpy as np
import pytest
from scipy.stats import ortho_group

import instability as ins
from instability_tool.metrics import METRICS, parse_thresholds

RANDOM = np.random.default_rng(0)
COUNT, DIM, TOP = 1200, 8, 200
WORDS = [f"w{i}" for i in range(COUNT)]
X, NOISE, OTHER = RANDOM.normal(size=(3, COUNT, DIM))
ASKED = X[::12] + 0.3 * NOISE[::12]
QRELS = {str(query): {word: 1} for query, word in enumerate(WORDS[::12])}
TURN = ortho_group.rvs(DIM, random_state=0)


def named(vectors):
    return ins.Embedding(WORDS[: len(vectors)], vectors)


def outcome(check):
    if check["crossed"]:
        return "crossed"
    return check["warning"] if check["void"] else "passed"


def judged(old, new, limits, **options):
    return [outcome(check) for check in ins.compare(old, new, fail_above=limits, **options)["gate"]]


def task_file(path, texts, labels):
    path.write_text("text,label\n" + "".join(f"{t},{int(y)}\n" for t, y in zip(texts, labels, strict=True)))
    return path


@pytest.fixture(scope="module")
def every_gate(tmp_path_factory):
    """`every_gate(new, limits)` judges a release of X with a task, queries and a new seed."""
    task = task_file(tmp_path_factory.mktemp("gates") / "task", WORDS, X[:, 0] > 0)

    def checks(new, limits, queries=ASKED):
        options = {"task": task, "qrels": QRELS, "reseed": named(X + 0.1 * OTHER), "top": TOP}
        report = ins.compare(named(X), new, queries=(ASKED, queries), fail_above=limits, **options)
        return {check["metric"]: check for check in report["gate"]}

    return checks


OF_VECTORS = [name for name in METRICS if name != "removed_words"]


@pytest.fixture(scope="module")
def limits(every_gate):
    """A third of what unrelated vectors give."""
    checks = every_gate(named(X), dict.fromkeys(OF_VECTORS, 0))
    assert {outcome(check) for check in checks.values()} == {"passed"}
    return {name: check["unrelated"] / 3 for name, check in checks.items()}


def broken(kind, random):
    """All but the first rows are spoilt, so the printed measures see nothing."""
    start, new = int(random.integers(TOP, 1.5 * TOP)), X.copy()
    tail = new[start:]
    tail[:] = {
        "shuffled": lambda: random.permutation(tail),
        "shifted": lambda: np.roll(tail, random.integers(1, 9), axis=0),
        "redrawn": lambda: random.normal(size=tail.shape),
        "zeroed": lambda: 0,
        "repeated": lambda: tail[random.integers(len(tail))],
    }.get(kind, lambda: tail)()
    if kind == "renamed":
        return ins.Embedding([*WORDS[:start], *(word.upper() for word in WORDS[start:])], new)
    return named(new[:start] if kind == "cut" else new)


@pytest.mark.parametrize("kind", ["shuffled", "shifted", "redrawn", "zeroed", "repeated", "renamed", "cut"])
def test_no_gate_passes_a_release_that_is_broken_at_random(every_gate, limits, kind):
    random = np.random.default_rng(list(kind.encode()))
    # The old index, with the new queries, does not read the new documents.
    felt = {n: limit for n, limit in limits.items() if METRICS[n].family != "search" or n.startswith("new_")}
    for _ in range(2):
        checks = every_gate(broken(kind, random), felt)
        assert [name for name, check in checks.items() if outcome(check) == "passed"] == []


@pytest.mark.parametrize("seed", range(3))
def test_no_limit_passes_an_unrelated_release(every_gate, limits, seed):
    random = np.random.default_rng(seed)
    drawn = {name: limit * random.uniform(2, 6) for name, limit in limits.items()}
    drawn |= {name: min(drawn[name], 0.999) for name in drawn if METRICS[name].family == "search"}
    checks = every_gate(named(random.permutation(X)), drawn, random.permutation(ASKED))
    assert {check["void"] for check in checks.values()} == {True, False}
    assert [name for name, check in checks.items() if outcome(check) == "passed"] == []


@pytest.mark.parametrize("kind", ["reordered", "grown", "pruned", "noisy", "rounded", "turned"])
def test_a_harmless_release_passes_every_gate(every_gate, limits, kind):
    new = {
        "reordered": ins.Embedding(WORDS[::-1], X[::-1]),
        "grown": ins.Embedding([*WORDS, *map(str, range(50))], np.vstack([X, OTHER[:50]])),
        "pruned": named(X[:-24]),
        "noisy": named(X + 0.02 * OTHER[::-1]),
        "rounded": named(X.astype(np.float16)),
        "turned": named(X @ TURN),
    }[kind]
    if kind == "turned":
        limits = {name: limit for name, limit in limits.items() if not name.startswith(("frozen", "mixed"))}
    checks = every_gate(new, limits, ASKED @ TURN if kind == "turned" else ASKED)
    assert {name: outcome(check) for name, check in checks.items()} == dict.fromkeys(limits, "passed")


def test_the_printed_measures_are_the_first_words_and_the_gate_sees_the_rest():
    new = np.vstack([X[:TOP], X[TOP:][::-1]])
    report = ins.compare(X, new, top=TOP, fail_above={"knn_distance": 0.1})
    assert (report["measures"]["knn_overlap"]["value"], report["gate"][0]["value"] > 0.8) == (1, True)
    assert "on a sample of all the items is ABOVE" in str(report)


def test_removed_words_count_as_unrelated_unless_they_have_a_threshold():
    old, new = named(X), named(X[:1080])
    strict, loose = judged(old, new, {"frozen_misses": 5, "aligned_misses": 15})
    assert ("lacks 120 of the 1,200 items" in strict, loose) == (True, "passed")
    assert judged(old, new, {"frozen_misses": 5, "removed_words": 120}) == ["passed", "passed"]
    assert judged(old, new, {"frozen_misses": 5, "removed_words": 119}) == ["passed", "crossed"]


def test_few_queries_or_a_short_new_seed_do_not_stand_for_all():
    queries = named(ASKED), named(ASKED[:30])
    assert "lacks 70 of the 100 queries" in judged(X, X, {"new_overlap_loss": 0.1}, queries=queries)[0]
    (cause,) = judged(named(X), named(X), {"knn_distance": 0.1}, reseed=named((X + OTHER)[:300]))
    assert "lack 900 of the shared items" in cause


def test_a_common_mean_does_not_pass_for_agreement():
    assert "cannot tell this pair from unrelated" in judged(X + 3, NOISE + 3, {"aligned_flips": 20})[0]


def test_maps_are_not_flattered_by_the_rows_that_they_were_fitted_on():
    old, new = np.random.default_rng(0).normal(size=(2, 130, 96))
    report = ins.compare(old, new)
    for case in ("aligned", "adapted"):
        assert report[case]["flips"] == pytest.approx(50, abs=3)
        assert report[case]["recall"] < 12
    turned = old @ ortho_group.rvs(96, random_state=0)
    assert judged(old, turned, {"aligned_flips": 0.1, "adapted_misses": 1}) == ["passed", "passed"]


def test_a_task_that_cannot_be_learnt_or_read_does_not_judge(tmp_path):
    limits = {"retrained_disagreement": 1}
    rare = task_file(tmp_path / "rare", WORDS, np.arange(COUNT) % 7 == 0)
    assert "always guessing" in judged(named(X), named(X[::-1]), limits, task=rare)[0]
    foreign = task_file(tmp_path / "foreign", [f"ein kurzer satz {word}" for word in WORDS], X[:, 0] > 0)
    assert "Only 25% of the task's words" in judged(named(X), named(X), limits, task=foreign)[0]


def test_angles_do_not_judge_a_change_of_lengths():
    unit, limits = X / np.linalg.norm(X, axis=1, keepdims=True), {"knn_distance": 0.1, "frozen_flips": 1}
    assert all("sees only angles" in cause for cause in judged(X, unit, limits))
    assert judged(X, unit, limits, score="cosine") == judged(X, 3 * X, limits) == ["passed", "passed"]


@pytest.mark.parametrize("saved_as", [np.uint8, np.float32, np.int8])
def test_packed_bits_are_refused_and_pixels_are_not(saved_as):
    bits = np.packbits(np.hstack([X, NOISE, OTHER]) > 0, axis=1)
    codes = (bits - 128.0 if saved_as is np.int8 else bits).astype(saved_as)
    with pytest.raises(ins.InputError, match="unpackbits"):
        ins.compare(codes, codes)
    pixels = np.clip(np.round(100 * X), 0, 255)
    assert ins.compare(pixels, pixels)["notes"] == []


def test_the_status_is_1_if_crossed_and_else_2_with_the_cause(command, tmp_path):
    np.save(tmp_path / "old", X)
    np.save(tmp_path / "new", X @ TURN)
    for status, settings in enumerate(
        ["aligned_flips=1", "aligned_flips=60 frozen_flips=1", "aligned_flips=60"]
    ):
        options = [f"--fail-above={setting}" for setting in settings.split()]
        done = command("compare", "old.npy", "new.npy", "--json", *options, cwd=tmp_path)
        assert (done.returncode, "would pass too" in done.stderr) == (status, status > 0)
        assert json.loads(done.stdout)["gate"][0]["unrelated"] == pytest.approx(50, abs=4)


@pytest.mark.parametrize(
    ("setting", "cause"),
    {
        "knn_overlap=0.5": "knn_distance",
        "frozen_flip=1": "nearest is 'frozen_flips'",
        "pip_loss=nan": "METRIC=VALUE",
        "retrained_disagreement=5": "needs --task",
        "pip_loss_ratio=2": "needs --reseed",
    }.items(),
)
def test_a_threshold_that_could_not_work_is_refused(setting, cause):
    with pytest.raises(ins.InputError, match=cause):
        ins.compare(X, X, fail_above=parse_thresholds([setting]))
