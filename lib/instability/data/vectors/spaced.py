"""word2vec text, GloVe and fastText .vec: a word and its numbers on each line, with spaces between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from instability.data.vectors.columns import holds_ids, kind_of, whole_ids
from instability.data.vectors.content import Line
from instability.data.vectors.numbers import (
    SWAP_MARKS,
    VALUES_AT_ONCE,
    Collector,
    cast,
    has_decimal_commas,
    is_number,
    is_whole,
    ragged,
    trailing_numbers,
)
from instability.data.vectors.rows import Rows, note_spaces
from instability.errors import InputError


def check_header_dimension(claimed: int, found: int, name: str) -> None:
    if claimed != found:
        raise InputError(f"{name}, line 1: the header says {claimed} dimensions, but the rows have {found}.")


def read_spaced(name: str, sample: Sequence[Line], lines: Iterator[Line], claimed: int | None) -> Rows:
    # "#" is also a word, so only a line that is not all numbers after it is a comment.
    comments = next((i for i, (_, line) in enumerate(sample) if not _is_comment(line)), 0)
    split = [(number, line.split()) for number, line in sample[comments:]]
    notes: list[str] = []
    firsts, others = [cells[0] for _, cells in split], [cell for _, cells in split for cell in cells[1:]]
    named = claimed is not None or holds_ids(kind_of(firsts), firsts, kind_of(others), notes)
    counts = Counter(min(trailing_numbers(cells), len(cells) - named) for _, cells in split)
    dim = counts.most_common(1)[0][0] or claimed or 1
    if claimed is not None and claimed not in counts:
        check_header_dimension(claimed, dim, name)
    dim = claimed or dim
    rows = Collector(name, dim, has_decimal_commas([(n, cells[named:][-dim:]) for n, cells in split], name))
    lines = (line for line in islice(lines, comments, None) if line[1] and not line[1].isspace())
    while batch := list(islice(lines, VALUES_AT_ONCE // dim + 1)):
        if not _add_regular(rows, batch, named):
            rows.add_cells([(number, *_split(rows, number, line, named)) for number, line in batch])
    result = rows.finish(named)
    result.notes += notes
    if claimed is None and result.words and all(map(is_number, firsts)):
        result.words = whole_ids(result.words)
    note_spaces(result.words or [], result.notes)
    return result


def _is_comment(line: bytes) -> bool:
    cells = line.split()
    return line.startswith(b"#") and trailing_numbers(cells) <= (len(cells) - 1) / 2


def _add_regular(rows: Collector, batch: Sequence[Line], named: bool) -> bool:
    """The fast way, for a batch with single spaces and plain numbers. It adds all of it or nothing."""
    parts = [line.partition(b" ") if named else (b"", b"", line) for _, line in batch]
    if any(b"\t" in word for word, _, _ in parts):
        return False
    values = [rest.translate(SWAP_MARKS) if rows.decimal_commas else rest for _, _, rest in parts]
    cells = pc.split_pattern(pa.array([rest.rstrip() for rest in values], pa.large_binary()), " ")
    if (cells.value_lengths().to_numpy() != rows.dim).any() or (numbers := cast(cells.flatten())) is None:
        return False
    rows.add((number for number, _ in batch), (word for word, _, _ in parts), numbers)
    return True


def _split(rows: Collector, number: int, line: bytes, named: bool) -> tuple[bytes, list[bytes]]:
    cells = line.rsplit(None, rows.dim) if named else [b"", *line.split()]
    if named and len(cells) == rows.dim and line[:1].isspace() and is_number(cells[0]):
        return line[: len(line) - len(line.lstrip()) - 1], cells  # the word is itself white space
    if len(cells) != rows.dim + 1:
        raise ragged(rows.name, number, len(cells) - 1, rows.dim)
    word, values = cells[0].lstrip(b" \t"), cells[1:]
    extra = word.split()[1:]
    # "pier 7" before decimals is a word. "pier 7.5", or "pier 7" before whole numbers, has a value too many.
    if extra and is_number(extra[-1]) and (not extra[-1].isdigit() or any(map(is_whole, values))):
        advice = " If a number is part of the word, use CSV or TSV."
        raise ragged(rows.name, number, rows.dim + trailing_numbers(extra), rows.dim, advice)
    return word, values
