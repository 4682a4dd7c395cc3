"""The `compare` and `choose` commands."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from instability.errors import InputError
from instability.machine.files import write_text
from instability_tool import choice, comparison
from instability_tool.endings import check_ending
from instability_tool.metrics import parse_thresholds
from instability_tool.outputs import check_outputs, vector_files
from instability_tool.report import Report, shown

THRESHOLD_CROSSED = 1

TaskOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Labelled texts or ids, or a built-in task, to train probes on."),
]
WordsOption = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", help="Words for rows that have none: once for all inputs, or once for each."
    ),
]
TextsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Texts for encoders: one a line, or a table with ids.")
]
QueriesOption = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="Once as texts, or once for each input as vectors. Also a BEIR folder, scifact or banking77.",
    ),
]
QrelsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Judgements, as TREC or BEIR qrels.")]
ScoreOption = Annotated[
    str | None,
    typer.Option(metavar="cosine|dot", help="What search ranks by. Default: the encoder's own, or both."),
]
ExcludeOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Pairs of a query and a document that it must not find.")
]
PromptOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Goes before those texts. Default: the encoder's own.")
]
IdColumnOption = Annotated[str | None, typer.Option(metavar="NAME", help="The column or array of the ids.")]
VectorColumnOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column or array of the vectors.")
]
TextColumnOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The task's column of texts or ids.")
]
LabelColumnOption = Annotated[str | None, typer.Option(metavar="NAME", help="The task's column of labels.")]
DeviceOption = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where encoders and search run.")]
TopOption = Annotated[int, typer.Option(metavar="N", help="Measure the first N shared words.")]
AlphaOption = Annotated[float, typer.Option(metavar="A", help="Eigenspace instability's α.")]
KOption = Annotated[int, typer.Option("--k", metavar="K", help="Neighbours, and search results, to compare.")]
PickleOption = Annotated[
    bool, typer.Option("--allow-pickle", help="Open gensim's own files. A pickle can run any code.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the full report as JSON.")]
HtmlOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the full report as a page.")]


def compare(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A file of vectors, or an encoder's hub name or folder.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The one that would replace it.")],
    reseed: Annotated[
        str | None, typer.Option(metavar="FILE", help="The old data with another seed: the noise floor.")
    ] = None,
    task: TaskOption = None,
    queries: QueriesOption = None,
    qrels: QrelsOption = None,
    score: ScoreOption = None,
    exclude: ExcludeOption = None,
    fail_above: Annotated[
        list[str] | None, typer.Option(metavar="METRIC=VALUE", help="Exit with 1 above this. May repeat.")
    ] = None,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every word's move, query and flip.")
    ] = None,
    write_adapter: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the map from new vectors to the old space.")
    ] = None,
    write_vectors: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save both sides' vectors and queries, as .npz files.")
    ] = None,
    anchors: Annotated[
        tuple[str, str] | None, typer.Option(metavar="FILE FILE", help="The anchors. Default: OLD and NEW.")
    ] = None,
    words: WordsOption = None,
    texts: TextsOption = None,
    old_query_prompt: PromptOption = None,
    old_document_prompt: PromptOption = None,
    new_query_prompt: PromptOption = None,
    new_document_prompt: PromptOption = None,
    id_column: IdColumnOption = None,
    vector_column: VectorColumnOption = None,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    top: TopOption = 10_000,
    alpha: AlphaOption = 3,
    k: KOption = 5,
    allow_pickle: PickleOption = False,
    device: DeviceOption = "auto",
) -> None:
    """Report how much changes between two of your embeddings."""
    options = _options(locals(), "fail_above")
    thresholds = parse_thresholds(fail_above or [])
    _check_endings(html, csv)
    check_outputs(
        [html, csv, write_adapter, *vector_files(write_vectors)],
        [old, new, reseed, task, queries, qrels, exclude, texts, anchors, words],
    )
    report = comparison.compare(**options, fail_above=thresholds)
    _deliver(report, as_json, html, csv)
    void = "\n".join(
        shown(f"{check['metric']} cannot judge this pair. {check['warning']}")
        for check in report["gate"]
        if check["void"]
    )
    if any(check["crossed"] for check in report["gate"]):
        if void:
            print(void, file=sys.stderr)
        raise typer.Exit(THRESHOLD_CROSSED)
    if void:
        raise InputError(void)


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
    derive: Annotated[
        str | None, typer.Option(metavar="pca|truncate", help="How one pair is cut down. Default: pca.")
    ] = None,
    task: TaskOption = None,
    queries: QueriesOption = None,
    qrels: QrelsOption = None,
    score: ScoreOption = None,
    exclude: ExcludeOption = None,
    rescore: Annotated[
        int,
        typer.Option(metavar="N", help="With queries, also try rescoring the top N by floats. 0 does not."),
    ] = 40,
    size: Annotated[
        str | None, typer.Option(metavar="DIMxBITS", help="Take this size, not the first.")
    ] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the new embedding, aligned and bit-packed.")
    ] = None,
    previous: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The last file written: keep its size, frame and codes."),
    ] = None,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the ranking.")] = None,
    words: WordsOption = None,
    texts: TextsOption = None,
    old_query_prompt: PromptOption = None,
    old_document_prompt: PromptOption = None,
    new_query_prompt: PromptOption = None,
    new_document_prompt: PromptOption = None,
    id_column: IdColumnOption = None,
    vector_column: VectorColumnOption = None,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    top: TopOption = 10_000,
    alpha: AlphaOption = 3,
    k: KOption = 5,
    allow_pickle: PickleOption = False,
    device: DeviceOption = "auto",
) -> None:
    """Rank the dimensions and precisions within a memory budget."""
    options = _options(locals(), "embeddings", "size")
    if len(embeddings) % 2:
        raise InputError(
            f"Give the embeddings in pairs, each old one and then its new one, not {len(embeddings)}."
        )
    parts = re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", size or "")
    if size is not None and not parts:
        raise InputError(f"--size takes DIMxBITS, as in 100x4, not {size!r}.")
    _check_endings(html, csv)
    check_outputs([write, html, csv], [embeddings, task, queries, qrels, exclude, previous, texts, words])
    pairs = list(zip(embeddings[::2], embeddings[1::2], strict=True))
    report = choice.choose(pairs, size=(int(parts[1]), int(parts[2])) if parts else None, **options)
    _deliver(report, as_json, html, csv)


def _options(arguments: dict[str, Any], *own: str) -> dict[str, Any]:
    """The arguments that the library's function takes under the same names."""
    passed = arguments.keys() - {"as_json", "html", "csv", *own}
    return {name: None if arguments[name] == [] else arguments[name] for name in passed}


def _check_endings(html: Path | None, csv: Path | None) -> None:
    check_ending(html, "--html", ".html", ".txt")
    check_ending(csv, "--csv", ".csv", ".txt")


def _deliver(report: Report, as_json: bool, html: Path | None, csv: Path | None) -> None:
    text = json.dumps(report, indent=1, allow_nan=False) if as_json else str(report)
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    finally:  # a closed pipe must not cost the files
        if html:
            write_text(html, report.to_html())
        if csv:
            write_text(csv, f"\ufeff{report.to_csv()}")  # the mark tells a spreadsheet that it is UTF-8
