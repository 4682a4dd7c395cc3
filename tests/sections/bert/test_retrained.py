"""Retrained language models, on tiny random networks that stand in for them."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import GPTNeoXConfig, GPTNeoXModel, PreTrainedTokenizerFast

import instability as ins
from instability.table import select
from instability_sections.bert.claims import retrained_claims
from instability_sections.bert.models.layers import layer_states


@pytest.fixture(scope="module")
def networks(tiny, tmp_path_factory):
    """Synthetic. "new" is "old" with noise, and both have a large common mean."""
    words = ["<s>", *sorted(set((tiny.parent / "corpus.txt").read_text().split()))]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<s>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    folder = tmp_path_factory.mktemp("networks")
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    model = GPTNeoXModel(GPTNeoXConfig(vocab_size=len(words), **shape))
    model.embed_in.weight.data += 0.2
    model.final_layer_norm.bias.data += 10
    for name in ("old", "new"):
        model.save_pretrained(folder / name)
        PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>").save_pretrained(folder / name)
        model.embed_in.weight.data += 0.01 * torch.randn_like(model.embed_in.weight)
    return folder, words


@pytest.mark.parametrize("layer", [1, 2, 3])
def test_one_layer_alone_is_that_layer_of_the_whole_network(networks, layer):
    folder, words = networks
    texts = [" ".join(words[1:5])]
    ((_, every),), ((_, (alone,)),) = (layer_states(folder / "old", texts, "cpu", at) for at in (None, layer))
    assert len(every) == 3
    assert alone.shape == (1, 4, 32)
    np.testing.assert_array_equal(alone, every[layer - 1])


def test_missing_weights_are_refused(networks, tmp_path):
    folder, _ = networks
    for file in (folder / "old").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    weights = load_file(folder / "old" / "model.safetensors")
    save_file(
        {name: w for name, w in weights.items() if "layers.0.mlp" not in name}, tmp_path / "model.safetensors"
    )
    with pytest.raises(ins.InputError, match="lacks 4 of its model's weights"):
        next(layer_states(tmp_path, ["a"], "cpu"))


def test_the_layer_is_chosen_on_validation_data_and_centring_rescues_one_bit(networks, tiny):
    old, new = (str(networks[0] / name) for name in ("old", "new"))
    settings = {"linear_epochs": 30, "linear_rates": [0.01, 0.1]}
    table = ins.open_study(
        tiny, retrained_models=[old, new, new, new], retrained_seeds=[0, 1], **settings
    ).table("retrained")
    assert not select(table, algorithm="new", metric="disagreement")["value"].any()
    table = select(table, algorithm=["old", "majority"])
    layers = select(table, variant="retrained_layers", metric="quality_old").set_index("setting")["value"]
    ((chosen, share),) = select(table, metric="common_mean")[["setting", "value"]].to_numpy()
    assert (list(layers.index), layers.idxmax()) == (["1", "2", "3"], chosen)
    assert share > 90
    one_bit = select(table, bits=1, metric="quality_old", split="test").groupby("variant")["value"].mean()
    assert one_bit["retrained_centred"] > one_bit["retrained"]
    # Uncentred, every sign is the mean's, so the models agree and know nothing.
    assert not select(table, variant="retrained", bits=1, metric="disagreement")["value"].any()
    assert all(np.isfinite(claim.estimate.low) for claim in retrained_claims(table))


def test_models_come_in_pairs():
    with pytest.raises(ins.InputError, match="pairs of an old and a new model"):
        ins.open_study(retrained_models="a/b,a/c,a/d")
