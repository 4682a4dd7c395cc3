"""A user's queries as each embedding's vectors, with their judgements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from instability.data.messages import some
from instability.errors import InputError
from instability_tool.readers.judged import Qrels
from instability_tool.sides import Side, near_misses, require_pairable


@dataclass(frozen=True)
class Queries:
    """`sides` has the same queries in the same order for each embedding. `texts` is empty if they are unknown.

    `excluded` has the documents that a query must not find. `whole` are the sides as they were given.
    """

    sides: list[Side]
    texts: dict[str, str]
    qrels: Qrels | None
    excluded: Mapping[str, set[str]] = field(default_factory=dict)
    left_out: int = 0
    whole: Sequence[Side] = ()

    @property
    def ids(self) -> list[str]:
        return self.sides[0].words

    def exclusions(self, ids: Sequence[str]) -> list[set[str]]:
        return [self.excluded.get(key, set()) for key in ids]

    def check_against(self, embeddings: Sequence[Side], notes: list[str]) -> None:
        for queries, documents in zip(self.sides, embeddings, strict=True):
            if queries.dim != documents.dim:
                raise InputError(
                    f"The queries in {queries.name} have dimension {queries.dim}, and {documents.name} has "
                    f"{documents.dim}. Give the queries in the order of the embeddings."
                )
        relevant = dict.fromkeys(d for judged in (self.qrels or {}).values() for d in judged if judged[d] > 0)
        for side in embeddings if relevant else ():
            if absent := [document for document in relevant if document not in side.index]:
                misses = near_misses(absent, side.words, ("the judgements", side.name))
                if len(absent) == len(relevant):
                    cause = f"No relevant document is in {side.name}: they are {some(absent)}, and it has"
                    raise InputError(" ".join([f"{cause} {some(side.words)}.", *misses]))
                notes += [
                    f"{side.name} lacks relevant documents, which count as missed: {some(absent)}.",
                    *misses,
                ]


def matched_queries(
    sides: list[Side], texts: dict[str, str], qrels: Qrels | None, notes: list[str]
) -> Queries:
    """The queries that every side has, in one order."""
    ids = _shared_ids(sides, notes)
    left_out = len(sides[0].words) - len(ids)
    matched = [replace(side, words=ids, vectors=side.of(ids)) for side in sides]
    return Queries(
        matched, texts, qrels and _judged(qrels, matched[0], notes), left_out=left_out, whole=sides
    )


def _shared_ids(sides: list[Side], notes: list[str]) -> list[str]:
    require_pairable(sides, notes, "in their files")
    ids = [key for key in sides[0].words if all(key in side.index for side in sides[1:])]
    if not ids:
        found = "; ".join(f"{side.name} has {some(side.words)}" for side in sides)
        raise InputError(f"The queries share no id: {found}.")
    if odd := sorted({key for side in sides for key in side.words} - set(ids)):
        notes.append(f"Queries that are not on every side were left out of the scores: {some(odd)}.")
    return ids


def _judged(qrels: Qrels, queries: Side, notes: list[str]) -> Qrels:
    absent = [key for key in qrels if key not in queries.index]
    misses = near_misses(absent, queries.words, ("the judgements", queries.name))
    if len(absent) == len(qrels):
        cause = f"No judged query is in {queries.name}: they are {some(absent)}, and it has {some(queries.words)}."
        raise InputError(" ".join([cause, *misses]))
    if absent:
        notes += [f"Judged queries that are not in {queries.name} were left out: {some(absent)}.", *misses]
    return {key: qrels[key] for key in queries.words if key in qrels}
