"""The file that names the rows of a matrix that does not."""

import io
import json
import re
from pathlib import Path

from instability.data.frames import BINARY
from instability.data.messages import refusing
from instability.data.tables import SAMPLE_ROWS, Table, read_table, whole_ids
from instability.data.text import read_bytes, text_of
from instability_tool.readers.vectors.arrays import read_npy
from instability_tool.readers.vectors.columns import Column, id_candidates, pick_ids
from instability_tool.readers.vectors.formats import NPY
from instability_tool.readers.vectors.names import ID_NAME
from instability_tool.readers.vectors.rows import Request, as_words


def read_word_list(path: Path, count: int, request: Request, notes: list[str]) -> list[str]:
    """One word a line, a table such as the projector's metadata, a .npy array, or JSON. There are `count` rows."""
    content, name = read_bytes(path), request.name
    if content.startswith(NPY):
        return as_words(read_npy(io.BytesIO(content), request).ravel(), name, notes)
    if content.startswith(BINARY):
        return _ids_of(read_table(content, name, lambda above, row, width: bool(above)), request)
    text = text_of(content, name, newline="")
    is_json = re.match(r'\s*(\{\s*"[^\n]*"\s*:|\[\s*("[^\n]*"|\d+)\s*,)', text)
    if is_json and not re.search(r"\}\s*\n\{", text):
        return as_words(_json_words(text, name), name, notes)
    lines = re.split(r"\r*\n" if "\n" in text.rstrip() else "\r", text.rstrip("\r\n\x1a"))
    filled = [line for line in lines if line.strip(" \t") and not re.fullmatch(r"[,;]{2,}", line)]
    lines = filled if len(lines) > count and len(filled) >= count else lines  # else a blank is a word
    if len({line.rstrip(" ") for line in lines}) == len(set(lines)):  # else a space tells two words apart
        lines = [line.rstrip(" ") or line for line in lines]
    has_header = len(lines) == count + 1
    if has_header and (ID_NAME.fullmatch(lines[0]) or lines[0].lower() in ("0", "name", "label")):
        return lines[1:]
    separators = "\t,;" if has_header else "\t"
    if text.startswith('{"') or any(all(mark in line for line in lines) for mark in separators):
        table = read_table(
            "\n".join(lines), name, lambda above, row, width: bool(above) == has_header, separators
        )
        return _ids_of(table, request)
    return lines


def _ids_of(table: Table, request: Request) -> list[str]:
    rows = [[text.strip(" ") or text for text in row] for _, row in table.rows(table.width, table.width)]
    names = table.header + [""] * table.width
    columns = [Column(names[i], [row[i] for row in rows[:SAMPLE_ROWS]]) for i in range(table.width)]
    fields = {i: [row[i] for row in rows] for i in id_candidates(columns, [], request)}
    ids = list(fields) if request.id_column else [pick_ids(columns, fields, table.name) or 0]
    return list(map(" / ".join, zip(*(whole_ids([row[i] for row in rows]) for i in ids), strict=True)))


def _json_words(text: str, name: str) -> list:
    with refusing(f"{name} is not a JSON list of words, or an object from words to rows"):
        listed = json.loads(text)
        if isinstance(listed, dict) and sorted(listed.values()) != list(range(len(listed))):
            raise ValueError("its values are not the rows 0, 1, 2 and so on")
    return sorted(listed, key=listed.__getitem__) if isinstance(listed, dict) else listed
