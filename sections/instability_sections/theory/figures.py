"""Figures of the check of Proposition 1. `checks` has one row a cell."""

from functools import partial
from typing import Any

import pandas as pd

from instability.plot.page import Html, figure
from instability.plot.panels import lines, points
from instability.plot.style import GREY, Look, looks

_LABELS = {
    "closed_form": "Eigenspace instability",
    "simulated": "Simulated mean gap",
    "flipped": "Predictions that differ (%)",
    "ridge": "Penalty ÷ largest squared strength",
    "ratio": "Ridge gap ÷ formula",
}
_IDENTITY = Look("equality", GREY)


def agreement_figure(checks: pd.DataFrame) -> Html:
    styles = looks("bits", checks["bits"])

    def panel(axes: Any) -> None:
        points(axes, checks, "closed_form", "simulated", "bits", styles, _LABELS)
        ends = [0, checks[["closed_form", "simulated"]].max(axis=None)]
        axes.plot(ends, ends, ":", color=GREY, zorder=1)

    return figure(
        {"": panel},
        "The mean squared gap between real least-squares fits, against the formula. A point is one size.",
        "Scatter plot of the simulated gap against eigenspace instability, with the line of equality.",
        [*styles.values(), _IDENTITY],
    )


def ridge_figure(ratios: pd.DataFrame) -> Html:
    styles = looks("bits", ratios["bits"])

    def panel(axes: Any) -> None:
        lines(axes, ratios, "ridge", "ratio", "bits", styles, labels=_LABELS)
        axes.axhline(1, linestyle=":", color=GREY)

    return figure(
        {"": panel},
        "The gap between two ridge regressions, as a multiple of the formula. Bars span the dimensions.",
        "Line chart of the ratio of the ridge gap to the formula, against the penalty.",
        [*styles.values(), _IDENTITY],
    )


def classification_figure(checks: pd.DataFrame) -> Html:
    styles = looks("bits", checks["bits"])
    return figure(
        {
            "": partial(
                points, cells=checks, x="closed_form", y="flipped", hue="bits", looks=styles, labels=_LABELS
            )
        },
        "Disagreement of two linear classifiers on the same random labels, cut at their median.",
        "Scatter plot of classifier disagreement against eigenspace instability.",
        styles.values(),
    )
