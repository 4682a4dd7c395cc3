"""The claim that more memory, precision or dimension steadies something."""

from functools import partial

import numpy as np
import pandas as pd

from instability.stats.fits import doubling_slope
from instability.stats.verdicts import FACTORS, NEGATIVE, Claim, judged

# A slope's subgroups, beside tasks and algorithms. Few bits can carry a trend that full precision lacks.
_SIZE_FACTOR = {"memory": "bits", "dim": "bits", "bits": "dim"}


def cut_label(below: float) -> str:
    return f"below {below:,} bits a word" if np.isfinite(below) else "over all sizes"


def steadied(
    statement: str,
    cells: pd.DataFrame,
    against: str,
    outcome: str = "disagreement",
    below: float = np.inf,
    printed: float | str = "falls",
    note: str = "",
) -> Claim:
    """That `outcome` falls as `against` doubles, over the cells with less memory than `below`."""
    size = _SIZE_FACTOR[against]
    # A pretrained model has one width, which is then no subgroup beside the model itself.
    varies = (cells.groupby("algorithm")[size].nunique() > 1).any()
    return judged(
        statement,
        f"points a doubling, {cut_label(below)}{note}",
        cells[cells["memory"] < below],
        partial(doubling_slope, against=against, outcome=outcome),
        NEGATIVE,
        printed,
        (*FACTORS, size) if varies else FACTORS,
    )
