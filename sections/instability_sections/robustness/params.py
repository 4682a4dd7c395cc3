"""The reduced grid, and the neural models' settings."""

from __future__ import annotations

from typing import Annotated, Any

from instability.study.fields import (
    ADDED,
    NOT_EMPTY,
    Count,
    Counts,
    Natural,
    Precisions,
    Probability,
    Rates,
    SeedsOrNone,
    Share,
    switched_on,
)
from instability_sections.words.params import Algorithms, FloorParams, NerParams


class RobustnessParams(FloorParams, NerParams):
    """Robustness"""

    robust_algorithms: Annotated[Algorithms, NOT_EMPTY] = ("cbow",)
    """The embeddings under the CNN, the BiLSTM-CRF and fine-tuning. The cheap checks use `algorithms`."""
    robust_dims: Counts = (25, 100)
    """The dimensions for those three, and for fastText."""
    robust_bits: Precisions = (1, 32)
    """The precisions for those three."""
    robust_seeds: SeedsOrNone = (0,)
    """The seeds for those three, and for fastText. An empty list leaves all four out."""
    robust_fasttext_share: Share = 0.3
    """The share of the corpus pair that fastText, the slowest trainer, gets in this check."""
    cnn_widths: Counts = (3, 4, 5)
    """Kernel widths. The CNN and fine-tuning use the first of `tasks`."""
    cnn_channels: Count = 100
    """Channels for each width."""
    cnn_dropout: Probability = 0.5
    """Dropout before the output layer."""
    cnn_rates: Rates = (0.001, 0.01)
    """Adam's learning rates to choose from, by validation accuracy."""
    cnn_epochs: Count = 2
    """Passes over the training sentences."""
    cnn_batch: Count = 32
    """Sentences a step."""
    cnn_sentences: Natural = 2500
    """Training sentences; 0 uses all."""
    finetune_rates: Rates = (0.001, 0.01)
    """Adam's learning rates to choose from when the embedding is trained too."""
    finetune_epochs: Count = 2
    """Passes over the training sentences."""
    finetune_batch: Count = 32
    """Sentences a step."""
    finetune_sentences: Natural = 0
    """Training sentences; 0 uses all."""
    crf_rates: Rates = (0.01,)
    """The BiLSTM-CRF's learning rates to choose from. Its other settings are the `ner_` ones."""
    crf_sentences: Natural = 1200
    """Its training sentences; 0 uses all."""
    crf_per_token: Annotated[bool, ADDED] = True
    """Divide a sentence's CRF loss by its length. The paper's code does not."""

    @classmethod
    def overlaid(cls, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
        return super().overlaid(
            switched_on(base, layer, "robust_seeds", "robust_", "cnn_", "finetune_", "crf_", "fasttext_"),
            layer,
        )
