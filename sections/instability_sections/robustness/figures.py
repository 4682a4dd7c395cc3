"""Figures and tables of the robustness checks."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, estimates_table, figure, table
from instability.plot.panels import lines
from instability.plot.prose import listed
from instability.plot.style import looks
from instability.plot.trends import SPREAD, line_figure
from instability.stats.fits import doubling_slope
from instability.table import select
from instability_sections.robustness.analysis import CHECKS


def checks_figure(checks: dict[str, pd.DataFrame], origin: str) -> Html:
    """Each check on the task and the algorithm that it shares with the most others."""
    styles, panels = looks("bits", pd.concat(checks.values())["bits"]), {}
    uses = Counter(value for cells in checks.values() for value in {*cells["task"], *cells["algorithm"]})
    for variant, cells in checks.items():
        first = {key: max(cells[key].unique(), key=uses.__getitem__) for key in ("algorithm", "task")}
        title = f"{CHECKS[variant]}\n{', '.join(name_of(v) for v in first.values() if v != variant)}"
        panels[title] = partial(
            lines, cells=select(cells, **first), x="memory", y="disagreement", hue="bits", looks=styles
        )
    caption = f"Disagreement on the test split against memory, with one thing changed in each panel. {SPREAD} {origin}"
    return figure(panels, caption, "Line chart of disagreement against bits a word.", styles.values())


def _check_name(variant: str, algorithm: Any, tasks: Sequence[str]) -> str:
    where = name_of(tasks[0]) if len(tasks) == 1 else f"{len(tasks)} tasks"
    return f"{', '.join(dict.fromkeys([CHECKS[variant], name_of(algorithm)]))}, on {where}"


def checks_table(checks: dict[str, pd.DataFrame], origin: str) -> Html:
    """A row for each check and algorithm, since one slope for all can hide one that runs the other way."""
    names = {"memory": "Memory", "bits": "Precision", "dim": "Dimension"}
    rows = {
        _check_name(variant, algorithm, list(own["task"].unique())): {
            "Quality (%)": own["quality_new"].mean(),
            **{name: doubling_slope(own, against) for against, name in names.items()},
        }
        for variant, cells in checks.items()
        for algorithm, own in cells.groupby("algorithm")
    }
    caption = (
        "Points of disagreement a doubling, over all of a check's sizes, with 95% intervals. The tradeoff chapter's "
        f"fits leave out large memories, so they differ. Quality is accuracy, or F1 for the tagger. {origin}"
    )
    return estimates_table(pd.DataFrame(rows).T, dict.fromkeys(names.values(), ".2f"), caption)


def sources_table(means: pd.DataFrame, paper: pd.DataFrame, dim: int, origin: str) -> Html:
    shown = means.T.groupby("algorithm").mean().T.rename(columns=name_of)
    shown["Mean"], shown["The paper"] = means.mean(axis=1), paper.groupby("variant")["value"].mean()
    caption = (
        f"Disagreement (%) from each source alone, at dimension {dim} and full precision: means over tasks and seeds. "
        f"{origin} The paper's mean is over its Table 13: CBOW and MC at dimension 400, on four tasks."
    )
    return table(shown.rename(index=name_of), caption, digits=1)


def seed_table(beside: pd.DataFrame, floors: pd.DataFrame, origin: str) -> Html:
    """`beside` is as `seed_beside_text` gives it."""
    names = {"seed": "Same text, new seed", "text": "New text, same seed", "excess": "Difference"}
    caption = (
        f"Disagreement (%) at 32 bits, as means over the tasks and the dimensions {listed(floors['dim'].unique())}, "
        f"with the difference's 95% interval. {origin}"
    )
    return estimates_table(beside.rename(index=name_of, columns=names), {"Difference": "+.2f"}, caption)


def rate_figure(cells: pd.DataFrame, y: str, origin: str) -> Html:
    caption = f"The linear model at dimension {cells['dim'].iloc[0]}, 32 bits. {SPREAD} {origin}"
    return line_figure(cells, "rate", y, "algorithm", caption, rate="Learning rate")
