"""Figures of classifiers on synthetic embeddings (the paper's Table 2), and on real ones cut in rank."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, figure, table
from instability.plot.panels import lines
from instability.plot.style import BLUE, GREY, Look, looks
from instability_sections.labels.analysis import DESIGN, curve_misses
from instability_sections.labels.figures.density import density_label

_KINDS = {"binary": "Binary", "svd": "SVD"}
_LABELS = {
    "accuracy": "Test accuracy (%)",
    "full_dim": "Dimension, at the paper's scale",
    "dim": "Rank",
    "kept": "Share kept (%)",
}
_SHARES = {
    "gain_kept": Look("Gain over guessing", BLUE, "o", glyph="●"),
    "variance_kept": Look("Variance", GREY, "s", glyph="■"),
}
# A rank is enough for a task once it keeps this percent of the gain.
_ENOUGH = 90


def task_label(task: str) -> str:
    return "STS-B" if task == "stsb" else name_of(task)


def embedding_label(algorithm: str) -> str:
    return "Encoder" if algorithm == "encoder" else f"Mean\u00a0{name_of(algorithm)}"


def accuracy_figure(scores: pd.DataFrame) -> Html:
    means = scores.groupby(DESIGN[:3], as_index=False)[["accuracy", "printed"]].mean()
    styles = {
        density: replace(look, label=f"{density_label(density)} dense")
        for density, look in looks("density", means["density"]).items()
    }
    printed = {density: Look(f"{look.label}, in the paper", look.colour) for density, look in styles.items()}

    def panel(axes: Any, cells: pd.DataFrame) -> None:
        lines(axes, cells, "full_dim", "printed", "density", printed)
        lines(axes, cells, "full_dim", "accuracy", "density", styles, labels=_LABELS)
        axes.set_ylim(0, 105)

    return figure(
        {
            f"{_KINDS[str(kind)]} embedding": partial(panel, cells=cells)
            for kind, cells in means.groupby("algorithm")
        },
        "Logistic regression on synthetic embeddings that were built from the answer. Means over tasks.",
        "Line chart of test accuracy against dimension, for each density of labels.",
        [*styles.values(), *printed.values()],
    )


def accuracy_table(scores: pd.DataFrame) -> Html:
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
        "Test accuracy in percent, and that of always naming the majority class. "
        "Under each row is the one that the paper's Table 2 prints, at full size.",
        index=False,
    )


def cut_figure(cuts: pd.DataFrame, note: str) -> Html:
    shares = cuts.melt(["algorithm", "dim"], list(_SHARES), "share", "kept")
    draw = partial(lines, x="dim", y="kept", hue="share", looks=_SHARES, labels=_LABELS)
    return figure(
        {
            embedding_label(str(name)): partial(draw, cells=cells)
            for name, cells in shares.groupby("algorithm")
        },
        f"Means over tasks. A bar runs from the lowest task to the highest. {note}",
        "Line chart of the shares of the gain and of the variance that each rank keeps.",
        _SHARES.values(),
    )


def cut_table(cuts: pd.DataFrame) -> Html:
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
        "variance kept, in points.",
        digits=1,
        index=False,
    )
