"""Sentence pairs with similarity scores: the STS Benchmark's test split, or a file in its format."""

import math
import re
from pathlib import Path

import numpy as np

from instability.data.catalog import PublicFolder
from instability.data.sources import Folders, Source, UserText
from instability.data.tables import bare_name, file_content, read_table
from instability.errors import InputError

_STSB = PublicFolder(
    "stsb",
    "PhilipMay/stsb-multi-mt/30de0dec4ee199b7f42351d3f1a0b19592955385/data",
    {
        "stsb-en-dev.csv": "d29586e96558c4eb52cf5ea5d14e9c24d3bf0e44f111b017caba43a5adc33226",
        "stsb-en-test.csv": "11523b625219e94e9ca05d2816b5f02cac1614c5894fe657376fa0806378d053",
    },
)


def pairs_source(name: str, folders: Folders) -> Source:
    if name == "stsb":
        return _STSB.file("stsb-en-test.csv", folders)
    if not folders.find(name).is_file():
        raise InputError(f"labels_similarity is {name!r}, which is neither 'stsb' nor a file.")
    return UserText([folders.find(name)], folders)


def read_scored_pairs(path: Path) -> tuple[list[str], np.ndarray]:
    """The texts and scores of `sentence,sentence,score` rows. Pair i is texts 2i and 2i + 1."""
    texts, scores = [], []
    table = read_table(file_content(path), str(path), _is_below_header)
    for number, row in table.rows(3, 3):
        if not (math.isfinite(score := _score(row)) and row[0].strip() and row[1].strip()):
            raise InputError(f"{table.where(number)}: expected two sentences and a number.")
        texts += row[:2]
        scores.append(score)
    if len(set(scores)) < 2:
        raise InputError(f"{path} needs at least two pairs with different scores.")
    return texts, np.array(scores)


def _is_below_header(above: list[str], row: list[str], width: int) -> bool:
    return len(above) > 2 and bool(re.fullmatch(r".*score|label|similarity", bare_name(above[2])))


def _score(row: list[str]) -> float:
    try:
        return float(row[2].replace(",", "."))
    except (IndexError, ValueError):
        return math.nan
