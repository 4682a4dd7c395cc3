"""A user's queries as each embedding's vectors, with their judgements."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from instability.data.messages import some
from instability.data.sources import Folders
from instability.errors import InputError
from instability_tool.encoding import CachedEncoder
from instability_tool.readers.judged import COLLECTIONS, Qrels, collection_sources, read_collection
from instability_tool.readers.search_files import is_beir_folder, read_beir, read_qrels, read_texts_by_id
from instability_tool.readers.vectors import is_path
from instability_tool.reading import Reading, age_of, name_of
from instability_tool.sides import Side, near_misses, require_pairable


@dataclass(frozen=True)
class Queries:
    """`sides` has the same queries in the same order for each embedding. `texts` is empty if they are unknown.

    `excluded` has the documents that a query must not find.
    """

    sides: list[Side]
    texts: dict[str, str]
    qrels: Qrels | None
    excluded: Mapping[str, set[str]] = field(default_factory=dict)
    left_out: int = 0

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


def _listed(queries: Any, has_encoder: bool) -> list[Any]:
    """A list of strings is the queries' texts, unless it names files."""
    if not isinstance(queries, list | tuple):
        return [queries]
    are_texts = has_encoder and all(isinstance(entry, str) for entry in queries)
    with suppress(OSError, ValueError):  # a text can be too long for a name
        are_texts = are_texts and not any(
            entry in COLLECTIONS or Path(entry).exists() for entry in queries[:1]
        )
    return [queries] if are_texts else list(queries)


def named_collection(reading: Reading, has_encoder: bool) -> Reading:
    """A BEIR folder or a built-in collection as the queries also gives the documents and the judgements."""
    if reading.queries is None:
        return reading
    given = _listed(reading.queries, has_encoder)
    for position, source in enumerate(given):
        if is_beir_folder(source):
            found = read_beir(Path(source), reading.qrels)
        elif is_path(source) and str(source) in COLLECTIONS and not Path(source).is_file():
            found = read_collection(str(source), collection_sources(str(source), Folders.of()))
        else:
            continue
        if not has_encoder:
            raise InputError(
                f"{source} holds texts, and no input is an encoder. Give each side's query vectors."
            )
        given[position] = found.queries
        texts = found.documents if reading.texts is None else reading.texts
        reading = replace(reading, texts=texts, qrels=found.qrels if reading.qrels is None else reading.qrels)
    return replace(reading, queries=given)


def read_queries(
    reading: Reading, encoders: Mapping[str, CachedEncoder | None], notes: list[str]
) -> Queries | None:
    """`encoders` are by role, with None for an embedding that came as vectors."""
    if reading.queries is None:
        return None
    given = (
        reading.queries * len(encoders)
        if all(encoders.values()) and len(reading.queries) == 1
        else reading.queries
    )
    if len(given) != len(encoders):
        raise InputError(
            f"Give --queries once for each of the {len(encoders)} embeddings, in their order: as vectors for a "
            "file, and as texts for an encoder. Once is enough only if all are encoders."
        )
    qrels = None if reading.qrels is None else read_qrels(reading.qrels)
    sides, texts = [], dict[str, str]()
    for (role, encoder), source in zip(encoders.items(), given, strict=True):
        name = name_of(source, f"the {role} queries")
        if encoder is None:
            sides.append(_vectors(reading, source, name, notes))
            continue
        if not (own := read_texts_by_id(source, name)):
            raise InputError(f"There is no query in {name}.")
        vectors = encoder.encode(list(own.values()), "query", reading.prompts[age_of(role), "query"])
        sides.append(Side(name, list(own), vectors))
        texts |= own
    ids = _shared_ids(sides, notes)
    left_out = len(sides[0].words) - len(ids)
    sides = [replace(side, words=ids, vectors=side.of(ids)) for side in sides]
    return Queries(sides, texts, qrels and _judged(qrels, sides[0], notes), left_out=left_out)


def _vectors(reading: Reading, source: Any, name: str, notes: list[str]) -> Side:
    if any(reading.columns.values()):  # the documents' columns, which the queries need not have
        with suppress(InputError):
            return reading.side(source, name, None, notes, **reading.columns)
    return reading.side(source, name, None, notes)


def _shared_ids(sides: list[Side], notes: list[str]) -> list[str]:
    require_pairable(sides, notes, "in their files")
    ids = [key for key in sides[0].words if all(key in side.index for side in sides[1:])]
    if not ids:
        found = "; ".join(f"{side.name} has {some(side.words)}" for side in sides)
        raise InputError(f"The queries share no id: {found}.")
    if odd := sorted({key for side in sides for key in side.words} - set(ids)):
        notes.append(f"Queries that are not on every side were left out: {some(odd)}.")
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
