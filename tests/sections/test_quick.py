"""What the default profile leaves out, and how a reader gets it back."""

from pathlib import Path

import pytest

from instability.data.models import HubModel
from instability.errors import InputError
from instability_sections.bert.params import SMALL_START
from instability_sections.bert.protocol.reach import within_reach
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy


@pytest.mark.parametrize(
    ("change", "switch"),
    [
        ({"ner_dims": 50}, "ner_algorithms"),
        ({"cnn_epochs": 5}, "robust_seeds"),
        ({"sensitivity_dims": "25,50"}, "sensitivity_seeds"),
    ],
)
def test_any_key_of_an_experiment_turns_it_on(change, switch):
    assert not getattr(load_params("quick"), switch)
    assert getattr(load_params("quick", change), switch)
    assert not getattr(load_params("quick", change | {switch: []}), switch)
    assert getattr(load_params("reference", change), switch) == getattr(load_params("reference"), switch)


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        ({"bert_widths": "128", "bert_steps": 5}, True),
        ({"bert_widths": [16, 32]}, False),
        ({"bert_tuning_width": 32}, False),
        ({"bert_layers": 3}, False),
        ({"bert_attention": "local"}, False),
        ({"bert_start": ""}, False),
    ],
)
def test_a_shape_that_the_small_start_lacks_trains_from_random_weights(change, is_kept):
    params = load_params("quick", change)
    expected = (SMALL_START, 5, (0.0003,)) if is_kept else ("", 600, (0.003,))
    assert (params.bert_start, params.bert_steps, params.bert_rates) == expected
    assert load_params("reference", {"bert_widths": [192]}).bert_start == load_params("reference").bert_start


def test_a_readers_own_bert_keys_outlast_the_small_start(tmp_path):
    (tmp_path / "mine.yml").write_text("bert_steps: 77\n")
    params = load_params(tmp_path / "mine.yml", {"bert_layers": 3})
    assert (params.bert_start, params.bert_steps, params.bert_widths) == ("", 77, (16, 32, 64))
    published = load_params("quick", {"bert_start": "owner/wider", "bert_widths": [192]})
    assert published.bert_rates == load_params("quick").bert_rates
    with pytest.raises(InputError, match="bert_layers"):
        load_params("quick", {"bert_layers": "many"})


def test_a_readers_tasks_are_berts_too():
    assert load_params("quick").bert_tasks == ("mr",)
    assert load_params("quick", {"tasks": "subj"}).bert_tasks == ()


def test_only_the_default_start_may_be_out_of_reach(monkeypatch, tmp_path, capsys):
    def unreachable(model):
        raise InputError("No route.")

    study, named = (
        WholeStudy(load_params("quick", {"cache": str(tmp_path), **change}))
        for change in ({}, {"bert_start": "owner/misspelt"})
    )
    monkeypatch.setattr(HubModel, "fetch", lambda model: [Path()])
    assert within_reach(study) is study
    monkeypatch.setattr(HubModel, "fetch", unreachable)
    assert within_reach(study).plan("bert") == []
    assert "No route.\nThe BERT chapter will show only the published run." in capsys.readouterr().err
    assert within_reach(named) is named
