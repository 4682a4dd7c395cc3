"""The grid as a plotly figure, in which a reader hides lines and points at sizes."""

from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go

from instability.plot.names import name_of
from instability.plot.panels import facets, points
from instability.plot.pointable import Plot, pointable
from instability.plot.style import AXES, looks, size_label


def walk_figure(cells: pd.DataFrame) -> Plot:
    """Accuracy against disagreement, with a line a dimension through its precisions, and a button an algorithm."""
    means = cells.groupby(["algorithm", "dim", "bits"], as_index=False)[
        ["disagreement", "quality_new"]
    ].mean()
    figure, styles, owners = go.Figure(), looks("dim", means["dim"]), []
    for (algorithm, dim), line in means.groupby(["algorithm", "dim"]):
        owners.append(algorithm)
        figure.add_scatter(
            x=line["disagreement"].round(2).tolist(),
            y=line["quality_new"].round(2).tolist(),
            text=[size_label(dim, bits) for bits in line["bits"]],
            name=f"dimension {dim}",
            mode="lines+markers",
            marker={
                "color": styles[dim].colour,
                "size": [5 + int(bits).bit_length() * 1.5 for bits in line["bits"]],
            },
            hovertemplate="%{text}: %{x:.1f}% flip, %{y:.1f}% right<extra></extra>",
            visible=algorithm == owners[0],
        )
    buttons = [
        {
            "label": name_of(algorithm),
            "method": "restyle",
            "args": ["visible", [own == algorithm for own in owners]],
        }
        for algorithm in dict.fromkeys(owners)
    ]
    figure.update_layout(
        xaxis_title=AXES["disagreement"],
        yaxis_title=AXES["quality_new"],
        legend={"orientation": "h", "y": -0.2},
        updatemenus=[
            {
                "type": "buttons",
                "direction": "right",
                "buttons": buttons,
                "x": 0,
                "xanchor": "left",
                "y": 1.14,
            }
        ],
    )
    caption = "Means over tasks and seeds, on the test split. A larger point has more bits."
    styles = {dim: replace(look, label=f"dimension {dim}") for dim, look in styles.items()}
    still = facets(
        means,
        ["algorithm"],
        points,
        x="disagreement",
        y="quality_new",
        hue="dim",
        looks=styles,
        sized_by="bits",
    )
    return pointable(figure, caption, means, still, styles.values())
