"""Vectors in text: finds the header and the separator, and hands the lines to the right reader."""

import re
from itertools import chain
from statistics import median_high

from instability.data.vectors import delimited, spaced
from instability.data.vectors.content import MOST_DIMENSIONS, Content, check_dimension
from instability.data.vectors.numbers import trailing_numbers
from instability.data.vectors.rows import Rows, check_count, quoted
from instability.errors import InputError

_HEADER = re.compile(rb"\s*(\d{1,30})[ \t,;]+(\d{1,30})[\s,;]*")
_SAMPLE_LINES, _SAMPLE_BYTES = 100, 2**19


def read_lines(content: Content, part: str) -> Rows:
    name, lines, size = content.name, content.lines(), 0
    sample: list[tuple[int, bytes]] = []
    for number, line in lines:
        if line.strip():
            sample.append((number, line))
            size += len(line)
            if len(sample) >= _SAMPLE_LINES or (size > _SAMPLE_BYTES and len(sample) > 4):
                break
    header = _HEADER.fullmatch(sample[0][1]) if sample else None
    if header:
        check_dimension(int(header[2]), f"{name}, line {sample.pop(0)[0]}")
    if not sample:
        check_count(int(header[1]) if header else 0, 0, name)
        raise InputError(f"{name} holds no vectors.")

    for number, line in sample:  # before the slower look at every cell
        fields = max(len(line.split()) - 1, *map(line.count, b",;|"))
        if fields > 2 * MOST_DIMENSIONS:
            check_dimension(fields, f"{name}, line {number}")

    # The right separator is the one that finds the most numbers, and the first wins a tie. "" is white space.
    found = {mark: delimited.numbers_found(sample, mark) for mark in "\t;|"}
    found[""] = median_high(trailing_numbers(line.split()) for _, line in sample)
    found[","] = delimited.numbers_found(sample, ",")
    found[" "] = delimited.numbers_found(sample, " ", lists_only=True)
    separator = max(found, key=found.__getitem__)
    if not found[separator] and not header:
        raise InputError(
            f"{name}, line {sample[0][0]}: expected a word and its numbers, not {quoted(sample[0][1])}. "
            "The file is in no known format of embeddings."
        )
    check_dimension(max(found[separator] - 1, 1), f"{name}, line {sample[0][0]}")
    dim = int(header[2]) if header else None
    if separator and found[separator]:
        rows = delimited.read_delimited(name, sample, chain(sample, lines), separator, part)
    else:
        rows = spaced.read_spaced(name, sample, chain(sample, lines), dim)
    if header:
        spaced.check_header_dimension(int(header[2]), rows.vectors.shape[1], name)
        check_count(int(header[1]), len(rows.vectors), name)
    return rows
