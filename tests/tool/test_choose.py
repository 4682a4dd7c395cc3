"""The embeddings here are synthetic."""

import contextlib
import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.stats import ortho_group
from sklearn.linear_model import LogisticRegression

import instability as ins
from instability_sections.words.data.sample import load_sample, sample_folder
from instability_tool import packed
from places import TESTS

VERSION_1 = TESTS / "fixtures" / "packed-v1.safetensors"
RANDOM = np.random.default_rng(0)
X = (RANDOM.normal(size=(300, 16)) * np.geomspace(2, 0.5, 16)).astype(np.float32)


def retrained(x, seed, noise=0.2):
    moved = x + noise * np.random.default_rng(seed).normal(size=x.shape)
    return (moved @ ortho_group.rvs(x.shape[1], random_state=seed)).astype(np.float32)


Y = retrained(X, 1)


def sizes(report):
    return [(candidate["dim"], candidate["bits"]) for candidate in report["candidates"]]


def test_given_pairs_are_ranked_under_common_anchors():
    pairs = {4: (X[:, :4], retrained(X[:, :4], 2)), 16: (X, Y)}
    report = ins.choose(list(pairs.values()), 32)
    expected = {}
    for dim, bits in [(4, 1), (4, 2), (4, 4), (4, 8), (16, 1), (16, 2)]:
        old, new = pairs[dim]
        rounded = [
            ins.quantize(side, bits, ins.best_clip(old, bits)) for side in (old, ins.align(new, to=old))
        ]
        expected[dim, bits] = ins.eigenspace_instability(*rounded, anchors=(X, Y))
    assert sizes(report) == sorted(expected, key=expected.get)
    found = [candidate["measures"]["eigenspace_instability"] for candidate in report["candidates"]]
    assert found == pytest.approx(sorted(expected.values()))
    sound = [size for size, c in zip(sizes(report), report["candidates"], strict=True) if not c["poor"]]
    assert tuple(report["chosen"].values()) == sound[0] != sizes(report)[0]
    assert "All five measures prefer 4x8" in str(report)
    report["preferred"]["pip_loss"] = {"dim": 16, "bits": 2}
    assert "The measures disagree" in str(report)


def test_a_derived_size_is_not_chosen_for_being_empty():
    report = ins.choose([(X, Y)], 64)
    assert report["candidates"][0]["poor"]
    assert report["chosen"]["dim"] >= 8
    assert "by PCA" in str(report)
    assert "is of poor quality" not in str(report)


def test_a_poor_choice_is_called_so_beside_the_steadiest_sound_size():
    sound = "{dim}x{bits}".format(**ins.choose([(X, Y)], 64)["chosen"])
    text = " ".join(str(ins.choose([(X, Y)], 64, size=(2, 32))).split())
    assert f"2x32 is of poor quality. The steadiest size of sound quality is {sound}." in text


@pytest.mark.parametrize("derive", ["pca", "truncate"])
def test_derived_vectors(tmp_path, derive):
    ins.choose([(X, Y)], 128, derive=derive, size=(4, 32), write=tmp_path / "out")
    small = Y @ np.linalg.svd(Y)[2][:4].T if derive == "pca" else Y[:, :4]
    written = ins.load(tmp_path / "out").vectors
    np.testing.assert_allclose(written @ written.T, small @ small.T, atol=1e-3)


def test_a_task_ranks_by_disagreement_and_equal_inputs_have_none(tmp_path):
    (tmp_path / "task").write_text("id,label\n" + "".join(f"{i},{int(x[0] > 0)}\n" for i, x in enumerate(X)))
    same, changed = (
        [
            c["validation"]["disagreement"]["value"]
            for c in ins.choose([(X, new)], 16, task=tmp_path / "task")["candidates"]
        ]
        for new in (X, retrained(X, 1, noise=1))
    )
    assert set(same) == {0}
    assert changed == sorted(changed)
    assert changed[0] < changed[-1]


class GuessesIfNarrow(LogisticRegression):
    def predict(self, x):
        return super().predict(x) * (x.shape[1] > 3)


@pytest.mark.parametrize("model", [None, GuessesIfNarrow])
def test_with_few_examples_every_size_learns_and_no_constant_model_wins(model):
    sample, task = load_sample(), sample_folder() / "sentences.csv"
    report = ins.choose([(sample.old, sample.new)], 100, words=sample.words, task=task, top=2000, model=model)
    guessing = {(c["dim"], c["poor"]) for c in report["candidates"] if c["task"]["accuracy"]["value"] <= 50}
    assert guessing == ({(3, True)} if model else set())
    chosen = next(c for c in report["candidates"] if not c["poor"])
    assert report["chosen"] == {"dim": chosen["dim"], "bits": chosen["bits"]}
    assert (chosen["fidelity"] > 30, chosen["task"]["accuracy"]["value"] > 55) == (True, True)


def labelled(path, labels):
    path.write_text("id,label\n" + "".join(f"{row},{int(label)}\n" for row, label in enumerate(labels)))
    return path


def test_a_task_can_show_an_unfaithful_size_to_be_good(tmp_path):
    x = np.random.default_rng(1).normal(size=(4000, 16))
    x[:, 0] += 4 * np.sign(x[:, 0])
    report = ins.choose([(x, retrained(x, 1))], 32, task=labelled(tmp_path / "task", x[:, 0] > 0))
    chosen = report["candidates"][0]
    assert (chosen["poor"], chosen["fidelity"] < 10, chosen["task"]["accuracy"]["value"]) == (
        False,
        True,
        100,
    )


def test_nothing_is_written_if_every_model_only_guesses(tmp_path):
    task = labelled(tmp_path / "task", np.arange(300) % 20 == 0)
    assert "shows no size to be good" in str(ins.choose([(X, Y)], 32, task=task))
    with pytest.raises(ins.InputError, match=r"no size to be good.* --size \d"):
        ins.choose([(X, Y)], 32, task=task, write=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_later_releases_scores_are_those_of_the_two_files(tmp_path):
    newer = retrained(Y, 2, noise=0.5)
    ins.choose([(X, Y)], 16, size=(16, 1), write=tmp_path / "first")
    report = ins.choose([(Y, newer)], 16, previous=tmp_path / "first", write=tmp_path / "second")
    first, second = (ins.load(tmp_path / name).vectors for name in ("first", "second"))
    found = report["candidates"][sizes(report).index((16, 1))]
    assert found["fidelity"] == pytest.approx(100 * ins.knn_overlap(newer, second))
    assert found["measures"]["knn_overlap"] == pytest.approx(ins.knn_overlap(first, second))


@pytest.mark.parametrize("name", ["x.parquet", "x.NPY", "x.vec.gz"])
def test_no_file_is_written_under_another_formats_name(tmp_path, name):
    with pytest.raises(ins.InputError, match=r"Name it x.*\.safetensors"):
        ins.choose([(X, Y)], 16, write=tmp_path / name)
    with pytest.raises(ins.InputError, match=r"Name it x.*\.npz"):
        ins.compare(X, Y, write_adapter=tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("bits", [1, 3, 8, 11, 32])
def test_the_file_is_aligned_and_really_packed(tmp_path, bits):
    x, y = X[:, :5], retrained(X[:, :5], 1)
    ins.choose([(x, y)], 5 * bits, size=(5, bits), write=tmp_path / "out")
    expected = ins.quantize(ins.align(y, to=x), bits, ins.best_clip(x, bits))
    np.testing.assert_allclose(ins.load(tmp_path / "out").vectors, expected, atol=1e-6)
    assert load_file(tmp_path / "out")["codes"].nbytes == 300 * np.ceil(5 * bits / 8)


def test_releases_keep_their_frame_levels_and_most_codes(tmp_path):
    paths, sources = [tmp_path / str(i) for i in range(3)], [X, Y, retrained(Y, 2)]
    sources.append(retrained(sources[2], 3))
    ins.choose([(X, Y)], 24, size=(12, 2), write=paths[0])
    for i in (1, 2):
        report = ins.choose([(sources[i], sources[i + 1])], 24, write=paths[i], previous=paths[i - 1])
        last, this = (ins.load(path).vectors for path in paths[i - 1 : i + 1])
        changes = report["written"]["previous"]
        assert changes["changed"] == pytest.approx(100 * np.mean(last != this))
        assert 0 < changes["changed"] < changes["changed_unsticky"] / 1.5 < 20
        assert set(this.ravel()) == set(last.ravel())
        assert report["notes"] == []


def test_a_release_from_another_source_is_matched_by_its_words(tmp_path):
    ins.choose([(X, Y)], 32, size=(16, 2), write=tmp_path / "first")
    old, new = (
        ins.Embedding([*map(str, range(299, 0, -1)), "fresh"], retrained(Y, seed)[::-1]) for seed in (2, 3)
    )
    report = ins.choose([(old, new)], 32, write=tmp_path / "second", previous=tmp_path / "first")
    assert "was not made from" in report["notes"][0]
    assert report["written"]["previous"]["changed"] < 10
    assert ins.load(tmp_path / "second").words == new.words


def test_version_1_opens():
    found = ins.load(VERSION_1)
    assert found.words == ["otter", "café", "salt marsh"]
    assert found.vectors.tolist() == [[-7, -5, -3], [-1, 1, 3], [5, 7, -7]]


def test_a_newer_or_damaged_file_is_refused(tmp_path):
    content = VERSION_1.read_bytes()
    for cause, changed in {
        "version 3": content.replace(b'version\\": 1', b'version\\": 3'),
        "checksum": content.replace(b"otter", b"utter"),
        "damaged": content[:-1],
    }.items():
        (tmp_path / "file").write_bytes(changed)
        with pytest.raises(ins.InputError, match=cause):
            ins.load(tmp_path / "file")


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("full")

    (tmp_path / "out").write_text("earlier")
    monkeypatch.setattr(packed.Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="full"):
        ins.choose([(X, Y)], 2, write=tmp_path / "out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("cause", "pairs", "options"),
    [
        ("Nothing fits in 8 bits", [(X, Y), (X[:, :9], Y[:, :9])], {}),
        ("Two pairs have dimension 16", [(X, Y), (X, Y)], {}),
        ("then the new one of the same dimension", [(X, X[:, :4]), (Y, Y[:, :4])], {}),
        ("over the budget", [(X, Y)], {"size": (16, 1)}),
        ("list of \\(old, new\\) pairs", (X, Y), {}),
        ("needs --write", [(X, Y)], {"previous": VERSION_1}),
        ("is not replaced", [(X, Y)], {"previous": "last", "write": "./last"}),
    ],
)
def test_bad_requests_are_refused(cause, pairs, options):
    with pytest.raises(ins.InputError, match=cause):
        ins.choose(pairs, 8, **options)


def test_the_command(command, tmp_path):
    for name, vectors in {"old.npy": X, "new.npy": Y}.items():
        np.save(tmp_path / name, vectors)
    line = ["choose", "--budget", "16", "old.npy", "new.npy", "--json", "--write"]
    assert command(*line, "new.npy", cwd=tmp_path).returncode == 2
    np.testing.assert_array_equal(np.load(tmp_path / "new.npy"), Y)
    report = json.loads(command(*line, "out", "--size", "5x3", "--html", "page", cwd=tmp_path).stdout)
    assert report["chosen"] == {"dim": 5, "bits": 3}
    assert ins.load(tmp_path / "out").vectors.shape == (300, 5)
    assert "<td>5x3" in (tmp_path / "page").read_text()


def test_no_flipped_bit_of_a_header_changes_what_loads(tmp_path):
    path = tmp_path / "release"
    ins.choose([(X[:40, :4], Y[:40, :4])], 8, size=(4, 2), write=path)
    content, right = path.read_bytes(), ins.load(path).vectors
    for byte in range(8 + int.from_bytes(content[:8], "little")):
        flipped = bytearray(content)
        flipped[byte] ^= 1
        path.write_bytes(flipped)
        with contextlib.suppress(ins.InputError):
            np.testing.assert_array_equal(packed.read_packed(path, "release").vectors(), right)


@pytest.mark.parametrize("bits", [1, 4])
@pytest.mark.parametrize("scale", [0.01, 0.6, 30])
def test_the_new_vectors_lengths_do_not_decide_how_many_codes_change(tmp_path, bits, scale):
    first, other = tmp_path / "first", retrained(Y, 2, noise=1)
    ins.choose([(X, Y)], 64, size=(16, bits), write=first)
    length = np.linalg.norm(Y) / np.linalg.norm(other)
    same, scaled = (
        ins.choose([(Y, other * length * by)], 64, previous=first, write=tmp_path / "next")
        for by in (1, scale)
    )
    assert scaled["written"]["previous"]["changed"] == pytest.approx(
        same["written"]["previous"]["changed"], abs=1.5
    )
    assert (same["notes"], "no longer fits" in scaled["notes"][0]) == ([], True)


def test_a_first_release_is_scaled_to_the_old_levels(tmp_path):
    report = ins.choose([(X, Y / 100)], 64, size=(16, 4), write=tmp_path / "out")
    assert np.abs(ins.load(tmp_path / "out").vectors - X).mean() < 0.25
    assert "scaled" in report["notes"][0]
