"""Figures of disagreement and quality against memory."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Drawing, Html, figure, folded, table
from instability.plot.panels import intervals, points
from instability.plot.style import BLUE, RED, Look, bits_label
from instability.plot.trends import SLOPE, SPREAD, line_figure
from instability.stats.cells import averaged
from instability.stats.fits import doubling_slope
from instability.stats.trends import cut_label
from instability_sections.words.analysis.released import released_slopes
from instability_sections.words.analysis.slopes import relative_fall

OURS, AUTHORS = Look("ours", BLUE, "o", glyph="●"), Look("the authors' data", RED, "D", glyph="◆")


def toy_figure(cloud: np.ndarray, weights: np.ndarray, flipped: Mapping[int, np.ndarray]) -> Html:
    """`cloud` is (n, 2), and `flipped[bits]` marks the points whose side of the line `weights` changed."""
    kinds = {
        False: Look("same prediction", "#b5b5b5", ".", glyph="●"),
        True: Look("flipped", RED, "X", glyph="✖"),
    }
    boundary = Look("the classifier's line", "#222222", glyph="╌")
    x, y = "First coordinate", "Second coordinate"
    toy, ends = pd.DataFrame(cloud, columns=[x, y]), np.array([cloud[:, 1].min(), cloud[:, 1].max()])

    def panel(axes: Any, flips: np.ndarray) -> None:
        points(axes, toy.assign(flip=flips), x, y, "flip", kinds)
        axes.plot(-ends * weights[1] / weights[0], ends, "--", color=boundary.colour, linewidth=1)

    return figure(
        {bits_label(bits): partial(panel, flips=flips) for bits, flips in flipped.items()},
        f"Synthetic: {len(cloud)} points, each moved by a little noise.",
        "A cloud of points, a slanted line through it, and the points that flip.",
        [*kinds.values(), boundary],
    )


def memory_figure(cells: pd.DataFrame, by: tuple[str, ...] = (), note: str = "") -> Drawing:
    """A panel for each of `by`, which averages over the other tasks and algorithms."""
    caption = (
        f"Disagreement on the test split. Each line is one precision, and runs from dimension {cells['dim'].min()} "
        f"to {cells['dim'].max()}. {SPREAD} {note}"
    )
    return line_figure(averaged(cells, *by), "memory", "disagreement", "bits", caption, by)


def dimension_figure(cells: pd.DataFrame) -> Html:
    """The slope for dimension at each precision, beside that in the authors' measurements."""
    released, by_bits = released_slopes(), dict(list(cells.groupby("bits")))
    slopes = {
        OURS: {bits_label(bits): doubling_slope(own, "dim") for bits, own in by_bits.items()},
        AUTHORS: {bits_label(bits): released["dim", bits] for bits in by_bits if ("dim", bits) in released},
    }
    return figure(
        {"": partial(intervals, series=slopes, label=f"{SLOPE} of the dimension")},
        "Left of zero, more dimensions lower disagreement. Slopes are over all sizes, with 95% intervals; the authors' "
        "cover their seeds alone.",
        "The slope for dimension at each precision, in our run and in the authors' measurements.",
        slopes,
    )


def relative_table(runs: dict[str, pd.DataFrame], paper: pd.DataFrame, below: float) -> Html:
    names = {
        "fall": "Fall for each doubling (points)",
        "highest": "Least stable level (%)",
        "least": "Relative fall from it (%)",
        "lowest": "Most stable level (%)",
        "most": "Relative fall to it (%)",
    }
    columns = {"The paper": paper.set_index("quantity")["value"]}
    columns |= {run: pd.Series(relative_fall(cells, below)) for run, cells in runs.items()}
    caption = f"A level is one task and algorithm's mean at one memory, {cut_label(below)}."
    return table(pd.DataFrame(columns).loc[list(names)].rename(index=names), caption, digits=1)


def flips_table(flips: pd.DataFrame | None, cell: dict[str, Any]) -> Html | None:
    if flips is None:
        return None
    where = f"{name_of(cell['algorithm'])}, dimension {cell['dim']}, {bits_label(cell['bits'])}"
    caption = f"The first test sentences of {name_of(cell['task'])} on which the two models differ ({where})."
    return folded("Some sentences that flip", table(flips, caption, index=False))
