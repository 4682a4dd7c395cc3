"""Parameters of the robustness checks and of the remedies."""

from typing import Annotated, Literal

from pydantic import Field

from instability.params.fields import (
    AS_LIST,
    ASCENDING,
    NOT_EMPTY,
    Bits,
    Count,
    Counts,
    Group,
    Natural,
    NonNegative,
    Precisions,
    Probability,
    Rates,
    Seeds,
    Share,
)
from instability.params.words import Algorithms

Shares = Annotated[tuple[Share, ...], AS_LIST, ASCENDING, NOT_EMPTY]


class RobustnessParams(Group):
    """Robustness"""

    floor_dims: Annotated[tuple[Count, ...], AS_LIST] = ()
    """The noise floor and the check with different seeds keep to these of `dims`; if there are none, they use all."""
    robust_algorithms: Annotated[Algorithms, NOT_EMPTY] = ("cbow",)
    """The embeddings under the CNN, the BiLSTM-CRF and fine-tuning. The cheap checks use `algorithms`."""
    robust_dims: Counts = (25, 100)
    """The dimensions for those three, and for fastText."""
    robust_bits: Precisions = (1, 32)
    """The precisions for those three."""
    robust_seeds: Seeds = (0,)
    """The seeds for those three, and for fastText."""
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


class RemedyParams(Group):
    """Remedies"""

    remedy_algorithm: Literal["cbow", "mc"] = "cbow"
    """An algorithm that can go on from an old embedding."""
    remedy_dim: Count = 100
    """The fixed dimension."""
    remedy_bits: Bits = 1
    """The fixed precision. At 32 bits, sticky rounding does nothing."""
    remedy_seeds: Seeds = (0,)
    """Each seed repeats the whole comparison."""
    remedy_share: Annotated[Share, Field(lt=1)] = 0.6
    """The share of the corpus that the last release sees. A part of the rest is the held-out new text."""
    remedy_first_share: Share = 0.5
    """The share of that text that the first release sees."""
    remedy_updates: Count = 4
    """Successive updates that lead from the first release to the last."""
    remedy_warm_epochs: Count = 1
    """Passes over the new corpus in a warm start."""
    remedy_warm_rates: Shares = (0.1, 0.3, 1.0)
    """A warm start's learning rates to choose from, as shares of the algorithm's own."""
    remedy_margins: Rates = (0.6, 0.75, 1.0)
    """Sticky rounding's margins to choose from, in steps between levels; 0.5 is plain rounding."""
    remedy_distill_weights: Shares = (0.3, 0.6, 0.9)
    """The old model's weights in the new one's targets, to choose from."""
    remedy_accuracy_loss: NonNegative = 0.5
    """A chosen setting may lose this many points of validation accuracy against the paper's protocol."""
    remedy_least_freshness: NonNegative = 50
    """A chosen setting must keep this percent of a fresh retraining's gain on validation text."""
    remedy_text_examples: Count = 100_000
    """Held-out words on which that gain is measured, in each of the validation and test halves."""
