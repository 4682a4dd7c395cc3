"""The rules that search is served by: its score, and the documents that a query must not find."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from instability.data.messages import some
from instability.errors import InputError
from instability.nearest import nearest
from instability_tool.search.queries import Queries
from instability_tool.sides import SCORES, Side, near_misses

_TRIED_QUERIES = 100
# Each side's score, in the order of the sides.
Scoring = tuple[str, ...]


def scorings(sides: Sequence[Side]) -> list[Scoring]:
    """One, or two where uneven lengths leave a side's score in doubt: by cosine, and then by inner product."""
    for side in sides:
        if side.score not in (None, *SCORES) and (side.score != "euclidean" or side.has_uneven_lengths):
            raise InputError(
                f"{side.name} is searched by {side.score} distance, which is not offered. "
                "Give --score cosine or --score dot."
            )
    # Between vectors of one length, Euclidean distance ranks as cosine does.
    stated = ["cosine" if side.score == "euclidean" else side.score for side in sides]
    in_doubt = any(side.score is None and side.has_uneven_lengths for side in sides)
    return [tuple(score or guess for score in stated) for guess in (SCORES if in_doubt else SCORES[:1])]


def score_name(scoring: Sequence[str]) -> str:
    return " and ".join(dict.fromkeys(scoring))


def excluded_documents(
    queries: Queries,
    documents: Side,
    texts: Mapping[str, str],
    barred: list[tuple[str, str]],
    notes: list[str],
) -> dict[str, set[str]]:
    """For each query, the documents that `barred` pairs it with, and itself if it is a document."""
    excluded = defaultdict(set)
    if own := _by_text(queries, texts) if queries.texts and texts else _by_vector(queries, documents):
        notes.append(f"Queries that are themselves documents do not find themselves: {some(own)}.")
    for key in own:
        excluded[key].add(key)
    for key, document in barred:
        excluded[key].add(document)
    qrels = queries.qrels or {}
    if count := sum(qrels.get(key, {}).get(d, 0) > 0 for key in excluded for d in excluded[key]):
        notes.append(f"{count:,} relevant pairs of a query and a document are excluded, and count as missed.")
    return dict(excluded)


def _by_text(queries: Queries, texts: Mapping[str, str]) -> list[str]:
    """The queries that are documents. A document's title goes before its text, and a query has none."""
    pairs = ((key, queries.texts[key], texts[key]) for key in queries.ids if key in texts)
    return [
        key
        for key, asked, text in pairs
        if text == asked or (text.endswith(f" {asked}") and 2 * len(asked) > len(text))
    ]


def _by_vector(queries: Queries, documents: Side) -> list[str]:
    """The same, where there are no texts. A query that is judged to want the document of its id is none."""
    asked, qrels = queries.sides[0], queries.qrels or {}
    keys = [key for key in asked.words if key in documents.index and qrels.get(key, {}).get(key, 0) <= 0]
    if not (keys and asked.named and documents.named):
        return []
    # Prompts part a text's two vectors. But chance does not make most queries find their own id first.
    if judged := [key for key in keys if key in qrels][:_TRIED_QUERIES]:
        first = nearest(asked.of(judged), documents.vectors, 1)[:, 0]
        if np.mean(first == documents.rows(judged)) > 0.5:
            return keys
    x, y = asked.of(keys), documents.of(keys)
    return [keys[row] for row in np.flatnonzero(np.abs(x - y).max(axis=1) < 1e-4 * np.abs(y).max(axis=1))]


def known_pairs(
    pairs: list[tuple[str, str]], name: str, queries: Side, sides: Sequence[Side], notes: list[str]
) -> list[tuple[str, str]]:
    """Those of the file `name` that are of a query and a document."""
    documents = dict.fromkeys(word for side in sides for word in side.words)
    known = [pair for pair in pairs if pair[0] in queries.index and pair[1] in documents]
    misses = [
        note
        for column, ids, owner in ((0, queries.index, queries.name), (1, documents, sides[0].name))
        for note in near_misses(
            dict.fromkeys(p[column] for p in pairs if p[column] not in ids), ids, (name, owner)
        )
    ]
    if sum(second in queries.index and first in documents for first, second in pairs) > 2 * len(known):
        raise InputError(
            f"{name} has its columns the other way round. Put the query first, then the document."
        )
    if not known:
        found = f"It starts with {pairs[0]!r:.80}" if pairs else "It is empty"
        cause = f"No row of {name} holds a query's id and then a document's. {found}, and the queries are"
        raise InputError(" ".join([f"{cause} {some(queries.words)}.", *misses]))
    # One may be a header.
    if len(known) < len(pairs) - 1:
        notes.append(f"{len(pairs) - len(known):,} of the {len(pairs):,} pairs in {name} name an unknown id.")
    notes += misses
    return known
