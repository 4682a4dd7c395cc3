"""A user's file of labelled texts: a table, or lines that start with their label."""

import re
from collections.abc import Sequence
from pathlib import Path

from instability.data.splits import SPLIT_NAMES, SPLITS
from instability.data.tables import file_content, filled, find_columns, has_columns, read_table, whole_ids
from instability.errors import InputError

# A text, its label, and its position in `SPLITS` if that is given.
Example = tuple[str, str, int | None]

TEXT_HEADERS = ("text", "sentence", "review", "content", "document", "comment", "tweet", "question", "body")
_LABEL_HEADERS = ("label", "labels", "class", "category", "sentiment", "target", "polarity", "y")
_SPLIT_HEADERS = ("split", "set", "subset", "partition")
_SEVERAL = "has more than one label. A task takes one for each example: keep one"
_NO_VALUE = re.compile(r"NaN|-?inf|<NA>|#N/A|#[A-Z/0]+[!?]")
_NUMBERED_LINE = re.compile(r"(\d{1,2})(?: ([^\t]*))?")
_FASTTEXT_LABEL = re.compile(r"__label__((?:(?!__label__)\S)+)")


def labelled_rows(
    path: Path, text_column: str, label_column: str, text_headers: Sequence[str]
) -> list[Example]:
    # The commands bring headers of their own, since their tasks may label ids, and spell their options otherwise.
    content, is_study = file_content(path), text_headers == TEXT_HEADERS
    wanted = {
        "text": [text_column] if text_column else text_headers,
        "label": [label_column] if label_column else _LABEL_HEADERS,
    }
    table = read_table(content, str(path), lambda above, row, width: has_columns(above, wanted))
    if not has_columns(table.header, wanted):
        if isinstance(content, str) and (prefixed := prefixed_lines(content, str(path))):
            return [(text, label, None) for text, label in prefixed]
        options = "text_column and label_column" if is_study else "--text-column and --label-column"
        raise table.lacking(wanted, f"Add such a row, or name the columns with {options}.")
    places = find_columns(table.header, {**wanted, "split": _SPLIT_HEADERS})
    texts, labels = table.column(places["text"], "text"), table.column(places["label"], "label", _label)
    splits = table.column(places["split"], "split", _split) if "split" in places else [None] * len(texts)
    return list(zip(texts if is_study else whole_ids(texts), labels, splits, strict=True))


def _label(field: str) -> str:
    if _NO_VALUE.fullmatch(field):
        raise ValueError(f"is {field!r}, which stands for no value")
    if field.count("__label__") > 1 or re.fullmatch(r"\[.*,.*\]", field):
        raise ValueError(f"column {_SEVERAL}")
    return filled(field)


def _split(field: str) -> int:
    if field.lower() not in SPLIT_NAMES:
        raise ValueError(f"is {field!r}, not one of {', '.join(SPLITS)}")
    return SPLIT_NAMES[field.lower()]


def prefixed_lines(content: str, name: str) -> list[tuple[str, str]] | None:
    """The texts and labels of `0 text` lines or of fastText's; None if the file is neither."""
    lines = [(n, line.strip(" \t")) for n, line in enumerate(content.split("\n"), 1) if line.strip()]
    if 2 * sum("__label__" in line for _, line in lines) <= len(lines):
        matches = [_NUMBERED_LINE.fullmatch(line) for _, line in lines]
        return [((match[2] or "").strip(), match[1]) for match in matches if match] if all(matches) else None
    rows = []
    for number, line in lines:
        labels = _FASTTEXT_LABEL.findall(line)
        if len(labels) != 1:
            raise InputError(f"{name}, line {number} {_SEVERAL if labels else 'has no __label__'}.")
        rows.append((_FASTTEXT_LABEL.sub("", line).strip(), labels[0].rstrip(",")))
    return rows
