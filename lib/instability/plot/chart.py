"""A small SVG chart for the controls. matplotlib would take a minute over a slider's hundreds of frames.

It needs no script: a swipe scrolls past it, and the style sheet names the point under the pointer.
plotly cannot be steered well in JupyterLab: its controls take no keys, a script finds no plotly.js until another
output has loaded it, and a widget that redraws a figure leaves the old one in the browser's memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from instability.plot.panels import tick_label
from instability.plot.style import Look

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 360, 300, 48, 346, 24, 258


@dataclass(frozen=True, eq=False)
class Axis:
    """It spans `values`, with a margin."""

    label: str
    values: Any

    @cached_property
    def _ends(self) -> tuple[float, float]:
        low, high = np.min(self.values), np.max(self.values)
        margin = 0.05 * (high - low) or 0.05 * abs(high) or 1
        return low - margin, high + margin

    def places(self, values: Any, start: float, stop: float) -> list[float]:
        return np.interp(values, self._ends, (start, stop)).round(1).tolist()

    @property
    def ticks(self) -> np.ndarray:
        low, high = self._ends
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
        return ticks[(low <= ticks) & (ticks <= high)].round(12)


@dataclass(frozen=True)
class Point:
    """`name` shows under the pointer, and `label` always."""

    x: float
    y: float
    look: Look
    name: str
    size: float = 4
    label: str = ""


def chart(x: Axis, y: Axis, points: Sequence[Point], alt: str) -> str:
    def across(values: Any) -> list[float]:
        return x.places(values, _LEFT, _RIGHT)

    def up(values: Any) -> list[float]:
        return y.places(values, _BOTTOM, _TOP)

    drawn = [
        f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 6}">{escape(x.label)}</text>',
        f'<text transform="translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)">{escape(y.label)}</text>',
    ]
    for tick, at in zip(x.ticks, across(x.ticks), strict=True):
        drawn.append(f'<path d="M{at} {_TOP}V{_BOTTOM}" stroke="#e6e6e6"/>')
        drawn.append(f'<text x="{at}" y="{_BOTTOM + 16}">{tick_label(tick)}</text>')
    for tick, at in zip(y.ticks, up(y.ticks), strict=True):
        drawn.append(f'<path d="M{_LEFT} {at}H{_RIGHT}" stroke="#e6e6e6"/>')
        drawn.append(f'<text x="{_LEFT - 4}" y="{at + 4}" text-anchor="end">{tick_label(tick)}</text>')
    for point, a, b in zip(points, across([p.x for p in points]), up([p.y for p in points]), strict=True):
        drawn.append(
            f'<g class="ins-point"><path transform="translate({a} {b}) scale({point.size:.2g})" '
            f'd="{point.look.symbol}" fill="{point.look.colour}"/>'
            f'<text x="{_WIDTH // 2}" y="14">{escape(point.name)}</text></g>'
        )
        if point.label:
            drawn.append(f'<text class="ins-label" x="{a}" y="{b - 8:.1f}">{escape(point.label)}</text>')
    return (
        f'<svg class="ins-chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" text-anchor="middle" role="img" '
        f'aria-label="{escape(alt)}">{"".join(drawn)}</svg>'
    )
