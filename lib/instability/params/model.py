"""Every parameter of the study, in one flat, frozen model."""

from typing import Self

from pydantic import model_validator

from instability.params.bert import BertParams
from instability.params.compare import CompareParams
from instability.params.kge import GraphParams
from instability.params.labels import LabelParams
from instability.params.robustness import RemedyParams, RobustnessParams
from instability.params.run import RunParams
from instability.params.words import (
    CorpusParams,
    GridParams,
    MeasureParams,
    NerParams,
    TaskParams,
    TheoryParams,
    TrainerParams,
)


class Params(
    RunParams,
    CorpusParams,
    GridParams,
    TrainerParams,
    TaskParams,
    NerParams,
    MeasureParams,
    TheoryParams,
    GraphParams,
    BertParams,
    RobustnessParams,
    RemedyParams,
    LabelParams,
    CompareParams,
):
    def differences(self, other: "Params") -> list[str]:
        """The keys whose values differ, among those that can change a result."""
        return [
            key for key, value in self if key not in RunParams.model_fields and value != getattr(other, key)
        ]

    @model_validator(mode="after")
    def _more_words_than_dimensions(self) -> Self:
        needs = {"dims": max(self.dims), "anchor_dim": self.anchor_dim}
        for words in ("vocabulary", "measure_words", "theory_words"):
            for key, size in (
                needs if words == "theory_words" else needs | {"largest_k": self.largest_k}
            ).items():
                if getattr(self, words) <= size:
                    raise ValueError(
                        f"{words} is {getattr(self, words)}, but must be more than {key}, which reaches {size}. "
                        f"The nearest valid value is {size + 1}"
                    )
        return self
