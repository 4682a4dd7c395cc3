"""Orthogonal Procrustes: the rotation that brings one embedding closest to another."""

from typing import Any

import numpy as np

from instability.embedding import as_matrix, float_type, require_same_rows


def rotation_from_cross(cross: np.ndarray) -> np.ndarray:
    """The R that minimises ‖X − YR‖, from `cross` = YᵀX. Shape (d_y, d_x)."""
    left, _, right = np.linalg.svd(cross, full_matrices=False)
    return left @ right


def rotation(y: np.ndarray, to: np.ndarray) -> np.ndarray:
    """The R that minimises ‖to − yR‖. Shape (d_y, d_to)."""
    if np.array_equal(y, to):
        return np.eye(y.shape[1])  # exactly, so that rounding cannot pass for instability
    return rotation_from_cross(y.T.astype(np.float64) @ to.astype(np.float64))


def rotate(y: np.ndarray, by: np.ndarray) -> np.ndarray:
    return (y.astype(np.float64) @ by).astype(float_type(y))


def align(y: Any, to: Any) -> np.ndarray:
    """Rotate or reflect `y` (n, d_y) to lie closest to `to` (n, d). The result has the shape of `to`.

    Lengths and angles are kept, unless `y` has more dimensions than `to` and must lose some.
    """
    y, to = as_matrix(y, "y"), as_matrix(to, "to")
    require_same_rows(y, to, "y and to")
    return rotate(y, rotation(y, to))
