import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import instability as ins

X = np.random.default_rng(0).standard_t(5, (400, 10))


@pytest.mark.parametrize("bits", [1, 2, 3, 8])
def test_entries_go_to_the_nearest_of_the_even_levels(bits):
    levels = np.linspace(-1.5, 1.5, 2**bits)
    nearest = levels[np.abs(X[..., None] - levels).argmin(axis=-1)]
    np.testing.assert_allclose(ins.quantize(X, bits, clip=1.5), nearest, atol=1e-12)


def test_32_bits_is_an_unchanged_copy():
    result = ins.quantize(X, 32, clip=0.1)
    assert np.array_equal(result, X)
    assert not np.shares_memory(result, X)


def test_one_bit_clip_is_the_mean_size():
    assert ins.best_clip(X, 1) == pytest.approx(np.abs(X).mean())


@pytest.mark.parametrize("bits", [2, 4, 8, 16])
def test_best_clip_is_as_good_as_a_fine_search(bits):
    def error(clip):
        return np.sum((ins.quantize(X, bits, clip) - X) ** 2)

    searched = min(map(error, np.linspace(0.1, np.abs(X).max(), 300)))
    assert error(ins.best_clip(X, bits)) <= searched * (1.001 if bits < 8 else 1.05)


@pytest.mark.parametrize("bits", [1, 2, 4])
@pytest.mark.parametrize("scale", [0.002, 1e-12, 1e9])
def test_codes_are_the_same_at_any_scale(bits, scale):
    np.testing.assert_allclose(ins.quantize(X * scale, bits) / scale, ins.quantize(X, bits), rtol=1e-6)


def test_zeros_and_integers():
    assert not ins.quantize(np.zeros((3, 2)), 2).any()
    assert ins.quantize(np.array([[-128, 126]], np.int8), 1).tolist() == [[-127, 127]]


@pytest.mark.parametrize(
    ("bits", "clip"), [(0, None), (17, None), (2.0, None), (True, None), (2, -1), (2, np.nan)]
)
def test_bad_settings_are_refused(bits, clip):
    with pytest.raises(ins.InputError, match="bits" if clip is None else "clip"):
        ins.quantize(X, bits, clip)


def test_align_solves_procrustes():
    random = np.random.default_rng(1)
    y = (X + 0.3 * random.standard_normal(X.shape)) @ np.linalg.qr(random.standard_normal((10, 10)))[0]
    np.testing.assert_allclose(ins.align(y, to=X), y @ orthogonal_procrustes(y, X)[0], atol=1e-10)
    assert np.array_equal(ins.align(X, to=X), X)


def test_align_widens_without_changing_inner_products():
    aligned = ins.align(X[:, :4], to=X)
    assert aligned.shape == X.shape
    assert ins.pip_loss(aligned, X[:, :4]) < 1e-9
