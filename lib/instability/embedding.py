"""An embedding, and the one check that every matrix from outside passes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instability.errors import InputError


@dataclass(frozen=True, eq=False)
class Embedding:
    """Row i of `vectors`, of shape (n, d), belongs to `words[i]`."""

    words: list[str]
    vectors: np.ndarray

    def __post_init__(self) -> None:
        if len(self.words) != len(self.vectors):
            raise InputError(f"there are {len(self.words)} words but {len(self.vectors)} vectors")

    def __repr__(self) -> str:
        return f"Embedding({len(self.words):,} words × {self.vectors.shape[1]} dimensions)"


def shared_rows(first: Embedding, second: Embedding) -> tuple[np.ndarray, np.ndarray]:
    """Where each has the words that both have, in the order of `second`."""
    place = {word: row for row, word in enumerate(first.words)}
    rows = [(place[word], row) for row, word in enumerate(second.words) if word in place]
    if not rows:
        raise InputError(
            f"the embeddings share no word: they start with {first.words[:3]} and {second.words[:3]}"
        )
    return tuple(np.array(rows, np.int64).T)


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # NumPy has no bfloat16
    return np.asarray(values)


def as_matrix(values: Any, name: str) -> np.ndarray:
    """`values` (an array, a tensor or nested lists) as a finite, real, non-empty (n, d) array."""
    if isinstance(values, Embedding):
        raise InputError(
            f"{name} is an Embedding; pass its .vectors, with the rows of both sides in one order"
        )
    try:
        matrix = as_array(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a matrix of numbers: {error}") from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a dense matrix of real numbers, not of type {matrix.dtype}")
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"{name} must have the shape (rows, dimensions), not {matrix.shape}")
    if not (np.isfinite(matrix.min()) and np.isfinite(matrix.max())):
        row = int(np.flatnonzero(~np.isfinite(matrix).all(axis=1))[0])
        raise InputError(f"{name} has a non-finite value (NaN or infinity) in row {row}")
    return matrix


def float_type(matrix: np.ndarray) -> np.dtype:
    """The type of a matrix derived from `matrix`: float32 where that holds it exactly, else float64."""
    return np.result_type(matrix.dtype, np.float32)


def magnitude(matrix: np.ndarray) -> float:
    """A power of two near the largest entry. Dividing by it is exact, and keeps products from overflowing."""
    return 2.0 ** int(np.frexp(max(abs(float(matrix.max())), abs(float(matrix.min()))))[1] - 1)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row at length 1. A zero row stays zero."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths == 0, 1, lengths)


def require_same_rows(x: np.ndarray, y: np.ndarray, names: str) -> None:
    if len(x) != len(y):
        raise InputError(
            f"{names} must have one row a word, in one order, but have {len(x)} and {len(y)} rows"
        )


def whole_number(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def real_number(value: Any, name: str) -> float:
    """`value` as a float, if it is finite and not negative."""
    is_real = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not is_real or not 0 <= value < np.inf:
        raise InputError(f"{name} must be a finite number of at least 0, not {value!r}")
    return float(value)
