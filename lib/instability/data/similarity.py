"""Sentence pairs with similarity scores: the STS Benchmark's test split, or a file in its format."""

import csv
import io
import math
from pathlib import Path

import numpy as np

from instability.data.catalog import public_file
from instability.data.sources import Folders, Source, UserFiles
from instability.data.text import read_text
from instability.errors import InputError


def pairs_source(name: str, folders: Folders) -> Source:
    if name == "stsb":
        return public_file("stsb/stsb-en-test.csv", folders)
    if not folders.find(name).is_file():
        raise InputError(f"labels_similarity is {name!r}, which is neither 'stsb' nor a file.")
    return UserFiles([folders.find(name)], folders)


def read_pairs(path: Path) -> tuple[list[str], np.ndarray]:
    """The texts and scores of `sentence,sentence,score` rows. Pair i is texts 2i and 2i + 1."""
    texts, scores = [], []
    reader = csv.reader(io.StringIO(read_text(path)))
    for row in filter(None, reader):
        try:
            first, second, written = row
            score = float(written)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise InputError(
                f"{path}, line {reader.line_num}: expected two sentences and a number, "
                "separated by commas, with no header row."
            )
        texts += [first, second]
        scores.append(score)
    if len(set(scores)) < 2:
        raise InputError(f"{path} needs at least two pairs with different scores.")
    return texts, np.array(scores)
