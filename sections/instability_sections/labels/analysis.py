"""The label matrix's accuracies, summed up and set beside the paper's."""

import numpy as np
import pandas as pd

from instability.stats.resampling import Estimate, mean_of
from instability.study.study import Study
from instability.table import select
from instability_sections.labels.data.class_counts import CLASS_COUNTS
from instability_sections.labels.params import LabelParams
from instability_sections.words.data.printed import printed

DESIGN = ["algorithm", "density", "full_dim", "task"]


def synthetic_scores(table: pd.DataFrame) -> pd.DataFrame:
    """The results table's accuracies on synthetic embeddings, with the columns of `DESIGN`."""
    rows = select(table, section="labels", algorithm=["binary", "svd"], metric="accuracy")
    full_dim = rows["variant"].str.removeprefix("full_dim_").astype(int)
    scores = rows.assign(full_dim=full_dim, density=rows["setting"].astype(float), accuracy=rows["value"])
    return scores[[*DESIGN, "accuracy"]]


def real_cuts(table: pd.DataFrame) -> pd.DataFrame:
    """The results table's scores of real embeddings, with one row an embedding, task and rank."""
    rows = select(table, section="labels", variant="real")
    wide = rows.pivot(index=["algorithm", "task", "dim"], columns="metric", values="value")
    return wide.reset_index().rename_axis(columns=None)


def effect(scores: pd.DataFrame, factor: str, column: str) -> Estimate:
    """The mean change in `column` from the least `factor` to the greatest, all else equal, over tasks."""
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
        gain_kept=100 * (cuts["score"] - cuts["baseline"]) / gain.where(gain > 0),
    )


def curve_misses(cuts: pd.DataFrame, curve: str) -> pd.Series:
    """For each embedding and task, the mean distance in points from `gain_kept` to the curve, below full width."""
    cut = cuts[cuts["dim"] < cuts["width"]]
    return (cut["gain_kept"] - cut[curve]).abs().groupby([cut["algorithm"], cut["task"]]).mean().dropna()


def running_shares(spectra: pd.DataFrame, power: float) -> dict[str, np.ndarray]:
    """For each matrix, the percent of the sum of its singular values to that power that each rank holds."""
    terms = {row["mix"]: np.array(row["values"]) ** power for row in spectra.to_dict("records")}
    return {mix: 100 * np.cumsum(values) / values.sum() for mix, values in terms.items()}


def beside_printed(losses: pd.DataFrame, rank: int) -> pd.DataFrame:
    ours = losses[losses["dim"] == rank]
    return ours.merge(printed("label_losses"), on=["mix", "density"], suffixes=("", "_printed"))


def with_printed(scores: pd.DataFrame) -> pd.DataFrame:
    """Adds the "printed" accuracy, and each task's "size" before scaling."""
    paper = printed("label_accuracies").rename(columns={"accuracy": "printed"})
    sizes = {task: sum(map(sum, counts.values())) for task, counts in CLASS_COUNTS.items()}
    return scores.assign(size=scores["task"].map(sizes)).merge(paper, on=DESIGN, how="left")


def records(study: Study[LabelParams], experiment: str, output: str) -> pd.DataFrame:
    """One row for each record in that output of the experiment's jobs, with the keys of its cell."""
    return pd.DataFrame(
        [cell.keys | record for cell, artifact in study.results(experiment) for record in artifact[output]]
    )
