"""The disagreement from each source of flips, and the slope for dimension under each classifier."""

import numpy as np
import pandas as pd

from instability.measures import MEASURES
from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.stats.resampling import Estimate, weighted_sum
from instability.table import select
from instability_sections.measures.analysis.distances import with_distances
from instability_sections.measures.analysis.selection import score_criteria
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
    """Slopes for dimension. At the highest precision: the paper's classifier, then the converged ones from the
    weakest penalty on. Last, the paper's at the fewest bits."""
    finest = select(cells, variant=source, bits=cells["bits"].max())
    converged = {name for name in finest["setting"] if name.startswith("logistic_")}
    names = [ADAM, *sorted(converged, key=lambda name: -float(name.removeprefix("logistic_")))]
    groups = {name: select(finest, setting=name) for name in names}
    groups["rounded"] = select(cells, variant=source, setting=ADAM, bits=cells["bits"].min())
    return {name: doubling_slope(group, "dim") for name, group in groups.items()}


def measure_scores(table: pd.DataFrame, alpha: float, k: int) -> pd.DataFrame:
    """Each criterion's mean Spearman correlation with the paper's classifier's flips, a column an algorithm."""
    rows = select(table, section="flips", variant="text")
    rows = rows[rows["metric"].isin(MEASURES) | (rows["setting"] == ADAM)]
    cells = with_distances(rows.assign(section="words", variant="base"), "test", alpha, k)
    criteria = [*MEASURES, "precision_alone"]
    return score_criteria(cells, criteria).pivot_table("spearman", "criterion", "algorithm").reindex(criteria)
