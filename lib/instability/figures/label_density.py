"""Figures of the matrices that mix row densities: the paper's Figure 1 and Table 1."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.analysis.label_matrix import MIXES, ROW_DENSITIES
from instability.data.printed import printed
from instability.figures.page import Html, figure, table
from instability.figures.panels import lines, log_axis
from instability.figures.sliders import slider
from instability.figures.style import looks

MIX_NAMES = {"sparse": "Mostly sparse", "even": "Even", "dense": "Mostly dense"}
# The paper's figure stops here.
_MOST_VALUES = 2000
_LABELS = {"dim": "Rank", "loss": "Mean L1 loss of a row"}


def density_label(density: float) -> str:
    return f"{100 * density:g}%"


def spectrum_slider(spectra: pd.DataFrame, losses: pd.DataFrame, start: int, origin: str) -> Html:
    stops, styles, views = sorted(set(losses["dim"])), looks("mix", MIXES), {}
    values = {row["mix"]: np.array(row["values"]) for row in spectra.to_dict("records")}
    drawn = np.geomspace(1, min(_MOST_VALUES, len(values["even"])), 120).round().astype(int)
    ranks = np.union1d(drawn, stops)
    for name, power in (("squared singular values", 2), ("singular values", 1)):
        shares = {mix: 100 * np.cumsum(v**power) / np.sum(v**power) for mix, v in values.items()}
        curves: list[dict[str, Any]] = [
            {"mode": "lines", "x": ranks.tolist(), "y": shares[mix][ranks - 1].round(3).tolist()}
            | {"name": MIX_NAMES[mix], "line": {"color": look.colour}, "showlegend": False}
            for mix, look in styles.items()
        ]
        markers = [
            {"mode": "markers", "name": MIX_NAMES[mix]}
            | {"marker": {"color": look.colour, "symbol": look.symbol, "size": 12}}
            for mix, look in styles.items()
        ]
        frames = [
            {
                "readout": f"Rank {rank} keeps "
                + " · ".join(f"{shares[mix][rank - 1]:.1f}% ({MIX_NAMES[mix].lower()})" for mix in styles),
                "changes": [{}] * len(curves)
                + [{"x": [rank], "y": [shares[mix][rank - 1]]} for mix in styles],
            }
            for rank in stops
        ]
        views[name] = {"traces": curves + markers, "frames": frames}
    layout = {
        "xaxis": {"title": {"text": "Rank"}, "type": "log", "dtick": 1},
        "yaxis": {"title": {"text": "Share of their sum (%)"}, "range": [0, 100]},
    }
    caption = (
        "The running sum of the singular values, as in the paper's Figure 1. With squares, the space above a marker "
        f"is the squared error that Eckart and Young's bound leaves. {origin}"
    )
    return slider(
        "rank", stops, start, views, layout, "The cumulative singular values of three matrices", caption
    )


def loss_figure(losses: pd.DataFrame, origin: str) -> Html:
    names = {density: f"rows {density_label(density)} dense" for density in ROW_DENSITIES}
    styles = looks("density", names.values())

    def panel(axes: Any, mix: str) -> None:
        shown = losses[losses["mix"] == mix]
        lines(
            axes,
            shown.assign(kind=shown["density"].map(names)),
            "dim",
            "loss",
            "kind",
            styles,
            labels=_LABELS,
        )
        log_axis(axes.yaxis)
        axes.set_ylim(max(losses["loss"].min(), 0.01) / 1.5, max(losses["loss"].max(), 1) * 1.5)

    return figure(
        {name: partial(panel, mix=mix) for mix, name in MIX_NAMES.items()},
        f"The loss of each kind of row, as the rank grows. {origin}",
        "Line chart of a row's reconstruction loss against the rank, for three row densities.",
        styles.values(),
    )


def beside_printed(losses: pd.DataFrame, rank: int) -> pd.DataFrame:
    ours = losses[losses["dim"] == rank]
    return ours.merge(printed("label_losses"), on=["mix", "density"], suffixes=("", "_printed"))


def loss_table(both: pd.DataFrame, origin: str) -> Html:
    shown = pd.DataFrame(
        {
            "Matrix": MIX_NAMES[row["mix"]],
            "Row density": density_label(row["density"]),
            "Rows": f"{row['rows']:,}",
            "Ours": f"{row['loss']:.0f}\u00a0±\u00a0{row['std']:.1f}",
            "Printed": f"{row['loss_printed']:.0f}\u00a0±\u00a0{row['std_printed']:.1f}",
        }
        for row in both.to_dict("records")
    )
    return table(
        shown,
        f"A row's L1 loss at rank {both['dim'].iloc[0]}: mean ± standard deviation. {origin} "
        "Printed: the paper's Table 1, at rank 40 on 4,000 × 4,300.",
        index=False,
    )
