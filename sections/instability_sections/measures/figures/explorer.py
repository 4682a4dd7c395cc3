"""The live sliders for JupyterLab. A move is a dot product or a look-up, and trains nothing.

The kernel draws each plot as HTML, so a widget's value is all its state, and a reload shows the same.
"""

import json
from bisect import bisect_right
from collections.abc import Sequence

import ipywidgets as widgets
import numpy as np
import pandas as pd
from IPython.display import display

from instability.measures import MEASURES
from instability.measures.eigenspace import weighted_residual
from instability.plot.page import Html, static_file
from instability_sections.measures.analysis.sizes import size_means
from instability_sections.measures.analysis.tuning import SYMBOLS
from instability_sections.measures.analysis.views import named_views
from instability_sections.measures.figures.budget import budget_frame, first_budget
from instability_sections.measures.figures.sliders import precision_legend, scatter_frame

_NO_KERNEL = (
    "The kernel is not answering, so the plots do not follow the controls. "
    "If it was restarted or shut down, run all cells again."
)


def _padded(rows: pd.Series) -> np.ndarray:
    """Anchors may differ in rank; a direction of strength zero has no weight."""
    width = max(map(len, rows))
    return np.array([np.pad(row, (0, width - len(row))) for row in rows])


def _log_stops(largest: int) -> list[int]:
    """Round numbers from 1 to `largest`, about evenly spaced in their logarithm."""
    stops = (int(step * 10**power) for power in range(len(str(largest))) for step in (1, 1.5, 2, 3, 5, 7))
    return sorted({min(stop, largest) for stop in stops} | {largest})


class Setting(widgets.HBox):
    """A box that takes any value from the first stop to the last, and a slider over the stops. The box rules."""

    def __init__(self, label: str, stops: Sequence[float], value: float, whole: bool = False) -> None:
        self._stops, self._whole = stops, whole
        # The box for integers would show a pasted 250.7 as 2507, and send 250.
        ends, step = {"min": stops[0], "max": stops[-1]}, 1 if whole else 0.01
        self.box = widgets.BoundedFloatText(
            value, **ends, step=step, description=label, layout={"width": "12rem"}
        )
        self.slider = widgets.SelectionSlider(
            options=stops, index=self._nearest_stop, readout=False, tooltip=label, layout={"flex": "1"}
        )
        super().__init__([self.box, self.slider])
        self.box.observe(lambda _: self._follow_box(), "value")
        self.slider.observe(lambda _: self._follow_slider(), "index")

    @property
    def _nearest_stop(self) -> int:
        """The last one that the box's value reaches."""
        return bisect_right(self._stops, self.box.value) - 1

    def _follow_box(self) -> None:
        if self._whole:
            self.box.value = int(self.box.value)
        self.slider.index = self._nearest_stop

    def _follow_slider(self) -> None:
        if self.slider.index != self._nearest_stop:
            self.box.value = self._stops[self.slider.index]


class Explorer(widgets.VBox):
    """`cells` has a column for each measure, and each cell's `residuals`, `strengths` and `knn_curve`.

    `validation` has the same cells' validation results, which advise what to ship.
    """

    def __init__(self, cells: pd.DataFrame, validation: pd.DataFrame, alpha: float, k: int) -> None:
        self._views, self._advisers = named_views(cells), named_views(validation)
        alphas = [step / 20 for step in range(20 * max(8, int(np.ceil(alpha))) + 1)]
        memories = sorted(set(cells["memory"].tolist()))
        self.view = widgets.Dropdown(options=list(self._views), description="Show")
        self.alpha = Setting("α", alphas, alpha)
        self.k = Setting("k", _log_stops(len(cells["knn_curve"].iloc[0])), k, whole=True)
        self.budget = Setting("Bits a word", memories, first_budget(cells), whole=True)
        self.charts = {measure: widgets.HTML() for measure in SYMBOLS}
        self.picks, self.notice = widgets.HTML(), widgets.HTML()
        columns = [
            widgets.VBox(
                [control, self.charts[measure]], layout={"flex": "0 0 420px", "margin": "0 20px 0 0"}
            )
            for measure, control in zip(SYMBOLS, (self.alpha, self.k), strict=True)
        ]
        plots = widgets.HBox(columns, layout={"flex_flow": "row wrap"})
        legend = widgets.HTML(precision_legend(cells))
        super().__init__([self.notice, self.view, plots, legend, self.budget, self.picks])
        self.add_class("ins-explorer").add_class("ins-output")
        self.view.observe(lambda _: self._change_view(), "value")
        self.alpha.box.observe(lambda _: self._redraw("eigenspace_instability"), "value")
        self.k.box.observe(lambda _: self._redraw("knn_overlap"), "value")
        self.budget.box.observe(lambda _: self._redraw(), "value")
        self._change_view()

    def _ipython_display_(self) -> None:
        """A widget cannot carry a script, so that goes before it, with the style sheet."""
        absent = '<p class="ins-absent">Run all cells to start the explorer.</p>'
        display(Html(f"{absent}<script>{static_file('explorer.js')}</script>", "The explorer"))
        display(self._repr_mimebundle_() | {"text/plain": "The explorer needs JupyterLab."}, raw=True)

    def _change_view(self) -> None:
        points = self._views[self.view.value].points
        self._arrays = {name: _padded(points[name]) for name in ("residuals", "strengths", "knn_curve")}
        self._cells = points[["dim", "bits", "memory", "disagreement", "quality_new", *MEASURES]].copy()
        self._validation = size_means(self._advisers[self.view.value].cells)
        self._redraw(*SYMBOLS)

    def _redraw(self, *measures: str) -> None:
        for measure in measures:
            if measure == "knn_overlap":
                values = 1 - self._arrays["knn_curve"][:, int(self.k.box.value) - 1]
            else:
                values = weighted_residual(
                    self._arrays["residuals"], self._arrays["strengths"], self.alpha.box.value
                )
            self._cells[measure] = values
            self.charts[measure].value = scatter_frame(self._views[self.view.value], values, measure)
        self.picks.value = budget_frame(size_means(self._cells), self._validation, int(self.budget.box.value))
        # book/_static/explorer.js shows the notice if the controls stay ahead of this state.
        settings = (self.alpha, self.k, self.budget)
        state = [self.view.index, *(value for s in settings for value in (s.box.value, s.slider.index))]
        self.notice.value = (
            f'<p class="ins-silent" role="alert" data-state="{json.dumps(state)}">{_NO_KERNEL}</p>'
        )
