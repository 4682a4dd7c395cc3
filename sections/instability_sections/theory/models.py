"""Proposition 1 the slow way: an n × n covariance, random labels, and real regressions.

With a `device`, torch does the work there. Results are arrays either way.
"""

from typing import Any

import numpy as np

from instability.machine.device import array_library, to_device, to_numpy


def _exactly(matrix: np.ndarray, device: str | None) -> Any:
    return to_device(np.asarray(matrix, np.float64), device)


def dense_covariance(
    anchors: tuple[np.ndarray, np.ndarray], alpha: float, device: str | None = None
) -> np.ndarray:
    """Σ = (EEᵀ)^α + (ẼẼᵀ)^α with a trace of 1, from the n × n Gram matrices. Shape (n, n)."""
    spectra = [
        array_library(e).linalg.eigh(e @ e.T) for e in (_exactly(anchor, device) for anchor in anchors)
    ]
    top = max(values[-1] for values, _ in spectra)
    covariance = 0 * spectra[0][1]
    for values, vectors in spectra:
        kept = values > 1e-13 * values[-1]
        covariance += vectors[:, kept] * (values[kept] / top) ** alpha @ vectors[:, kept].T
    return to_numpy(covariance / covariance.trace())


def dense_instability(
    x: np.ndarray, y: np.ndarray, covariance: np.ndarray, device: str | None = None
) -> float:
    """The definition, tr((P + Q − 2QP) Σ) / tr(Σ), with n × n projectors."""
    p, q = (
        matrix @ array_library(matrix).linalg.pinv(matrix)
        for matrix in (_exactly(x, device), _exactly(y, device))
    )
    return float(((p + q - 2 * q @ p) * _exactly(covariance, device)).sum()) / float(np.trace(covariance))


def draw_labels(
    directions: np.ndarray, strengths: np.ndarray, alpha: float, draws: int, seed: int
) -> np.ndarray:
    """Gaussian label vectors (n, draws) with the covariance Σ, scaled so that E‖y‖² = 1."""
    spread = strengths**alpha / np.linalg.norm(strengths**alpha)
    return directions * spread @ np.random.default_rng(seed).standard_normal((len(spread), draws))


def fitted_values(
    features: np.ndarray, labels: np.ndarray, ridge: float = 0, device: str | None = None
) -> np.ndarray:
    """What a regression fitted to each column of `labels` predicts for its own training rows."""
    x, y = _exactly(features, device), _exactly(labels, device)
    linalg = array_library(x).linalg
    if ridge:
        weights = linalg.solve(x.T @ x + _exactly(ridge * np.eye(x.shape[1]), device), x.T @ y)
    else:  # on a GPU, lstsq needs full rank, which quantized matrices may lack
        weights = linalg.pinv(x) @ y if device else linalg.lstsq(x, y)[0]
    return to_numpy(x @ weights)


def squared_gaps(
    x: np.ndarray, y: np.ndarray, labels: np.ndarray, ridge: float = 0, device: str | None = None
) -> np.ndarray:
    """Σᵢ (f(xᵢ) − f̃(yᵢ))² for each label vector. Shape (draws,)."""
    return np.sum(
        (fitted_values(x, labels, ridge, device) - fitted_values(y, labels, ridge, device)) ** 2, axis=0
    )
