"""Sliders and menus that need no kernel. Every state is drawn here, and book/_static/controls.js swaps it in."""

import base64
import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import product
from typing import Any

from instability.plot.page import Html, captioned, static_file

# A browser must not refill a control on its own, and JupyterLab must not take its keys as shortcuts.
OWN_KEYS = 'autocomplete="off" data-lm-suppress-shortcuts'
_UNTRUSTED = "This figure has controls. To see it, run all cells, or trust the notebook."


@dataclass(frozen=True, eq=False)
class Menu:
    """`options` holds each value under the text that shows it. `mark` is drawn with the control."""

    label: str
    options: dict[str, Any]
    start: int = 0
    mark: "Part | str" = ""

    def markup(self, mark: str) -> str:
        options = "".join(
            f'<option value="{place}"{" selected" if place == self.start else ""}>{escape(text)}</option>'
            for place, text in enumerate(self.options)
        )
        return f'<label class="ins-control">{escape(self.label)} <select {OWN_KEYS}>{options}</select>{mark}</label>'


class Slider(Menu):
    """Its `mark` stands under the track: see `best_mark`."""

    def markup(self, mark: str) -> str:
        texts = list(self.options)
        label, stops = escape(self.label), escape(json.dumps(texts))
        return (
            f'<label class="ins-control"><span>{label} = <output>{escape(texts[self.start])}</output></span>'
            f'<span class="ins-track"><input type="range" {OWN_KEYS} aria-label="{label}" min="0" '
            f'max="{len(texts) - 1}" value="{self.start}" data-stops="{stops}">{mark}</span></label>'
        )


def best_mark(stops: Sequence[str], place: int) -> str:
    share = place / max(len(stops) - 1, 1)
    return f'<span class="ins-best" style="--share:{share:.3f}">▲<br>best:&nbsp;{escape(stops[place])}</span>'


@dataclass(frozen=True, eq=False)
class Part:
    """`draw` takes a value of each of `controls`, and returns HTML."""

    controls: Sequence[Menu]
    draw: Callable[..., str]


# A string is HTML. A list holds columns, which stand side by side where they fit.
Item = Menu | Part | str | list[list[Menu | Part | str]]


def _flat(items: Sequence[Any]) -> Iterator[Any]:
    for item in items:
        yield from _flat(item) if isinstance(item, list) else [item]


def interactive(items: Sequence[Item], caption: str, script: str = "") -> Html:
    """The same in the book and in JupyterLab. `script` names a file in book/_static to run as well."""
    controls, parts = [item for item in _flat(items) if isinstance(item, Menu)], []

    def markup(item: Any) -> str:
        if isinstance(item, list):
            columns = "".join(f"<div>{''.join(map(markup, column))}</div>" for column in item)
            return f'<div class="ins-columns">{columns}</div>'
        if isinstance(item, Menu):
            return item.markup(markup(item.mark))
        if isinstance(item, str):
            return item
        frames = {
            ",".join(str(place) for place, _ in state): item.draw(*(value for _, value in state))
            for state in product(*(enumerate(control.options.values()) for control in item.controls))
        }
        parts.append({"controls": list(map(controls.index, item.controls)), "frames": frames})
        return (
            f'<div class="ins-part">{frames[",".join(str(control.start) for control in item.controls)]}</div>'
        )

    body = "".join(map(markup, items))
    # The frames differ by a few digits, so they shrink some twenty times.
    packed = base64.b64encode(gzip.compress(json.dumps(parts).encode(), 6, mtime=0)).decode()
    scripts = "".join(f"<script>{static_file(name)}</script>" for name in (script, "controls.js") if name)
    # An untrusted notebook drops style sheets and scripts. Then the note shows, in place of controls that cannot work.
    root = f'<div class="ins-interactive" style="display:none" data-parts="{packed}">{body}{scripts}</div>'
    return captioned(f'<p class="ins-untrusted">{_UNTRUSTED}</p>{root}', caption)
