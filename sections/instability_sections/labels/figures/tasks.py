"""Figures of classifiers on synthetic embeddings (the paper's Table 2), and on real ones cut in rank."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, figure, table
from instability.plot.panels import lines
from instability.plot.style import GREY, Look, looks
from instability_sections.labels.analysis import DESIGN, curve_misses, far_from_printed
from instability_sections.labels.figures.density import density_label

_KINDS = {"binary": "Binary", "svd": "SVD"}
_LABELS = {"accuracy": "Test accuracy (%)", "gain_kept": "Share kept (%)"}
# A rank is enough for a task once it keeps this percent of the gain.
_ENOUGH = 90


def task_label(task: str) -> str:
    return "STS-B" if task == "stsb" else name_of(task)


def embedding_label(algorithm: str) -> str:
    return "Encoder" if algorithm == "encoder" else f"Mean\u00a0{name_of(algorithm)}"


def largest_differences(scores: pd.DataFrame, least: float) -> list[str]:
    """The tasks and kinds of embedding whose mean accuracy is at least that far from the printed one."""
    return [
        f"{name_of(row['task'])} with {_KINDS[row['algorithm']]} at {density_label(row['density'])} "
        f"({row['accuracy']:.0f} against {row['printed']:.0f})"
        for row in far_from_printed(scores, least).to_dict("records")
    ]


def accuracy_figure(scores: pd.DataFrame, origin: str) -> Html:
    styles = looks("task", scores["task"])

    def panel(axes: Any, cells: pd.DataFrame) -> None:
        lines(axes, cells, "dim", "accuracy", "task", styles, labels=_LABELS)
        axes.set_ylim(0, 105)

    return figure(
        {
            f"{_KINDS[str(kind)]}, {density_label(cells['density'].iloc[0])} dense": partial(
                panel, cells=cells
            )
            for (kind, _), cells in scores.groupby(["algorithm", "density"])
        },
        f"Logistic regression on embeddings that were built from the answer. "
        f"Lines that reach 100% hide one another. {origin}",
        "Line chart of test accuracy against dimension, with a line for each task.",
        styles.values(),
    )


def accuracy_table(scores: pd.DataFrame, origin: str) -> Html:
    def row(cells: pd.DataFrame, column: str, spec: str, *heads: str) -> list[str]:
        return [*heads, *(format(value, spec) for value in cells[column])]

    rows = []
    ordered = scores.sort_values(DESIGN[:3], ascending=[True, False, False], kind="stable")
    for _, cells in ordered.groupby(DESIGN[:3], sort=False):
        first = cells.iloc[0]
        kind = f"{_KINDS[first['algorithm']]}\u00a0{density_label(first['density'])}"
        rows.append(row(cells, "accuracy", ".1f", kind, f"{first['dim']:,}"))
        if cells["printed"].notna().all():
            rows.append(row(cells, "printed", ".1f", "↳\u00a0printed", f"{first['full_dim']:,}"))
    tasks = scores.drop_duplicates("task")
    rows += [
        row(tasks, "majority", ".1f", "Majority", ""),
        row(tasks, "sentences", ",", "Sentences", ""),
        row(tasks, "tested", ",", "Tested", ""),
    ]
    return table(
        pd.DataFrame(rows, columns=["Embedding", "Dim.", *tasks["task"].map(name_of)]),
        f"Test accuracy in percent, and that of always naming the majority class. {origin} "
        "Under each row is the one that the paper's Table 2 prints, at full size.",
        index=False,
    )


def cut_figure(cuts: pd.DataFrame, origin: str) -> Html:
    styles = {
        task: replace(look, label=task_label(task)) for task, look in looks("task", cuts["task"]).items()
    }

    def panel(axes: Any, cells: pd.DataFrame) -> None:
        curves = cells.groupby("dim").agg(
            low=("variance_kept", "min"), high=("variance_kept", "max"), flat=("flat", "first")
        )
        axes.fill_between(curves.index, curves["low"], curves["high"], color=GREY, alpha=0.3, linewidth=2)
        axes.plot(curves.index, curves["flat"], ":", color=GREY)
        lines(axes, cells, "dim", "gain_kept", "task", styles, labels=_LABELS | {"dim": "Rank"})

    return figure(
        {
            embedding_label(str(name)): partial(panel, cells=cells)
            for name, cells in cuts.groupby("algorithm")
        },
        "The share of the full embedding's gain over the baseline that each rank keeps. The grey band spans the "
        f"tasks' shares of variance kept, which is Eckart and Young's curve. {origin}",
        "Line chart of the share of each task's score that is kept, against the rank.",
        [*styles.values(), Look("variance kept", GREY, glyph="▬"), Look("flat spectrum", GREY)],
    )


def cut_table(cuts: pd.DataFrame, origin: str) -> Html:
    misses, rows = curve_misses(cuts, "variance_kept"), []
    for (algorithm, task), cells in cuts.groupby(["algorithm", "task"]):
        enough = cells[cells["gain_kept"] >= _ENOUGH]
        rows.append(
            {
                "Embedding": embedding_label(str(algorithm)),
                "Task": task_label(str(task)),
                "Baseline": float(cells["baseline"].iloc[-1]),
                "Full width": cells["score"].iloc[-1],
                "Rank needed": str(enough["dim"].min()) if len(enough) else "–",
                "Variance there": enough["variance_kept"].min(),
                "Miss": misses.get((algorithm, task), float("nan")),
            }
        )
    return table(
        pd.DataFrame(rows),
        "Scores are test accuracy, or Spearman correlation with the pairs' scores, in percent. The rank needed is the "
        f"least tried that keeps {_ENOUGH}% of the gain. The miss is the mean distance from the gain kept to the "
        f"variance kept, in points. {origin}",
        digits=1,
        index=False,
    )
