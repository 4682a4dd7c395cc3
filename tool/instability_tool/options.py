"""Each option, once: a field here is a keyword argument in Python and a flag on the command line.

A command subclasses `Options` with those that it has to itself.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from instability.embedding import real_number, whole_number
from instability.errors import InputError
from instability.quantization import checked_bits
from instability_tool.metrics import METRICS, check_thresholds, parse_thresholds
from instability_tool.outputs import check_ending, check_outputs, vector_files
from instability_tool.saving import ending_of
from instability_tool.search.quality import DEPTH
from instability_tool.sides import SCORES

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Flag:
    """How the command line takes a field: as a `kind` of value, which `parse` turns into the field's."""

    kind: Any
    metavar: str | None
    help: str
    parse: Callable[[Any], Any] = lambda value: value


Prompt = Annotated[str | None, Flag(str, "TEXT", "Goes before those texts. Default: the encoder's own.")]
Reseed = Annotated[Any, Flag(str, "FILE", "The old data with another seed: the noise floor.")]
FailAbove = Annotated[
    Mapping[str, float] | None,
    Flag(list[str], "METRIC=VALUE", "Exit with 1 above this. May repeat.", parse_thresholds),
]


@dataclass(kw_only=True)
class Options:
    """What every command takes."""

    task: Annotated[
        Any, Flag(str, "FILE", "Labelled texts or ids, or a built-in task, to train models on.")
    ] = None
    model: Annotated[
        Any, Flag(str, "FILE.py:NAME", "The task's classifier, with fit and predict. It runs that file.")
    ] = None
    queries: Annotated[
        Any,
        Flag(
            list[Path],
            "FILE",
            "Once as texts, or once for each input as vectors. Also a BEIR folder, scifact or banking77.",
        ),
    ] = None
    qrels: Annotated[Any, Flag(Path, "FILE", "Judgements: TREC's qrels, a table or JSON.")] = None
    score: Annotated[
        str | None, Flag(str, "cosine|dot", "What search ranks by. Default: the encoder's own, or both.")
    ] = None
    exclude: Annotated[Any, Flag(Path, "FILE", "Queries, each with a document that it must not find.")] = None
    words: Annotated[
        Any, Flag(list[Path], "FILE", "Words for rows that have none: once for all inputs, or once for each.")
    ] = None
    texts: Annotated[Any, Flag(Path, "FILE", "Texts for encoders: one a line, or a table with ids.")] = None
    old_query_prompt: Prompt = None
    old_document_prompt: Prompt = None
    new_query_prompt: Prompt = None
    new_document_prompt: Prompt = None
    id_column: Annotated[str | None, Flag(str, "NAME", "The column or array of the ids.")] = None
    vector_column: Annotated[str | None, Flag(str, "NAME", "The column or array of the vectors.")] = None
    text_column: Annotated[str | None, Flag(str, "NAME", "The task's column of texts or ids.")] = None
    label_column: Annotated[str | None, Flag(str, "NAME", "The task's column of labels.")] = None
    top: Annotated[int, Flag(int, "N", "Measure the first N shared words.")] = 10_000
    alpha: Annotated[float, Flag(float, "A", "Eigenspace instability's α.")] = 3
    k: Annotated[int, Flag(int, "K", "Neighbours, and search results, to compare.")] = 5
    allow_pickle: Annotated[bool, Flag(bool, None, "Open gensim's files. A pickle can run any code.")] = False
    device: Annotated[str, Flag(str, "auto|cpu|cuda", "Where encoders and search run.")] = "auto"

    def __post_init__(self) -> None:
        self.top, self.k = whole_number(self.top, "top", 1), whole_number(self.k, "k", 1)
        self.alpha = real_number(self.alpha, "alpha")
        if self.score not in (None, *SCORES):
            raise InputError(f"score must be cosine or dot, not {self.score!r}.")
        for flag, given in (("--qrels", self.qrels), ("--exclude", self.exclude)):
            if given is not None and self.queries is None:
                raise InputError(f"{flag} needs --queries.")
        if self.model is not None and self.task is None:
            raise InputError("--model needs --task.")

    def prompt(self, age: str, kind: str) -> str | None:
        """For the "old" or "new" encoder, and a "query" or "document"."""
        return getattr(self, f"{age}_{kind}_prompt")

    def files_read(self) -> list[Any]:
        code = self.model.rpartition(":")[0] if isinstance(self.model, str) else None
        return [self.task, code or None, self.queries, self.qrels, self.exclude, self.words, self.texts]

    def files_written(self) -> list[Any]:
        return []

    def protect(self, embeddings: Iterable[Any], also_written: Iterable[Any] = ()) -> None:
        """Refuses, before any work, an output that would replace an input or another output."""
        check_outputs([*self.files_written(), *also_written], [*embeddings, *self.files_read()])


@dataclass(kw_only=True)
class CompareOptions(Options):
    reseed: Reseed = None
    fail_above: FailAbove = None
    write_adapter: Annotated[Any, Flag(Path, "FILE", "Save the map from new vectors to old ones.")] = None
    write_vectors: Annotated[
        Any, Flag(Path, "DIR", "Save both sides' vectors and queries, as .npz files.")
    ] = None
    anchors: Annotated[Any, Flag(tuple[str, str], "FILE FILE", "The anchors. Default: OLD and NEW.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.anchors is not None and not is_pair(self.anchors):
            raise InputError("anchors must be a pair of embeddings: anchors=(old, new)")
        if self.fail_above is not None:
            has_task, has_reseed, has_queries = (
                x is not None for x in (self.task, self.reseed, self.queries)
            )
            check_thresholds(self.fail_above, has_task, has_reseed, has_queries)
        check_ending(self.write_adapter, "--write-adapter", ".npz")

    def files_read(self) -> list[Any]:
        return [*super().files_read(), self.reseed, *(self.anchors or ())]

    def files_written(self) -> list[Any]:
        return [self.write_adapter, *vector_files(self.write_vectors)]


def _parse_size(text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", text)):
        raise InputError(f"--size takes DIMxBITS, as in 100x4, not {text!r}.")
    return int(parts[1]), int(parts[2])


@dataclass(kw_only=True)
class ChooseOptions(Options):
    derive: Annotated[str | None, Flag(str, "pca|truncate", "How one pair is cut down. Default: pca.")] = None
    rescore: Annotated[
        int, Flag(int, "N", "With queries, also try rescoring the top N by floats. 0 does not.")
    ] = 40
    size: Annotated[
        tuple[int, int] | None, Flag(str, "DIMxBITS", "Take this size, not the first.", _parse_size)
    ] = None
    write: Annotated[Any, Flag(Path, "FILE", "Save the new embedding, aligned and bit-packed.")] = None
    previous: Annotated[Any, Flag(Path, "FILE", "The last file written: keep its size and codes.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rescore, scored = whole_number(self.rescore, "rescore", 0), max(self.k, DEPTH)
        if self.queries is not None and 0 < self.rescore <= scored:
            raise InputError(
                f"rescore must be 0, or more than the {scored} results that are scored, not {self.rescore}."
            )
        if self.derive not in (None, "pca", "truncate"):
            raise InputError(f"derive must be pca or truncate, not {self.derive!r}.")
        if self.size is not None:
            if not is_pair(self.size):
                raise InputError(f"size must be (dimension, bits), not {self.size!r}.")
            self.size = whole_number(self.size[0], "The size's dimension", 1), checked_bits(self.size[1])
        check_ending(self.write, "--write", ".safetensors")
        if self.previous is not None and self.write is None:
            raise InputError("--previous shapes the file that is written, so it needs --write.")

    def files_read(self) -> list[Any]:
        return [*super().files_read(), self.previous]

    def files_written(self) -> list[Any]:
        return [self.write]


@dataclass(kw_only=True)
class ReleaseOptions(Options):
    write: Annotated[Any, Flag(Path, "FILE", "Save the release, as .parquet, .npz, .vec or .csv.")] = None
    write_queries: Annotated[Any, Flag(Path, "FILE", "Save the released queries, likewise.")] = None
    gain: Annotated[
        float | None, Flag(float, "G", "Move each row at least this share of the way. 1 only aligns.")
    ] = None
    reseed: Annotated[
        Any, Flag(str, "FILE", "NEW's data with another seed, to set the gain by the noise.")
    ] = None
    counts: Annotated[
        Any, Flag(list[Path], "FILE", "How often each id occurs: in LAST's data, and then in NEW's.")
    ] = None
    fail_above: FailAbove = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gain is not None:
            self.gain = real_number(self.gain, "gain")
            if self.gain > 1:
                raise InputError(f"gain is a share from 0 to 1, not {self.gain:g}.")
        if self.counts is not None and not is_pair(self.counts):
            raise InputError(
                "Give --counts twice: for the data of the last training, and then of the new one."
            )
        if self.write_queries is not None and (self.queries is None or self.write is None):
            raise InputError("--write-queries needs --queries and --write.")
        if self.write is not None and self.queries is not None and self.write_queries is None:
            raise InputError(
                "The new queries fit the release only once they are turned too. Give --write-queries."
            )
        if self.fail_above is not None:
            check_thresholds(self.fail_above, self.task is not None, True, self.queries is not None)
            if ratios := [name for name in self.fail_above if METRICS[name].quantity == "ratio"]:
                raise InputError(
                    f"{ratios[0]} is for compare. Here --reseed sets the gain, and is no noise floor."
                )
        for path in self.files_written():
            if path is not None:
                ending_of(path)

    def files_read(self) -> list[Any]:
        return [*super().files_read(), self.reseed, self.counts]

    def files_written(self) -> list[Any]:
        return [self.write, self.write_queries]


def is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def flags_of(options: type[Options]) -> dict[str, Flag]:
    """The command's own come first."""
    ordered = sorted(fields(options), key=lambda field: field.name in Options.__annotations__)
    return {field.name: field.type.__metadata__[0] for field in ordered}  # type: ignore[union-attr]


def takes(
    options: type[Options], annotate: Callable[[str, Flag], Any] = lambda *_: Parameter.empty
) -> Callable[[Function], Function]:
    """Spells out a function's `**keywords` as the fields of `options`, for `help`, completion and typer."""

    def decorate(function: Function) -> Function:
        *own, _ = (declared := signature(function)).parameters.values()
        keywords = [
            Parameter(
                name, Parameter.KEYWORD_ONLY, default=getattr(options, name), annotation=annotate(name, flag)
            )
            for name, flag in flags_of(options).items()
        ]
        function.__signature__ = declared.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
        return function

    return decorate
