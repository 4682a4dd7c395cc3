"""Sentence embeddings as a low-rank label matrix: the chapter's three experiments, as tables."""

from typing import TYPE_CHECKING

import pandas as pd

from instability.params import Params
from instability.sections import Cell, label_density, label_embeddings, label_tasks

if TYPE_CHECKING:
    from instability.study import Study


def cells(params: Params) -> list[Cell]:
    return [*label_density.cells(params), *label_tasks.cells(params), *label_embeddings.cells(params)]


def records(study: "Study", experiment: str, output: str) -> pd.DataFrame:
    """One row for each record in that output of the experiment's jobs, with the keys of its cell."""
    return pd.DataFrame(
        [cell.keys | record for cell, artifact in study.results(experiment) for record in artifact[output]]
    )
