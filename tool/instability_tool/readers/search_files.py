"""A user's search files: texts with their ids, judgements, exclusions, and a folder in BEIR's layout."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from instability.data.records import NoHeaderError, read_records
from instability.data.tables import text_table
from instability.data.text import read_text, split_lines, unquoted
from instability.errors import InputError
from instability_tool.readers.judged import Collection, Qrels
from instability_tool.readers.vectors import is_path
from instability_tool.readers.vectors.rows import as_words

_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson)(\.(gz|bz2|xz))?", re.IGNORECASE)
_TEXT_HEADERS = (
    "text",
    "contents",
    "content",
    "body",
    "passage",
    "document",
    "query",
    "question",
    "sentence",
)
_ID_HEADERS = ("id", "doc_id", "document_id", "corpus_id", "query_id", "qid", "pid", "item_id", "key")
_QRELS_HEADERS = {
    "query": ("query_id", "qid", "query", "topic"),
    "document": ("corpus_id", "doc_id", "document_id", "pid", "docno", "document", "doc"),
    "grade": ("score", "relevance", "rel", "grade", "label"),
}
_PAIR_HEADERS = {
    "query": (*_QRELS_HEADERS["query"], "user_id", "user", "uid", "customer_id"),
    "document": (*_QRELS_HEADERS["document"], "item_id", "item", "iid", "movie_id", "product_id"),
}


def read_texts_by_id(source: Any, role: str, id_column: str | None = None) -> dict[str, str]:
    """From a table, a dict, a list, or a file with one text a line. A text with no id is its own."""
    if isinstance(source, Mapping):
        return _by_id(zip(as_words(source, role, []), as_words(source.values(), role, []), strict=True), role)
    if hasattr(source, "columns"):
        return _by_id(_table_entries(Path(role), source.to_csv(index=False), id_column), role)
    if not is_path(source):
        return {text: text for text in as_words(source, role, [])}
    if _is_binary_table(Path(source)):
        return _by_id(_table_entries(Path(source), Path(source).read_bytes(), id_column), str(source))
    content = read_text(Path(source))
    lines = split_lines(content)
    if _TABLE.fullmatch(Path(source).name):
        try:
            return _by_id(_table_entries(Path(source), content, id_column), str(source))
        except NoHeaderError:
            if all(line.count("\t") == 1 for line in lines):  # as MS MARCO has it
                return _by_id((line.split("\t") for line in lines), str(source))
            if len(counts := {line.count("\t") or line.count(",") for line in lines[:2]}) == 1 and min(
                counts
            ):
                raise
    return _by_id(((text, text) for text in lines), str(source))


def _is_binary_table(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".arrow", ".xlsx")


def _table_entries(path: Path, content: str | bytes, id_column: str | None) -> list[tuple[str, str]]:
    optional = {"id": (id_column, *_ID_HEADERS) if id_column else _ID_HEADERS, "title": ("title",)}
    entries = []
    for line, row in read_records(path, content, {"text": _TEXT_HEADERS}, optional):
        text = f"{row.get('title', '')} {row['text']}".strip()
        if row.get("id") == "":
            raise InputError(f"{path}, line {line}: the id is empty.")
        entries.append((row.get("id", text), text))
    return entries


def _by_id(entries: Iterable[Any], name: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for key, text in entries:
        if texts.setdefault(key, text) != text:
            raise InputError(f"{name} gives the id {key!r:.60} to two different texts.")
    if not any(texts.values()):
        raise InputError(f"{name} holds no text.")
    return texts


def read_qrels(source: Any) -> Qrels:
    """From a dict of dicts, TREC's `query 0 document grade`, or BEIR's `query document grade` with its header."""
    if isinstance(source, Mapping) and all(isinstance(judged, Mapping) for judged in source.values()):
        rows = [(f"query {q!r}", str(q), str(d), str(g)) for q in source for d, g in source[q].items()]
    elif is_path(source):
        rows = _qrels_rows(Path(source))
    else:
        raise InputError("qrels must be a file, or a dict of the form {query id: {document id: grade}}.")
    qrels: Qrels = {}
    for place, query, document, grade in rows:
        if not (query and document):
            raise InputError(f"{place}: the query's or the document's id is empty.")
        whole = _grade(grade, place)
        if qrels.setdefault(query, {}).setdefault(document, whole) != whole:
            raise InputError(f"{place}: the query {query!r} gives the document {document!r} a second grade.")
    if not any(grade > 0 for judged in qrels.values() for grade in judged.values()):
        raise InputError(f"{source if is_path(source) else 'qrels'} judges no document to be relevant.")
    return qrels


def _grade(text: str, place: str) -> int:
    with suppress(ValueError):
        if (value := float(text.replace(",", "."))).is_integer():
            return int(value)
    raise InputError(f"{place}: the grade is {text!r:.40}, not a whole number.")


def _qrels_rows(path: Path) -> list[tuple[str, str, str, str]]:
    content = path.read_bytes() if _is_binary_table(path) else read_text(path)
    try:
        records = read_records(path, content, _QRELS_HEADERS, {})
        return [(f"{path}, line {n}", row["query"], row["document"], row["grade"]) for n, row in records]
    except NoHeaderError:
        if isinstance(content, bytes):
            raise
    rows = []
    for number, line in enumerate(content.split("\n"), 1):
        fields = line.strip().split("\t") if line.strip().count("\t") > 1 else line.split()
        if len(fields) in (3, 4):
            query, document, grade = (unquoted(fields[i].strip()) for i in (0, -2, -1))
            rows.append((f"{path}, line {number}", query, document, grade))
        elif fields:
            raise InputError(
                f"{path}, line {number}: expected `query 0 document grade` or `query document grade`, "
                f"not {line!r:.80}."
            )
    return rows


def read_pairs(source: Any) -> list[tuple[str, str]]:
    """Pairs of a query and a document: from a table, a list of pairs, or a dict of each query's documents."""
    if hasattr(source, "columns"):
        return _table_pairs(Path("exclude"), source.to_csv(index=False))
    if is_path(source):
        path = Path(source)
        return _table_pairs(path, path.read_bytes() if _is_binary_table(path) else read_text(path))
    if isinstance(source, Mapping) and all(map(_is_collection, source.values())):
        source = [(query, document) for query, documents in source.items() for document in documents]
    pairs = list(source) if _is_collection(source) else [source]
    if not all(_is_collection(pair) and len(pair) == 2 for pair in pairs):
        raise InputError("exclude must be a file, a list of (query, document) pairs, or {query: documents}.")
    queries, documents = (as_words([pair[i] for pair in pairs], "exclude", []) for i in (0, 1))
    return list(zip(queries, documents, strict=True))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _table_pairs(path: Path, content: str | bytes) -> list[tuple[str, str]]:
    """With no header that it knows, the first two columns, or those of TREC's `query 0 document grade`."""
    try:
        return [(row["query"], row["document"]) for _, row in read_records(path, content, _PAIR_HEADERS, {})]
    except NoHeaderError:
        if isinstance(content, bytes):
            raise
    table = text_table(content, str(path), lambda above, row, width: True, "\t;|, ")
    rows = [[field.strip() for field in fields] for _, fields in table.rows(2, max(table.width, 2))]
    is_trec = table.width == 4 and all(row[1] in ("0", "Q0") for row in rows)
    return [(row[0], row[2 if is_trec else 1]) for row in rows]


def is_beir_folder(source: Any) -> bool:
    return is_path(source) and (Path(source) / "corpus.jsonl").is_file()


def read_beir(folder: Path, qrels: Any = None) -> Collection:
    """Its queries.jsonl holds every split, so the judgements pick the queries. They default to the test split's."""
    judged = read_qrels(folder / "qrels" / "test.tsv" if qrels is None else qrels)
    documents, queries = (read_texts_by_id(folder / f"{name}.jsonl", name) for name in ("corpus", "queries"))
    return Collection(
        documents, {key: text for key, text in queries.items() if key in judged} or queries, judged
    )
