"""Reads a figure's numbers off its axes, so that they are the ones drawn, whatever drew them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer
from matplotlib.ticker import FixedLocator, ScalarFormatter

from instability.plot.style import Look

Row = dict[str, Any]


def drawn_numbers(panels: Mapping[str, Any], legend: Sequence[Look]) -> pd.DataFrame:
    """A row for each mark on the titled axes, and a column for each axis, under its label.

    `low` and `high` are the ends of the bar or band through a mark.
    """
    rows = []
    for title, axes in panels.items():
        marks = list(_marks(axes))
        for span in _spans(axes):
            _attach(span, marks)
        x_names, y_names = _categories(axes.xaxis), _categories(axes.yaxis)
        x_label = axes.get_xlabel() or ("name" if x_names else "x")
        y_label = axes.get_ylabel() or ("name" if y_names else "y")
        for mark in marks:
            x, y = mark.pop("x", np.nan), mark.pop("y", np.nan)
            row = {"panel": title, "series": _series(mark.pop("colour"), mark.pop("label", ""), legend)}
            rows.append(row | mark | {x_label: _place(x, x_names), y_label: _place(y, y_names)})
    frame = pd.DataFrame(rows)
    return frame[sorted(frame.columns, key=lambda name: name in ("low", "high"))]


def _place(value: float, names: Mapping[float, str]) -> float | str:
    """Marks that share a name stand a little to each side of it."""
    return names.get(value, names.get(np.round(value), value))


def _series(colour: str, label: str, legend: Sequence[Look]) -> str:
    if any(look.label == label for look in legend):
        return label
    # A line with no label is the legend's entry of its colour: first, one that has no marker either.
    alike = sorted((look for look in legend if to_hex(look.colour) == colour), key=lambda look: look.marker)
    return alike[0].label if alike else ""


def _categories(axis: Any) -> dict[float, str]:
    """The names of the places on an axis that has names in place of numbers."""
    is_named = isinstance(axis.major.locator, FixedLocator) and not isinstance(
        axis.major.formatter, ScalarFormatter
    )
    if not is_named or axis.get_scale() != "linear":
        return {}
    names = (re.sub(",?\n", ", ", label.get_text()) for label in axis.get_ticklabels())
    return dict(zip(axis.get_ticklocs(), names, strict=True))


def _of_kind(artists: Iterable[Any], kind: type) -> list[Any]:
    return [artist for artist in artists if isinstance(artist, kind)]


def _is_span(line: Any) -> bool:
    """A plain, level stroke on a row that has a name."""
    ys, is_plain = line.get_xydata()[:, 1], line.get_marker() in ("", "None")
    return is_plain and len(ys) == 2 and ys[0] == ys[1] and ys[0] in _categories(line.axes.yaxis)


def _marks(axes: Any) -> Iterator[Row]:
    for bars in _of_kind(axes.containers, BarContainer):
        for bar, length in zip(bars, bars.datavalues, strict=True):
            x, y = np.round(bar.get_center(), 9)
            place = {"x": x, "y": length} if bars.orientation == "vertical" else {"x": length, "y": y}
            yield {"mark": "bar", "colour": to_hex(bar.get_facecolor())} | place
    for line in axes.lines:
        shared = {"colour": to_hex(line.get_color()), "label": line.get_label()}
        shared["mark"] = "point" if line.get_linestyle() == "None" else "line"
        points = line.get_xydata()
        if line.get_transform() is axes.get_yaxis_transform():  # it runs across the whole panel
            yield shared | {"y": points[0, 1]}
        elif line.get_transform() is axes.get_xaxis_transform():
            yield shared | {"x": points[0, 0]}
        elif not _is_span(line):
            keys = getattr(line, "keys", {})
            for row, (x, y) in enumerate(points):
                yield shared | {name: values[row] for name, values in keys.items()} | {"x": x, "y": y}
    for cloud in _of_kind(axes.collections, PathCollection):
        colour = to_hex(cloud.get_facecolor()[0])
        yield from ({"mark": "point", "colour": colour, "x": x, "y": y} for x, y in cloud.get_offsets())


def _spans(axes: Any) -> Iterator[Row]:
    """Each has its place on one axis, and its `low` and `high` on the other."""
    strokes = [(line.get_xydata(), line.get_color()) for line in axes.lines if _is_span(line)]
    for lines in _of_kind(axes.collections, LineCollection):
        strokes += [(ends, lines.get_color()[0]) for ends in lines.get_segments() if len(ends) == 2]
    for band in _of_kind(axes.collections, PolyCollection):
        for outline in band.get_paths():
            edges = pd.DataFrame(outline.vertices).groupby(0)[1].agg(low="min", high="max")
            shared = {"mark": "band", "colour": to_hex(band.get_facecolor()[0])}
            yield from (shared | ends for ends in edges.reset_index(names="x").to_dict("records"))
    for ((x, y), (x_end, y_end)), colour in strokes:
        place = {"x": x, "low": y, "high": y_end} if x == x_end else {"y": y, "low": x, "high": x_end}
        yield {"mark": "range", "colour": to_hex(colour)} | place


def _attach(span: Row, marks: list[Row]) -> None:
    """A range goes on the mark that it runs through. A band, and a range with no mark, is a row of its own."""
    axis = "x" if "x" in span else "y"
    beside = (mark for mark in marks if mark.get(axis) == span[axis] and "low" not in mark)
    owner = next((mark for mark in beside if mark["colour"] == span["colour"] or mark["mark"] == "bar"), None)
    if owner and span["mark"] == "range":
        owner.update(low=span["low"], high=span["high"])
    else:
        marks.append(span)
