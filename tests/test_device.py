"""The torch paths against the CPU's. They run on torch's CPU everywhere, and on CUDA where there is one."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import Future

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import instability as ins
from instability.jobs import workers
from instability.jobs.runner import run
from instability.jobs.store import Store
from instability.machine import device as machine
from instability.measures import MEASURES, measure_all
from instability.measures.eigenspace import prepare_anchors
from instability.measures.knn import nearest_neighbours
from instability.measures.pair import Matrix, Pair
from instability.models.bags import look_up
from instability.models.linear import Examples, Training, fit_compiled
from instability_sections.bert.models.network import Masking, new_bert, pretrain
from instability_sections.bert.models.states import token_states
from instability_sections.kge.models.links import rank_triples
from instability_sections.kge.models.transe import TransE, initial_model, sgd_steps
from instability_sections.robustness.models import train_classifier
from instability_sections.theory import models as proposition
from instability_sections.words.models.linear_torch import fit_batched
from instability_sections.words.models.tagger import TaggedSentences, train_tagger
from toy_stages import number

DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
RANDOM = np.random.default_rng(0)
FEATURES = [RANDOM.standard_normal((120, dim), np.float32) for dim in (3, 10)]
LABELS, SPLITS = RANDOM.integers(3, size=120), np.arange(120) % 3
SENTENCES = look_up([["abc"[label]] * (1 + i % 2) for i, label in enumerate(LABELS)], "abc")
RANDOM_LABELS, TRIPLES = (
    RANDOM.standard_normal((120, 4)),
    RANDOM.integers([30, 3, 30], size=(200, 3), dtype=np.int32),
)
VECTORS = np.eye(3, dtype=np.float32)


def measures(device):
    x, y = FEATURES[1], np.c_[FEATURES[0], FEATURES[0]]  # y is rank-deficient, to take the fallback too
    found = measure_all(Pair(ins.quantize(x, 1), y, device), prepare_anchors((x, y), device), 20, 50, 0)
    return np.concatenate([values.ravel() for values in found.values()])


def linear(device):
    models = fit_batched(FEATURES, Examples.of(LABELS, SPLITS, True), Training(0.01, 3, 16, 0, 1), device)
    return np.concatenate([np.r_[model.weights.ravel(), model.errors] for model in models])


def tagger(device, crf=False):
    data = TaggedSentences(SENTENCES, SENTENCES.tokens.astype(np.int64), ["B-X", "B-Y", "O"], SPLITS)
    settings = {
        "rate": 0.05,
        "optimizer": "adam",
        "epochs": 4,
        "batch": 8,
        "patience": 3,
        "anneal": 0.5,
        "min_rate": 0,
    }
    shape = {"hidden": 4, "layers": 1, "word_dropout": 0, "locked_dropout": 0, "crf": crf}
    return train_tagger(VECTORS, data, 0, device, clip_norm=5, **settings, **shape)


def crf(device):
    return tagger(device, crf=True)


def classifier(device, **shape):
    settings = {
        "rate": 0.05,
        "epochs": 4,
        "batch": 8,
        "most_sentences": 0,
        "kind": "cnn" if shape else "finetune",
    }
    return train_classifier(VECTORS, SENTENCES, LABELS, SPLITS, 0, device, **settings, **shape)


def cnn(device):
    return classifier(device, widths=(3,), channels=8, dropout=0)


def bert(device):
    model = new_bert(50, 8, 1, 8, 0, 0, device)
    loss = pretrain(model, np.arange(500) % 45 + 5, Masking(4, 8, 0.15, 50), 3, 0.001, 0, device)[1]
    return np.r_[loss, next(token_states(model.bert, [[2, 7, 3]], device))[1].ravel()]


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


TORCH_PATHS = pytest.mark.parametrize(
    "path", [measures, theory, transe, linear, tagger, crf, classifier, cnn, bert]
)


@DEVICES
def test_the_measures_equal_numpys(device):
    np.testing.assert_allclose(measures(device), measures(None), atol=1e-9)


@DEVICES
@pytest.mark.parametrize(("path", "tolerance"), [(theory, 1e-9), (transe, 1e-5)])
def test_the_theory_check_and_transe_equal_the_cpus(device, path, tolerance):
    np.testing.assert_allclose(path(device), path(None), atol=tolerance)


@DEVICES
@pytest.mark.parametrize("k", [1, 30, 398])
def test_a_short_list_from_the_device_keeps_the_rule_for_ties(device, k):
    signs = np.sign(np.random.default_rng(0).standard_normal((400, 3)))
    signs[7] = 0
    found, expected = (nearest_neighbours(Matrix(signs, "x", on), np.arange(7), k) for on in (device, None))
    assert np.array_equal(found, expected)


@DEVICES
@pytest.mark.parametrize("name", MEASURES)
def test_a_public_measure_leaves_a_gpus_tensors_there(device, name, monkeypatch):
    x, y = FEATURES[1], FEATURES[1] ** 3
    expected, tensors = MEASURES[name].function(x, y), [torch.tensor(m, device=device) for m in (x, y)]
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    to_host, sizes = torch.Tensor.cpu, []
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: (sizes.append(tensor.shape), to_host(tensor))[1])
    assert MEASURES[name].function(*tensors) == pytest.approx(expected)
    assert sizes
    assert not {x.shape, (len(x), len(x))} & set(sizes)
    with pytest.raises(ins.InputError, match="non-finite value"):
        MEASURES[name].function(tensors[0], tensors[1] / 0)


@pytest.mark.slow
def test_the_gpu_script_needs_neither_gensim_nor_jupyter_nor_an_install(request):
    absent = (
        "gensim jupyter_client IPython papermill pydantic loky platformdirs nervaluate torchcrf smart_open"
    )
    code = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent.split()})); "
        "sys.argv[1:] = ['--device', 'cpu', '--size', '0.02']; runpy.run_path('benchmarks/gpu.py', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=request.config.rootpath, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("×") == 9


@DEVICES
def test_the_batched_linear_models_equal_the_compiled_ones(device):
    models = [
        fit_compiled(f, Examples.of(LABELS, SPLITS, True), Training(0.01, 3, 16, 0, 1)) for f in FEATURES
    ]
    np.testing.assert_allclose(
        linear(device), np.concatenate([np.r_[m.weights.ravel(), m.errors] for m in models]), atol=1e-5
    )


@pytest.mark.gpu
@TORCH_PATHS
def test_cuda_repeats_exactly_and_agrees_with_the_cpu(path):
    first = path("cuda")
    assert np.array_equal(first, path("cuda"))
    np.testing.assert_allclose(first, path("cpu"), atol=1e-2)


class StrayTensors(TorchFunctionMode):
    """Records where the library makes a tensor without naming its device, or passes torch a NumPy array."""

    FACTORIES = (
        "tensor",
        "as_tensor",
        "zeros",
        "ones",
        "empty",
        "full",
        "arange",
        "eye",
        "rand",
        "randn",
        "randint",
    )

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, caller = keywords or {}, sys._getframe(1)
        name = getattr(function, "__name__", "")
        if caller.f_globals["__name__"].startswith("instability"):
            is_stray = (
                "device" not in keywords
                if name in self.FACTORIES
                else any(isinstance(a, np.ndarray) for a in arguments)
            )
            # A model's first weights are made on the CPU on purpose, and then moved.
            if is_stray and caller.f_code.co_name != "_with_unknown":
                self.found.add(f"{caller.f_code.co_name}: {name}")
        return function(*arguments, **keywords)


@TORCH_PATHS
def test_every_tensor_is_made_on_the_device_that_was_asked_for(path):
    with StrayTensors() as strays:
        path("cpu")
    assert not strays.found


def test_a_stray_tensor_is_caught():
    with StrayTensors() as strays:
        exec(
            "torch.zeros(2).add(1)[numpy.arange(1)]",
            {"__name__": "instability.x", "torch": torch, "numpy": np},
        )
    assert strays.found == {"<module>: zeros", "<module>: __getitem__"}


@pytest.fixture
def cards(monkeypatch):
    """`cards(count, works)` pretends that this machine has a driver and so many GPUs."""

    def pretend(count, works=True):
        def is_available():
            if not works:
                warnings.warn("The driver is too old.", stacklevel=1)
            return works and count > 0

        monkeypatch.setattr(machine, "_has_nvidia_driver", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "is_available", is_available)
        monkeypatch.delenv("CUBLAS_WORKSPACE_CONFIG", raising=False)
        machine._working_cards.cache_clear()

    yield pretend
    machine._working_cards.cache_clear()


def test_auto_takes_a_gpu_when_there_is_one(cards):
    for count, expected in ((0, "cpu"), (1, "cuda")):
        cards(count)
        assert machine.resolve_device("auto") == expected
    assert os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"
    assert not machine.fallback_note("auto")
    with pytest.raises(ins.InputError, match="'cuda:1' is not there"):
        machine.resolve_device("cuda:1")


def test_a_driver_that_is_too_old_means_the_cpu_and_a_note(cards):
    cards(2, works=False)
    assert machine.resolve_device("auto") == "cpu"
    assert "The driver is too old" in machine.fallback_note("auto")
    with pytest.raises(ins.InputError, match="The driver is too old"):
        machine.resolve_device("cuda")


def test_gpu_jobs_spread_over_the_cards_and_leave_the_other_workers_to_the_cpu(cards, monkeypatch):
    cards(2)
    monkeypatch.setattr(workers._LocalWorkers, "submit", lambda *arguments: Future())
    with workers.workers_for(6, "auto", None) as pool:
        places = []
        for on_gpu in (True, True, False, True, True, True, False, False):
            places.append(pool.free_place(on_gpu))
            if places[-1]:
                pool.submit(places[-1], print)
    assert places == ["cuda:0", "cuda:1", "cpu", "cuda:0", "cuda:1", None, "cpu", None]


def test_a_job_that_uses_no_gpu_is_recorded_on_the_cpu(cards, tmp_path):
    cards(1)
    store, job = Store(tmp_path), number(value=1)
    run([job], store, "cuda", 1)
    assert store.artifact(job.key).manifest["device"] == "cpu"


@DEVICES
def test_a_batched_model_does_not_depend_on_its_company(device):
    examples, training = Examples.of(LABELS, SPLITS, True), Training(0.01, 2, 16, 0, 1, "best")
    alone = fit_batched(FEATURES[:1], examples, training, device)[0]
    among = fit_batched([*FEATURES[::-1], np.tile(FEATURES[1], 110)], examples, training, device)[1]
    assert np.array_equal(alone.weights, among.weights)
