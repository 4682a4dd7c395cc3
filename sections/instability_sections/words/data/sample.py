"""The small real pair that the book works through offline. results/sample.py cuts it from the reference run."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from instability.data.tokens import tokenize
from instability.errors import InputError
from instability.machine.layout import project_root

FORMAT_VERSION = 1


def sample_folder() -> Path:
    return project_root() / "results" / "sample"


def sample_sentences() -> pd.DataFrame:
    """Model-written, model-labelled sentences about films, with the columns `text`, `label` and `split`."""
    return pd.read_csv(sample_folder() / "sentences.csv")


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """`old` and `new` are (words, dim), as trained: neither aligned nor quantized.

    `classifiers[bits]` is (2, dim + 1): the weights of the old and the new sentiment model at that precision,
    with the bias last. `about` says where it all comes from.
    """

    words: list[str]
    old: np.ndarray
    new: np.ndarray
    classifiers: Mapping[int, np.ndarray]
    about: Mapping[str, str]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def rows(self, text: str) -> list[int]:
        """The row of each word of `text` that has a vector."""
        return [self._rows[token] for token in tokenize(text, lowercase=True) if token in self._rows]

    def features(self, vectors: np.ndarray, texts: Iterable[str]) -> np.ndarray:
        """Each text's mean vector, or zero if it has no known word."""
        return np.array([vectors[rows].sum(axis=0) / max(len(rows), 1) for rows in map(self.rows, texts)])

    def save(self, path: Path) -> None:
        record = {"format_version": FORMAT_VERSION, "words": self.words, "about": self.about}
        np.savez_compressed(
            path,
            record=np.frombuffer(json.dumps(record).encode(), np.uint8),
            vectors=np.array([self.old, self.new], np.float16),
            bits=np.array(list(self.classifiers)),
            classifiers=np.array(list(self.classifiers.values())),
        )

    def __repr__(self) -> str:
        return f"{len(self.words):,} words × {self.old.shape[1]} dimensions. {self.about['embedding']}."


def load_sample(path: Path | None = None) -> Sample:
    path = path or sample_folder() / "pair.npz"
    with np.load(path) as arrays:
        record = json.loads(arrays["record"].tobytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer release of instability; upgrade to read it")
        old, new = arrays["vectors"].astype(np.float64)
        classifiers = dict(zip(arrays["bits"].tolist(), arrays["classifiers"], strict=True))
    return Sample(record["words"], old, new, classifiers, record["about"])
