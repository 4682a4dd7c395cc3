"""Plotly figures, for what a reader points at. They draw in the book with no network, and in JupyterLab."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go
from IPython.display import display

from instability.plot.canvas import Panel
from instability.plot.formats import PLOTLY_TYPE
from instability.plot.page import Drawing, Html, captioned, with_numbers
from instability.plot.style import Look

_CONFIG = {"displayModeBar": False}
_LAYOUT = {"height": 440, "margin": {"l": 50, "r": 10, "t": 50, "b": 40}}
# With fixed ranges, a swipe scrolls the page.
_AXIS = {"fixedrange": True, "gridcolor": "#e6e6e6", "automargin": True}


@dataclass(frozen=True, repr=False, eq=False)
class Plot(Drawing):
    figure: go.Figure
    caption: Html

    def _ipython_display_(self) -> None:
        """JupyterLab draws the plotly type and skips the HTML, so it gets the caption as an output of its own."""
        bundle = {PLOTLY_TYPE: self.figure.to_dict() | {"config": _CONFIG}, "text/html": self._repr_html_()}
        display(bundle | {"text/plain": self.summary}, raw=True)
        display(self.caption, metadata={"lab_only": True})


def pointable(
    figure: go.Figure,
    caption: str,
    data: pd.DataFrame,
    still: Mapping[str, Panel],
    legend: Iterable[Look] = (),
) -> Plot:
    """`figure` in the book's style, which keeps a height or margin that it sets. `save` draws `still` and `legend`."""
    shown = go.Figure(figure.data, _LAYOUT).update_layout(figure.layout)
    shown.update_layout(template="none", dragmode=False).update_xaxes(_AXIS).update_yaxes(_AXIS)
    # Only the book's copy is responsive: in JupyterLab, that collapses a figure whose tab was hidden.
    drawn = shown.to_html(_CONFIG | {"responsive": True}, include_plotlyjs=False, full_html=False)
    whole, bare = (with_numbers(captioned(markup, caption), data, still, legend) for markup in (drawn, ""))
    return Plot(**vars(whole), figure=shown, caption=bare)
