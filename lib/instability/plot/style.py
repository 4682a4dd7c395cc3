"""Labels, colours and markers. Colours are Okabe and Ito's or viridis, and never the only cue."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from instability.plot.names import COLOUR_PLACES, name_of

BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#6b6b6b",
)
_DISTINCT = (BLUE, ORANGE, GREEN, PINK, SKY, RED, "#222222", "#999933")
_ORDERED = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#d8b900")
# matplotlib's marker, the same as an SVG path of radius 1, and the glyph that stands for it in a legend.
_MARKERS = (
    ("o", "M-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0", "●"),
    ("s", "M-.9-.9H.9V.9H-.9z", "■"),
    ("^", "M0-1.1 1.1 .9H-1.1z", "▲"),
    ("D", "M0-1.2 1.2 0 0 1.2-1.2 0z", "◆"),
    ("v", "M0 1.1 1.1-.9H-1.1z", "▼"),
    ("P", "M-.4-1.1h.8V1.1h-.8zM-1.1-.4H1.1v.8H-1.1z", "✚"),
    ("X", "M-1-.5l.5-.5L1 .5l-.5.5zM.5-1l.5.5L-.5 1-1 .5z", "✖"),
    ("*", "M0-1.2.7 1-1.1-.4H1.1L-.7 1z", "★"),
    ("<", "M-1.1 0 .9-1.1V1.1z", "◀"),
    (">", "M1.1 0-.9-1.1V1.1z", "▶"),
)
AXES = {
    "memory": "Memory (bits a word)",
    "dim": "Dimension",
    "bits": "Precision (bits an entry)",
    "disagreement": "Disagreement (%)",
    "quality_new": "Test accuracy (%)",
    "negative_flips": "Negative flips (%)",
    "spearman": "Spearman correlation",
}


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    marker: str = ""
    symbol: str = ""
    glyph: str = "┅"


def bits_label(bits: int) -> str:
    return "1 bit" if bits == 1 else f"{bits} bits"


def size_label(dim: int, bits: int) -> str:
    return f"{dim} × {bits_label(bits)}"


def _precision_look(bits: int) -> Look:
    """A power of two has its own marker. Other precisions take turns with the rest, in a colour between."""
    step, spare = math.log2(bits), _MARKERS[len(_ORDERED) :]
    channels = zip(*map(to_rgb, _ORDERED), strict=True)
    red, green, blue = (float(np.interp(step, range(len(_ORDERED)), channel)) for channel in channels)
    marker = _MARKERS[int(step)] if step.is_integer() else spare[(bits - int(step) - 2) % len(spare)]
    return Look(bits_label(bits), to_hex((red, green, blue)), *marker)


def looks(column: str, values: Iterable[Any]) -> dict[Any, Look]:
    """A look for each value. A precision, an algorithm or a well-known task has the same one in every figure."""
    values = list(dict.fromkeys(values))
    if column == "bits":
        return {bits: _precision_look(int(bits)) for bits in sorted(values)}
    known = COLOUR_PLACES if column in ("algorithm", "task") else {}
    places = {value: place for value, place in known.items() if value in values}
    free = (place for place in count() if place not in places.values())
    places |= {value: next(free) for value in values if value not in known}
    return {
        value: Look(name_of(value), _DISTINCT[place % len(_DISTINCT)], *_MARKERS[place % len(_MARKERS)])
        for value, place in places.items()
    }
