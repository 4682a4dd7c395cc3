"""A published BERT, cut to its first layers and to a width, as the start of continued pre-training."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer, BertForMaskedLM, logging

from instability.errors import InputError
from instability_sections.bert.models.network import new_bert
from instability_sections.bert.models.wordpiece import SPECIAL


def published_pieces(folder: Path) -> tuple[list[str], bool]:
    """Its pieces, with the special ones moved to where our own vocabularies have them, and whether it is uncased."""
    _config(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = tokenizer.get_vocab()
    if lacking := [piece for piece in SPECIAL if piece not in ids]:
        raise InputError(f"bert_start must have a WordPiece vocabulary, and its own lacks {lacking[0]}.")
    return [*SPECIAL, *sorted(ids.keys() - SPECIAL, key=ids.__getitem__)], tokenizer.do_lower_case


def cut_bert(
    folder: Path, width: int, layers: int, length: int, dropout: float, device: str, bfloat16: bool = False
) -> tuple[Any, dict[str, Any]]:
    """The leading rows and columns of each weight, which keeps whole attention heads; and `new_bert`'s shape."""
    config = _config(folder)
    head_width = config.hidden_size // config.num_attention_heads
    limits = {
        "bert_widths": (width, config.hidden_size),
        "bert_layers": (layers, config.num_hidden_layers),
        "bert_length": (length, config.max_position_embeddings),
    }
    for key, (wanted, most) in limits.items():
        if wanted > most:
            raise InputError(f"{key} asks for {wanted}, and bert_start has only {most}.")
    if width % head_width:
        raise InputError(f"bert_widths must be multiples of {head_width}, the width of bert_start's heads.")
    whole, loaded = BertForMaskedLM.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(loaded["missing_keys"]):
        raise InputError(
            f"bert_start lacks {len(missing)} of a masked language model's weights: {missing[0]}."
        )
    ids = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids(published_pieces(folder)[0])
    shape: dict[str, Any] = {"pieces": len(ids), "width": width, "layers": layers, "length": length}
    shape |= {"dropout": dropout, "heads": width // head_width, "bfloat16": bfloat16}
    model, weights = new_bert(**shape, seed=0, device=device), whole.state_dict()

    def cut(name: str, size: torch.Size) -> torch.Tensor:
        is_by_piece = name.endswith(
            ("word_embeddings.weight", "decoder.weight", "decoder.bias", "predictions.bias")
        )
        return (weights[name][ids] if is_by_piece else weights[name])[tuple(map(slice, size))]

    model.load_state_dict({name: cut(name, own.shape) for name, own in model.state_dict().items()})
    return model, shape


def _config(folder: Path) -> Any:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"bert_start is not a transformers model: {error}") from None
    if config.model_type != "bert" or config.intermediate_size != 4 * config.hidden_size:
        raise InputError(f"bert_start must be a BERT of the usual proportions, and is a {config.model_type}.")
    return config
