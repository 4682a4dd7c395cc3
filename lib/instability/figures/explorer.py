"""The live sliders for JupyterLab. A move is a dot product or a look-up, and trains nothing."""

from html import escape
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from instability.analysis.selection import CRITERIA, Contest, best_within
from instability.figures.sliders import SYMBOLS, readout, scatter_traces
from instability.figures.style import AXES, bits_label, name_of
from instability.measures import MEASURES
from instability.measures.eigenspace import weighted_residual


def _padded(rows: pd.Series) -> np.ndarray:
    """Anchors may differ in rank; a direction of strength zero has no weight."""
    width = max(map(len, rows))
    return np.array([np.pad(row, (0, width - len(row))) for row in rows])


class Explorer(widgets.VBox):
    """`cells` has a column for each measure, and each cell's `residuals`, `strengths` and `knn_curve`."""

    def __init__(self, cells: pd.DataFrame, alpha: float, k: int) -> None:
        self._groups = {
            f"{name_of(a)} on {name_of(t)}": group for (t, a), group in cells.groupby(["task", "algorithm"])
        }
        wide = {"layout": widgets.Layout(width="95%")}
        largest_k, memories = len(cells["knn_curve"].iloc[0]), sorted(set(cells["memory"].tolist()))
        self.view = widgets.Dropdown(options=list(self._groups), description="Show")
        self.alpha = widgets.FloatSlider(alpha, min=0, max=max(8, alpha), step=0.01, description="α", **wide)
        self.k = widgets.IntSlider(k, min=1, max=largest_k, description="k", **wide)
        self.budget = widgets.SelectionSlider(
            options=memories, value=memories[len(memories) // 2], description="Bits a word", **wide
        )
        self.readouts = {measure: widgets.Label() for measure in SYMBOLS}
        self.charts = {measure: self._chart(measure) for measure in SYMBOLS}
        self.picks = widgets.HTML()
        columns = [
            widgets.VBox(
                [control, self.readouts[measure], self.charts[measure]], layout={"flex": "0 0 480px"}
            )
            for measure, control in zip(SYMBOLS, (self.alpha, self.k), strict=True)
        ]
        super().__init__(
            [self.view, widgets.HBox(columns, layout={"flex_flow": "row wrap"}), self.budget, self.picks]
        )
        self.view.observe(lambda _: self._change_view(), "value")
        self.alpha.observe(lambda _: self._redraw("eigenspace_instability"), "value")
        self.k.observe(lambda _: self._redraw("knn_overlap"), "value")
        self.budget.observe(lambda _: self._show_picks(), "value")
        self._change_view()

    def _chart(self, measure: str) -> Any:
        cells = self._groups[self.view.value]
        layout = {
            "template": "plotly_white",
            "width": 470,
            "height": 360,
            "margin": {"l": 60, "r": 10, "t": 40, "b": 50},
        }
        chart = go.FigureWidget(scatter_traces(cells, cells[measure].to_numpy()), layout)
        return chart.update_layout(xaxis_title=AXES[measure], yaxis_title=AXES["disagreement"])

    def _change_view(self) -> None:
        group = self._groups[self.view.value]
        self._arrays = {name: _padded(group[name]) for name in ("residuals", "strengths", "knn_curve")}
        self._cells = group[
            ["seed", "dim", "bits", "memory", "disagreement", "quality_new", *MEASURES]
        ].copy()
        self._contest = Contest(group)
        for measure in SYMBOLS:
            self._redraw(measure)

    def _redraw(self, measure: str) -> None:
        if measure == "knn_overlap":
            setting, values = self.k.value, 1 - self._arrays["knn_curve"][:, self.k.value - 1]
        else:
            setting = self.alpha.value
            values = weighted_residual(self._arrays["residuals"], self._arrays["strengths"], setting)
        self._cells[measure] = values
        chart = self.charts[measure]
        with chart.batch_update():
            for trace, fresh in zip(chart.data, scatter_traces(self._cells, values), strict=True):
                trace.x, trace.y = fresh["x"], fresh["y"]
            chart.layout.title.text = f"{SYMBOLS[measure]} = {setting:g}"
        self.readouts[measure].value = readout(self._contest.scores(values))
        self._show_picks()

    def _show_picks(self) -> None:
        means = self._cells.groupby(["dim", "bits"], as_index=False).mean()
        rules = {name: CRITERIA[name] for name in MEASURES} | {"disagreement": "Oracle (real disagreement)"}
        rows = [("Rule", "Picks", "Disagreement", "Accuracy")]
        for criterion, label in rules.items():
            pick = best_within(means, criterion, self.budget.value)
            cell = f"{pick['dim']:.0f} × {bits_label(int(pick['bits']))}"
            rows.append((label, cell, f"{pick['disagreement']:.1f}%", f"{pick['quality_new']:.1f}%"))
        body = "".join(
            "<tr>" + "".join(f"<td style='padding:0 1em'>{escape(c)}</td>" for c in row) + "</tr>"
            for row in rows
        )
        self.picks.value = (
            f"<b>Within {self.budget.value:,} bits a word, on means over seeds</b><table>{body}</table>"
        )
