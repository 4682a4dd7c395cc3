"""Pre-trains a shallow BERT by masked language modelling."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import BertConfig, BertForMaskedLM

from instability.errors import InputError
from instability.machine.device import to_device
from instability_sections.bert.models.wordpiece import CLS, MASK, SEP, SPECIAL
from instability_sections.words.models.loop import build, fit

_HEAD_WIDTH, _LOCAL_HEADS = 64, 4
_COUNTED_PIECES = 10**7
_HELD_OUT_SHARE, _HELD_OUT_BATCHES = 0.01, 8
# Training goes in rounds, each with one learning rate, one point on the loss curve and a chance to save.
_FEWEST_ROUNDS, _LONGEST_ROUND = 30, 500


@dataclass(frozen=True)
class Masking:
    """Draws batches of `batch` windows of `length` pieces, and hides `share` of each window."""

    batch: int
    length: int
    share: float
    pieces: int

    def draw(self, ids: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs (batch, length), and the flat positions and true ids of the hidden pieces."""
        inner = self.length - 2
        windows = ids[random.integers(len(ids) - inner + 1, size=(self.batch, 1)) + np.arange(inner)]
        inputs = np.c_[np.full(self.batch, CLS), windows, np.full(self.batch, SEP)].astype(np.int64)
        hidden = np.argsort(random.random((self.batch, inner)))[:, : max(round(self.share * inner), 1)] + 1
        positions = (hidden + self.length * np.arange(self.batch)[:, None]).ravel()
        answers, luck = inputs.flat[positions], random.random(len(positions))
        others = random.integers(len(SPECIAL), self.pieces, len(positions))
        inputs.flat[positions] = np.select(
            [luck < 0.8, luck < 0.9], [MASK, others], answers
        )  # BERT's 80/10/10
        return inputs, positions, answers


def new_bert(
    pieces: int,
    width: int,
    layers: int,
    length: int,
    dropout: float,
    seed: int,
    device: str,
    attention: str = "plain",
    heads: int = 0,
    bfloat16: bool = False,
) -> Any:
    most_heads = max(width // _HEAD_WIDTH, _LOCAL_HEADS if attention == "local" else 2)
    heads = heads or next(count for count in range(most_heads, 0, -1) if width % count == 0)
    config = BertConfig(
        vocab_size=pieces,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=4 * width,
        max_position_embeddings=length,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
        # CUDA's fused attention has no deterministic backward pass.
        attn_implementation="sdpa" if device == "cpu" else "eager",
    )
    model = build(lambda: BertForMaskedLM(config), seed, device)
    if attention == "local":
        model.bert.register_forward_pre_hook(_favour_near_pieces, with_kwargs=True)
    if bfloat16:  # the weights, the residual stream and the output stay in float32
        for part in (model.bert, model.cls):
            part.forward = torch.autocast(torch.device(device).type, torch.bfloat16)(part.forward)
    return model


def _favour_near_pieces(bert: Any, arguments: tuple, named: dict[str, Any]) -> tuple[tuple, dict[str, Any]]:
    """Head h loses distance ÷ 2ʰ from each score. A small network takes very long to find its neighbours alone."""
    ids = named["input_ids"]
    places, heads = (
        torch.arange(n, device=ids.device) for n in (ids.shape[1], bert.config.num_attention_heads)
    )
    scores = -(places - places[:, None]).abs() / 2.0 ** heads[:, None, None]
    is_padding = named.get("attention_mask", torch.ones_like(ids))[:, None, None] == 0
    return arguments, named | {"attention_mask": torch.where(is_padding, -torch.inf, scores)}


def masked_loss(model: Any, drawn: tuple[np.ndarray, ...], device: str) -> torch.Tensor:
    """The mean cross-entropy of the hidden pieces. The costly output layer sees only those."""
    inputs, positions, answers = (to_device(array, device) for array in drawn)
    states = model.bert(input_ids=inputs).last_hidden_state.flatten(0, 1)[positions]
    return -model.cls(states).float().log_softmax(dim=1).gather(1, answers[:, None]).mean()


def _split(ids: np.ndarray, masking: Masking) -> tuple[np.ndarray, np.ndarray]:
    """The text to train on, and the text that is held out."""
    held_out = max(round(len(ids) * _HELD_OUT_SHARE), masking.length)
    if len(ids) < 2 * held_out:
        raise InputError(f"the corpus has {len(ids)} pieces, too few for bert_length {masking.length}")
    return ids[:-held_out], ids[-held_out:]


def held_out_loss(model: Any, ids: np.ndarray, masking: Masking, device: str) -> float:
    """The same windows and hidden pieces each time, so that two losses differ by the networks alone."""
    held_out, random = _split(ids, masking)[1], np.random.default_rng(0)
    model.eval()
    with torch.no_grad():
        drawn = (masking.draw(held_out, random) for _ in range(_HELD_OUT_BATCHES))
        return float(np.mean([masked_loss(model, batch, device).item() for batch in drawn]))


def start_from_frequencies(model: Any, ids: np.ndarray, masking: Masking, device: str) -> None:
    """Left to learn which pieces are common, a small network spends its whole output on that, and stalls."""
    counts = np.bincount(_split(ids, masking)[0][:_COUNTED_PIECES], minlength=masking.pieces) + 1
    with torch.no_grad():
        model.cls.predictions.decoder.bias.copy_(to_device(np.log(counts / counts.sum()), device))


def pretrain(
    model: Any,
    ids: np.ndarray,
    masking: Masking,
    steps: int,
    rate: float,
    seed: int,
    device: str,
    **saving: Path | float,
) -> tuple[list[tuple[int, float]], float]:
    """Returns the loss curve as (step, mean loss since the last point), and the loss on held-out text."""
    text = _split(ids, masking)[0]
    ends = (
        np.linspace(0, steps, min(steps, max(_FEWEST_ROUNDS, steps // _LONGEST_ROUND)) + 1)
        .round()
        .astype(int)
    )
    progress = (ends[1:] + ends[:-1]) / 2 / max(steps, 1)

    def losses(random: np.random.Generator, round_index: int) -> Iterator[torch.Tensor]:
        for _ in range(ends[round_index], ends[round_index + 1]):
            yield masked_loss(model, masking.draw(text, random), device)

    # A tenth of the steps warm up, and then the rate falls linearly.
    factors = np.minimum(progress / 0.1, (1 - progress) / 0.9).tolist()
    history = fit(
        model,
        losses,
        optimizer="adamw",
        rate=rate,
        epochs=len(factors),
        seed=seed,
        clip_norm=1,
        rate_factors=factors,
        **saving,  # type: ignore[arg-type]
    )
    curve = list(zip(ends[1:].tolist(), history["losses"], strict=True))
    return curve, held_out_loss(model, ids, masking, device)


def settle(
    model: Any,
    ids: np.ndarray,
    masking: Masking,
    steps: int,
    rate: float,
    fall: float,
    rounds: int,
    device: str,
) -> list[float]:
    """Pre-trains again and again, until that lowers the held-out loss by less than `fall`. Returns each loss."""
    losses = [held_out_loss(model, ids, masking, device)]
    for count in range(rounds):
        # No run's own seed is this large, so a pair never repeats these windows and masks.
        losses.append(pretrain(model, ids, masking, steps, rate, 2**31 + count, device)[1])
        if losses[-2] - losses[-1] < fall:
            break
    return losses
