"""The opening page's figure."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.page import Drawing, figure
from instability.plot.panels import log_axis
from instability.plot.style import AXES, BLUE, ORANGE, Look, bits_label, size_label

_BITS, _DIMS = Look("more bits", BLUE, "o", glyph="●"), Look("more dimensions", ORANGE, "s", glyph="■")


def spending_panel(axes: Any, cells: pd.DataFrame) -> None:
    """Two ways to grow from the smallest size. Each line's end names its size and accuracy."""
    sizes = cells.groupby(["dim", "bits", "memory"], as_index=False)[["disagreement", "quality_new"]].mean()
    for look, fixed in ((_DIMS, "bits"), (_BITS, "dim")):
        line = sizes[sizes[fixed] == sizes[fixed].min()]
        axes.plot(
            line["memory"], line["disagreement"], marker=look.marker, color=look.colour, label=look.label
        )
        *_, end = line.itertuples()
        name = f"{size_label(end.dim, end.bits)}, {end.quality_new:.0f}% right"
        place: dict[str, Any] = {"xytext": (0, -8), "ha": "right", "va": "top"}
        if 4 * end.memory <= sizes["dim"].min() * sizes["bits"].max():  # the other line passes below
            name, place = name.replace(", ", ",\n"), {"xytext": (8, 0), "va": "center"}
        axes.annotate(name, (end.memory, end.disagreement), textcoords="offset points", **place)
    log_axis(axes.xaxis, np.concatenate([line.get_xdata() for line in axes.lines]))
    axes.set(xlabel=AXES["memory"], ylabel="Predictions that change (%)", ylim=(0, None))


def headline_figure(cells: pd.DataFrame) -> Drawing:
    return figure(
        {"": partial(spending_panel, cells=cells)},
        f"Two ways to spend memory, from {cells['dim'].min()} dimensions at {bits_label(cells['bits'].min())}. "
        "Lower is more stable. Points are means over the tasks, algorithms and seeds.",
        "Line chart of the share of predictions that change after retraining, against memory.",
        [_BITS, _DIMS],
    )
