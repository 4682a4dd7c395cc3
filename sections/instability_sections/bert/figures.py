"""Figures and tables of the chapter on contextual embeddings."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, figure, table
from instability.plot.panels import intervals
from instability.plot.style import BLUE, ORANGE, Look
from instability.plot.trends import SLOPE, SPREAD, line_figure
from instability.stats.cells import averaged, outcomes
from instability.stats.fits import doubling_slope
from instability.table import select
from instability_sections.bert.analysis import held_out_falls, width_accuracies

_TWINS = {
    "retrained": Look("as they come", BLUE, "o", glyph="●"),
    "retrained_centred": Look("centred", ORANGE, "s", glyph="■"),
}


def learning_table(results: pd.DataFrame, note: str) -> Html:
    """Each width's accuracy beside an untrained network's, and its held-out loss."""
    names = {"untrained": "Accuracy, random weights", "base": "Accuracy, pre-trained"}
    shown = width_accuracies(results)[list(names)].rename(columns=names)
    shown["Held-out loss"] = select(results, metric="held_out_loss_new").groupby("dim")["value"].mean()
    shown["Its fall on a side's own text"] = held_out_falls(results)
    caption = (
        f"Test accuracy (%) at the highest precision, and loss in nats a piece, over tasks and seeds. {note}"
    )
    return table(shown.dropna(axis=1).rename(index="Width {}".format), caption)


def precision_figure(cells: pd.DataFrame, note: str) -> Html:
    means = averaged(cells).assign(width=lambda means: means["dim"].map("width {}".format))
    caption = f"Disagreement on the test split, averaged over the tasks. {SPREAD} {note}"
    return line_figure(means, "bits", "disagreement", "width", caption, by=())


def twins_figure(results: pd.DataFrame, note: str) -> Html:
    """The slope for precision of each retrained model and task."""
    slopes = {
        look: {
            ", ".join(map(name_of, (model, task))): doubling_slope(own, "bits")
            for (_, model, task), own in outcomes(results, "test", "bert", variant).groupby(
                ["dim", "algorithm", "task"]
            )
        }
        for variant, look in _TWINS.items()
    }
    return figure(
        {"": partial(intervals, series=slopes, label=f"{SLOPE} of the precision")},
        f"Left of zero, more bits lower disagreement. Slopes are over all precisions, with 95% intervals. {note}",
        "The slope for precision of each language model on each task.",
        slopes,
    )


def swap_figure(results: pd.DataFrame, note: str) -> Html:
    variants: Mapping[str, str] = {"swap": "as they come", "swap_aligned": "aligned"}
    swaps = pd.concat(
        averaged(outcomes(results, "test", "bert", variant)).assign(vectors=how)
        for variant, how in variants.items()
    )
    caption = (
        f"Disagreement between classifiers on the two encoders, averaged over the tasks. {SPREAD} {note}"
    )
    return line_figure(swaps, "bits", "disagreement", "vectors", caption, by=())
