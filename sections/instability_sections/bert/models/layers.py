"""The token vectors at a layer of a pretrained transformer."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

from instability.errors import InputError
from instability.machine.device import make_torch_repeatable, to_device, to_numpy
from instability_sections.words.models.loop import batches_by_length

_BATCH, _LONGEST = 32, 256


def layer_states(
    folder: Path, texts: Sequence[str], device: str, layer: int | None = None
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """Batches of positions in `texts`, and the (batch, tokens, width) output of each layer, or of `layer` alone.

    Layers count from 1. Each text follows a start token, which is left out: a language model parks a huge
    vector on its first position, whatever stands there.
    """
    make_torch_repeatable()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        config, tokenizer = AutoConfig.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
        if layer:  # one more than is needed, since the last layer's output is normalised
            config.num_hidden_layers = min(layer + 1, config.num_hidden_layers)
        model, loaded = AutoModel.from_pretrained(
            folder, config=config, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is not a transformers model with safetensors weights: {error}") from None
    if missing := sorted(name for name in loaded["missing_keys"] if not name.startswith("pooler.")):
        raise InputError(f"{folder} lacks {len(missing)} of its model's weights, such as {missing[0]}.")
    start = next(
        (
            i
            for i in (tokenizer.bos_token_id, tokenizer.cls_token_id, tokenizer.eos_token_id)
            if i is not None
        ),
        0,
    )
    longest = min(_LONGEST, getattr(config, "max_position_embeddings", _LONGEST)) - 1
    pieces = tokenizer(list(texts), add_special_tokens=False, truncation=True, max_length=longest)[
        "input_ids"
    ]
    sentences = [[start, *(ids or [start])] for ids in pieces]
    model.to(device).eval()
    for members in batches_by_length(np.array(list(map(len, sentences))), np.arange(len(texts)), _BATCH):
        ids = to_device(np.array([sentences[i] for i in members], np.int64), device)
        with torch.no_grad():
            states = model(
                input_ids=ids, attention_mask=torch.ones_like(ids), output_hidden_states=True
            ).hidden_states
        yield (
            members,
            [to_numpy(state[:, 1:]) for state in (states[layer : layer + 1] if layer else states[1:])],
        )
