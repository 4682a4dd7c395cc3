"""The paper's claims on BERT, and whether our networks learnt enough to judge them."""

import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.learning import learning_fault, validation_quality
from instability.stats.trends import steadied
from instability.stats.verdicts import Claim
from instability_sections.words.claims import sentence_fault

# Of the way from an untrained network to a perfect score.
LEAST_PRETRAINING_SHARE = 0.1


def bert_fault(table: pd.DataFrame) -> str:
    trained, untrained = (
        validation_quality(table, section="bert", variant=variant) for variant in ("base", "untrained")
    )
    start = untrained.groupby(["task", "dim"])["value"].mean().groupby("task").max()
    gain = learning_fault(trained, start, "accuracy", LEAST_PRETRAINING_SHARE)
    return sentence_fault(table, "bert") or (gain and f"it barely beats an untrained network: {gain}")


def bert_claims(table: pd.DataFrame) -> list[Claim]:
    cells = outcomes(table, section="bert")
    found = [
        steadied("Precision steadies BERT", cells, "bits"),
        steadied("Width steadies BERT", cells, "dim"),
    ]
    return [claim.unless(bert_fault(table)) for claim in found]


def retrained_claims(table: pd.DataFrame) -> list[Claim]:
    """The paper's claim on BERT, put to the retrained language models."""
    statements = {"retrained": "retrained language models", "retrained_centred": "them once they are centred"}
    return [
        steadied(
            f"Precision steadies {what}", outcomes(table, section="bert", variant=variant), "bits"
        ).unless(sentence_fault(table, "bert", variant))
        for variant, what in statements.items()
    ]
