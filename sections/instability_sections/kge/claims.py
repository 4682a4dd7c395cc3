"""The paper's claims on TransE, and whether our models learnt enough to judge them."""

import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.learning import learning_fault, validation_quality
from instability.stats.trends import steadied
from instability.stats.verdicts import Claim
from instability.table import select


def ranking_fault(table: pd.DataFrame) -> str:
    return learning_fault(validation_quality(table, section="kge", task="link_filtered"), 0, "hits@10")


def triplet_fault(table: pd.DataFrame) -> str:
    return learning_fault(validation_quality(table, section="kge", task="triplet_shared"), 50, "accuracy")


def graph_claims(table: pd.DataFrame) -> list[Claim]:
    cells = outcomes(table, section="kge")
    links, triplets = select(cells, task="link_filtered"), select(cells, task="triplet_shared")
    tasks = (
        ("TransE's ranks", links, "unstable_rank", ranking_fault(table)),
        ("triplet classification", triplets, "disagreement", triplet_fault(table)),
    )
    return [
        steadied(f"{name} steadies {task}", task_cells, against, outcome).unless(fault)
        for task, task_cells, outcome, fault in tasks
        for against, name in (("memory", "Memory"), ("bits", "Precision"), ("dim", "Dimension"))
    ]
