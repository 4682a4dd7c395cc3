"""The paper's claims on BERT, and whether our networks learnt enough to judge them."""

from dataclasses import replace
from functools import partial

import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.stats.learning import learning_fault, validation_quality
from instability.stats.trends import steadied
from instability.stats.verdicts import Claim, subgroups
from instability_sections.bert.analysis import held_out_falls
from instability_sections.words.claims import sentence_fault

# Of the way from an untrained network to a perfect score.
LEAST_PRETRAINING_SHARE = 0.1
# In nats. A network that is still learning fast drifts further from its twin, whatever its width.
MOST_UNEVEN_FALL = 0.1


def bert_fault(table: pd.DataFrame) -> str:
    trained, untrained = (
        validation_quality(table, section="bert", variant=variant) for variant in ("base", "untrained")
    )
    start = untrained.groupby(["task", "dim"])["value"].mean().groupby("task").max()
    gain = learning_fault(trained, start, "accuracy", LEAST_PRETRAINING_SHARE)
    return sentence_fault(table, "bert") or (gain and f"it barely beats an untrained network: {gain}")


def settling_fault(table: pd.DataFrame) -> str:
    """Why cut networks cannot speak to width: some had more left to learn than others when their pairs branched."""
    falls = held_out_falls(table)
    if falls.empty or falls.max() - falls.min() <= MOST_UNEVEN_FALL:
        return ""
    return (
        f"the widths had not settled alike: the held-out loss fell by {falls.max():.2f} at width {falls.idxmax()}, "
        f"and by {falls.min():.2f} at {falls.idxmin()}"
    )


def _width_claim(cells: pd.DataFrame) -> Claim:
    """Widths are few, and a cut treats each differently, so the slope must survive leaving out any one."""
    claim = steadied("Width steadies BERT", cells, "dim")
    widths = subgroups(cells, partial(doubling_slope, against="dim"), ("dim",))
    return replace(claim, subgroups=claim.subgroups + widths)


def bert_claims(table: pd.DataFrame) -> list[Claim]:
    cells = outcomes(table, section="bert")
    found = [
        steadied("Precision steadies BERT", cells, "bits"),
        _width_claim(cells).unless(settling_fault(table)),
    ]
    return [claim.unless(bert_fault(table)) for claim in found]


def retrained_claims(table: pd.DataFrame) -> list[Claim]:
    """The paper's claim on BERT, put to the retrained language models."""
    statements = {"retrained": "full-scale language models", "retrained_centred": "centred language models"}
    return [
        steadied(
            f"Precision steadies {what}", outcomes(table, section="bert", variant=variant), "bits"
        ).unless(sentence_fault(table, "bert", variant))
        for variant, what in statements.items()
    ]
