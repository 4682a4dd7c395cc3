"""The `compare`, `choose` and `release` commands, and what a command needs to take its flags and deliver its report."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from instability.errors import InputError
from instability.machine.files import write_text
from instability_tool import choice, comparison
from instability_tool.options import (
    ChooseOptions,
    CompareOptions,
    Flag,
    Options,
    ReleaseOptions,
    flags_of,
    takes,
)
from instability_tool.outputs import check_ending
from instability_tool.release import making
from instability_tool.report import Report, shown

THRESHOLD_CROSSED = 1

JsonOption = Annotated[bool, typer.Option("--json", help="Print the full report as JSON.")]
HtmlOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the full report as a page.")]
RowsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write every row, query and flip.")]


def as_typer_option(name: str, flag: Flag) -> Any:
    return Annotated[
        flag.kind, typer.Option(f"--{name.replace('_', '-')}", metavar=flag.metavar, help=flag.help)
    ]


@takes(CompareOptions, as_typer_option)
def compare(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A file of vectors, or an encoder's hub name or folder.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The one that would replace it.")],
    as_json: JsonOption = False,
    html: HtmlOption = None,
    csv: RowsOption = None,
    **flags: Any,
) -> None:
    """Report how much changes between two of your embeddings."""
    keywords = checked_keywords(CompareOptions, flags, [old, new], html, csv)
    deliver(comparison.compare(old, new, **keywords), as_json, html, csv)


@takes(ChooseOptions, as_typer_option)
def choose(
    embeddings: Annotated[
        list[str],
        typer.Argument(
            metavar="OLD NEW [OLD NEW]...", help="A pair for each dimension, or one pair to cut down."
        ),
    ],
    budget: Annotated[
        int, typer.Option(metavar="BITS", help="The most bits a word: dimension times precision.")
    ],
    as_json: JsonOption = False,
    html: HtmlOption = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the ranking.")] = None,
    **flags: Any,
) -> None:
    """Rank the dimensions and precisions within a memory budget."""
    if len(embeddings) % 2:
        raise InputError(
            f"Give the embeddings in pairs, each old one and then its new one, not {len(embeddings)}."
        )
    keywords = checked_keywords(ChooseOptions, flags, embeddings, html, csv)
    pairs = list(zip(embeddings[::2], embeddings[1::2], strict=True))
    deliver(choice.choose(pairs, budget, **keywords), as_json, html, csv)


@takes(ReleaseOptions, as_typer_option)
def release(
    last: Annotated[str, typer.Argument(metavar="LAST", help="The vectors that you released last.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The retrained ones.")],
    as_json: JsonOption = False,
    html: HtmlOption = None,
    csv: RowsOption = None,
    **flags: Any,
) -> None:
    """Ship a retrained embedding with less churn."""
    keywords = checked_keywords(ReleaseOptions, flags, [last, new], html, csv)
    deliver(making.release(last, new, **keywords).report, as_json, html, csv)


def checked_keywords(
    options: type[Options], flags: dict[str, Any], embeddings: list[str], html: Path | None, csv: Path | None
) -> dict[str, Any]:
    """The flags that were given, as the Python function takes them. No report may replace an input."""
    keywords = {
        name: flag.parse(flags[name])
        for name, flag in flags_of(options).items()
        if flags[name] not in (None, [])
    }
    check_ending(html, "--html", ".html", ".txt")
    check_ending(csv, "--csv", ".csv", ".txt")
    options(**keywords).protect(embeddings, [html, csv])
    return keywords


def deliver(report: Report, as_json: bool, html: Path | None, csv: Path | None) -> None:
    """Prints and writes the report, and then leaves with its gate's status."""
    text = json.dumps(report, indent=1, allow_nan=False) if as_json else str(report)
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    finally:  # a closed pipe must not cost the files
        if html:
            write_text(html, report.to_html())
        if csv:
            write_text(csv, f"\ufeff{report.to_csv()}")  # the mark tells a spreadsheet that it is UTF-8
    gate = report.get("gate", [])
    void = "\n".join(
        shown(f"{c['metric']} cannot judge this pair. {c['warning']}") for c in gate if c["void"]
    )
    if any(check["crossed"] for check in gate):
        if void:
            print(void, file=sys.stderr)
        raise typer.Exit(THRESHOLD_CROSSED)
    if void:
        raise InputError(void)
