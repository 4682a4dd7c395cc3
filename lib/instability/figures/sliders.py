"""Sliders for the built page: every stop is computed here, and book/_static/sliders.js draws it."""

import json
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from instability.analysis.cells import distances, outcomes
from instability.analysis.selection import Contest
from instability.figures.page import Html, captioned
from instability.figures.prose import number
from instability.figures.style import AXES, bits_label, looks, name_of
from instability.table import setting_label

SYMBOLS = {"eigenspace_instability": "α", "knn_overlap": "k"}


def readout(scores: dict[str, float]) -> str:
    return (
        f"Spearman {number(scores['spearman'])} · wrong in {number(100 * scores['pairwise_error'], '.1f')}% of pairs"
        f" · {number(scores['oracle_gap'])} points from the oracle"
    )


def scatter_traces(cells: pd.DataFrame, values: np.ndarray) -> list[dict[str, Any]]:
    """plotly traces of disagreement against `values`, one for each precision."""
    traces = []
    for bits, look in looks("bits", cells["bits"]).items():
        rows = (cells["bits"] == bits).to_numpy()
        shown = cells[rows]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": look.label,
                "marker": {"color": look.colour, "symbol": look.symbol, "size": 9},
                "x": values[rows].tolist(),
                "y": shown["disagreement"].tolist(),
                "text": [f"{row.dim} × {bits_label(bits)}, seed {row.seed}" for row in shown.itertuples()],
            }
        )
    return traces


def slider(
    symbol: str,
    stops: Sequence[float],
    start: float,
    views: dict[str, Any],
    layout: dict[str, Any],
    alt: str,
    caption: str,
) -> Html:
    """One range input over `stops`, and a menu if there are several `views`.

    A view has plotly `traces`, and for each stop a frame: a `readout`, and the `changes` to each trace.
    """
    content = json.dumps(
        {"stops": list(map(setting_label, stops)), "views": list(views.values()), "layout": layout}
    )
    options = "".join(f"<option>{escape(name)}</option>" for name in views)
    menu = f"<label>Show <select>{options}</select></label>" if len(views) > 1 else ""
    safe_content = content.replace("<", "\\u003c")
    markup = (
        f'<div class="ins-slider" data-symbol="{symbol}"><div class="ins-controls">'
        f'<label>{symbol} = <output>{setting_label(start)}</output> <input type="range" aria-label="{symbol}" '
        f'min="0" max="{len(stops) - 1}" value="{list(stops).index(start)}"></label>{menu}</div>'
        '<p class="ins-readout" aria-live="polite">This slider needs the built book; or open explore.ipynb.</p>'
        f'<div class="ins-chart" role="img" aria-label="{escape(alt)}"></div>'
        f'<script type="application/json">{safe_content}</script></div>'
    )
    return captioned(markup, caption)


def measure_slider(
    table: pd.DataFrame, measure: str, stops: Sequence[float], start: float, origin: str
) -> Html:
    stops, views = sorted({*stops, start}), {}
    measured = table.loc[table["metric"] == measure]
    everything = outcomes(table)
    values = {stop: distances(measured, everything, measure, stop) for stop in stops}
    for (task, algorithm), cells in everything.groupby(["task", "algorithm"]):
        contest, frames = Contest(cells), []
        for stop in stops:
            shown = values[stop][cells.index].to_numpy()
            changes = [{"x": shown[cells["bits"] == bits].tolist()} for bits in sorted(set(cells["bits"]))]
            frames.append({"readout": readout(contest.scores(shown)), "changes": changes})
        traces = scatter_traces(cells, values[start][cells.index].to_numpy())
        views[f"{name_of(algorithm)} on {name_of(task)}"] = {"traces": traces, "frames": frames}
    layout = {"xaxis": {"title": {"text": AXES[measure]}}, "yaxis": {"title": {"text": AXES["disagreement"]}}}
    alt = f"Scatter plot of disagreement against {AXES[measure]}"
    return slider(
        SYMBOLS[measure],
        stops,
        start,
        views,
        layout,
        alt,
        f"Test split; a point is a cell and a seed. {origin}",
    )
