"""Vectors in text. word2vec, GloVe and fastText write a word and its numbers on each line; the rest are tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from instability.data.messages import quoted
from instability.data.tables import SAMPLE_ROWS, delimited_table
from instability.errors import InputError
from instability_tool.readers.vectors.columns import Column
from instability_tool.readers.vectors.content import LONGEST_LINE, MOST_DIMENSIONS, check_dimension
from instability_tool.readers.vectors.numbers import (
    VALUES_AT_ONCE,
    Collector,
    is_number,
    is_whole,
    trailing_numbers,
)
from instability_tool.readers.vectors.rows import Request, Rows, check_count, note_encoding, note_spaces
from instability_tool.readers.vectors.tabular import rows_of_table, starts_vectors

Line = tuple[int, str]

_BUFFER = 2**18
_COUNT_LINE = re.compile(r"\s*(\d{1,30})[ \t,;]+(\d{1,30})[\s,;]*")
_WORD_THEN_LIST = re.compile(r'[^\s,;]+ ("?\[ *-?\d|"?-?\d+\.[\de+-]+,)')
# Not `str.split`, which would cut a word at a no-break space.
_SPACES = re.compile(r"[ \t]+")


def read_text_vectors(path: Path, encoding: str, request: Request) -> Rows:
    name = request.name
    with path.open(encoding=encoding, errors="replace", newline="") as stream:
        end = "\n" if "\n" in stream.read(LONGEST_LINE // 4).rstrip() else None  # else a CR may be in a word

    def lines(blanked: int = 0) -> Iterator[str]:
        with path.open("r", _BUFFER, encoding, "replace", end) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise InputError(
                        f"{name}, line {number}: the line is longer than the limit of {LONGEST_LINE:,} characters."
                    )
                yield "" if number == blanked else line.rstrip("\r\n\x1a")

    def filled(blanked: int = 0) -> Iterator[Line]:
        return (line for line in enumerate(lines(blanked), 1) if line[1] and not line[1].isspace())

    first, text = next(filled(), (0, ""))
    counts = _COUNT_LINE.fullmatch(text)
    claimed, blanked = (int(counts[2]), first) if counts else (None, 0)
    if claimed is not None:
        check_dimension(claimed, f"{name}, line {first}")
    sample = list(islice(filled(blanked), SAMPLE_ROWS))
    if not sample:
        check_count(int(counts[1]) if counts else 0, 0, name)
        raise InputError(f"{name} holds no vectors.")
    if (spaces := len(sample[0][1].split()) - 1) > 2 * MOST_DIMENSIONS:
        check_dimension(spaces, f"{name}, line {sample[0][0]}")

    last = [line for _, line in sample[-15:]]
    if 2 * sum(_is_spaced(line, claimed) for line in last) > len(last):
        rows = _read_spaced(name, sample, filled(blanked), claimed)
    else:
        is_listed = 2 * sum(bool(_WORD_THEN_LIST.match(line)) for line in last) > len(last)
        tabbed = (lambda line: line.replace(" ", "\t", 1)) if is_listed else str
        table = delimited_table(lambda: map(tabbed, lines(blanked)), name, starts_vectors)
        if not table.header and not any(re.search(r"\d", line) for line in last):
            raise InputError(
                f"{name}, line {sample[0][0]}: expected a word and its numbers, not {quoted(sample[0][1])}. "
                "The file is in no known format of embeddings."
            )
        rows = rows_of_table(table, request)
    if counts:
        _check_header_dimension(int(counts[2]), rows.vectors.shape[1], name)
        check_count(int(counts[1]), len(rows.vectors), name)
    note_encoding(rows.words or [], encoding, rows.notes)
    return rows


def _fields(line: str) -> list[str]:
    return _SPACES.split(line.strip(" \t"))


def _is_spaced(line: str, claimed: int | None) -> bool:
    fields = _fields(line)
    count = trailing_numbers(fields)
    word = " ".join(fields[: len(fields) - count])
    is_tsv = "\t" in line.strip() and not re.match(r"[^\t]* -?\d+\.[\de+-]+\t", line)
    # A line of a table can end in numbers too, but then a separator comes before them.
    return count > 0 and not is_tsv and (count == claimed or not re.search(r"[,;|][-+\d.e]*$", word[1:]))


def _check_header_dimension(claimed: int, found: int, name: str) -> None:
    if claimed != found:
        raise InputError(f"{name}, line 1: the header says {claimed} dimensions, but the rows have {found}.")


def _read_spaced(name: str, sample: Sequence[Line], lines: Iterator[Line], claimed: int | None) -> Rows:
    # "#" is also a word, so only a line that is not all numbers after it is a comment.
    comments = next((i for i, (_, line) in enumerate(sample) if not _is_comment(line)), 0)
    split = [(number, _fields(line)) for number, line in sample[comments:]]
    notes: list[str] = []
    firsts = Column("", [fields[0] for _, fields in split])
    others = Column("", [text for _, fields in split[:10] for text in fields[1:]])
    named = claimed is not None or firsts.holds_ids(others.kind, notes)
    counts = Counter(min(trailing_numbers(fields), len(fields) - named) for _, fields in split)
    dim = counts.most_common(1)[0][0] or claimed or 1
    if claimed is not None and claimed not in counts:
        _check_header_dimension(claimed, dim, name)
    dim = claimed or dim
    collector = Collector(name, "line", dim, [(number, fields[named:][-dim:]) for number, fields in split])
    words: list[str] = []
    lines = islice(lines, comments, None)
    while batch := list(islice(lines, VALUES_AT_ONCE // dim + 1)):
        numbers = [number for number, _ in batch]
        parts = [line.partition(" ") if named else ("", "", line) for _, line in batch]
        values = pa.array([rest.rstrip(" ") for _, _, rest in parts], pa.large_string())
        are_plain = all("\t" not in word and bool(word) == named for word, _, _ in parts)
        if are_plain and collector.add_spaced(numbers, values):
            words += (word for word, _, _ in parts)
        else:
            rows = [_split(collector, number, line, named) for number, line in batch]
            collector.add_fields(numbers, [text for _, row in rows for text in row])
            words += (word for word, _ in rows)
    note_spaces(words, notes)
    return collector.finish(words if named else None, notes)


def _is_comment(line: str) -> bool:
    fields = _fields(line)
    return line.startswith("#") and trailing_numbers(fields) <= (len(fields) - 1) / 2


def _split(collector: Collector, number: int, line: str, named: bool) -> tuple[str, list[str]]:
    fields, dim = _fields(line), collector.dim
    if named and len(fields) == dim and line[0] in " \t" and is_number(fields[0]):
        return line[: len(line) - len(line.lstrip(" \t")) - 1], fields  # the word is itself white space
    if len(fields) < dim + named or (not named and len(fields) > dim):
        raise collector.ragged(number, len(fields) - named)
    extra, values = fields[1:-dim], fields[-dim:]
    # "pier 7" before decimals is a word. "pier 7.5", or "pier 7" before whole numbers, has a value too many.
    if extra and is_number(extra[-1]) and (not extra[-1].isdigit() or any(map(is_whole, values))):
        advice = " If a number is part of the word, use CSV or TSV."
        raise collector.ragged(number, dim + trailing_numbers(extra), advice)
    return (line.rsplit(None, dim)[0].lstrip(" \t") if extra else fields[0]) if named else "", values
