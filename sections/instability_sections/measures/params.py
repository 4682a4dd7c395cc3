"""The measures' settings."""

from typing import Self

from pydantic import model_validator

from instability.study.fields import Count, Counts, NonNegative, NonNegatives
from instability_sections.words.params import WordParams


class MeasureParams(WordParams):
    """Measures"""

    alpha: NonNegative = 3
    """Eigenspace instability's weight on the anchors' strong directions."""
    k: Count = 5
    """Neighbours that the k-NN measure compares."""
    alphas: NonNegatives = tuple(step / 2 for step in range(17))
    """The α sweep, and the stops of the book's α slider."""
    ks: Counts = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
    """The k sweep, and the stops of the book's k slider."""
    largest_k: Count = 1000
    """Neighbours are ranked this far, so any smaller k needs no new work."""
    knn_queries: Count = 1000
    """Words whose neighbours are compared."""
    measure_words: Count = 10_000
    """The measures use this many of the most frequent words."""
    anchor_dim: Count = 200
    """The dimension of the full-precision pair that serves as anchors."""

    @model_validator(mode="after")
    def _neighbours_are_ranked(self) -> Self:
        for key, value in (("k", self.k), ("ks", max(self.ks))):
            if value > self.largest_k:
                raise ValueError(
                    f"{key} holds {value}, which is more than largest_k. The nearest valid value is {self.largest_k}"
                )
        return self

    def require_more_words(self, words: str, **others: int) -> None:
        for key, size in ({"dims": max(self.dims), "anchor_dim": self.anchor_dim} | others).items():
            if getattr(self, words) <= size:
                raise ValueError(
                    f"{words} is {getattr(self, words)}, but must be more than {key}, which reaches {size}. "
                    f"The nearest valid value is {size + 1}"
                )

    @model_validator(mode="after")
    def _more_words_than_dimensions(self) -> Self:
        for words in ("vocabulary", "measure_words"):
            self.require_more_words(words, largest_k=self.largest_k)
        return self
