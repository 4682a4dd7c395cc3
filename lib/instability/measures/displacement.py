"""Semantic displacement: how far words move once the rotation is taken out."""

from typing import Any

import numpy as np

from instability.alignment import rotation_from_cross
from instability.errors import InputError
from instability.machine.device import to_device
from instability.measures.pair import Pair, row_dots

# Float32 leaves a cosine about 1e-7 out, which is too much of a smaller distance. It cannot square tiny rows.
_LEAST_ROUGH_DISTANCE, _LEAST_ROUGH_LENGTH = 0.01, 1e-20


def word_displacements(pair: Pair) -> np.ndarray:
    """Each word's cosine distance after alignment; NaN where either row is zero. Shape (n,)."""
    lengths = pair.x.row_norms * pair.y.row_norms
    lengths[lengths == 0] = np.nan
    if pair.identical:
        return 0 * lengths
    rotation = rotation_from_cross(pair.cross.T)
    if pair.x.is_large and pair.y.is_large:
        aligned = pair.y.rough @ rotation.astype(np.float32)
        distances = 1 - row_dots(pair.x.rough, aligned) / lengths
        again = np.flatnonzero((distances < _LEAST_ROUGH_DISTANCE) | (lengths < _LEAST_ROUGH_LENGTH))
        distances[again] = (
            1 - row_dots(pair.x.values[again], pair.y.values[again] @ rotation) / lengths[again]
        )
    else:
        distances = 1 - row_dots(pair.x.values, pair.y.values @ to_device(rotation, pair.device)) / lengths
    return np.clip(distances, 0, 2)


def displacement_of(pair: Pair) -> float:
    distances = word_displacements(pair)
    if np.isnan(distances).all():
        raise InputError("no word has a non-zero vector in both x and y, and a zero vector has no cosine")
    return float(np.nanmean(distances))


def semantic_displacement(x: Any, y: Any) -> float:
    """The mean cosine distance between rows of `x` (n, d_x) and of the aligned `y` (n, d_y). 0 is stable.

    The narrower matrix is padded with zeros. Words with a zero row are left out.
    """
    return displacement_of(Pair(x, y))
