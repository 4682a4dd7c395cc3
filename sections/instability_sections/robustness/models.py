"""Neural sentence classifiers: the paper's CNN, and the linear model with embeddings that are fine-tuned."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from instability.data.splits import TRAIN
from instability.machine.device import to_device, to_numpy
from instability.models.bags import Sentences
from instability_sections.words.models.loop import batches_by_length, build, fit

_PREDICTION_BATCH = 256


class Cnn(nn.Module):
    def __init__(
        self, vectors: np.ndarray, classes: int, widths: Sequence[int], channels: int, dropout: float
    ) -> None:
        super().__init__()
        self.table = nn.Embedding.from_pretrained(_with_unknown(vectors), freeze=True)
        self.filters = nn.ModuleList(nn.Conv1d(vectors.shape[1], channels, width) for width in widths)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(len(widths) * channels, classes))
        self.widest = max(widths)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        padded = nn.functional.pad(self.table(tokens).mT, (0, max(self.widest - tokens.shape[1], 0)))
        return self.output(
            torch.cat([convolve(padded).amax(dim=2) for convolve in self.filters], dim=1).relu()
        )


class FineTuned(nn.Module):
    def __init__(self, vectors: np.ndarray, classes: int) -> None:
        super().__init__()
        self.table = nn.Embedding.from_pretrained(
            _with_unknown(vectors), freeze=False, padding_idx=len(vectors)
        )
        self.output = nn.Linear(vectors.shape[1], classes)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        known = (tokens != self.table.padding_idx).sum(dim=1, keepdim=True)
        return self.output(self.table(tokens).sum(dim=1) / known.clamp(min=1))


_MODELS: dict[str, Any] = {"cnn": Cnn, "finetune": FineTuned}


def _with_unknown(vectors: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.vstack([vectors, np.zeros_like(vectors[:1])]))


def train_classifier(
    vectors: np.ndarray,
    sentences: Sentences,
    labels: np.ndarray,
    splits: np.ndarray,
    seed: int,
    device: str,
    *,
    kind: str,
    rate: float,
    epochs: int,
    batch: int,
    most_sentences: int,
    **shape: object,
) -> np.ndarray:
    """The predicted class of each held-out sentence, after Adam on at most `most_sentences` (0 is all)."""
    vectors = sentences.with_strangers(vectors)
    model = build(lambda: _MODELS[kind](vectors, int(labels.max()) + 1, **shape), seed, device)
    lengths = np.diff(sentences.starts)
    train = np.random.default_rng(0).permutation(np.flatnonzero(splits == TRAIN))[: most_sentences or None]

    def logits(members: np.ndarray) -> torch.Tensor:
        return model(
            to_device(
                sentences.tokens[sentences.starts[members, None] + np.arange(lengths[members[0]])], device
            )
        )

    def losses(random: np.random.Generator, epoch: int) -> Iterator[torch.Tensor]:
        for members in batches_by_length(lengths, train, batch, random):
            answers = to_device(labels[members, None].astype(np.int64), device)
            yield -logits(members).log_softmax(dim=1).gather(1, answers).sum() / batch

    fit(model, losses, optimizer="adam", rate=rate, epochs=epochs, seed=seed)
    predicted = np.zeros(len(labels), np.int32)
    with torch.no_grad():
        for members in batches_by_length(lengths, np.flatnonzero(splits != TRAIN), _PREDICTION_BATCH):
            predicted[members] = to_numpy(logits(members).argmax(dim=1))
    return predicted
