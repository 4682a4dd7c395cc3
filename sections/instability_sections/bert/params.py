"""The networks that are pre-trained, and the published ones that are compared."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from instability.study.fields import (
    ADDED,
    AS_LIST,
    PATHS,
    Count,
    Counts,
    Natural,
    Positive,
    Precisions,
    Probability,
    Rates,
    Seeds,
    SeedsOrNone,
    Share,
)
from instability.study.params import profile_values
from instability_sections.words.params import WordParams

# The start of the `quick` profile: two layers, of two heads that are 64 wide.
SMALL_START = "google/bert_uncased_L-2_H-128_A-2@30b0a37ccaaa32f332884b96992754e246e48c5f"


def _fits_small_start(layer: dict[str, Any]) -> bool:
    allowed = {"bert_widths": {64, 128}, "bert_tuning_width": {64, 128}, "bert_layers": {1, 2}}
    try:
        fits = all(
            set(TypeAdapter(Counts).validate_python(layer[key])) <= allowed[key]
            for key in allowed
            if key in layer
        )
    except ValidationError:  # it is reported with any other faults
        return True
    is_own = "bert_pieces" in layer or layer.get("bert_attention") == "local"
    return fits and not is_own


class BertParams(WordParams):
    """BERT"""

    bert_widths: Counts = (16, 32, 64)
    """Widths of the transformer's layers, and so of its output."""
    bert_bits: Precisions = (1, 2, 4, 8, 16, 32)
    """Bits an entry of the last layer's output."""
    bert_seeds: SeedsOrNone = (0,)
    """Each seed pre-trains its own pair. An empty list leaves the pairs out."""
    bert_tasks: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """Their tasks. An empty list takes `tasks`, and naming other `tasks` empties it."""
    bert_corpus_share: Share = 1
    """The share of the corpus pair that pre-training draws from."""
    bert_layers: Count = 3
    """Transformer layers."""
    bert_attention: Annotated[Literal["plain", "local"], ADDED] = "plain"
    """`local` has four heads or more, and favours near pieces, as ALiBi does. A small network learns sooner with it."""
    bert_bfloat16: Annotated[bool, ADDED] = False
    """Multiply in bfloat16. That is several times faster on a processor or card that has it, and slower elsewhere."""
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
    """The width at which the linear model's rate is chosen, and without `bert_start` the pre-training rate."""
    bert_start: Annotated[str, PATHS] = ""
    """A BERT to cut and train: `owner/name@revision` or a folder. A shape beyond `quick`'s resets its `bert_` keys."""
    bert_settling_corpus: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """The text on which a cut network settles before the pair branches from it. An empty list takes the old text."""
    bert_settled_fall: Positive = 0.1
    """A cut network has settled when `bert_steps` more steps lower its held-out loss by less than this."""
    bert_settling_rounds: Natural = 12
    """The most rounds of `bert_steps` that settling may take."""
    bert_swap: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """An old and a new pretrained encoder, each a hub name or a folder. An empty list leaves the swap out."""

    @classmethod
    def overlaid(cls, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
        if "tasks" in layer and layer["tasks"] != base.get("tasks"):
            base = base | {"bert_tasks": ()}
        if base.get("bert_start") == SMALL_START and not layer.get("bert_start", _fits_small_start(layer)):
            # Its few steps would teach random weights nothing, so the defaults come back. A reader's values stay.
            quick = profile_values("quick")
            base = {k: v for k, v in base.items() if not (k.startswith("bert_") and v == quick.get(k))}
        return super().overlaid(base, layer)

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if len(self.bert_swap) not in (0, 2):
            raise ValueError(
                f"bert_swap must name two encoders, the old and the new, not {len(self.bert_swap)}"
            )
        if self.bert_start and self.bert_attention != "plain":
            raise ValueError("bert_attention must be plain with bert_start, whose weights were trained so")
        return self


class RetrainedParams(BertParams):
    """Retrained language models"""

    retrained_models: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """Old, new, old, new and so on: hub names, as `owner/name@revision`, or folders. An empty list leaves them out."""
    retrained_tasks: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """Their tasks. An empty list takes `tasks`. The precisions are `bert_bits`."""
    retrained_seeds: Seeds = (0, 1, 2)
    """Seeds of the linear models. The language models are trained once, so an interval leaves out their luck."""
    retrained_layer_sentences: Count = 2000
    """Training sentences with which each layer of the old model is scored on validation data."""
    retrained_keep: Literal["last", "best"] = "best"
    """`linear_keep` for this experiment."""
    retrained_order: Literal["reshuffled", "fixed"] = "fixed"
    """`linear_order` for this experiment."""

    @model_validator(mode="after")
    def _models_come_in_pairs(self) -> Self:
        names = [model_name(name) for name in self.retrained_models[::2]]
        if len(self.retrained_models) % 2 or len(set(names)) < len(names):
            raise ValueError(
                "retrained_models must list pairs of an old and a new model, each old one with a name of its own"
            )
        return self


def model_name(model: str) -> str:
    return Path(model.partition("@")[0]).name
