"""Figures of the matrices that mix row densities: the paper's Figure 1 and Table 1."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.chart import Axis, Point, chart
from instability.plot.controls import Menu, Part, Slider, interactive
from instability.plot.page import Html, figure, legend_markup, table, with_numbers
from instability.plot.panels import facets, lines, log_axis
from instability.plot.style import looks
from instability_sections.labels.analysis import running_shares
from instability_sections.labels.models.matrix import MIXES, ROW_DENSITIES

MIX_NAMES = {"sparse": "Mostly sparse", "even": "Even", "dense": "Mostly dense"}
# The paper's figure stops here.
_MOST_VALUES = 2000
_LABELS = {"dim": "Rank", "loss": "Mean L1 loss of a row"}


def density_label(density: float) -> str:
    return f"{100 * density:g}%"


def spectrum_slider(spectra: pd.DataFrame, losses: pd.DataFrame, start: int, origin: str) -> Html:
    stops, styles = sorted(set(losses["dim"])), looks("mix", MIXES)
    styles = {mix: replace(look, label=MIX_NAMES[mix]) for mix, look in styles.items()}
    powers = {"squared singular values": 2, "singular values": 1}
    menu = Menu("Show", {name: running_shares(spectra, power) for name, power in powers.items()})
    slider = Slider("rank", {f"{rank:,}": rank for rank in stops}, stops.index(start))

    largest = min(_MOST_VALUES, len(menu.options["singular values"]["even"]))
    ranks = np.union1d(np.geomspace(1, largest, 120).round().astype(int), stops)

    def draw(shares: dict[str, np.ndarray], rank: int) -> str:
        kept = {mix: f"{shares[mix][rank - 1]:.1f}% ({look.label.lower()})" for mix, look in styles.items()}
        drawn = chart(
            Axis("Rank", ranks, log=True),
            Axis("Share of their sum (%)", [0, 100]),
            [Point(rank, shares[mix][rank - 1], look, kept[mix], 6) for mix, look in styles.items()],
            "The cumulative singular values of three matrices",
            [(ranks, shares[mix][ranks - 1], look) for mix, look in styles.items()],
        )
        return f'<p class="ins-readout">Rank {rank} keeps {" · ".join(kept.values())}</p>{drawn}'

    caption = (
        "The running sum of the singular values, as in the paper's Figure 1. With squares, the space above a marker "
        f"is the squared error that Eckart and Young's bound leaves. {origin}"
    )
    shown = interactive(
        [[[menu], [slider]], Part([menu, slider], draw), legend_markup(styles.values())], caption
    )
    data = pd.concat(
        pd.DataFrame({"sum_of": name, "mix": mix, "rank": ranks, "share": shares[mix][ranks - 1]})
        for name, shares in menu.options.items()
        for mix in styles
    ).reset_index(drop=True)
    labels = {"rank": "Rank", "share": "Share of their sum (%)"}
    still = facets(data, ["sum_of"], lines, x="rank", y="share", hue="mix", looks=styles, labels=labels)
    return with_numbers(shown, data, still, styles.values())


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
