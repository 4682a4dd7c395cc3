"""That the tradeoff survives each check."""

import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.trends import steadied
from instability.stats.verdicts import Claim
from instability_sections.words.claims import sentence_fault, tagger_fault


def check_claim(table: pd.DataFrame, variant: str, change: str, tagging_task: str) -> Claim:
    """That the tradeoff survives a robustness check, which the words `change` describe."""
    cells = outcomes(table, "test", "robustness", variant)
    claim = steadied(f"The tradeoff survives {change}", cells, "memory")
    if variant == "crf":
        return claim.unless(tagger_fault(table, tagging_task, "robustness", variant))
    return claim.unless(sentence_fault(table, "robustness", variant))
