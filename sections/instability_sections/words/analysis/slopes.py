"""The paper's summaries of the word experiment's slopes."""

import numpy as np
import pandas as pd

from instability.stats.fits import doubling_slope, slope_weights
from instability.stats.resampling import Estimate, weighted_sum


def slope_difference(cells: pd.DataFrame) -> Estimate:
    """The slope for precision, less that for dimension."""
    by_bits, by_dim = slope_weights(cells, "bits"), slope_weights(cells, "dim")
    return weighted_sum(cells, lambda rows: by_bits(rows) - by_dim(rows), "disagreement")


def relative_fall(cells: pd.DataFrame, below: float) -> dict[str, float]:
    """The paper's headline, by its appendix C.4: the one slope for memory, as a percent of two extreme levels.

    A level is a task and algorithm's mean at a memory under `below`. One doubling starts at the `highest`, and
    one ends at the `lowest`.
    """
    fall = -doubling_slope(cells, "memory", below).value
    levels = cells[cells["memory"] < below].groupby(["task", "algorithm", "memory"])["disagreement"].mean()
    starts = np.array([levels.max(), levels.min() + fall])
    least, most = 100 * fall / np.where((starts > 0) & (fall > 0), starts, np.nan)
    return {"fall": fall, "highest": levels.max(), "lowest": levels.min(), "least": least, "most": most}
