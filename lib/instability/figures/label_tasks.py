"""Figures of classifiers on synthetic embeddings (the paper's Table 2), and on real ones cut in rank."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from instability.analysis.label_effects import DESIGN, curve_misses
from instability.data.printed import printed
from instability.figures.label_density import density_label
from instability.figures.page import Html, figure, table
from instability.figures.panels import lines
from instability.figures.style import GREY, Look, looks, name_of

_KINDS = {"binary": "Binary", "svd": "SVD"}
_LABELS = {"accuracy": "Test accuracy (%)", "gain_kept": "Share kept (%)"}
# A rank is enough for a task once it keeps this percent of the gain.
_ENOUGH = 90


def task_label(task: str) -> str:
    return "STS Benchmark" if task == "stsb" else name_of(task)


def embedding_label(algorithm: str) -> str:
    return "Pretrained encoder" if algorithm == "encoder" else f"Averaged {name_of(algorithm)}"


def with_printed(scores: pd.DataFrame) -> pd.DataFrame:
    paper = printed("label_accuracies").rename(columns={"accuracy": "printed"})
    return scores.merge(paper, on=DESIGN, how="left")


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
        f"Logistic regression on embeddings that were built from the answer. {origin}",
        "Line chart of test accuracy against dimension, with a line for each task.",
        styles.values(),
    )


def accuracy_table(scores: pd.DataFrame, origin: str) -> Html:
    rows: dict[str, dict[str, str]] = {}
    for cell in scores.sort_values(DESIGN[:3], ascending=[True, False, False]).to_dict("records"):
        scaled = "" if cell["dim"] == cell["full_dim"] else f" ({cell['full_dim']:,})"
        name = f"{_KINDS[cell['algorithm']]} {density_label(cell['density'])}, {cell['dim']:,}{scaled}"
        paper = "" if pd.isna(cell["printed"]) else f" ({cell['printed']:.0f})"
        rows.setdefault(name, {})[name_of(cell["task"])] = f"{cell['accuracy']:.0f}{paper}"
    tasks = scores.drop_duplicates("task").to_dict("records")
    for name, column in (("Majority class", "majority"), ("Sentences", "sentences"), ("Tested", "tested")):
        rows[name] = {name_of(task["task"]): f"{task[column]:,.0f}" for task in tasks}
    return table(
        pd.DataFrame.from_dict(rows, orient="index")[[name_of(task["task"]) for task in tasks]],
        f"Test accuracy in percent, by kind, density and dimension. {origin} "
        "In brackets: the dimension and accuracy in the paper's Table 2, at full size.",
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
