"""Where the commands for a user's own embeddings search and encode."""

import numpy as np
import pytest
import torch

import instability as ins
from instability.machine import device as machine
from instability.nearest import nearest
from instability_tool import encoding
from instability_tool.encoding import CachedEncoder
from instability_tool.search.index import search_device
from instability_tool.sides import Side
from pretend_card import pretend_card

TEXTS = ["a1 b2", "c3 a1 a4"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INSTABILITY_CACHE", str(tmp_path))


def test_small_work_opens_no_card(cards, small_bert):
    opened, vectors = cards(1), np.random.default_rng(0).standard_normal((2, 60, 4))
    old, new = (ins.Embedding(list(map(str, range(60))), side) for side in vectors)
    ins.compare(old, new, queries=(old, new))
    CachedEncoder(small_bert).encode(TEXTS, None, None)
    assert not opened


@pytest.mark.parametrize(
    ("queries", "cores", "free_bytes", "expected"),
    [(10**4, 2, 2**34, "cuda:0"), (10**4, 64, 2**34, None), (10, 2, 2**34, None), (10**4, 2, 2**28, None)],
)
def test_search_takes_a_card_that_has_room_and_beats_the_cores(
    cards, monkeypatch, queries, cores, free_bytes, expected
):
    cards(1, free_bytes=free_bytes)
    monkeypatch.setattr(machine.os, "cpu_count", lambda: cores)
    sides = [Side("side", [], np.broadcast_to(np.float32(1), (10**6, dim))) for dim in (4, 384)]
    assert search_device("auto", sides, queries) == expected


def test_an_encoder_that_does_not_fit_the_card_goes_on_with_the_cpu(cards, small_bert, monkeypatch, capsys):
    cards(1)
    monkeypatch.setattr(encoding, "_SECONDS_A_WEIGHT", 1)
    with pretend_card() as card:
        expected = CachedEncoder(small_bert).encode(TEXTS, "query", "")
    assert card.launched
    move = torch.nn.Module.to

    def to(model, device):
        if str(device).startswith("cuda"):
            raise torch.OutOfMemoryError("CUDA out of memory")
        return move(model, device)

    monkeypatch.setattr(torch.nn.Module, "to", to)
    with pytest.raises(ins.InputError, match="out of memory"):
        CachedEncoder(small_bert, "cuda").encode(TEXTS, "document", "")
    np.testing.assert_allclose(CachedEncoder(small_bert).encode(TEXTS, "document", ""), expected, atol=1e-6)
    assert "Going on with the CPU" in capsys.readouterr().err


@pytest.fixture
def hasty_caller():
    """Has asked torch for TF32 on a card, and for bfloat16 on the CPU."""
    torch.set_float32_matmul_precision("medium")
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_search_stays_exact_whatever_precision_the_caller_chose(hasty_caller, monkeypatch, device):
    random = np.random.default_rng(0)
    query = random.standard_normal((1, 64), np.float32)
    # Their cosines are 2e-5 apart or more, which float32 resolves and ten bits do not.
    aside = random.standard_normal((100, 64))
    aside -= aside @ query.T * query / np.sum(query**2)
    lengths = random.permutation(np.linspace(0.1, 0.2, 100))[:, None] * np.linalg.norm(query)
    documents = (query + lengths * aside / np.linalg.norm(aside, axis=1, keepdims=True)).astype(np.float32)
    multiply, seen = torch.Tensor.__matmul__, set()

    def watched(*both):
        seen.add(torch.backends.cuda.matmul.fp32_precision)
        return multiply(*both)

    monkeypatch.setattr(torch.Tensor, "__matmul__", watched)
    with torch.autocast(device, torch.bfloat16):
        assert nearest(query, documents, 100, device)[0].tolist() == np.argsort(lengths[:, 0]).tolist()
    assert seen == {"ieee"}
    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cuda.matmul.allow_tf32


def test_an_encoders_vectors_ignore_the_callers_precision(small_bert, hasty_caller):
    encoder = CachedEncoder(small_bert, "cpu")
    with torch.autocast("cpu", torch.bfloat16):
        hasty = encoder.encode(TEXTS, "query", "")
    torch.set_float32_matmul_precision("highest")
    assert np.array_equal(hasty, encoder.encode(TEXTS, "document", ""))
