"""The few kinds of panel that the chapters draw."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from instability.plot.canvas import Panel
from instability.plot.names import name_of
from instability.plot.style import AXES, Look
from instability.stats.resampling import Estimate

# What fits along the narrowest panel's axis.
_AXIS_CHARACTERS = 22


def facets(
    cells: pd.DataFrame, by: Sequence[str], draw: Callable[..., object], **settings: Any
) -> dict[str, Panel]:
    """A panel for each group of `cells`, drawn by `draw(axes, cells=group, **settings)`."""
    if not by:
        return {"": partial(draw, cells=cells, **settings)}
    return {
        ", ".join(map(name_of, keys)): partial(draw, cells=group, **settings)
        for keys, group in cells.groupby(list(by))
    }


def tick_label(value: float, _: object = None) -> str:
    if 0 < value < 1e-3 and np.isclose(power := np.log10(value), round(power)):
        return "10" + f"{power:.0f}".translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{value:,g}".replace("-", "−")


def _have_room(ticks: Sequence[float]) -> bool:
    """Whether neighbouring labels on a logarithmic axis stay apart."""
    lengths, gaps = np.array([len(tick_label(value)) for value in ticks]), np.diff(np.log(ticks))
    return bool(np.all(_AXIS_CHARACTERS * gaps >= ((lengths[1:] + lengths[:-1]) / 2 + 0.5) * gaps.sum()))


def log_axis(axis: Any, ticks: Iterable[float] = ()) -> None:
    """A logarithmic x or y axis with plain numbers, at `ticks` if they fit."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    values = sorted(set(ticks))
    if values and _have_room(values):
        axis.set_ticks(values)
    elif values and values[-1] < 100 * values[0]:  # too short a range for powers of ten
        spread = sorted({values[0], values[len(values) // 2], values[-1]})
        axis.set_ticks(spread if _have_room(spread) else spread[::2])
    else:
        axis.set_major_locator(LogLocator(numticks=5))
    axis.set_major_formatter(FuncFormatter(tick_label))
    axis.set_minor_locator(NullLocator())


def label_axes(axes: Any, x: str, y: str, labels: Mapping[str, str] | None = None) -> None:
    known = {**AXES, **(labels or {})}
    axes.set(xlabel=known.get(x, name_of(x)), ylabel=known.get(y, name_of(y)))


def lines(
    axes: Any,
    cells: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    looks: Mapping[Any, Look],
    log_x: bool = True,
    labels: Mapping[str, str] | None = None,
) -> None:
    """The mean of `y` at each `x`, with a bar from its least to its greatest value: over seeds, as a rule."""
    for value, look in looks.items():
        summary = cells[cells[hue] == value].groupby(x)[y].agg(["mean", "min", "max"])
        if len(summary):
            style = "-" if look.marker else ":"
            axes.plot(
                summary.index, summary["mean"], style, marker=look.marker, color=look.colour, label=look.label
            )
            axes.vlines(
                summary.index, summary["min"], summary["max"], color=look.colour, linewidth=0.9, alpha=0.7
            )
    if log_x:
        log_axis(axes.xaxis, cells[x])
    label_axes(axes, x, y, labels)


def points(
    axes: Any,
    cells: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    looks: Mapping[Any, Look],
    labels: Mapping[str, str] | None = None,
    sized_by: str | None = None,
) -> None:
    steps = cells[sized_by].rank(method="dense") if sized_by else pd.Series(4, cells.index)
    for value, look in looks.items():
        rows = (cells[hue] == value).to_numpy()
        for step, shown in cells[rows].groupby(steps.to_numpy()[rows]):
            style = {"color": look.colour, "alpha": 0.85, "markersize": 1.7 + 0.7 * step}
            (drawn,) = axes.plot(shown[x], shown[y], look.marker, label=look.label, **style)
            drawn.keys = shown.filter(["dim", "bits", "seed"]).to_dict("list")  # for the figure's `data`
    axes.locator_params(nbins=5)
    if cells[x].max() >= 1000:  # long numbers need room
        axes.locator_params(axis="x", nbins=3)
        axes.xaxis.set_major_formatter(FuncFormatter(tick_label))
    label_axes(axes, x, y, labels)


def intervals(axes: Any, series: Mapping[Look, Mapping[str, Estimate]], label: str) -> None:
    """A row for each name, with each series' value and interval, and a line at zero."""
    names = list(dict.fromkeys(name for estimates in series.values() for name in estimates))
    shifts = 0.6 * (np.arange(len(series)) - (len(series) - 1) / 2) / len(series)
    for (look, estimates), shift in zip(series.items(), shifts, strict=True):
        rows = [names.index(name) + shift for name in estimates]
        values, lows, highs = (
            [getattr(e, key) for e in estimates.values()] for key in ("value", "low", "high")
        )
        axes.plot(values, rows, look.marker, color=look.colour, label=look.label)
        axes.hlines(rows, lows, highs, color=look.colour, linewidth=1.2)
    axes.axvline(0, color="#222222", linewidth=0.8)
    axes.set(yticks=range(len(names)), yticklabels=names, xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.yaxis.grid(False)
