"""Figures of the check of Proposition 1. `checks` has one row a cell."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.page import Html, figure
from instability.plot.panels import lines, log_axis, points
from instability.plot.style import BLUE, GREY, Look, bits_label, looks

_LABELS = {
    "closed_form": "Eigenspace instability",
    "simulated": "Simulated mean gap",
    "flipped": "Predictions that differ (%)",
    "ridge": "Ridge penalty (share of σ₁²)",
    "ratio": "Ridge gap ÷ closed form",
}
_IDENTITY = Look("equality", GREY)


def _running_mean(axes: Any, gaps: np.ndarray, closed_form: float) -> None:
    draws = np.arange(1, len(gaps) + 1)
    band = 2 * gaps.std() / np.sqrt(draws)
    axes.fill_between(
        draws, np.maximum(closed_form - band, 0), closed_form + band, color=GREY, alpha=0.15, linewidth=0
    )
    axes.axhline(closed_form, linestyle=":", color=GREY)
    axes.plot(draws, np.cumsum(gaps) / draws, color=BLUE)
    log_axis(axes.xaxis)
    axes.set(xlabel="Label vectors drawn", ylabel="Mean squared gap so far")


def convergence_figure(checks: pd.DataFrame, origin: str) -> Html:
    first, styles = checks.iloc[0], looks("bits", checks["bits"])
    return figure(
        {
            f"Dimension {first['dim']}, {bits_label(first['bits'])}": partial(
                _running_mean, gaps=first["gaps"], closed_form=first["closed_form"]
            ),
            "Every cell": partial(
                _against_identity,
                cells=checks,
                x="closed_form",
                y="simulated",
                hue="bits",
                looks=styles,
                labels=_LABELS,
            ),
        },
        "First panel: the running mean of the gap between real least-squares fits, in a band of two standard errors "
        f"around the closed form. Second panel: the final mean of each cell. {origin}",
        "The simulated disagreement of regressions, compared with the closed form.",
        [*styles.values(), Look("closed form", GREY)],
    )


def ridge_figure(ratios: pd.DataFrame, origin: str) -> Html:
    styles = looks("bits", ratios["bits"])

    def panel(axes: Any) -> None:
        lines(axes, ratios, "ridge", "ratio", "bits", styles, labels=_LABELS)
        axes.axhline(1, linestyle=":", color=GREY)

    return figure(
        {"": panel},
        f"The gap between two ridge regressions, as a multiple of the closed form. Bars span the dimensions. {origin}",
        "Line chart of the ratio of the ridge gap to the closed form, against the penalty.",
        [*styles.values(), _IDENTITY],
        wide=True,
    )


def classification_figure(checks: pd.DataFrame, origin: str) -> Html:
    styles = looks("bits", checks["bits"])
    return figure(
        {
            "": partial(
                points, cells=checks, x="closed_form", y="flipped", hue="bits", looks=styles, labels=_LABELS
            )
        },
        f"Disagreement of two linear classifiers on the same random labels, cut at their median. {origin}",
        "Scatter plot of classifier disagreement against eigenspace instability.",
        styles.values(),
        wide=True,
    )


def _against_identity(axes: Any, cells: pd.DataFrame, x: str, y: str, **settings: Any) -> None:
    """`points`, over the line where y equals x."""
    points(axes, cells, x, y, **settings)
    ends = [0, cells[[x, y]].max(axis=None)]
    axes.plot(ends, ends, ":", color=GREY, zorder=1)
