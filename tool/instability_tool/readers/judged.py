"""The built-in search collections: documents, queries, and which documents answer which query."""

import ast
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from instability.data.catalog import PublicFolder
from instability.data.sources import Folders, Source

_STRING_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")

# For each query's id, the grade of each judged document's id.
Qrels = dict[str, dict[str, float]]
_SCIFACT = PublicFolder(
    "scifact",
    "sumithra-p-v/claimverifier/c89fe399bf3e91aa4502b10d673b07db27891526/data",
    {"scifact.zip": "a798a7046af0f6fa04476448459ce7cafeea5bd90d4d99c53a0e27dc5e1a4673"},
)
_BANKING = PublicFolder(
    "banking77",
    "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data",
    {
        "train.csv": "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
        "test.csv": "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    },
)
COLLECTIONS = {"scifact": _SCIFACT, "banking77": _BANKING}


@dataclass(frozen=True)
class Collection:
    """`documents` and `queries` are texts by id."""

    documents: dict[str, str]
    queries: dict[str, str]
    qrels: Qrels


def collection_sources(name: str, folders: Folders) -> list[Source]:
    return [COLLECTIONS[name].file(file, folders) for file in COLLECTIONS[name].hashes]


def read_collection(name: str, sources: Sequence[Source]) -> Collection:
    paths = [source.fetch()[0] for source in sources]
    return _scifact(*paths) if name == "scifact" else _banking77(*paths)


def _scifact(path: Path) -> Collection:
    """All 1,109 claims with known citations. As in BEIR, the abstracts that a claim cites are relevant."""
    import pandas as pd

    with zipfile.ZipFile(path) as archive:
        corpus, *splits = (
            pd.read_csv(archive.open(f"{name}.csv"), dtype=str, keep_default_na=False)
            for name in ("corpus_train", "claims_train", "claims_validation")
        )
    claims = pd.concat(splits).drop_duplicates("id")
    # An abstract is a printed array of its sentences.
    documents = {
        row.doc_id: " ".join([row.title, *map(ast.literal_eval, _STRING_LITERAL.findall(row.abstract))])
        for row in corpus.itertuples()
    }
    qrels: Qrels = {
        row.id: dict.fromkeys(re.findall(r"\d+", row.cited_doc_ids), 1) for row in claims.itertuples()
    }
    return Collection(documents, dict(zip(claims["id"], claims["claim"], strict=True)), qrels)


def _banking77(train: Path, test: Path) -> Collection:
    """A test question looks for the training questions with its intent."""
    import pandas as pd

    known, asked = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (train, test))
    by_intent: Qrels = defaultdict(dict)
    for row, intent in enumerate(known["category"]):
        by_intent[intent][f"d{row}"] = 1
    return Collection(
        {f"d{row}": text for row, text in enumerate(known["text"])},
        {f"q{row}": text for row, text in enumerate(asked["text"])},
        {f"q{row}": by_intent[intent] for row, intent in enumerate(asked["category"])},
    )
