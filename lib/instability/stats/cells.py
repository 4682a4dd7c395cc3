"""The results table, turned to one row a cell and task."""

import pandas as pd

from instability.table import select

CELL = ["algorithm", "seed", "dim", "bits"]


def outcomes(
    table: pd.DataFrame,
    split: str = "test",
    section: str = "words",
    variant: str = "base",
    by: tuple[str, ...] = (),
) -> pd.DataFrame:
    """A column for each downstream metric, and `memory` in bits a word. Cells are in order of dim, then bits."""
    rows = select(table, section=section, variant=variant, split=split)
    wide = rows.pivot(index=["task", *CELL, *by], columns="metric", values="value").reset_index()
    return wide.assign(memory=wide["dim"] * wide["bits"]).rename_axis(columns=None)


def averaged(cells: pd.DataFrame, *kept: str) -> pd.DataFrame:
    """Each size and seed's means over the tasks and algorithms, but for those of the two that are `kept`."""
    return cells.groupby([*kept, "seed", "dim", "bits", "memory"], as_index=False).mean(numeric_only=True)
