"""The paper's claims on memory and stability, and whether our models learnt enough to judge them."""

import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.learning import learning_fault, validation_quality
from instability.stats.trends import cut_label, steadied
from instability.stats.verdicts import NEGATIVE, Claim, judged
from instability.table import select
from instability_sections.words.analysis.released import released_slopes
from instability_sections.words.analysis.slopes import slope_difference
from instability_sections.words.data.printed import printed
from instability_sections.words.params import NerParams

# Where the paper's own taggers start.
LEAST_F1 = 70


def sentence_fault(table: pd.DataFrame, section: str = "words", variant: str = "base") -> str:
    """The trivial answer is the commonest class. `table` must hold the "sentences" experiment."""
    majority = validation_quality(table, variant="majority").groupby("task")["value"].mean()
    return learning_fault(
        validation_quality(table, section=section, variant=variant, task=list(majority.index)),
        majority,
        "accuracy",
    )


def tagger_fault(table: pd.DataFrame, task: str, section: str = "words", variant: str = "base") -> str:
    return learning_fault(
        validation_quality(table, section=section, variant=variant, task=task), 0, "F1", LEAST_F1 / 100
    )


FROM_RELEASED = "; the paper's is from its released data"


def tradeoff_claims(cells: pd.DataFrame, below: float) -> list[Claim]:
    """The fits use memories under `below`."""
    paper = printed("slopes").set_index("against")["value"]
    statements = {
        "memory": "More memory lowers disagreement",
        "bits": "More precision lowers disagreement",
        "dim": "More dimensions lower disagreement",
    }
    return [
        *(steadied(text, cells, key, below=below, printed=paper[key]) for key, text in statements.items()),
        judged(
            "Precision does more than dimension",
            f"difference in slope, {cut_label(below)}",
            cells[cells["memory"] < below],
            slope_difference,
            NEGATIVE,
            paper["bits"] - paper["dim"],
        ),
    ]


def unrounded_claim(cells: pd.DataFrame, released: float) -> Claim:
    """The paper's cut leaves few sizes at the highest precision, or one, so its fit says little of them."""
    bits = cells["bits"].max()
    note = f" with {bits}-bit entries{FROM_RELEASED}"
    statement = "More dimensions lower disagreement at the highest precision"
    return steadied(statement, select(cells, bits=bits), "dim", printed=released, note=note)


def tagger_claim(table: pd.DataFrame, task: str, below: float, released: float) -> Claim:
    """The paper's fit for words takes in its taggers, so they have the same cut."""
    statement, cells = "Memory steadies named-entity taggers", select(outcomes(table), task=task)
    claim = steadied(statement, cells, "memory", below=below, printed=released, note=FROM_RELEASED)
    return claim.unless(tagger_fault(table, task))


def word_claims(table: pd.DataFrame, params: NerParams) -> list[Claim]:
    """All of the above, from the experiments "sentences" and "entities"."""
    cells, released = outcomes(table[table["task"] != params.ner_name]), released_slopes()
    found = [*tradeoff_claims(cells, params.fit_below), unrounded_claim(cells, released["dim", 32].value)]
    taggers = tagger_claim(table, params.ner_name, params.fit_below, released["taggers_cut", 0].value)
    return [*(claim.unless(sentence_fault(table)) for claim in found), taggers]
