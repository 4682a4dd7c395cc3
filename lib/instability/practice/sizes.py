"""The pairs that `choose` ranks: one for each dimension, given or derived, aligned, with clip values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from instability.alignment import rotate, rotation_from_cross
from instability.errors import InputError
from instability.practice.inputs import Shared, Side, slices
from instability.quantization import best_clips

_CLIP_ENTRIES = 2**22


@dataclass(frozen=True)
class Sized:
    """`to_old` (d_old, dim) and `to_new` (d_new, dim) take the two sides of `shared` to one frame."""

    shared: Shared
    to_old: np.ndarray
    to_new: np.ndarray

    @property
    def dim(self) -> int:
        return self.to_old.shape[1]

    def clips(self, precisions: Sequence[int]) -> dict[int, float]:
        """From evenly spaced rows of the old side: all of them, unless it is large."""
        old = self.shared.old.vectors
        sample = rotate(old[:: len(old) * self.dim // _CLIP_ENTRIES + 1], self.to_old)
        return dict(zip(precisions, best_clips(sample, precisions), strict=True))


def given_sizes(pairs: Sequence[Shared]) -> list[Sized]:
    for pair in pairs:
        if pair.old.dim != pair.new.dim:
            raise InputError(
                f"{pair.old.name} has dimension {pair.old.dim} and {pair.new.name} has {pair.new.dim}. "
                "List each old embedding, then the new one of the same dimension."
            )
        if sum(other.old.dim == pair.old.dim for other in pairs) > 1:
            raise InputError(f"Two pairs have dimension {pair.old.dim}. Give one pair for each dimension.")
    return [Sized(pair, np.eye(pair.old.dim), pair.rotation) for pair in pairs]


def _principal_axes(side: Side) -> np.ndarray:
    # Not centred: the mean is part of every inner product that a model sees.
    blocks = (side.vectors[part].astype(np.float64) for part in slices(len(side.words), side.dim))
    axes = np.linalg.eigh(sum((block.T @ block for block in blocks), np.zeros((side.dim,) * 2)))[1][:, ::-1]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(side.dim)])  # LAPACK's signs vary


def derived_sizes(pair: Shared, dims: Collection[int], derive: str) -> list[Sized]:
    """Each side is cut down on its own, and the new one is then aligned to the old."""
    axes = [_principal_axes(side) if derive == "pca" else np.eye(side.dim) for side in (pair.old, pair.new)]
    sizes = []
    for dim in sorted(dims):
        to_old, to_new = (np.eye(dim) if len(each) == dim else each[:, :dim] for each in axes)
        to_new = to_old if pair.identical else to_new @ rotation_from_cross(to_new.T @ pair.cross @ to_old)
        sizes.append(Sized(pair, to_old, to_new))
    return sizes
