"""A compiled loop has a scalar twin that runs when its arrays lie close together. Both must give the same bits."""

import numpy as np
import pytest
from scipy import sparse

from instability.models.linear import Examples, Training, fit_compiled
from instability_sections.kge.models.draws import TripleDraws
from instability_sections.kge.models.transe import initial_model, train_epochs
from instability_sections.words.models.factorize import train_glove, train_mc

COUNTS = sparse.csr_array(np.array([[0, 9.0, 1.5], [0, 0, 1.1], [0, 0, 7.0]]))


def mc(dim):
    return train_mc(COUNTS, dim, 0, epochs=20, rate=0.1, batch=1, decay_epochs=9, tolerance=0, floor=0)


def glove(dim):
    return train_glove(COUNTS, dim, 0, epochs=20, rate=0.1, x_max=10, alpha=0.75, floor=0)


def transe(dim):
    draws = TripleDraws(np.array([[0, 0, 1]], np.int32), 2, 1)
    return train_epochs(initial_model(2, 1, dim, 0), map(draws.plain, [0] * 9, range(9)), 0.01, 9).entities


def linear(dim):
    examples = Examples.of(np.arange(8) % 2, np.zeros(8, int))
    features = np.random.default_rng(0).normal(size=(8, dim))
    return fit_compiled(features, examples, Training(0.1, 3, 2, 0, 0)).weights


@pytest.mark.parametrize("train", [mc, glove, transe, linear])
@pytest.mark.parametrize("dim", [4, 8, 16, 40])
def test_a_result_does_not_depend_on_where_its_arrays_lie(train, dim):
    random, held, results = np.random.default_rng(0), [], set()
    for _ in range(200):
        # Keeping these, and the results, makes the allocator hand out new places.
        held += [np.empty(size, np.float32) for size in random.integers(1, 40, random.integers(6))]
        held += [bytearray(600), train(dim)]
        results.add(held[-1].tobytes())
    assert len(results) == 1
