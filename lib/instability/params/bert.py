"""Parameters of the experiments on contextual embeddings."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from instability.params.fields import (
    AS_LIST,
    PATHS,
    Count,
    Counts,
    Group,
    Precisions,
    Probability,
    Rates,
    Seeds,
    Share,
)


class BertParams(Group):
    """BERT"""

    bert_widths: Counts = (16, 32, 64)
    """Widths of the transformer's layers, and so of its output."""
    bert_bits: Precisions = (1, 2, 4, 8, 16, 32)
    """Bits an entry of the last layer's output."""
    bert_seeds: Seeds = (0,)
    """Each seed pre-trains its own pair."""
    bert_corpus_share: Share = 1
    """The share of the corpus pair that pre-training draws from."""
    bert_layers: Count = 3
    """Transformer layers."""
    bert_pieces: Annotated[Count, Field(ge=50)] = 2000
    """The size of the WordPiece vocabulary, which is learnt from the old corpus and shared by the pair."""
    bert_length: Annotated[Count, Field(ge=4)] = 48
    """Pieces in a training window. A longer sentence of a task is cut."""
    bert_batch: Count = 16
    """Windows a step."""
    bert_steps: Count = 600
    """Pre-training steps."""
    bert_masked: Share = 0.15
    """The share of each window that is hidden."""
    bert_dropout: Probability = 0
    """Dropout during pre-training."""
    bert_rates: Rates = (0.003,)
    """AdamW's peak learning rates to choose from, by held-out loss. A single rate skips the search."""
    bert_tuning_width: Count = 32
    """The width at which the pre-training rate and the linear model's rate are chosen."""
    bert_swap: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """An old and a new pretrained encoder, each a hub name or a folder. An empty list leaves the swap out."""

    @model_validator(mode="after")
    def _two_encoders(self) -> Self:
        if len(self.bert_swap) not in (0, 2):
            raise ValueError(
                f"bert_swap must name two encoders, the old and the new, not {len(self.bert_swap)}"
            )
        return self
