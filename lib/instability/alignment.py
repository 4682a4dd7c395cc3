"""Orthogonal Procrustes: the rotation that brings one embedding closest to another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instability.embedding import (
    Embedding,
    as_matrix,
    float_type,
    magnitude,
    require_same_rows,
    shared_rows,
    unit_rows,
)


def rotation_from_cross(cross: np.ndarray) -> np.ndarray:
    """The R that minimises ‖X − YR‖, from `cross` = YᵀX. Shape (d_y, d_x)."""
    left, _, right = np.linalg.svd(cross, full_matrices=False)
    return left @ right


def rotation(y: np.ndarray, to: np.ndarray) -> np.ndarray:
    """The R that minimises ‖to − yR‖. Shape (d_y, d_to)."""
    if np.array_equal(y, to):
        return np.eye(y.shape[1])  # exactly, so that rounding cannot pass for instability
    y, to = (np.divide(side, magnitude(side), dtype=np.float64) for side in (y, to))
    return rotation_from_cross(y.T @ to)


def rotate(y: np.ndarray, by: np.ndarray) -> np.ndarray:
    return (y.astype(np.float64) @ by).astype(float_type(y))


@dataclass(frozen=True)
class Recipe:
    """What is done to vectors before they are rounded. The paper does none of it."""

    unit: bool = False
    centred: bool = False
    rotated: bool = False


@dataclass(frozen=True, eq=False)
class Frame:
    """Takes vectors to where they are rounded. `rotation` (d, dim) includes any cut, scale and random rotation."""

    rotation: np.ndarray
    centre: np.ndarray
    recipe: Recipe

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        exact = vectors.astype(np.float64)
        exact = unit_rows(exact) if self.recipe.unit else exact
        exact -= self.centre
        return (exact @ self.rotation).astype(float_type(vectors), copy=False)


def align(y: Any, to: Any) -> Any:
    """Rotate or reflect `y` (n, d_y) to lie closest to `to` (n, d). The result has the shape of `to`.

    Lengths and angles are kept, unless `y` has more dimensions than `to` and must lose some. Two `Embedding`s are
    matched by word, and give an `Embedding` of all the words of `y`.
    """
    if isinstance(y, Embedding) and isinstance(to, Embedding):
        (rows, to_rows), vectors = shared_rows(y, to), as_matrix(y.vectors, "y")
        return Embedding(
            y.words, rotate(vectors, rotation(vectors[rows], as_matrix(to.vectors, "to")[to_rows]))
        )
    y, to = as_matrix(y, "y"), as_matrix(to, "to")
    require_same_rows(y, to, "y and to")
    return rotate(y, rotation(y, to))
