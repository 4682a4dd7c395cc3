"""The settings that are varied, and the sources of flips that are crossed."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from instability.study.fields import (
    AS_LIST,
    ASCENDING,
    DISTINCT,
    NOT_EMPTY,
    Count,
    Counts,
    NonNegative,
    Positive,
    Precisions,
    Rates,
    SeedsOrNone,
    Share,
    switched_on,
)
from instability_sections.measures.params import MeasureParams
from instability_sections.words.params import WordParams


class SensitivityParams(WordParams):
    """Sensitivity"""

    sensitivity_algorithm: Literal["cbow", "glove", "mc"] = "cbow"
    """The algorithm whose settings are varied."""
    sensitivity_dims: Counts = (25, 100)
    """The dimensions under each setting."""
    sensitivity_bits: Precisions = (1, 2, 4, 32)
    """The precisions under each setting."""
    sensitivity_seeds: SeedsOrNone = (0, 1)
    """The seeds under each setting. An empty list leaves the experiment out."""
    sensitivity_share: Share = 0.2
    """The share of the corpus pair in the base setting, from which one thing at a time is changed."""
    sensitivity_shares: Annotated[tuple[Share, ...], AS_LIST, ASCENDING] = (1,)
    """Other shares of the corpus pair."""
    sensitivity_rates: Annotated[tuple[Positive, ...], AS_LIST, ASCENDING] = (0.25,)
    """Other learning rates, as multiples of the algorithm's own."""
    sensitivity_epochs: Annotated[tuple[Positive, ...], AS_LIST, ASCENDING] = (2,)
    """Other numbers of epochs, as multiples of the algorithm's own."""
    sensitivity_changes: Annotated[tuple[Annotated[Share, Field(lt=1)], ...], AS_LIST, ASCENDING] = (0.01,)
    """Other changes: the old text is the new one, less this share of its documents."""

    @classmethod
    def overlaid(cls, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
        return super().overlaid(switched_on(base, layer, "sensitivity_seeds", "sensitivity_"), layer)


Trainer = Literal["cbow", "glove", "tuned_glove", "mc"]


class FlipParams(MeasureParams):
    """Sources of flips"""

    flips_seeds: SeedsOrNone = ()
    """Each also has an independent partner, past them all. An empty list leaves the experiment out."""
    flips_algorithms: Annotated[tuple[Trainer, ...], AS_LIST, DISTINCT, NOT_EMPTY] = ("cbow", "glove", "mc")
    """`tuned_glove` is GloVe with textbook AdaGrad and the `flips_glove_` settings."""
    flips_share: Share = 0.25
    """The share of the corpus pair that is used."""
    flips_dims: Counts = (25, 100)
    """Dimensions. The largest gives the measures their anchors."""
    flips_bits: Precisions = (1, 2, 4, 32)
    """Precisions."""
    flips_logistic_c: Rates = (0.1, 1, 10)
    """scikit-learn's C for each converged logistic regression; a small one is a strong penalty."""
    flips_glove_rate: Positive = 0.15
    """`glove_rate` for `tuned_glove`."""
    flips_glove_epochs: Count = 12
    """`glove_epochs` for `tuned_glove`."""
    flips_glove_x_max: Positive = 10
    """`glove_x_max` for `tuned_glove`."""
    flips_glove_floor: NonNegative = 1
    """`glove_floor` for `tuned_glove`."""
