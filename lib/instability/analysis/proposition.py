"""Proposition 1 the slow way: an n × n covariance, random labels, and real regressions."""

import numpy as np


def dense_covariance(anchors: tuple[np.ndarray, np.ndarray], alpha: float) -> np.ndarray:
    """Σ = (EEᵀ)^α + (ẼẼᵀ)^α with a trace of 1, from the n × n Gram matrices. Shape (n, n)."""
    spectra = [np.linalg.eigh(anchor @ anchor.T) for anchor in (a.astype(np.float64) for a in anchors)]
    top = max(values[-1] for values, _ in spectra)
    covariance = np.zeros_like(spectra[0][1])
    for values, vectors in spectra:
        kept = values > 1e-13 * values[-1]
        covariance += vectors[:, kept] * (values[kept] / top) ** alpha @ vectors[:, kept].T
    return covariance / np.trace(covariance)


def dense_instability(x: np.ndarray, y: np.ndarray, covariance: np.ndarray) -> float:
    """The definition, tr((P + Q − 2QP) Σ) / tr(Σ), with n × n projectors."""
    p, q = (matrix @ np.linalg.pinv(matrix) for matrix in (x.astype(np.float64), y.astype(np.float64)))
    return float(np.sum((p + q - 2 * q @ p) * covariance) / np.trace(covariance))


def draw_labels(
    directions: np.ndarray, strengths: np.ndarray, alpha: float, draws: int, seed: int
) -> np.ndarray:
    """Gaussian label vectors (n, draws) with the covariance Σ, scaled so that E‖y‖² = 1."""
    spread = strengths**alpha / np.linalg.norm(strengths**alpha)
    return directions * spread @ np.random.default_rng(seed).standard_normal((len(spread), draws))


def fitted_values(features: np.ndarray, labels: np.ndarray, ridge: float = 0) -> np.ndarray:
    """What a regression fitted to each column of `labels` predicts for its own training rows."""
    features = features.astype(np.float64)
    if ridge == 0:
        return features @ np.linalg.lstsq(features, labels)[0]
    return features @ np.linalg.solve(
        features.T @ features + ridge * np.eye(features.shape[1]), features.T @ labels
    )


def squared_gaps(x: np.ndarray, y: np.ndarray, labels: np.ndarray, ridge: float = 0) -> np.ndarray:
    """Σᵢ (f(xᵢ) − f̃(yᵢ))² for each label vector. Shape (draws,)."""
    return np.sum((fitted_values(x, labels, ridge) - fitted_values(y, labels, ridge)) ** 2, axis=0)
