"""The papers' claims as quantities with intervals, and the rule that turns one into a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from instability.analysis.fits import doubling_slope, slope_statistic
from instability.analysis.resampling import Estimate, bootstrap
from instability.analysis.selection import criterion_values, gap_between

NEGATIVE, POSITIVE = (-np.inf, 0.0), (0.0, np.inf)
_WEAKER_MEASURES = ("semantic_displacement", "pip_loss", "eigenspace_overlap")
_CORRELATION_DRAWS = 300


@dataclass(frozen=True)
class Claim:
    """A claim says that `estimate` lies strictly within `region`."""

    statement: str
    quantity: str
    estimate: Estimate
    region: tuple[float, float]

    @property
    def verdict(self) -> str:
        low, high = self.region
        if low < self.estimate.low and self.estimate.high < high:
            return "holds"
        if self.estimate.high < low or high < self.estimate.low:
            return "does not hold"
        return "inconclusive"


def correlation_lead(cells: pd.DataFrame, rivals: tuple[str, ...]) -> Estimate:
    """Eigenspace instability's mean Spearman correlation, less that of the best of `rivals`."""
    groups = cells.groupby(["task", "algorithm"]).ngroup().to_numpy()
    names = ("disagreement", "eigenspace_instability", *rivals)
    values = np.column_stack([criterion_values(cells, name) for name in names])

    def lead(rows: np.ndarray) -> float:
        correlations = []
        for group in np.unique(groups[rows]):
            ranks = rankdata(values[rows[groups[rows] == group]], axis=0)
            ranks -= ranks.mean(axis=0)
            unit = ranks / np.maximum(
                np.linalg.norm(ranks, axis=0), 1e-9
            )  # a constant correlates with nothing
            correlations.append(unit[:, 0] @ unit[:, 1:])
        ours, *others = np.mean(correlations, axis=0)
        return float(ours - max(others))

    return bootstrap(cells, lead, draws=_CORRELATION_DRAWS)


def word_claims(cells: pd.DataFrame, below: float) -> list[Claim]:
    """`cells` is as `with_distances` gives it. The fits use memories under `below`."""
    fitted, slope, lead, gap = (
        cells[cells["memory"] < below],
        "points a doubling",
        "difference in Spearman",
        "points",
    )
    by_bits, by_dim = slope_statistic(fitted, "bits"), slope_statistic(fitted, "dim")
    difference = bootstrap(fitted, lambda rows: by_bits(rows) - by_dim(rows))
    measure = "Eigenspace instability"
    return [
        Claim("More memory lowers disagreement", slope, doubling_slope(cells, "memory", below), NEGATIVE),
        Claim("More precision lowers it", slope, doubling_slope(cells, "bits", below), NEGATIVE),
        Claim("More dimensions lower it", slope, doubling_slope(cells, "dim", below), NEGATIVE),
        Claim("Precision does more than dimension", "difference in slope", difference, NEGATIVE),
        Claim(
            f"{measure} beats the three weaker measures",
            lead,
            correlation_lead(cells, _WEAKER_MEASURES),
            POSITIVE,
        ),
        Claim(
            "It is within 0.1 of the k-NN measure",
            lead,
            correlation_lead(cells, ("knn_overlap",)),
            (-0.1, 0.1),
        ),
        *(
            Claim(
                f"At equal memory it beats taking the {end} precision",
                gap,
                gap_between(cells, "eigenspace_instability", rule),
                NEGATIVE,
            )
            for end, rule in (("highest", "high_precision"), ("lowest", "low_precision"))
        ),
    ]


def printed_word_values(slopes: pd.DataFrame, criteria: pd.DataFrame) -> list[float]:
    """The same quantities as `word_claims`, in its order, from the paper's printed slopes and tables."""
    slope = slopes.set_index("against")["value"]
    means = criteria.groupby(["score", "criterion"])["value"].mean()
    correlation, gap = means["spearman"], means["oracle_gap"]
    return [
        *slope[["memory", "bits", "dim"]],
        slope["bits"] - slope["dim"],
        correlation["eigenspace_instability"] - correlation[list(_WEAKER_MEASURES)].max(),
        correlation["eigenspace_instability"] - correlation["knn_overlap"],
        *(gap["eigenspace_instability"] - gap[["high_precision", "low_precision"]]),
    ]
