"""The line of releases, and the remedies' settings to choose from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from instability.blending import GAINS
from instability.quantization import FULL_PRECISION
from instability.study.fields import (
    AS_LIST,
    ASCENDING,
    DISTINCT,
    NOT_EMPTY,
    PATHS,
    Bits,
    Count,
    NonNegative,
    Positive,
    Probability,
    Rates,
    Seeds,
    Share,
    Shares,
)
from instability_sections.kge.params import GraphParams
from instability_sections.words.params import Algorithms, WordParams


class RemedyParams(GraphParams, WordParams):
    """Remedies"""

    remedy_algorithm: Literal["cbow", "mc"] = "cbow"
    """It gets every remedy, so it must be able to go on from an old embedding."""
    remedy_dim: Count = 100
    """The fixed dimension."""
    remedy_bits: Bits = 1
    """The precision at which rounding is tried, beside 32 bits."""
    remedy_seeds: Seeds = (0,)
    """Each seed repeats the whole comparison."""
    remedy_share: Annotated[Share, Field(lt=1)] = 0.6
    """The share of the corpus that the last release sees, less some new paragraphs that are held out."""
    remedy_first_share: Share = 0.5
    """The share of that text that the first release sees."""
    remedy_updates: Count = 4
    """Blends are also followed from the first release to the last in this many small updates."""
    blend_gains: Annotated[tuple[Annotated[Share, Field(lt=1)], ...], AS_LIST, ASCENDING, NOT_EMPTY] = GAINS[
        :-1
    ]
    """The least shares of the way that a blend moves each row, to choose from."""
    blend_algorithms: Algorithms = ()
    """Further algorithms, which get only the blends."""
    remedy_warm_epochs: Count = 1
    """Passes over the new corpus in a warm start."""
    remedy_warm_rates: Shares = (0.1, 0.2, 1.0)
    """A warm start's learning rates to choose from, as shares of the algorithm's own."""
    remedy_margins: Rates = (0.6, 0.75, 1.0)
    """Sticky rounding's margins to choose from, in steps between levels; 0.5 is plain rounding."""
    remedy_distill_weights: Shares = (0.3, 0.6, 0.9)
    """The old model's weights in the new one's targets, to choose from."""
    remedy_accuracy_loss: NonNegative = 0.5
    """A chosen setting may lose this many points of validation accuracy against the paper's protocol."""
    remedy_least_freshness: NonNegative = 85
    """A chosen setting must keep this percent of a fresh retraining's gain on validation text."""
    remedy_text_examples: Count = 100_000
    """Held-out words on which that gain is measured, in each of the validation and test halves."""
    remedy_dates: Annotated[tuple[str, ...], AS_LIST, DISTINCT, PATHS] = ()
    """One corpus for each release, oldest first, of which `remedy_share` is used. They replace
    `remedy_first_share`. The study's settings for corpora, trainers and models then stay at their defaults here."""
    remedy_vocabulary: Count = 20_000
    """With dates, each release adds to the last one's words those of its this many most frequent that are new."""
    remedy_cbow_rate: Positive = 0.05
    """With dates, CBOW's first learning rate. The default is the authors', and `train_keyed`'s."""
    remedy_cbow_sample: Probability = 1e-3
    """With dates, CBOW's subsampling, likewise."""

    @property
    def remedy_precisions(self) -> tuple[int, ...]:
        return tuple(sorted({self.remedy_bits, FULL_PRECISION}))

    @model_validator(mode="after")
    def _dates_make_an_update(self) -> Self:
        if len(self.remedy_dates) == 1:
            raise ValueError("remedy_dates must name at least two corpora, or none")
        return self


class KeyedParams(RemedyParams):
    """Keyed training"""

    keyed_algorithms: Annotated[tuple[Literal["cbow", "glove", "mc", "transe"], ...], AS_LIST, DISTINCT] = (
        "cbow",
    )
    """Each is trained with plain draws and with keyed ones, at the remedies' dimension, precisions and seeds."""
    keyed_changes: Annotated[tuple[Annotated[Share, Field(lt=1)], ...], AS_LIST, ASCENDING, NOT_EMPTY] = (
        0.01,
        0.1,
    )
    """The shares of the documents, or of the triples, that the old side lacks."""


class RecommenderParams(RemedyParams):
    """Releases of a recommender"""

    recommender_algorithms: Annotated[tuple[Literal["als", "bpr"], ...], AS_LIST, DISTINCT] = ()
    """`als` and `bpr`, from `implicit`. They train on MovieLens, at the remedies' seeds and gains."""
    recommender_dim: Count = 32
    """Factors a user and a film."""
    recommender_updates: Count = 10
    """Updates that lead from 40% of each user's ratings to 90%."""
