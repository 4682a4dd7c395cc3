"""What people call the columns and arrays that hold ids, vectors and counts, and a row of sums."""

import re

WORD_NAME = re.compile(r"(?i)words?|tokens?|terms?")
ID_NAME = re.compile(
    rf"{WORD_NAME.pattern}|keys?|items?|entity|node|[ug]uid|qid|pid|docno|sku|pk|vocab(ulary)?|index_to_key"
    r"|(.*[ _-]|item|user|movie|product|doc|node)?ids?|(?-i:.*[a-z]I[dD])"
)
VECTOR_NAME = re.compile(r"(?i)(.*[ _])?(embeddings?|vectors?|emb|vec)|values|features")
COUNT_NAME = re.compile(r"(?i)(.*[ _])?(counts?|freq(uency)?|length|year|label|class|cluster|rank)|n(um)?_.*")
TOTAL_NAME = re.compile(r"(?i)(grand )?totals?:?|sum|summe|gesamt|totale|somme|suma")
# An .npz file's ids as one JSON list, since an array of texts pads each to the longest.
PACKED_IDS = "ids_json"
