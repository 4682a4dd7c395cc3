"""The size of the check of Proposition 1."""

from __future__ import annotations

from typing import Self

from pydantic import model_validator

from instability.study.fields import Count, Positive, Precisions, Rates
from instability_sections.measures.params import MeasureParams


class TheoryParams(MeasureParams):
    """Theory check"""

    theory_draws: Count = 1000
    """Random label vectors in each Monte Carlo check."""
    theory_words: Count = 1500
    """The check uses this many of the most frequent words; its dense formula is n × n."""
    theory_ridges: Rates = (1e-4, 1e-3, 1e-2, 1e-1, 1)
    """Ridge penalties, as shares of the old embedding's largest squared singular value."""
    theory_bits: Precisions = (1, 2, 32)
    """The precisions that are checked, at every dimension."""
    theory_classifiers: Count = 10
    """Label vectors that are also cut into two classes, for the classification check."""
    theory_rate: Positive = 0.01
    """Adam's learning rate in that check."""

    @model_validator(mode="after")
    def _the_check_has_more_words_than_dimensions(self) -> Self:
        self.require_more_words("theory_words")
        return self
