"""Criteria as a reader looks at them: for all the cells or some, and within one budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from instability.plot.names import name_of
from instability_sections.measures.analysis.selection import Contest, criterion_values
from instability_sections.measures.analysis.sizes import size_means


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
        found = [contest.scores(values[rows]) for contest, rows in self._contests]
        defined = {name: [each[name] for each in found if not np.isnan(each[name])] for name in found[0]}
        return {name: sum(own) / len(own) if own else np.nan for name, own in defined.items()}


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
    fitting = sizes[sizes["memory"] <= budget]
    found = fitting.iloc[[criterion_values(fitting, name).argmin() for name in criteria]].set_axis(
        list(criteria)
    )
    return found.assign(accuracy_lost=fitting["quality_new"].max() - found["quality_new"])


def accuracy_costs(cells: pd.DataFrame, criteria: Sequence[str]) -> pd.DataFrame:
    """`picks` for each algorithm, task and memory of the grid, on means over seeds."""
    budgets = sorted(set(cells["memory"]))
    every = [size_means(group) for _, group in cells.groupby(["algorithm", "task"])]
    return pd.concat(picks(sizes, criteria, budget) for sizes in every for budget in budgets)


def mean_scores(scores: pd.DataFrame, score: str, criteria: Sequence[str]) -> pd.Series:
    """One of `score_criteria`'s scores, over all tasks and algorithms."""
    return scores.groupby("criterion")[score].mean().reindex(list(criteria))
