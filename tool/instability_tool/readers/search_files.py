"""A user's search files: texts with their ids, judgements, exclusions, and a folder in BEIR's or MTEB's layout."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from instability.data import frames, tables
from instability.data.messages import option, quoted, some
from instability.data.sources import files_below
from instability.data.tables import Headers, Starts, Table, find_columns, has_columns, whole_ids
from instability.errors import InputError
from instability_tool.readers.judged import Collection, Qrels
from instability_tool.readers.vectors import is_path
from instability_tool.readers.vectors.names import ID_NAME, TOTAL_NAME
from instability_tool.readers.vectors.rows import as_words, with_index

_TEXTS = ("text", "contents", "content", "body", "passage", "document", "query", "question", "sentence")
_TEXT = {"text": _TEXTS}
_IDS = ("id", "doc_id", "document_id", "corpus_id", "query_id", "qid", "pid", "item_id", "key", "docno")
_QUERIES = ("query_id", "qid", "query", "topic", "user_id", "user", "uid", "customer_id")
_DOCUMENTS = ("corpus_id", "doc_id", "document_id", "pid", "cid", "docno", "document", "doc")
_PAIR = {"query": _QUERIES, "document": (*_DOCUMENTS, "item_id", "item", "iid", "movie_id", "product_id")}
_JUDGEMENT = {**_PAIR, "grade": ("score", "relevance", "rel", "grade", "label", "rating", "gain", "relevant")}
_LARGEST_GRADE = 1e6
_TITLES = re.compile(r'[\w"-]*([,;|][A-Za-z_"-]+)+')
_TREC_LINE = re.compile(r"\s*(\S+\s+Q?0\s+\S+\s+-?[\d.,]+\s*)?")
_TREC_TOPIC = re.compile(r"(?is)<num>\s*(?:Number:)?\s*([^\s<]+)(?:(?!<num>).)*?<title>\s*(?:Topic:)?([^<]*)")


def _content(source: Any, name: str) -> Any:
    """A file's text or bytes, or what its JSON holds. Anything else is left as it is."""
    content = tables.file_content(Path(source)) if is_path(source) else source
    if isinstance(content, str) and (
        frames.is_json(content) or re.match(r'\s*\[\s*".*"\s*[,\]]\s*("|$)', content)
    ):
        return frames.json_content(io.StringIO(content), name)
    return content.to_pandas() if hasattr(content, "to_pandas") else content


def _is_table(content: Any) -> bool:
    return (
        isinstance(content, str | bytes) or hasattr(content, "columns") or bool(frames.json_records(content))
    )


def _table(content: Any, name: str, starts: Starts, separators: str, ids: slice) -> Table:
    """A first row is a header, whatever it says, if its `ids` have no digit and those of the next rows have."""
    table = tables.read_table(content, name, starts, separators)
    if table.frame is not None:
        return tables.frame_table(with_index(table.frame), name, table.unit)
    if table.header or table.width < 2:
        return table
    rows = [fields for _, fields in islice(table.records(), tables.SAMPLE_ROWS)]
    while table.width > 2 and not any("".join(row[table.width - 1 :]).strip() for row in rows):
        table = replace(table, width=table.width - 1)  # each line ends in a separator
    if len(rows) > 1 and not _has_digit(rows[0][ids]) and all(_has_digit(row[ids]) for row in rows[1:]):
        return replace(table, header=rows[0], records=lambda: islice(table.records(), 1, None))
    return table


def _has_digit(fields: Iterable[str]) -> bool:
    return bool(re.search(r"\d", "".join(fields)))


def read_texts_by_id(source: Any, role: str, id_column: str | None = None) -> dict[str, str]:
    """From a table, a dict, a list, TREC's topics, or a file with one text a line. A text with no id is its own."""
    name, found = str(source) if is_path(source) else role, dict[str, str]()
    content, id_names = _content(source, name), {"id": (id_column, *_IDS) if id_column else _IDS}
    is_dict = isinstance(content, Mapping)
    is_row = is_dict and has_columns(list(map(str, content)), {**_TEXT, **id_names})
    if is_dict and not is_row and not any(map(_is_collection, content.values())):
        ids, texts = as_words(content, name, []), as_words(content.values(), name, [])
    elif (
        isinstance(content, str)
        and re.match(r"\s*<[?!a-zA-Z]", content)
        and re.search(r"</[\w:-]+>\s*$", content[-999:])
    ):
        ids, texts = _trec_topics(content, name)
    elif is_dict or _is_table(content):
        ids, texts = _table_or_lines(content, name, id_names)
    else:
        ids = texts = as_words(content, name, [])
    for key, text in zip(whole_ids(ids), texts, strict=True):
        if found.setdefault(key, text) != text:
            raise InputError(f"{name} gives the id {key!r:.60} to two different texts.")
    if not any(found.values()):
        raise InputError(f"{name} holds no text.")
    return found


def _trec_topics(content: str, name: str) -> tuple[list[str], list[str]]:
    if not 0 < len(topics := _TREC_TOPIC.findall(content)) == content.lower().count("<top>"):
        raise InputError(f"{name} is markup, but not TREC's topics. Save it as a table of id and text.")
    return [key for key, _ in topics], [" ".join(title.split()) for _, title in topics]


def _table_or_lines(content: Any, name: str, id_names: Headers) -> tuple[list[str], list[str]]:
    is_text = isinstance(content, str)
    lines = list(filter(None, map(str.strip, content.split("\n")))) if is_text else []
    is_tabbed = 2 * sum("\t" in line for line in lines) > len(lines)
    has_titles = bool(lines and _TITLES.fullmatch(lines[0]))
    is_table = is_tabbed or has_titles or not is_text or bool(re.search(r"(?i)\.[ct]sv(\.\w\w2?)?$", name))

    def starts(above: list[str], row: list[str], width: int) -> bool:
        # Without an id's name beside it, "body" or "question" may be a text.
        is_plain = has_columns(above, id_names) or (is_table and not _has_digit(above))
        return is_plain and has_columns(above, _TEXT)

    table = _table(content, name, starts, tables.SEPARATORS, slice(1 if is_tabbed else 0))
    if has_columns(table.header, _TEXT):
        return _named_texts(table, find_columns(table.header, {**_TEXT, **id_names, "title": ["title"]}))
    if is_tabbed and not table.header and table.width == 2:  # as MS MARCO has them
        texts = table.column(1, "text")
        if any(re.search(r"[^\d.,-]", text) for text in texts):
            return table.ids(0, "id"), texts
    is_split = is_table and 2 * sum(table.separator in line for line in lines) > len(lines)
    have_ids = len(lines) > 1 and all(re.match(r'"?[\w.-]*\d"?[,;|:]', line) for line in lines)
    only_ids = is_table and len(lines) > 1 and all(map(str.isdigit, lines[1:]))
    if is_tabbed or is_split or have_ids or only_ids or not is_text:
        others = "an id, a tab and a text a line, or the texts alone as .txt or a JSON list"
        raise table.lacking(_TEXT, f"Add one, or save {others}.")
    return (texts := list(map(tables.unquoted, lines)) if is_table else lines), texts


def _named_texts(table: Table, places: Mapping[str, int]) -> tuple[list[str], list[str]]:
    texts = table.column(places["text"], "text")
    if "title" in places:
        titles = table.column(places["title"], "title", required=False)
        texts = [f"{title} {text}".strip() for title, text in zip(titles, texts, strict=True)]
    if "id" in places:
        return table.ids(places["id"], "id"), texts
    if table.has_title and sum(map(bool, table.first_row)) >= len(table.header):
        raise table.lacking(
            {"id": _IDS}, "That may be a text, since rows stand above it. Put the header first."
        )
    for place, title in enumerate(table.header):
        ids = [fields[place].strip() for _, fields in table.rows(1, len(table.header))]
        only_counts = not title and ids == list(map(str, range(len(ids))))
        if place in places.values() or only_counts or len(set(ids) - {""}) < len(ids):
            continue
        if ID_NAME.fullmatch(title) or (place == 0 and " " not in "".join(ids)):
            return ids, texts
        if len(set(texts)) < len(texts):
            cause = f"{table.name} has equal texts, which the column {title!r} tells apart."
            raise InputError(
                f"{cause} If it holds the ids, call it id, or name it with {option('id_column')}."
            )
    return texts, texts


def read_qrels(source: Any) -> Qrels:
    """From what `read_pairs` takes. Where there are only pairs, each has the grade 1."""
    table, places, others = _pair_table(source, "qrels")
    if has_columns(table.header, {"rank": ["rank"]}):
        raise InputError(
            f"{table.name} has a column of ranks, so it holds search results and not judgements."
        )
    if others and "grade" not in places:
        raise table.lacking(_JUDGEMENT, "Add one, or give `query 0 document grade`, or the pairs alone.")
    queries, documents = (table.ids(places[role], role) for role in _PAIR)
    if queries[1:] and TOTAL_NAME.fullmatch(queries[-1]) and all(map(_has_digit, queries[:-1])):
        raise InputError(f"{table.name} ends in the row {queries[-1]!r}, which is no judgement. Remove it.")
    grades = table.column(places["grade"], "grade", _grade) if "grade" in places else [1.0] * len(queries)
    qrels: Qrels = {}
    for query, document, grade in zip(queries, documents, grades, strict=True):
        if qrels.setdefault(query, {}).setdefault(document, grade) != grade:
            raise InputError(
                f"{table.name}: the query {query!r} gives the document {document!r} a second grade."
            )
    if not any(grade > 0 for grade in grades):
        raise InputError(f"{table.name} judges no document to be relevant.")
    return qrels


def _grade(field: str) -> float:
    text = {"true": "1", "false": "0"}.get(field.lower(), field).replace("−", "-")
    if not re.fullmatch(r"(?i)(?![1-9]\d*,\d{3}$)[-+]?(\d+[.,]?|[.,]\d)\d*(e[-+]?\d+)?", text):
        raise ValueError(
            f"is {quoted(field)}, not a plain number. Give 0 for irrelevant, and more for better"
        )
    if abs(grade := float(text.replace(",", "."))) > _LARGEST_GRADE:
        raise ValueError(f"is {field}, which is so large that it must be a time or an id")
    return grade


def read_pairs(source: Any) -> list[tuple[str, str]]:
    """Pairs of a query and a document: from a table, TREC's qrels, a list of pairs, or each query's documents."""
    table, places, _ = _pair_table(source, "exclude")
    return list(
        zip(table.ids(places["query"], "query"), table.ids(places["document"], "document"), strict=True)
    )


def _pair_table(source: Any, role: str) -> tuple[Table, dict[str, int], bool]:
    """The table; where its query, document and any grade are, by name or else by order; and whether it has more."""
    name = str(source) if is_path(source) else role
    content = _content(source, name)
    is_frame = isinstance(content, Mapping) and has_columns(
        list(map(str, content.get("columns", content))), _PAIR
    )
    if isinstance(content, str) and all(map(_TREC_LINE.fullmatch, lines := content.split("\n"))):
        content = "\n".join("\t".join(fields[:1] + fields[2:]) for fields in map(str.split, lines))
    elif not (is_frame or _is_table(content)):
        content = _listed_pairs(content, name)
    table = _table(content, name, lambda above, row, width: has_columns(above, _PAIR), "\t;|, ", slice(None))
    used = [place for place, title in enumerate(table.header or ["?"] * max(table.width, 2)) if title]
    named = find_columns(table.header, _JUDGEMENT)
    if has_columns(table.header, _PAIR):
        return table, named, len(used) > len(named)
    if len(used) == 4:
        # A rating ends in its time. TREC's second field is constant, or numbers a few rounds.
        seconds, lasts = (set(table.column(used[i], "field")) for i in (1, 3))
        if all(re.fullmatch(r"\d{9,13}(\.0)?", text) for text in lasts):
            del used[3]
        elif len(seconds) == 1 or all(re.fullmatch(r"Q?\d([.,]\d+)?", text) for text in seconds):
            del used[1]
    places = dict(zip(list(_JUDGEMENT), used if len(used) <= 3 else used[:2], strict=False))
    if len(places) < 2 or any(places.get(key, place) != place for key, place in named.items()):
        raise table.lacking(_PAIR, "Add one, or put the query first and then the document.")
    return table, places, len(used) > 3


def _listed_pairs(content: Any, name: str) -> dict[str, Any]:
    if isinstance(content, Mapping) and all(map(_is_collection, content.values())):
        graded = {q: d if isinstance(d, Mapping) else dict.fromkeys(d, 1) for q, d in content.items()}
        content = [(query, *entry) for query, documents in graded.items() for entry in documents.items()]
    rows = list(content) if _is_collection(content) else [content]
    if not all(_is_collection(row) and len(row) == len(rows[0]) in (2, 3) for row in rows):
        forms = "a list of (query, document) pairs, {query: documents} or {query: {document: grade}}"
        raise InputError(f"{name} must be a table, {forms}.")
    return {"columns": list(_JUDGEMENT), "data": [[*row, 1][:3] for row in rows]}


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _files_named(folder: Path, stem: str) -> list[Path]:
    """`stem.jsonl` or its like, or else the shards in the folder `stem`."""
    whole = sorted(folder.glob(f"{stem}.*"), key=lambda path: (path.suffix != ".jsonl", path))
    return whole[:1] or list(files_below(folder / stem))


def is_beir_folder(source: Any) -> bool:
    return is_path(source) and Path(source).is_dir() and bool(_files_named(Path(source), "corpus"))


def read_beir(folder: Path, qrels: Any = None) -> Collection:
    """Its queries are of every split, so the judgements pick among them: the test split's, or the only one's."""
    splits = _files_named(folder, "qrels") or _files_named(folder, "data")
    splits = [path for path in splits if re.match(r"test\b", path.name)] or splits
    if qrels is None and len(splits) != 1:
        found = some([path.name for path in splits]) or "none"
        raise InputError(
            f"{folder} needs one test split in qrels/ or data/, and has {found}. Give --qrels FILE."
        )
    judged = read_qrels(splits[0] if qrels is None else qrels)
    documents, queries = (
        dict(entry for path in _files_named(folder, stem) for entry in read_texts_by_id(path, stem).items())
        for stem in ("corpus", "queries")
    )
    return Collection(documents, {key: queries[key] for key in queries if key in judged} or queries, judged)
