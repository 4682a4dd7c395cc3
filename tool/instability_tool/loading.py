"""`load`: an embedding from a file, from memory, or from an encoder."""

import warnings
from typing import Any

from instability.embedding import Embedding
from instability.errors import printable
from instability_tool.encoding import CachedEncoder, is_encoder, require_texts
from instability_tool.readers.vectors import read_rows, words_of


def load(
    source: Any,
    *,
    words: Any = None,
    texts: Any = None,
    prompt: str | None = None,
    allow_pickle: bool = False,
    id_column: str | None = None,
    vector_column: str | None = None,
) -> Embedding:
    """The embedding in a file, an array, a tensor or a gensim model, or an encoder's vectors for `texts`.

    A file's format is found from its content, and `FILE::NAME` picks one of several matrices in it.
    `id_column` and `vector_column` name a table's columns, or a file's arrays, where they are not plain.
    `words` names the rows where the source does not; without it they are "0", "1" and so on.
    `words` and `texts` are lists, or files with one entry a line. `texts` may also have ids, as a dict or a table,
    and `prompt` goes before each of them in place of the encoder's own. What had to be mended gives a warning.
    """
    if is_encoder(source):
        from instability_tool.readers.search_files import read_texts_by_id

        by_id = {} if texts is None else read_texts_by_id(texts, "texts", id_column)
        require_texts(source, by_id)
        return Embedding(list(by_id), CachedEncoder(source).encode(list(by_id.values()), None, prompt))
    rows = read_rows(
        source, "the embedding", words, allow_pickle, id_column=id_column, vector_column=vector_column
    )
    for note in rows.notes:
        warnings.warn(printable(note), stacklevel=2)
    return Embedding(words_of(rows), rows.vectors)
