"""The paper's named-entity tagger: a BiLSTM on fixed embeddings, with or without a CRF."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from instability.data.splits import TEST, TRAIN, VALID
from instability.machine.device import to_device, to_numpy
from instability.models.bags import Sentences
from instability_sections.words.models.loop import Plateau, batches_by_length, build, fit

_PREDICTION_BATCH = 256


@dataclass(frozen=True)
class TaggedSentences:
    """`tags` has one entry a token and indexes `tag_names`. `splits` has one entry a sentence."""

    sentences: Sentences
    tags: np.ndarray
    tag_names: list[str]
    splits: np.ndarray

    def f1(self, predicted: np.ndarray, split: int) -> float:
        names = np.array([{"S": "B", "E": "I"}.get(name[0], name[0]) + name[1:] for name in self.tag_names])
        spans = [
            span for span, s in zip(pairwise(self.sentences.starts), self.splits, strict=True) if s == split
        ]
        return entity_f1(*([names[tags[a:b]].tolist() for a, b in spans] for tags in (self.tags, predicted)))

    def entity_tokens(self, split: int) -> np.ndarray:
        """Which tokens lie within a true entity in `split`."""
        within = np.repeat(self.splits == split, np.diff(self.sentences.starts))
        return within & (np.array(self.tag_names)[self.tags] != "O")


def as_bioes(tags: Sequence[str]) -> list[str]:
    """BIO tags, with an entity's last token marked E, or S if it is the only one."""
    return [
        tag if tag == "O" or following.startswith("I") else {"B": "S", "I": "E"}[tag[0]] + tag[1:]
        for tag, following in pairwise([*tags, "O"])
    ]


def _spans(tags: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each entity's type, start and stop. An I tag that continues nothing starts an entity."""
    edges = [i for i, (before, tag) in enumerate(pairwise(["O", *tags, "O"])) if tag != f"I{before[1:]}"]
    return ((tags[start][2:], start, stop) for start, stop in pairwise(edges) if tags[start] != "O")


def entity_f1(true: Sequence[list[str]], predicted: Sequence[list[str]]) -> float:
    """Micro F1 in percent, where an entity is right if its type and both its ends are."""
    expected, found = (
        {(i, *span) for i, tags in enumerate(side) for span in _spans(tags)} for side in (true, predicted)
    )
    return 200 * len(expected & found) / max(len(expected) + len(found), 1)


class Tagger(nn.Module):
    def __init__(
        self,
        dim: int,
        tags: int,
        hidden: int,
        layers: int,
        word_dropout: float,
        locked_dropout: float,
        crf: bool,
        crf_per_token: bool = True,
    ) -> None:
        super().__init__()
        self.word_dropout, self.locked_dropout = word_dropout, locked_dropout
        self.crf_per_token = crf_per_token
        self.project = nn.Linear(dim, dim)
        self.lstm = nn.LSTM(dim, hidden, layers, batch_first=True, bidirectional=True)
        self.emit = nn.Linear(2 * hidden, tags)
        self.crf = None
        if crf:
            from torchcrf import CRF

            self.crf = CRF(tags, batch_first=True)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        """Scores (batch, length, tags) from vectors (batch, length, dim)."""
        if self.training:
            vectors = vectors * (torch.rand_like(vectors[:, :, :1]) >= self.word_dropout)
        return self.emit(self._drop(self.lstm(self.project(self._drop(vectors)))[0]))

    def _drop(self, values: torch.Tensor) -> torch.Tensor:
        return values * nn.functional.dropout(
            torch.ones_like(values[:, :1]), self.locked_dropout, self.training
        )

    def loss(self, vectors: torch.Tensor, tags: torch.Tensor) -> torch.Tensor:
        """The sum over sentences of the negative log-likelihood a token, or for a CRF perhaps a sentence."""
        scores = self(vectors)
        if self.crf is not None:
            loss = -self.crf(scores, tags, torch.ones_like(tags, dtype=torch.bool))
            return loss / tags.shape[1] if self.crf_per_token else loss
        # Not nll_loss, which has no deterministic CUDA kernel.
        chosen = tags[..., None] == torch.arange(scores.shape[2], device=tags.device)
        return -(scores.log_softmax(dim=2) * chosen).sum() / tags.shape[1]

    def decode(self, vectors: torch.Tensor) -> np.ndarray:
        scores = self(vectors)
        return to_numpy(scores.argmax(dim=2) if self.crf is None else _best_paths(self.crf, scores))


def _best_paths(crf: Any, scores: torch.Tensor) -> torch.Tensor:
    """Viterbi for a whole batch. The CRF's own `decode` walks back one token at a time, in Python."""
    best, pointers = crf.start_transitions + scores[:, 0], []
    for emissions in scores.unbind(dim=1)[1:]:
        best, previous = (best[:, :, None] + crf.transitions).max(dim=1)
        best = best + emissions
        pointers.append(previous)
    path = [(best + crf.end_transitions).argmax(dim=1, keepdim=True)]
    for previous in reversed(pointers):
        path.append(previous.gather(1, path[-1]))
    return torch.cat(path[::-1], dim=1)


def train_tagger(
    vectors: np.ndarray,
    data: TaggedSentences,
    seed: int,
    device: str,
    *,
    rate: float,
    optimizer: str,
    epochs: int,
    batch: int,
    patience: int,
    anneal: float,
    min_rate: float,
    clip_norm: float,
    **shape: object,
) -> np.ndarray:
    """The predicted tag of each held-out token, from the epoch with the best validation F1."""
    model = build(lambda: Tagger(vectors.shape[1], len(data.tag_names), **shape), seed, device)  # type: ignore[arg-type]
    table = to_device(np.vstack([vectors, np.zeros_like(vectors[:1])]), device)  # an unknown word is zero
    starts, lengths = data.sentences.starts, np.diff(data.sentences.starts)

    def positions(split: int, size: int, random: np.random.Generator | None = None) -> Iterator[np.ndarray]:
        for members in batches_by_length(lengths, np.flatnonzero(data.splits == split), size, random):
            yield starts[members, None] + np.arange(lengths[members[0]])

    def inputs(at: np.ndarray) -> torch.Tensor:
        return table[to_device(data.sentences.tokens[at], device)]

    def losses(random: np.random.Generator, epoch: int) -> Iterator[torch.Tensor]:
        for at in positions(TRAIN, batch, random):
            yield model.loss(inputs(at), to_device(data.tags[at], device)) / batch

    @torch.no_grad()
    def predict(*splits: int) -> np.ndarray:
        predicted = np.zeros(len(data.tags), np.int16)
        for split in splits:
            for at in positions(split, _PREDICTION_BATCH):
                predicted[at] = model.decode(inputs(at))
        return predicted

    fit(
        model,
        losses,
        optimizer=optimizer,
        rate=rate,
        epochs=epochs,
        seed=seed,
        clip_norm=clip_norm,
        score=lambda: data.f1(predict(VALID), VALID),
        plateau=Plateau(patience, anneal, min_rate),
    )
    return predict(VALID, TEST)
