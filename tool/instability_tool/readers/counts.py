"""How often each id occurred in a training's data."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from instability.data.messages import some
from instability.data.tables import file_content, find_columns, read_table
from instability.errors import InputError
from instability_tool.readers.vectors import is_path
from instability_tool.readers.vectors.rows import as_words, with_index
from instability_tool.sides import Side

_HEADERS = {
    "id": ("id", "word", "token", "term", "key", "item", "item_id", "doc_id", "movie_id", "product_id"),
    "count": ("count", "counts", "frequency", "freq", "n"),
}


def read_counts(source: Any, side: Side, notes: list[str]) -> np.ndarray:
    """A count for each row of `side`: from a table, a dict or a Series by id, or from an array in the rows' order."""
    name, counts = str(source) if is_path(source) else f"the counts of {side.name}", dict[str, float]()
    for key, text in _entries(source, name, side):
        try:
            count = float(text)
        except (TypeError, ValueError):
            count = math.nan
        if not 0 <= count < math.inf:
            raise InputError(f"{name}: the count of {key!r:.60} is {text!r:.40}, not a number of at least 0.")
        if counts.setdefault(key, count) != count:
            raise InputError(f"{name} gives {key!r:.60} two different counts.")
    found, lacking = np.array([counts.get(word, 0) for word in side.words]), side.index.keys() - counts.keys()
    if 2 * len(lacking) > len(found) or not found.any():
        raise InputError(
            f"{name} counts only {np.count_nonzero(found):,} of the {len(found):,} ids of {side.name}. "
            f"It has {some(list(counts))}, and they are {some(side.words)}."
        )
    if lacking:
        notes.append(f"{name} lacks ids of {side.name}, which count as 0: {some(sorted(lacking))}.")
    return found


def _entries(source: Any, name: str, side: Side) -> Iterable[tuple[str, Any]]:
    if hasattr(source, "columns"):
        return _table_entries(with_index(source), name)
    if is_path(source):
        return _table_entries(file_content(Path(source)), name)
    if hasattr(source, "items"):
        return zip(as_words(source.keys(), name, []), (count for _, count in source.items()), strict=True)
    if np.shape(source) != (len(side.words),):
        raise InputError(
            f"{name} must be a file, a dict by id, or a count for each of {len(side.words):,} rows."
        )
    return zip(side.words, source, strict=True)


def _table_entries(content: Any, name: str) -> Iterable[tuple[str, str]]:
    """With no header that it knows, two columns of an id and its count, as word2vec and GloVe save them."""
    table = read_table(content, name, lambda above, row, width: row[-1].strip()[:1].isdigit(), "\t;|, ")
    places = find_columns(table.header, _HEADERS)
    if len(places) < 2:
        if table.width != 2 or places.get("count") == 0 or places.get("id") == 1:
            raise table.lacking(_HEADERS, "Add one, or give only the ids and then the counts.")
        places = {"id": 0, "count": 1}
    return zip(table.ids(places["id"], "id"), table.column(places["count"], "count"), strict=True)
