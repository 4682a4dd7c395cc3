import copy

import numpy as np
import pytest
import torch

from instability.machine.onednn import beats_numpy, has_onednn
from instability.models.fast_layers import speed_up


@pytest.mark.parametrize("shape", [(7, 150), (3, 4, 150)])
def test_outputs_and_gradients_are_those_of_torch(shape):
    torch.manual_seed(0)
    layers = torch.nn.Linear(150, 250), torch.nn.Tanh(), torch.nn.Linear(250, 140, bias=False)
    plain = torch.nn.Sequential(*layers, torch.nn.Linear(140, 2))
    inputs, found = torch.randn(shape, requires_grad=True), []
    fast = speed_up(copy.deepcopy(plain), "cpu")
    assert ["forward" in vars(layer) for layer in fast] == [has_onednn(), False, has_onednn(), False]
    for model in (plain, fast):
        outputs = model(inputs)
        found.append([outputs, *torch.autograd.grad(outputs.square().sum(), [inputs, *model.parameters()])])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(
    ("extensions", "is_wide"),
    [
        ({"found": ["X86_V3"]}, False),
        ({}, False),
        ({"found": ["X86_V4"]}, True),
        ({"found": ["AVX512_SKX"]}, True),
    ],
)
def test_onednn_replaces_numpy_only_with_avx512(monkeypatch, extensions, is_wide):
    monkeypatch.setattr(np, "show_config", lambda mode: {"SIMD Extensions": extensions})
    assert beats_numpy() == (is_wide and has_onednn())
