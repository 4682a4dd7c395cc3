"""Figures and tables as HTML, with a caption and alt text. All text that is passed in stays text."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from instability.errors import InputError
from instability.machine.files import replacing, write_text
from instability.machine.layout import project_root
from instability.plot.canvas import Panel, panel_svg, save_panels
from instability.plot.numbers import drawn_numbers
from instability.plot.style import Look
from instability.table import spreadsheet_text

H = TypeVar("H", bound="Html")

# By the number of columns: inches on the canvas, and width on the page.
_PANEL_SIZES = {1: ((5.2, 3.6), "36rem"), 2: ((3.6, 2.8), "48%"), 3: ((2.8, 2.8), "32%")}


@cache
def static_file(name: str) -> str:
    return (project_root() / "book" / "_static" / name).read_text(encoding="utf-8")


@dataclass(frozen=True, repr=False)
class Html:
    """Shows as HTML when it is a cell's last value. It brings its own style, which JupyterLab lacks."""

    markup: str
    summary: str

    def _repr_html_(self) -> str:
        style = f'<style class="ins-style">{static_file("outputs.css")}</style>'
        # The class keeps MathJax from reading a user's dollar signs as maths.
        return f'{style}<div class="ins-output mathjax_ignore tex2jax_ignore">{self.markup}</div>'

    def __repr__(self) -> str:
        return self.summary


def captioned(markup: str, caption: str) -> Html:
    return Html(f"<figure>{markup}<figcaption>{escape(caption)}</figcaption></figure>", caption)


def folded(title: str, content: H) -> H:
    """Detail that a reader opens with a click."""
    markup = f'<details class="ins-fold"><summary>{escape(title)}</summary>{content.markup}</details>'
    return replace(content, markup=markup, summary=title)


@dataclass(frozen=True, repr=False, eq=False)
class Drawing(Html):
    """A figure. `data` holds its numbers, and `save` writes it to a file."""

    data: pd.DataFrame
    panels: Mapping[str, Panel]
    legend: Sequence[Look]
    columns: int

    def save(self, path: str | Path) -> None:
        """Writes the panels and legend as .pdf, .svg or .png, or the numbers as .csv, by the ending."""
        path = Path(path).expanduser()
        kind = path.suffix.lower().removeprefix(".")
        if kind == "csv":
            write_text(path, spreadsheet_text(self.data))
        elif kind in ("pdf", "svg", "png"):
            with replacing(path) as file:
                save_panels(file, kind, self.panels, self.legend, self.columns, _PANEL_SIZES[self.columns][0])
        else:
            raise InputError(f"A figure is saved as .pdf, .svg, .png or .csv, and {path.name} ends in none.")


def _columns(panels: Mapping[str, Panel]) -> int:
    return 1 if len(panels) == 1 else 3 if len(panels) % 3 == 0 else 2


def with_numbers(
    shown: Html, data: pd.DataFrame, panels: Mapping[str, Panel], legend: Iterable[Look], columns: int = 0
) -> Drawing:
    """`shown`, over a link that holds `data`. For a figure with controls, `panels` are a still of it, to save."""
    name = "-".join(re.findall(r"[a-z0-9]+", shown.summary.lower())[:6]) or "figure"
    content = base64.b64encode(spreadsheet_text(data, float_format="%.6g").encode("utf-8-sig")).decode()
    target = f'download="{name}.csv" href="data:text/csv;base64,{content}"'
    # The style sheet shows it. An untrusted notebook drops that, and the link's target too.
    link = f'<a class="ins-data" {target} style="display:none">Download the numbers (CSV)</a>'
    return Drawing(
        shown.markup + link, shown.summary, data, panels, list(legend), columns or _columns(panels)
    )


def legend_markup(legend: Iterable[Look]) -> str:
    keys = " ".join(
        f'<span><span style="color:{look.colour}">{look.glyph}</span>&nbsp;{escape(look.label)}</span>'
        for look in legend
    )
    return f'<div class="ins-legend">{keys}</div>'


def figure(
    panels: Mapping[str, Panel],
    caption: str,
    alt: str,
    legend: Iterable[Look] = (),
    wide: bool = False,
    tall: bool = False,
) -> Drawing:
    """Each titled panel is an image of its own, so that panels wrap on a narrow screen."""
    columns, legend = 1 if wide else _columns(panels), list(legend)
    inches, width = _PANEL_SIZES[columns]
    inches = (inches[0], 1.5 * inches[1]) if tall else inches
    drawn = {title: panel_svg(panel, title, inches) for title, panel in panels.items()}
    images = "".join(
        f'<img style="width:{width}" alt="{escape(f"{title}: {alt}" if title else alt)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
        for title, (svg, _) in drawn.items()
    )
    plot = f'<div class="ins-plot">{legend_markup(legend)}<div class="ins-panels">{images}</div></div>'
    data = drawn_numbers({title: axes for title, (_, axes) in drawn.items()}, legend)
    return with_numbers(captioned(plot, caption), data, panels, legend, columns)


def table(
    frame: pd.DataFrame,
    caption: str,
    digits: int = 2,
    index: bool = True,
    bold: pd.DataFrame | None = None,
    small: pd.DataFrame | None = None,
) -> Html:
    """A missing value shows as a dash. Field by field, `bold` marks values and `small` adds a second line."""
    return captioned(table_of(frame, digits, index, bold, small), caption)


def table_of(
    frame: pd.DataFrame,
    digits: int = 2,
    index: bool = True,
    bold: pd.DataFrame | None = None,
    small: pd.DataFrame | None = None,
) -> str:
    def text(value: Any) -> str:
        if isinstance(value, float):
            return "–" if pd.isna(value) else f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−")
        return escape(str(value)).replace("\n", "&#10;")  # pandas would spell out a line break

    def name(head: Any) -> str:
        return text(", ".join(filter(None, map(str, head if isinstance(head, tuple) else [head]))))

    shown = frame.map(text)
    if bold is not None:
        shown = shown.mask(bold, "<b>" + shown + "</b>")
    if small is not None:
        shown += small.map(lambda line: f"<br><small>{text(line)}</small>" if line else "")
    shown.index, shown.columns = (pd.Index(map(name, heads)) for heads in (frame.index, frame.columns))
    markup = shown.to_html(index=index, escape=False, border=0, justify="unset")
    # Themes restyle the class "dataframe".
    markup = re.sub(r"\n *", "", markup).replace('class="dataframe"', 'class="ins-table"', 1)
    values = max(len(frame.columns) - (not index), 1)  # the columns beside the rows' names
    return f'<div class="ins-scroll" tabindex="0" style="--ins-values:{values}">{markup}</div>'


def estimates_table(frame: pd.DataFrame, specs: Mapping[str, str], caption: str) -> Html:
    """The columns in `specs` hold Estimates. Each shows its value, over its interval."""
    values, intervals = frame.copy(), frame.map(lambda _: "")
    for column, spec in specs.items():
        shown = [format(found, spec).replace("not defined", "–").partition(" (") for found in frame[column]]
        values[column], intervals[column] = [s[0] for s in shown], [s[2].rstrip(")") for s in shown]
    return table(values, caption, small=intervals)
