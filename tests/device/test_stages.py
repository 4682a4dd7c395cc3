"""Every stage that can use a card runs on the pretend one, which catches a tensor on the wrong device."""

import importlib
import pkgutil
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import instability_sections
from instability.jobs import runner
from instability.jobs.stages import Stage, in_order
from instability.jobs.store import Store
from instability_sections.bert.models import states
from instability_sections.bert.models.network import new_bert
from instability_sections.kge.models.transe import initial_model, sgd_steps
from pretend_card import WrongDevice, pretend_card

EXPERIMENTS = ("entities", "measures", "theory", "kge", "bert", "swap", "retrained", "robustness", "search")
BRIEF = {
    "ner_epochs": 1,
    "ner_sentences": 20,
    "crf_sentences": 20,
    "cnn_sentences": 20,
    "finetune_sentences": 20,
}
BRIEF |= {"ner_rates": [0.01, 0.03], "cnn_rates": [0.01, 0.03], "kge_epochs": 1, "kge_batches": 2}
BRIEF |= {"bert_steps": 2, "bert_layers": 1, "bert_settling_rounds": 1, "bert_dropout": 0.1}
BRIEF |= {"algorithms": ["mc"], "ner_algorithms": ["mc"], "robust_algorithms": ["mc"], "dims": [8]}


@pytest.fixture
def targets(tiny_study, small_bert, tmp_path):
    """A job of each stage that can use a card, for each kind of model that it trains."""
    rows = "".join(f"a{i % 9} b{i % 7} c{i % 5} a{i % 2},{i % 2}\n" for i in range(100))
    (tmp_path / "few.csv").write_text(f"text,label\n{rows}")
    brief, two = BRIEF | {"tasks": [str(tmp_path / "few.csv")]}, [str(small_bert)] * 2
    published = {"bert_start": two[0], "bert_swap": two, "retrained_models": two, "search_encoders": two}
    plan = tiny_study(**brief, **published).plan(*EXPERIMENTS)
    plan += tiny_study(**brief, bert_attention="local").plan("bert")
    jobs = [job for job in in_order(each.job for each in plan) if job.stage.card_seconds]
    kinds = [(job.stage, *map(job.settings.get, ("kind", "crf", "attention"))) for job in jobs]
    return list(dict(zip(kinds[::-1], jobs[::-1], strict=True)).values())


@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
def test_every_stage_keeps_its_tensors_where_they_belong(cards, in_process, targets, tmp_path, monkeypatch):
    cards(1)
    launched, compute = Counter(), runner._compute

    def on_the_pretend_card(stage, calls, drafts, store, device):
        with nullcontext() if device == "cpu" else pretend_card() as card:
            compute(stage, calls, drafts, store, device)
        launched[stage.name] += card.launched if card else 0

    monkeypatch.setattr(runner, "_compute", on_the_pretend_card)
    runner.run(targets, Store(tmp_path), "cuda", 1)
    found = pkgutil.walk_packages(instability_sections.__path__, "instability_sections.")
    protocols = [importlib.import_module(module.name) for module in found if ".protocol" in module.name]
    stages = [value for module in protocols for value in vars(module).values() if isinstance(value, Stage)]
    assert set(+launched) == {stage.name for stage in stages if stage.card_seconds}
    assert {"search vectors", "search sizes", "search reports"} <= set(+launched)


@pytest.mark.gpu
def test_every_stage_repeats_itself_on_cuda(targets, tmp_path):
    stores = [Store(tmp_path / name) for name in "ab"]
    for store in stores:
        runner.run(targets, store, "cuda", 1)
    for job in targets:
        first, second = (store.artifact(job.key).manifest for store in stores)
        assert first["device"].startswith("cuda")
        assert first["files"] == second["files"], job


def transe(device):
    triples = np.array([[0, 0, 1], [1, 0, 2]], np.int32)
    sgd_steps(triples, 3, 0, 0.1, 1, 1, device=device)(initial_model(3, 1, 4, 0), range(1))


def bert(device):
    list(states.token_states(new_bert(9, 4, 1, 4, 0, 0, device, "local").bert, [[2, 7, 3]], device))


def deaf(factory):
    return lambda *arguments, device=None, **keywords: factory(*arguments, **keywords)


@pytest.mark.parametrize(
    ("work", "target", "fault"),
    [
        pytest.param(bert, "torch.arange", deaf(torch.arange), id="made on the host"),
        pytest.param(bert, "torch.nn.Module.to", lambda model, device: model, id="a model that is not moved"),
        pytest.param(bert, f"{states.__name__}.to_device", lambda ids, _: torch.tensor(ids), id="an input"),
        pytest.param(bert, f"{states.__name__}.to_numpy", np.asarray, id="not brought back"),
        pytest.param(transe, "torch.zeros_like", lambda like: torch.zeros(like.shape), id="a buffer"),
    ],
)
def test_a_planted_fault_passes_on_the_cpu_and_is_caught_on_the_pretend_card(
    monkeypatch, work, target, fault
):
    with pretend_card():
        work("cuda")
    monkeypatch.setattr(target, fault)
    work("cpu")
    with pretend_card(), pytest.raises(WrongDevice):
        work("cuda")


def test_what_cuda_allows_is_allowed():
    with pretend_card():
        there, here = torch.ones(3, device="cuda"), torch.zeros(3)
        there[torch.tensor([0])] = torch.tensor(2.0)
        assert here.copy_(there * torch.tensor(2.0)).numpy().tolist() == [4, 2, 2]
        with pytest.raises(WrongDevice):
            here[there.long()]
