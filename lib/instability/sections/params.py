"""Every parameter of the study, in one flat, frozen model. Each group stands beside its experiment."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from instability.sections.bert import BertParams
from instability.sections.compare import CompareParams
from instability.sections.corpus import CorpusParams
from instability.sections.embeddings import GridParams, TrainerParams
from instability.sections.entities import NerParams
from instability.sections.fields import PATHS, Group, Natural
from instability.sections.flips import FlipParams
from instability.sections.floor import FloorParams
from instability.sections.keyed import KeyedParams
from instability.sections.kge import GraphParams
from instability.sections.labels import LabelParams
from instability.sections.measures import MeasureParams
from instability.sections.remedies import RemedyParams
from instability.sections.retrained import RetrainedParams
from instability.sections.robustness import RobustnessParams
from instability.sections.search import SearchParams
from instability.sections.sensitivity import SensitivityParams
from instability.sections.sentences import TaskParams
from instability.sections.theory import TheoryParams


class RunParams(Group):
    """Run"""

    params_version: Annotated[Literal[1], BeforeValidator(lambda text: 1 if text == "1" else text)] = 1
    """The version of the params file format."""
    profile: str = "quick"
    """The profile or params file that gives every value that is not set."""
    name: Annotated[str, Field(min_length=1)] = "quick"
    """The run's name in captions and in the `source` column. A params file gives its own name."""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    jobs: Natural = 0
    """Worker processes; 0 starts one a core."""
    cache: Annotated[str, PATHS] = ""
    """The folder for downloads and finished jobs. Default: `$INSTABILITY_CACHE`, or the user's cache folder."""
    data: Annotated[str, PATHS] = ""
    """A folder that is searched for data before anything is downloaded. Default: `$INSTABILITY_DATA`."""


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
    RetrainedParams,
    FloorParams,
    RobustnessParams,
    SensitivityParams,
    FlipParams,
    RemedyParams,
    KeyedParams,
    LabelParams,
    CompareParams,
    SearchParams,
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
