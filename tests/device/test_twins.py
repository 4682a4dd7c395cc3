"""What has a path for a card beside the CPU's own must agree with it: on the pretend card, and on CUDA."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

import instability as ins
from instability.measures import MEASURES, measure_all
from instability.measures.eigenspace import prepare_anchors
from instability.measures.knn import nearest_neighbours
from instability.measures.pair import Matrix, Pair
from instability_sections.kge.models.links import rank_triples
from instability_sections.kge.models.transe import TransE, initial_model, sgd_steps
from instability_sections.theory import models as proposition
from pretend_card import pretend_card

RANDOM = np.random.default_rng(0)
FEATURES = [RANDOM.standard_normal((120, dim), np.float32) for dim in (3, 10)]
RANDOM_LABELS, TRIPLES = (
    RANDOM.standard_normal((120, 4)),
    RANDOM.integers([30, 3, 30], size=(200, 3), dtype=np.int32),
)


@pytest.fixture(params=["pretend", pytest.param("real", marks=pytest.mark.gpu)])
def device(request):
    with pretend_card() if request.param == "pretend" else nullcontext():
        yield "cuda"


def measures(device):
    x, y = FEATURES[1], np.c_[FEATURES[0], FEATURES[0]]  # y is rank-deficient, to take the fallback too
    found = measure_all(Pair(ins.quantize(x, 1), y, device), prepare_anchors((x, y), device), 20, 50, 0)
    return np.concatenate([values.ravel() for values in found.values()])


def theory(device):
    x, y = FEATURES[1], np.c_[FEATURES[0], FEATURES[0]]
    dense = proposition.dense_instability(x, y, proposition.dense_covariance((x, y), 2, device), device)
    return np.r_[dense, *(proposition.squared_gaps(x, y, RANDOM_LABELS, ridge, device) for ridge in (0, 3))]


def transe(device):
    model, triples = initial_model(30, 3, 9, 0), TRIPLES
    model = sgd_steps(triples[:60], 30, 0, 0.02, 0.5, 7, device=device)(model, range(3))
    tied = TransE(ins.quantize(model.entities, 1), ins.quantize(model.relations, 1))
    ranks = [list(vars(rank_triples(m, triples[40:], triples, device)).values()) for m in (model, tied)]
    return np.r_[model.entities.ravel(), model.relations.ravel(), np.ravel(ranks)]


def test_the_measures_equal_numpys(device):
    np.testing.assert_allclose(measures(device), measures(None), atol=1e-9)


@pytest.mark.parametrize(("path", "tolerance"), [(theory, 1e-9), (transe, 1e-5)])
def test_the_theory_check_and_transe_equal_the_cpus(device, path, tolerance):
    np.testing.assert_allclose(path(device), path(None), atol=tolerance)


@pytest.mark.parametrize("k", [1, 30, 398])
def test_a_short_list_from_the_device_keeps_the_rule_for_ties(device, k):
    signs = np.sign(np.random.default_rng(0).standard_normal((400, 3)))
    signs[7] = 0
    found, expected = (nearest_neighbours(Matrix(signs, "x", on), np.arange(7), k) for on in (device, None))
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("name", MEASURES)
def test_a_public_measure_leaves_a_gpus_tensors_there(device, name, monkeypatch):
    x, y = FEATURES[1], FEATURES[1] ** 3
    expected, tensors = MEASURES[name].function(x, y), [torch.tensor(m, device=device) for m in (x, y)]
    to_host, sizes = torch.Tensor.numpy, []
    monkeypatch.setattr(
        torch.Tensor, "numpy", lambda tensor: (sizes.append(tensor.shape), to_host(tensor))[1]
    )
    assert MEASURES[name].function(*tensors) == pytest.approx(expected)
    assert sizes
    assert not {x.shape, (len(x), len(x))} & set(sizes)
    with pytest.raises(ins.InputError, match="non-finite value"):
        MEASURES[name].function(tensors[0], tensors[1] / 0)
