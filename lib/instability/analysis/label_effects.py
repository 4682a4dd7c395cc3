"""Summaries of the label-matrix experiments' accuracies."""

import numpy as np
import pandas as pd

from instability.analysis.resampling import Estimate, mean_of

DESIGN = ["algorithm", "density", "full_dim", "task"]


def effect(scores: pd.DataFrame, factor: str, column: str) -> Estimate:
    """The mean change in `column` from the least `factor` to the greatest, all else equal, resampling tasks."""
    others = [key for key in DESIGN if key != factor]
    levels = scores.pivot(index=others, columns=factor, values=column)
    if levels.shape[1] < 2:
        return Estimate(np.nan)
    change = (levels.iloc[:, -1] - levels.iloc[:, 0]).dropna()
    return mean_of(change.rename("change").reset_index(), "change", by=["task"])


def with_gains(cuts: pd.DataFrame) -> pd.DataFrame:
    """Adds `gain_kept`: the percent that a rank keeps of what the full `width` scores above the baseline.

    The baseline is the majority class, or no correlation. Where the full width does no better, it is NaN.
    """
    given = cuts.reindex(columns=["accuracy", "similarity_spearman", "majority"])
    cuts = cuts.assign(
        score=given["accuracy"].fillna(given["similarity_spearman"]), baseline=given["majority"].fillna(0)
    ).sort_values("dim", kind="stable")
    full = cuts.groupby(["algorithm", "task"])[["dim", "score"]].transform("last")
    gain = full["score"] - cuts["baseline"]
    return cuts.assign(
        width=full["dim"],
        flat=100 * cuts["dim"] / full["dim"],
        gain_kept=100 * (cuts["score"] - cuts["baseline"]) / gain.where(gain > 0),
    )


def curve_misses(cuts: pd.DataFrame, curve: str) -> pd.Series:
    """For each embedding and task, the mean distance in points from `gain_kept` to the curve, below full width."""
    cut = cuts[cuts["dim"] < cuts["width"]]
    return (cut["gain_kept"] - cut[curve]).abs().groupby([cut["algorithm"], cut["task"]]).mean().dropna()
