"""Criteria as a reader looks at them: for all the cells or some, and within one budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from instability.plot.names import name_of
from instability_sections.measures.analysis.selection import Contest, best_within
from instability_sections.measures.analysis.sizes import SIZE, size_means


@dataclass(frozen=True, eq=False)
class View:
    """Each task has the same `cells`, in the same order."""

    cells: pd.DataFrame

    @cached_property
    def _tasks(self) -> list[pd.DataFrame]:
        return [group for _, group in self.cells.groupby("task")]

    @cached_property
    def _contests(self) -> list[tuple[Contest, np.ndarray]]:
        """One for each task and algorithm, with the places of its cells among `points`."""
        places = self._tasks[0].groupby("algorithm").indices.values()
        return [(Contest(task.iloc[rows]), rows) for task in self._tasks for rows in places]

    @cached_property
    def points(self) -> pd.DataFrame:
        """The first task's rows, with the outcomes averaged over the tasks."""
        outcomes = self.cells.columns.intersection(["disagreement", "quality_new", "ceiling"])
        return self._tasks[0].assign(
            **{name: np.mean([t[name] for t in self._tasks], axis=0) for name in outcomes}
        )

    def scores(self, values: np.ndarray) -> dict[str, float]:
        """`Contest.scores` of a value for each of `points`, as means over the tasks and algorithms."""
        return (
            pd.DataFrame([contest.scores(values[rows]) for contest, rows in self._contests]).mean().to_dict()
        )


def named_views(cells: pd.DataFrame) -> dict[str, View]:
    """All the cells first, then each algorithm's, then each algorithm's on each task. None comes twice."""
    groups = {}
    if cells["algorithm"].nunique() > 1:
        groups["All algorithms and tasks"] = cells
    if cells["task"].nunique() > 1:
        groups |= {f"{name_of(name)}, all tasks": own for name, own in cells.groupby("algorithm")}
    groups |= {" on ".join(map(name_of, names)): own for names, own in cells.groupby(["algorithm", "task"])}
    return {name: View(own) for name, own in groups.items()}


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
