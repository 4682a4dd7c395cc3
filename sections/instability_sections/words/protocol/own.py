"""Calls a reader's trainer, quantizer and model, and checks what they give."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from instability.data.corpora import token_lines
from instability.data.splits import TRAIN
from instability.embedding import as_array, as_matrix
from instability.errors import InputError
from instability.plugins import Plugin


@dataclass(frozen=True)
class Text:
    """Lists of tokens, which are read from the disk each time."""

    path: Path

    def __iter__(self) -> Iterator[list[str]]:
        return token_lines(self.path)


def trained(trainer: Plugin, tokens: Path, words: list[str], dim: int, seed: int) -> np.ndarray:
    shape = len(words), dim
    return _checked(trainer, trainer(Text(tokens), words, dim, seed), shape, "its result")


def quantized(quantizer: Plugin, old: np.ndarray, new: np.ndarray, bits: int) -> list[np.ndarray]:
    served = quantizer(old.copy(), new.copy(), bits)
    with quantizer.blamed():
        sides = list(served) if np.iterable(served) else []
    if len(sides) != 2:
        raise quantizer.fault("it must return two matrices, the old and the new")
    names = "its old matrix", "its new matrix"
    return [_checked(quantizer, side, old.shape, name) for side, name in zip(sides, names, strict=True)]


def predicted(
    model: Plugin, features: np.ndarray, labels: np.ndarray, splits: np.ndarray, seed: int
) -> np.ndarray:
    """A class for each held-out example, and −1 for those that it learnt from."""
    made, train = model(seed), splits == TRAIN
    if not (hasattr(made, "fit") and hasattr(made, "predict")):
        raise model.fault(f"it must return an object with fit and predict, not a {type(made).__name__}")
    with model.blamed():
        made.fit(features[train], labels[train])
        said = as_array(made.predict(features[~train]))
    if said.shape != labels[~train].shape:
        raise model.fault(f"predict must give the shape {labels[~train].shape}, not {said.shape}")
    if len(strays := said[~np.isin(said, labels)]):
        raise model.fault(f"predict must give classes from 0 to {labels.max()}, not {strays[0]}")
    answers = np.full(len(labels), -1)
    answers[~train] = said
    return answers


def _checked(plugin: Plugin, values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            matrix = as_matrix(as_matrix(values, name).astype(np.float32, order="C"), f"{name}, in float32,")
    except InputError as error:
        raise plugin.fault(str(error)) from None
    if matrix.shape != shape:
        raise plugin.fault(f"{name} must have the shape {shape}, a row for each word, not {matrix.shape}")
    return matrix
