"""How well a criterion predicts disagreement, and what it costs to choose a cell by it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from instability.errors import InputError
from instability.measures import MEASURES
from instability.stats.examples import block_columns
from instability.stats.fits import spearman
from instability.stats.resampling import Estimate, jackknife_margin

# Rules that need no embedding. As with a measure, the cell with the least value is chosen. "Precision alone" and
# "Highest precision" are one rule: as a ranking of all sizes, and as the paper's habit at equal memory.
BASELINES = {
    "memory_alone": "Memory alone",
    "precision_alone": "Precision alone",
    "high_precision": "Highest precision",
    "low_precision": "Lowest precision",
}
_BASELINE_COLUMNS = {
    "memory_alone": ("memory", -1),
    "precision_alone": ("bits", -1),
    "high_precision": ("bits", -1),
    "low_precision": ("bits", 1),
}
CRITERIA = {name: measure.distance_label for name, measure in MEASURES.items()} | BASELINES
# The real disagreement on the other held-out split. It needs labels and two trained models, so it is no rival to
# the measures: it shows how much of their gap to the oracle is the luck of a finite test set.
CEILING = "ceiling"


def criterion_label(criterion: str) -> str:
    """A reader's own measure goes by the name that they gave it."""
    return (CRITERIA | {CEILING: "Ceiling"}).get(criterion, criterion)


def criterion_values(cells: pd.DataFrame, criterion: str) -> np.ndarray:
    if criterion not in BASELINES and criterion not in cells:
        raise InputError(
            f"There is no criterion {criterion!r}. There are: {', '.join([*CRITERIA, CEILING])}."
        )
    column, sign = _BASELINE_COLUMNS.get(criterion, (criterion, 1))
    return sign * cells[column].to_numpy(float)


class Contest:
    """The cells of one algorithm and task, in order of dim and then bits within each seed.

    Choices are made within a seed, and a tie goes to the earlier cell, as in the paper's tables.
    """

    def __init__(self, cells: pd.DataFrame) -> None:
        self.disagreement = cells["disagreement"].to_numpy()
        seeds = cells["seed"].to_numpy()
        self.first, self.second = np.nonzero(np.triu(seeds[:, None] == seeds, 1))
        memories = cells["memory"].to_numpy()
        _, places, counts = np.unique(seeds + 1j * memories, return_inverse=True, return_counts=True)
        self.budgets = [np.flatnonzero(places == place) for place in np.flatnonzero(counts > 1)]
        self._best, self._best_at_budgets = (
            self.choices(self.disagreement),
            self.budget_choices(self.disagreement),
        )

    def choices(self, values: np.ndarray) -> np.ndarray:
        """The chosen cell in each pair."""
        return np.where(values[self.first] <= values[self.second], self.first, self.second)

    def budget_choices(self, values: np.ndarray) -> list[int]:
        """The chosen cell at each memory that several cells share."""
        return [int(rows[values[rows].argmin()]) for rows in self.budgets]

    def scores(self, values: np.ndarray) -> dict[str, float]:
        """Errors and gaps are NaN where the grid offers no such choice. Gaps are in points."""
        truth = self.disagreement
        chosen, best = self.choices(values), self._best
        gaps = truth[self.budget_choices(values)] - truth[self._best_at_budgets]
        return {
            "spearman": spearman(values, truth),
            "pairwise_error": float(np.mean(chosen != best)) if len(best) else np.nan,
            "worst_pair_gap": float(np.max(truth[chosen] - truth[best])) if len(best) else np.nan,
            "oracle_gap": float(gaps.mean()) if len(gaps) else np.nan,
            "worst_oracle_gap": float(gaps.max()) if len(gaps) else np.nan,
        }


def score_criteria(cells: pd.DataFrame, criteria: Sequence[str] = tuple(CRITERIA)) -> pd.DataFrame:
    """`Contest.scores` for each task, algorithm and criterion."""
    rows = []
    for (task, algorithm), group in cells.groupby(["task", "algorithm"]):
        contest = Contest(group)
        for criterion in criteria:
            scores = contest.scores(criterion_values(group, criterion))
            rows.append({"task": task, "algorithm": algorithm, "criterion": criterion, **scores})
    return pd.DataFrame(rows)


def resampled_scores(cells: pd.DataFrame, criteria: Sequence[str]) -> pd.DataFrame:
    """`score_criteria` on all the cells, then without each seed, and without each block of test examples."""
    seeds = cells["seed"].unique() if cells["seed"].nunique() > 1 else []
    blocks = block_columns(cells)
    without, cells = cells[blocks], cells.drop(columns=blocks)
    samples = [
        ("nothing", cells),
        *(("seed", cells[cells["seed"] != seed]) for seed in seeds),
        *(("block", cells.assign(disagreement=without[block])) for block in blocks),
    ]
    return pd.concat(
        score_criteria(sample, criteria).assign(left_out=left_out, sample=number)
        for number, (left_out, sample) in enumerate(samples)
    ).fillna({"spearman": 0})  # a constant correlates with nothing


def lead(scores: pd.DataFrame, score: str, criterion: str, rivals: Sequence[str]) -> Estimate:
    """The mean `score` of `criterion` in `resampled_scores`, less that of the best of `rivals`."""
    means = scores.groupby(["left_out", "sample", "criterion"])[score].mean().unstack()
    leads = means[criterion] - means[list(rivals)].agg("max" if score == "spearman" else "min", axis=1)
    value = float(leads["nothing"].item())
    if "seed" not in leads:
        return Estimate(value)
    margins = [jackknife_margin(leads[kind].to_numpy()) for kind in ("seed", "block") if kind in leads]
    return Estimate(value, value, value).widened(*margins)
