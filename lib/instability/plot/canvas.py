"""Draws panels with matplotlib: one at a time for a page, or all together in a file."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from instability.plot.style import Look

# Draws on the axes that it is given.
Panel = Callable[[Any], object]

_STYLE: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("paper", font_scale=1.15),
    "font.sans-serif": ["DejaVu Sans"],
    "grid.color": "#e6e6e6",
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "instability",
    "text.parse_math": False,
}
_DASHES: dict[str, Any] = {"╌": "--", "┅": ":"}


def _draw(axes: Any, panel: Panel, title: str) -> None:
    panel(axes)
    axes.set_title(title)
    sns.despine(ax=axes)


def panel_svg(panel: Panel, title: str, inches: tuple[float, float]) -> tuple[bytes, Any]:
    """The image, and the axes that it shows."""
    with mpl.rc_context(_STYLE):
        canvas, content = Figure(figsize=inches, layout="constrained"), io.BytesIO()
        _draw(axes := canvas.subplots(), panel, title)
        canvas.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue(), axes


def _key(look: Look) -> Line2D:
    dashes = _DASHES.get(look.glyph, "")
    marker = look.marker or ("" if dashes else "s")
    return Line2D([], [], color=look.colour, marker=marker, linestyle=dashes, label=look.label)


def save_panels(
    path: Path,
    kind: str,
    panels: Mapping[str, Panel],
    legend: Sequence[Look],
    columns: int,
    inches: tuple[float, float],
) -> None:
    """A grid of panels of that size, over their legend. `kind` is a format of matplotlib's."""
    rows, width = -(-len(panels) // columns), columns * inches[0]
    with mpl.rc_context(_STYLE):
        canvas = Figure(figsize=(width, rows * inches[1]), layout="constrained")
        for place, (title, panel) in enumerate(panels.items(), 1):
            _draw(canvas.add_subplot(rows, columns, place), panel, title)
        # The legend hangs below the canvas, in as many columns as fit.
        for across in range(len(legend), 0, -1):
            canvas.legends.clear()
            keys = canvas.legend(
                handles=list(map(_key, legend)), ncols=across, loc="upper center", bbox_to_anchor=(0.5, 0)
            )
            keys.set_frame_on(False)
            if keys.get_window_extent().width <= width * canvas.dpi:
                break
        canvas.savefig(path, format=kind, dpi=300, bbox_inches="tight")
