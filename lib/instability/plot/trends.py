"""An outcome against size."""

import pandas as pd

from instability.plot.page import Drawing, figure
from instability.plot.panels import facets, lines
from instability.plot.style import AXES, looks

SPREAD = "A point is a mean over seeds, and a bar spans them."
SLOPE = "Points a doubling"


def line_figure(
    cells: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    caption: str,
    by: tuple[str, ...] = ("task",),
    **labels: str,
) -> Drawing:
    """`y` against `x`, a line for each `hue` and a panel for each of `by`. `labels` rename columns on the axes."""
    styles, names = looks(hue, cells[hue]), AXES | labels
    return figure(
        facets(cells, by, lines, x=x, y=y, hue=hue, looks=styles, labels=labels),
        caption,
        f"Line chart of {names.get(y, y)} against {names.get(x, x)}.",
        styles.values(),
    )
