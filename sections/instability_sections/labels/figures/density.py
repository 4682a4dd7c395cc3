"""Figures of the matrices that mix row densities: the paper's Figure 1 and Table 1."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from instability.plot.page import Html, table
from instability.plot.panels import lines
from instability.plot.pointable import Plot, pointable
from instability.plot.style import looks
from instability_sections.labels.analysis import running_shares

MIX_NAMES = {"sparse": "Mostly sparse", "even": "Even", "dense": "Mostly dense"}
_LABELS = {"rank": "Rank", "kept": "Squared norm kept (%)"}
_SYMBOLS = ("circle", "square", "triangle-up")


def density_label(density: float) -> str:
    return f"{100 * density:g}%"


def spectrum_slider(spectra: pd.DataFrame, stops: list[int], start: int) -> Plot:
    """A curve for each matrix, and a slider that moves a marker along each, through the ranks in `stops`."""
    kept, summed = (running_shares(spectra, power) for power in (2, 1))
    styles = {mix: replace(look, label=MIX_NAMES[mix]) for mix, look in looks("mix", MIX_NAMES).items()}
    ranks = np.union1d(np.geomspace(1, len(kept["even"]), 120).round().astype(int), stops)
    data = pd.concat(
        pd.DataFrame(
            {"mix": mix, "rank": ranks, "kept": kept[mix][ranks - 1], "sum_kept": summed[mix][ranks - 1]}
        )
        for mix in styles
    ).reset_index(drop=True)

    def markers(rank: int) -> dict[str, list]:
        shares = [round(float(kept[mix][rank - 1]), 1) for mix in styles]
        names = [f"{name}: {share}%" for name, share in zip(MIX_NAMES.values(), shares, strict=True)]
        return {"x": [[rank]] * len(shares), "y": [[share] for share in shares], "name": names}

    figure = go.Figure()
    for look, symbol, x, y, name in zip(styles.values(), _SYMBOLS, *markers(start).values(), strict=True):
        marker = {"color": look.colour, "symbol": symbol, "size": 11}
        figure.add_scatter(x=x, y=y, name=name, mode="markers", marker=marker, hoverinfo="skip")
    for mix, look in styles.items():
        curve = data[data["mix"] == mix].round(1)
        figure.add_scatter(
            x=curve["rank"].tolist(),
            y=curve["kept"].tolist(),
            customdata=curve["sum_kept"].tolist(),
            mode="lines",
            line_color=look.colour,
            showlegend=False,
            hovertemplate=f"{look.label}, rank %{{x}}<br>%{{y}}% of the squared norm<br>"
            "%{customdata}% of the sum of singular values<extra></extra>",
        )
    steps = [
        {"label": f"{rank:,}", "method": "restyle", "args": [markers(rank), [0, 1, 2]]} for rank in stops
    ]
    slider = {
        "steps": steps,
        "active": stops.index(start),
        "currentvalue": {"prefix": "Rank "},
        "pad": {"t": 50},
    }
    figure.update_layout(
        xaxis={"title": _LABELS["rank"], "type": "log", "dtick": 1, "range": [-0.1, np.log10(ranks[-1])]},
        yaxis={"title": _LABELS["kept"], "range": [-3, 103]},
        legend={"x": 0.02, "y": 0.98, "itemclick": False, "itemdoubleclick": False},
        sliders=[slider],
        margin_t=15,
    )
    still = partial(lines, cells=data, x="rank", y="kept", hue="mix", looks=styles, labels=_LABELS)
    caption = (
        "What the best approximation of each rank keeps of three synthetic matrices. Point at a curve for the "
        "running sum of the singular values, which the paper's Figure 1 draws."
    )
    return pointable(figure, caption, data, {"": still}, styles.values())


def loss_table(both: pd.DataFrame) -> Html:
    shown = pd.DataFrame(
        {
            "Matrix": MIX_NAMES[row["mix"]],
            "Row density": density_label(row["density"]),
            "Rows": f"{row['rows']:,}",
            "Ours": f"{row['loss']:.0f}\u00a0±\u00a0{row['std']:.1f}",
            "The paper": f"{row['loss_printed']:.0f}\u00a0±\u00a0{row['std_printed']:.1f}",
        }
        for row in both.to_dict("records")
    )
    return table(
        shown,
        f"A row's loss at rank {both['dim'].iloc[0]}: mean ± standard deviation. "
        "The paper's Table 1 is at rank 40 on 4,000 × 4,300.",
        index=False,
    )
