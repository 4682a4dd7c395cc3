"""Figures and tables as HTML, with a caption and alt text. All text that is passed in stays text."""

import base64
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from instability.machine.layout import project_root
from instability.plot.style import Look

# Draws on the axes that it is given.
Panel = Callable[[Any], object]

# By the number of columns: inches on the canvas, and width on the page.
_PANEL_SIZES = {1: ((4.8, 3.4), "32rem"), 2: ((3.6, 2.8), "48%"), 3: ((2.8, 2.8), "32%")}
_STYLE: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("paper", font_scale=1.15),
    "font.sans-serif": ["DejaVu Sans"],
    "grid.color": "#e6e6e6",
    "lines.markersize": 4.5,
    "svg.hashsalt": "instability",
    "text.parse_math": False,
}


STYLE_BLOCK = re.compile(r'<style class="ins-style">.*?</style>', re.DOTALL)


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


def folded(title: str, content: Html) -> Html:
    """Detail that a reader opens with a click."""
    return Html(
        f'<details class="ins-fold"><summary>{escape(title)}</summary>{content.markup}</details>', title
    )


def panel_svg(panel: Panel, title: str, inches: tuple[float, float] = _PANEL_SIZES[1][0]) -> bytes:
    with mpl.rc_context(_STYLE):
        canvas = Figure(figsize=inches, layout="constrained")
        axes = canvas.subplots()
        panel(axes)
        axes.set_title(title)
        sns.despine(ax=axes)
        content = io.BytesIO()
        canvas.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()


def legend_markup(legend: Iterable[Look]) -> str:
    keys = " ".join(
        f'<span><span style="color:{look.colour}">{look.glyph}</span>&nbsp;{escape(look.label)}</span>'
        for look in legend
    )
    return f'<div class="ins-legend">{keys}</div>'


def figure(
    panels: Mapping[str, Panel], caption: str, alt: str, legend: Iterable[Look] = (), wide: bool = False
) -> Html:
    """Each titled panel is an image of its own, so that panels wrap on a narrow screen."""
    columns = 1 if wide or len(panels) == 1 else 3 if len(panels) % 3 == 0 else 2
    inches, width = _PANEL_SIZES[columns]
    images = "".join(
        f'<img style="width:{width}" alt="{escape(f"{title}: {alt}" if title else alt)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(panel_svg(panel, title, inches)).decode()}">'
        for title, panel in panels.items()
    )
    plot = f'<div class="ins-plot">{legend_markup(legend)}<div class="ins-panels">{images}</div></div>'
    return captioned(plot, caption)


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
        return escape(str(value))

    def name(head: Any) -> str:
        return escape(", ".join(filter(None, map(str, head if isinstance(head, tuple) else [head]))))

    shown = frame.map(text)
    if bold is not None:
        shown = shown.mask(bold, "<b>" + shown + "</b>")
    if small is not None:
        shown += small.map(lambda line: f"<small>{text(line)}</small>" if line else "")
    # pandas' own HTML spells out line breaks, and tabulate's has no headings for rows.
    heads = [f"<th>{name(head)}</th>" if index else "" for head in ("", *frame.index)]
    lines = [[f"<th>{name(column)}</th>" for column in frame.columns]]
    lines += ([f"<td>{field}</td>" for field in fields] for fields in shown.to_numpy())
    header, *rows = (f"<tr>{head}{''.join(fields)}</tr>" for head, fields in zip(heads, lines, strict=True))
    body = f"<thead>{header}</thead><tbody>{''.join(rows)}</tbody>"
    return f'<div class="ins-scroll" tabindex="0"><table class="ins-table">{body}</table></div>'


def estimates_table(frame: pd.DataFrame, specs: Mapping[str, str], caption: str) -> Html:
    """The columns in `specs` hold Estimates. Each shows its value, over its interval."""
    values, intervals = frame.copy(), frame.map(lambda _: "")
    for column, spec in specs.items():
        shown = [format(found, spec).replace("not defined", "–").partition(" (") for found in frame[column]]
        values[column], intervals[column] = [s[0] for s in shown], [s[2].rstrip(")") for s in shown]
    return table(values, caption, small=intervals)


def side_by_side(paper: Mapping[str, str], runs: Mapping[str, Sequence[str]], caption: str) -> Html:
    """A row for each finding in `paper`, and a column for each of our runs."""
    return table(pd.DataFrame({"The paper": list(paper.values()), **runs}, index=list(paper)), caption)


# JupyterLab draws this type itself. The book draws the HTML, with a copy of plotly.js.
PLOTLY_TYPE = "application/vnd.plotly.v1+json"
