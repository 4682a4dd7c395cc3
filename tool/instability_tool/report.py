"""A report is plain data that can show itself as text, HTML and CSV. A user's words stay text in each."""

import csv
import io
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from tabulate import tabulate

from instability.errors import printable

FORMAT_VERSION = 1
WIDTH = 98
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { margin: 2rem auto; max-width: 58rem; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem }
.ins-scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #8885; padding: 0.3rem 1rem 0.3rem 0; text-align: left; vertical-align: top }
"""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Listing:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


# A string is a paragraph. `describe(report, in_full)` gives the blocks, the title first.
Block = Heading | Listing | str
Describe = Callable[[Mapping[str, Any], bool], Iterable[Block]]
CsvRows = Callable[[Mapping[str, Any]], Iterable[list]]


def shown(text: str, longest: int | None = None) -> str:
    """`text`, printable and cut to a length."""
    text = text if longest is None or len(text) <= longest else f"{text[: longest - 1]}…"
    return printable(text)


def three_digits(value: float | None) -> str:
    """Three significant digits, but no exponent for a large value and no digits of rounding error."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 9):.3g}"


def interval(share: Mapping[str, float]) -> str:
    return f"{share['value']:.1f} ({share['low']:.1f}–{share['high']:.1f})"


def noun_of(report: Mapping[str, Any]) -> str:
    """What the report calls a row. One that an earlier release stored does not say."""
    return report.get("noun", "document" if report.get("queries") else "word")


def a_noun(report: Mapping[str, Any]) -> str:
    return "an item" if noun_of(report) == "item" else f"a {noun_of(report)}"


def about_model(task: Mapping[str, Any]) -> str:
    return "" if task["model"] == "linear" else f"The model is {task['model']}. "


def about_prompts(report: Mapping[str, Any]) -> Iterator[Block]:
    if encoders := report.get("encoders"):
        yield Heading("The prompt that went before each text")
        kinds = [
            kind for kind in ("query", "document", "text") if any(kind in e["prompts"] for e in encoders)
        ]
        quoted = [
            {kind: f'"{text}"' if text else "none" for kind, text in e["prompts"].items()} for e in encoders
        ]
        yield Listing(
            ["Encoder", *map(str.capitalize, kinds)],
            [
                [e["input"], *(q.get(kind, "–") for kind in kinds)]
                for e, q in zip(encoders, quoted, strict=True)
            ],
        )


class Report(dict[str, Any]):
    """The dict that `--json` prints. `print` gives the text report, and a notebook shows the full one."""

    def __init__(self, command: str, content: Mapping[str, Any], describe: Describe, table: CsvRows) -> None:
        super().__init__({"format_version": FORMAT_VERSION, "command": command, **content})
        self._describe, self._table = describe, table

    def extended(self, command: str, content: Mapping[str, Any], describe: Describe) -> "Report":
        """Another command's report, which holds this one."""
        return Report(command, {**self, "command": command, **content}, describe, self._table)

    def __str__(self) -> str:
        return "\n".join(map(_as_text, self._describe(self, False))).strip()

    def _repr_html_(self) -> str:
        return "\n".join(map(_as_html, self._describe(self, True)))

    def to_html(self) -> str:
        """The full report as a page that needs no other file."""
        body = self._repr_html_().replace("h2>", "h1>", 2)
        return (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>instability {self['command']}</title><style>{_STYLE}</style><body>{body}</body></html>\n"
        )

    def to_csv(self) -> str:
        """Every word, query and flip of a comparison, or every size of a choice."""
        text = io.StringIO()
        csv.writer(text).writerows([_not_a_formula(cell) for cell in row] for row in self._table(self))
        return text.getvalue()


def _not_a_formula(cell: Any) -> Any:
    # The apostrophe is itself escaped, so that taking one off always gives the word back.
    is_risky = isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@'") or cell[:1] in ("\t", "\r"))
    return f"'{cell}" if is_risky else cell


def _as_text(block: Block) -> str:
    if isinstance(block, Heading):
        return f"\n{shown(block.text)}"
    if isinstance(block, str):
        return textwrap.indent(textwrap.fill(shown(block), WIDTH, break_on_hyphens=False), "  ")
    return textwrap.indent(tabulate(_cells(block), tablefmt="plain", disable_numparse=True), "    ")


def _as_html(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h2>{escape(shown(block.text))}</h2>"
    if isinstance(block, str):
        return f"<p>{escape(shown(block))}</p>"
    table = tabulate(_cells(block), "firstrow", "html", stralign=None, disable_numparse=True)  # it escapes
    return f'<div class="ins-scroll" tabindex="0">{table}</div>'


def _cells(listing: Listing) -> list[list[str]]:
    return [[shown(cell) for cell in row] for row in (listing.header, *listing.rows)]
