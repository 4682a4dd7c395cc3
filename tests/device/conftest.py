import warnings
from concurrent.futures import Executor, Future

import pytest
import torch

from instability.jobs import workers
from instability.machine import device as machine
from synthetic import TOPICS, word


@pytest.fixture
def cards(monkeypatch):
    """`cards(count)` pretends that this machine has a driver and so many GPUs. It returns those that get opened.

    A card in `too_old` is listed by torch and runs no kernel. With `old_driver`, torch warns and offers none.
    """

    def pretend(count, too_old=(), old_driver=False, free_bytes=2**34):
        opened, ones = [], torch.ones

        def is_available():
            if old_driver:
                warnings.warn("The driver is too old.", stacklevel=1)
            return count > 0 and not old_driver

        def fault_of(card):
            def ones_there(*size, device):
                opened.append(device)
                if device in too_old:
                    raise RuntimeError("CUDA error: no kernel image is available\nSome advice on debugging.")
                return ones(*size)

            with monkeypatch.context() as patch:
                patch.setattr(torch, "ones", ones_there)
                return probe(card)

        def card_count():
            with monkeypatch.context() as patch:
                patch.setattr(torch.cuda, "device_count", lambda: count)
                patch.setattr(torch.cuda, "is_available", is_available)
                return counter()

        forget()
        monkeypatch.setattr(machine, "_has_nvidia_driver", lambda: True)
        monkeypatch.setattr(machine, "_card_count", card_count)
        monkeypatch.setattr(machine, "_fault_of", fault_of)
        monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_bytes, 2**34))
        monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", "")
        monkeypatch.delenv("CUBLAS_WORKSPACE_CONFIG")
        return opened

    counter, probe = machine._card_count, machine._fault_of

    def forget():
        for cached in (counter, probe, machine._say_once):
            cached.cache_clear()

    yield pretend
    forget()


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """A folder like a published BERT's, with random weights."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    folder, words = (
        tmp_path_factory.mktemp("bert"),
        [word(t, rank) for t in range(TOPICS) for rank in range(9)],
    )
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer({piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 128, "num_attention_heads": 4, "num_hidden_layers": 1}
    torch.manual_seed(0)
    BertForMaskedLM(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return folder


class _ThisProcess(Executor):
    def __init__(self, count):
        pass

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


@pytest.fixture
def in_process(monkeypatch):
    """Jobs run here, where the pretence holds, and no worker has to start."""
    monkeypatch.setattr(workers, "_LocalWorkers", _ThisProcess)
