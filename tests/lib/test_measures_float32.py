"""Large matrices take short cuts through float32. Each is held against float64, on synthetic data."""

import numpy as np
import pytest

import instability as ins
from instability.measures import float32, measure_all
from instability.measures.displacement import word_displacements
from instability.measures.eigenspace import prepare_anchors
from instability.measures.pair import Matrix, Pair


@pytest.fixture
def all_is_large(monkeypatch):
    return lambda: monkeypatch.setattr(float32, "WORTH_THE_CARE", 0)


def related(noise=0.3, mean=0):
    shared, own = np.random.default_rng(0).standard_normal((2, 1500, 24)) * np.geomspace(1, 0.1, 24)
    return (shared + mean).astype(np.float32), (shared + mean + noise * own).astype(np.float32)


@pytest.mark.parametrize("largest_k", [5, 200])
@pytest.mark.parametrize(
    ("bits", "noise", "mean"),
    [(1, 0.3, 0), (4, 0.3, 0), (8, 0.3, 0), (16, 0.3, 0), (32, 0.3, 0), (32, 1e-4, 0), (32, 0.3, 100)],
)
def test_values_and_rankings_are_those_of_float64(all_is_large, bits, noise, mean, largest_k):
    full = related(noise, mean)
    x, y = (ins.quantize(side, bits, ins.best_clip(full[0], bits)) for side in full)
    expected = measure_all(Pair(x, y), prepare_anchors(full), largest_k, 100, 0)
    all_is_large()
    pair = Pair(x, y)
    found = measure_all(pair, prepare_anchors(full), largest_k, 100, 0)
    assert (pair.x.codes is not None) == (bits <= 8)
    np.testing.assert_array_equal(found["knn_curve"], expected["knn_curve"])
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-4, err_msg=name)


def test_codes_multiply_exactly_where_one_float32_sum_would_not(all_is_large):
    all_is_large()
    numbers = np.random.default_rng(0).choice([1, 251, 253, 255], (3001, 5))
    matrix = Matrix((numbers * 0.0123).astype(np.float32), "x")
    assert (numbers.T @ numbers).min() > float32.EXACT_UP_TO
    np.testing.assert_array_equal(matrix.gram, numbers.T @ numbers)


@pytest.mark.parametrize("entry", [1.001, 1e30, 0.5])
def test_one_late_entry_off_the_levels_rules_out_codes(entry):
    signs = np.sign(related()[0])
    assert float32.as_codes(signs)
    signs[-1, -1] = entry
    assert float32.as_codes(signs) is None


def test_tiny_and_zero_rows_keep_their_displacements(all_is_large):
    x, y = (side.astype(np.float64) for side in related())
    x[3] *= 1e-60
    y[4] = 0
    expected = word_displacements(Pair(x, y))
    all_is_large()
    np.testing.assert_allclose(word_displacements(Pair(x, y)), expected, rtol=1e-4)
