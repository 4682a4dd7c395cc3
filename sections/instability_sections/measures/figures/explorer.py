"""The live sliders for JupyterLab. A move is a dot product or a look-up, and trains nothing.

The kernel draws each plot as HTML, so a widget's value is all its state, and a reload shows the same.
"""

import ipywidgets as widgets
import numpy as np
import pandas as pd

from instability.measures import MEASURES
from instability.measures.eigenspace import weighted_residual
from instability.plot.page import Html
from instability_sections.measures.analysis.sizes import size_means
from instability_sections.measures.figures.sliders import (
    SYMBOLS,
    budget_frame,
    named_views,
    precision_legend,
    scatter_frame,
)


def _padded(rows: pd.Series) -> np.ndarray:
    """Anchors may differ in rank; a direction of strength zero has no weight."""
    width = max(map(len, rows))
    return np.array([np.pad(row, (0, width - len(row))) for row in rows])


class Explorer(widgets.VBox):
    """`cells` has a column for each measure, and each cell's `residuals`, `strengths` and `knn_curve`."""

    def __init__(self, cells: pd.DataFrame, alpha: float, k: int) -> None:
        self._views = named_views(cells)
        wide = {"layout": widgets.Layout(width="95%")}
        largest_k, memories = len(cells["knn_curve"].iloc[0]), sorted(set(cells["memory"].tolist()))
        self.view = widgets.Dropdown(options=list(self._views), description="Show")
        self.alpha = widgets.FloatSlider(alpha, min=0, max=max(8, alpha), step=0.01, description="α", **wide)
        self.k = widgets.IntSlider(k, min=1, max=largest_k, description="k", **wide)
        self.budget = widgets.SelectionSlider(
            options=memories, value=memories[len(memories) // 2], description="Bits a word", **wide
        )
        self.charts = {measure: widgets.HTML() for measure in SYMBOLS}
        self.picks = widgets.HTML()
        columns = [
            widgets.VBox([control, self.charts[measure]], layout={"flex": "0 0 440px"})
            for measure, control in zip(SYMBOLS, (self.alpha, self.k), strict=True)
        ]
        styled_legend = widgets.HTML(Html(precision_legend(cells), "")._repr_html_())
        plots = widgets.HBox(columns, layout={"flex_flow": "row wrap"})
        super().__init__([self.view, plots, styled_legend, self.budget, self.picks])
        self.view.observe(lambda _: self._change_view(), "value")
        self.alpha.observe(lambda _: self._redraw("eigenspace_instability"), "value")
        self.k.observe(lambda _: self._redraw("knn_overlap"), "value")
        self.budget.observe(lambda _: self._show_picks(), "value")
        self._change_view()

    def _change_view(self) -> None:
        points = self._views[self.view.value].points
        self._arrays = {name: _padded(points[name]) for name in ("residuals", "strengths", "knn_curve")}
        self._cells = points[["dim", "bits", "memory", "disagreement", "quality_new", *MEASURES]].copy()
        self._redraw(*SYMBOLS)

    def _redraw(self, *measures: str) -> None:
        for measure in measures:
            if measure == "knn_overlap":
                values = 1 - self._arrays["knn_curve"][:, self.k.value - 1]
            else:
                values = weighted_residual(
                    self._arrays["residuals"], self._arrays["strengths"], self.alpha.value
                )
            self._cells[measure] = values
            self.charts[measure].value = scatter_frame(self._views[self.view.value], values, measure)
        self._show_picks()

    def _show_picks(self) -> None:
        self.picks.value = budget_frame(size_means(self._cells), self.budget.value, list(MEASURES))
