"""The embeddings here are synthetic."""

from itertools import cycle

import numpy as np
import pytest
from scipy.stats import ortho_group

import instability as ins

RANDOM = np.random.default_rng(0)
OLD = RANDOM.normal(size=(500, 12)) + 0.3
TURNED = 0.05 * OLD @ ortho_group.rvs(12, random_state=0) + 3


def test_a_turn_a_scale_and_a_common_mean_are_undone():
    adapter = ins.fit_adapter(TURNED[:400], to=OLD[:400])
    assert (adapter.method, adapter.score) == ("procrustes", 1)
    np.testing.assert_allclose(adapter(TURNED[400:]), OLD[400:], atol=1e-9)
    np.testing.assert_allclose(adapter(TURNED[450].tolist()), OLD[450], atol=1e-9)
    assert np.abs(ins.align(TURNED, to=OLD) - OLD).mean() > 1


def test_ridge_wins_where_the_map_is_no_rotation_and_dimensions_may_differ():
    new = OLD @ RANDOM.normal(size=(12, 20))
    adapter = ins.fit_adapter(new[:400], to=OLD[:400])
    assert (adapter.method, adapter.weight.shape) == ("ridge", (20, 12))
    np.testing.assert_allclose(adapter(new[400:]), OLD[400:], atol=0.05)
    with pytest.raises(ins.InputError, match="dimension 20, not 12"):
        adapter(OLD)


def test_the_score_is_from_rows_that_the_fit_did_not_see():
    """With more dimensions than rows, a ridge map fits unrelated vectors perfectly."""
    old, unrelated = np.random.default_rng(1).normal(size=(2, 200, 300))
    assert ins.fit_adapter(unrelated, to=old).score < 0.15


def test_embeddings_are_matched_by_word():
    words = [f"w{row}" for row in range(500)]
    adapter = ins.fit_adapter(ins.Embedding(words[:50:-1], TURNED[:50:-1]), to=ins.Embedding(words, OLD))
    np.testing.assert_allclose(adapter(TURNED), OLD, atol=1e-9)


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_extreme_values_align_and_adapt(size):
    turned = OLD @ ortho_group.rvs(12, random_state=1)
    np.testing.assert_allclose(ins.align(size * turned, to=size * OLD) / size, OLD, atol=1e-9)
    adapter = ins.fit_adapter(size * TURNED, to=size * OLD)
    np.testing.assert_allclose(adapter(size * TURNED) / size, OLD, atol=1e-9)
    for call in (ins.compare, lambda *pair: ins.choose([pair], 12)):
        with pytest.raises(ins.InputError, match=r"old( 1)? has values of about \de.200"):
            call(size * OLD, size * turned)


def test_the_file_needs_only_numpy_and_damage_is_refused(tmp_path):
    adapter, path = ins.fit_adapter(TURNED, to=OLD), tmp_path / "adapter.bin"
    adapter.save(path)
    with np.load(path) as file:
        content = dict(file)
    np.testing.assert_array_equal(TURNED @ content["weight"] + content["bias"], adapter(TURNED))
    np.testing.assert_array_equal(ins.load_adapter(path)(TURNED), adapter(TURNED))
    whole = path.read_bytes()
    for damaged in (whole[:-40], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:], b""):
        path.write_bytes(damaged)
        with pytest.raises(ins.InputError, match="damaged"):
            ins.load_adapter(path)
    np.savez(tmp_path / "later.npz", **content | {"version": 2})
    with pytest.raises(ins.InputError, match="version 2"):
        ins.load_adapter(tmp_path / "later.npz")


def test_a_change_to_any_byte_of_the_file_is_refused_or_harmless(tmp_path):
    adapter, path = ins.fit_adapter(TURNED[:, :2], to=OLD[:, :2]), tmp_path / "adapter.npz"
    adapter.save(path)
    whole, refused = path.read_bytes(), 0
    flags = whole.index(b"PK\1\2") + 8  # whose lowest bit says "encrypted"
    for place, mask in [(flags, 1), *zip(range(len(whole)), cycle((0x01, 0x0C, 0x80)))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ mask]) + whole[place + 1 :])
        try:
            found = ins.load_adapter(path)
        except ins.InputError:
            refused += 1
        else:
            np.testing.assert_equal(vars(found), vars(adapter))
    assert refused > len(whole) / 2


@pytest.mark.parametrize(
    "change", [{"version": np.inf}, {"version": 0}, {"weight": np.full((12, 12), np.nan)}, {"bias": [1.0]}]
)
def test_a_whole_file_with_wrong_content_is_refused(tmp_path, change):
    ins.fit_adapter(TURNED, to=OLD).save(tmp_path / "adapter.npz")
    with np.load(tmp_path / "adapter.npz") as file:
        np.savez(tmp_path / "changed.npz", **dict(file) | change)
    with pytest.raises(ins.InputError, match="damaged"):
        ins.load_adapter(tmp_path / "changed.npz")
