"""The disagreement from each source of flips, and the slope for dimension under each classifier."""

import numpy as np
import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.stats.resampling import Estimate, weighted_sum
from instability.table import select
from instability_sections.sensitivity.protocol.flips import ADAM, RESEEDED_ADAM


def flip_cells(table: pd.DataFrame) -> pd.DataFrame:
    """One row a cell, task, source (`variant`) and classifier (`setting`)."""
    return pd.concat(
        outcomes(table, "test", "flips", source, by=("setting",)).assign(variant=source)
        for source in ("text", "seed", "both", "neither")
    )


def mean_disagreement(cells: pd.DataFrame) -> Estimate:
    return weighted_sum(cells, lambda rows: np.full(len(rows), 1 / len(rows)), "disagreement")


def source_levels(cells: pd.DataFrame) -> dict[str, Estimate]:
    """With the paper's classifier, as means over tasks and dimensions."""
    most, fewest = cells["bits"].max(), cells["bits"].min()
    sources = {
        "classifier": ("neither", RESEEDED_ADAM, most),
        "seed": ("seed", ADAM, most),
        "text": ("text", ADAM, most),
        "all": ("both", RESEEDED_ADAM, most),
        "rounded": ("text", ADAM, fewest),
    }
    return {
        name: mean_disagreement(select(cells, variant=variant, setting=setting, bits=bits))
        for name, (variant, setting, bits) in sources.items()
    }


def classifier_slopes(cells: pd.DataFrame, source: str = "text") -> dict[str, Estimate]:
    """At the highest precision: the paper's classifier, then the converged ones from the weakest penalty on."""
    finest = select(cells, variant=source, bits=cells["bits"].max())
    converged = {name for name in finest["setting"] if name.startswith("logistic_")}
    names = [ADAM, *sorted(converged, key=lambda name: -float(name.removeprefix("logistic_")))]
    return {name: doubling_slope(select(finest, setting=name), "dim") for name in names}
