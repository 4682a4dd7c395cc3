"""Eigenspace instability: how differently linear regressions on two embeddings predict."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from instability.embedding import real_number
from instability.errors import InputError
from instability.machine.device import array_library, to_device, to_numpy
from instability.measures import float32
from instability.measures.pair import Matrix, Pair

# Float32 errs most, in proportion, on the smallest residuals. This many of them are computed again in float64.
_CHECKED, _TOLERANCE = 16, 2e-5


@dataclass(frozen=True)
class Anchors:
    """The singular pairs of both anchors: `directions` (n, m) on their device, and `strengths` (m,) of at most 1."""

    directions: Any
    strengths: np.ndarray

    @cached_property
    def rough_rows(self) -> np.ndarray:
        """The directions in float32, with shape (m, n)."""
        return to_numpy(self.directions).astype(np.float32).T


def prepare_anchors(anchors: Any, device: str | None = None) -> Anchors:
    if not isinstance(anchors, tuple | list) or len(anchors) != 2:
        raise InputError("anchors must be a pair of matrices: anchors=(old, new)")
    return _decomposed(Matrix(e, f"anchors[{i}]", device) for i, e in enumerate(anchors))


def _decomposed(anchors: Iterable[Matrix]) -> Anchors:
    first, second = (anchor.singular_pairs() for anchor in anchors)
    if len(first[0]) != len(second[0]):
        raise InputError(
            f"the two anchors must have the same rows, but have {len(first[0])} and {len(second[0])}"
        )
    strengths = np.concatenate([first[1], second[1]])
    if not strengths.size:
        raise InputError("both anchors are all zeros, so they weight no direction")
    return Anchors(array_library(first[0]).hstack([first[0], second[0]]), strengths / strengths.max())


def residuals(pair: Pair, anchors: Anchors) -> np.ndarray:
    """‖(P − Q)v‖² for each anchor direction v, where P and Q project on the columns of x and y. Shape (m,)."""
    if len(anchors.directions) != pair.rows:
        raise InputError(f"the anchors have {len(anchors.directions)} rows, but x and y have {pair.rows}")
    bases = pair.x.basis, pair.y.basis
    if pair.identical:
        return np.zeros(len(anchors.strengths))

    def exactly(directions: Any) -> np.ndarray:
        return _residuals(pair, *(to_numpy(basis.span.T @ directions) for basis in bases))

    directions = to_device(anchors.directions, pair.device)
    work = pair.x.values.shape[1] * pair.rows * len(anchors.strengths)
    if pair.device is None and work >= float32.WORTH_THE_CARE and pair.is_well_conditioned:
        rough = _residuals(pair, *((anchors.rough_rows @ side.rough).T for side in (pair.x, pair.y)))
        smallest = np.argsort(rough)[:_CHECKED]
        if np.allclose(rough[smallest], exactly(directions[:, smallest]), rtol=_TOLERANCE, atol=0):
            return rough
    return exactly(directions)


def _residuals(pair: Pair, x_products: np.ndarray, y_products: np.ndarray) -> np.ndarray:
    """From the products of each basis's `span` with the directions."""
    in_x, in_y = pair.x.basis.whitener.T @ x_products, pair.y.basis.whitener.T @ y_products
    squares = np.sum(in_x * (in_x - 2 * (pair.basis_cosines @ in_y)), axis=0) + np.sum(in_y**2, axis=0)
    return np.clip(squares, 0, 1)


def weighted_residual(residual: np.ndarray, strengths: np.ndarray, alpha: float) -> np.ndarray:
    """Eigenspace instability at `alpha`, from residuals and strengths of shape (..., m)."""
    weights = np.where(strengths > 0, strengths ** (2 * alpha), 0)
    return np.sum(weights * residual, axis=-1) / np.sum(weights, axis=-1)


def eigenspace_instability(x: Any, y: Any, anchors: tuple[Any, Any] | None = None, alpha: float = 3) -> float:
    """The expected disagreement of least-squares fits on `x` (n, d_x) and on `y` (n, d_y). 0 is stable.

    Labels have the covariance (EEᵀ)^alpha + (ẼẼᵀ)^alpha, where `anchors` = (E, Ẽ) default to (x, y).
    Values compare only under the same anchors.
    """
    alpha = real_number(alpha, "alpha")
    pair = Pair(x, y)
    pair.x.require_tall()
    pair.y.require_tall()
    prepared = _decomposed((pair.x, pair.y)) if anchors is None else prepare_anchors(anchors, pair.device)
    return float(weighted_residual(residuals(pair, prepared), prepared.strengths, alpha))
