"""Criteria as a reader looks at them: for one task or the mean of all, and within one budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from instability_sections.measures.analysis.selection import Contest, best_within
from instability_sections.measures.analysis.sizes import SIZE, size_means


@dataclass(frozen=True, eq=False)
class View:
    """`cells` are of one algorithm. Each task has the same cells, in the same order."""

    cells: pd.DataFrame

    @cached_property
    def _tasks(self) -> list[pd.DataFrame]:
        return [group for _, group in self.cells.groupby("task")]

    @cached_property
    def _contests(self) -> list[Contest]:
        return list(map(Contest, self._tasks))

    @cached_property
    def points(self) -> pd.DataFrame:
        """The first task's rows, with the outcomes averaged over the tasks."""
        outcomes = self.cells.columns.intersection(["disagreement", "quality_new", "ceiling"])
        return self._tasks[0].assign(
            **{name: np.mean([t[name] for t in self._tasks], axis=0) for name in outcomes}
        )

    def scores(self, values: np.ndarray) -> dict[str, float]:
        """`Contest.scores` of a value for each of `points`, as means over the tasks."""
        return pd.DataFrame([contest.scores(values) for contest in self._contests]).mean().to_dict()


def views(cells: pd.DataFrame) -> dict[tuple[str, str | None], View]:
    """By algorithm and task. Where there are several tasks, the task None is their mean, and comes first."""
    means = {(a, None): View(group) for a, group in cells.groupby("algorithm") if cells["task"].nunique() > 1}
    return means | {keys: View(group) for keys, group in cells.groupby(["algorithm", "task"])}


def picks(sizes: pd.DataFrame, criteria: Sequence[str], budget: float) -> pd.DataFrame:
    """Each criterion's pick among `sizes`, and the `accuracy_lost` to the most accurate size within `budget`."""
    found = pd.DataFrame([best_within(sizes, name, budget) for name in criteria], index=list(criteria))
    best = sizes.loc[sizes["memory"] <= budget, "quality_new"].max()
    return found.astype(dict.fromkeys(SIZE, int)).assign(accuracy_lost=best - found["quality_new"])


def accuracy_costs(cells: pd.DataFrame, criteria: Sequence[str]) -> pd.DataFrame:
    """`picks` for each algorithm, task and memory of the grid, on means over seeds."""
    budgets = sorted(set(cells["memory"]))
    every = [size_means(group) for _, group in cells.groupby(["algorithm", "task"])]
    return pd.concat(picks(sizes, criteria, budget) for sizes in every for budget in budgets)


def mean_scores(scores: pd.DataFrame, score: str, criteria: Sequence[str]) -> pd.Series:
    """One of `score_criteria`'s scores, over all tasks and algorithms."""
    return scores.groupby("criterion")[score].mean().reindex(list(criteria))
