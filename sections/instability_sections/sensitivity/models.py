"""A logistic regression that is solved to convergence, so that it has no seed and no epoch to keep."""

from collections.abc import Sequence

import numpy as np


def converged_predictions(
    features: np.ndarray, labels: np.ndarray, is_training: np.ndarray, strengths: Sequence[float]
) -> list[np.ndarray]:
    """What it predicts for every row, at each of scikit-learn's C in `strengths`; a small C is a strong penalty.

    Features are centred and scaled to a mean squared length of 1, so that a penalty means the same at every size.
    """
    from sklearn.linear_model import LogisticRegression

    centred = features - features[is_training].mean(axis=0, dtype=np.float64)
    centred /= np.sqrt(np.mean(centred[is_training] ** 2) * centred.shape[1]) or 1
    model, training = (
        LogisticRegression(solver="newton-cholesky", tol=1e-7, warm_start=True),
        centred[is_training],
    )
    return [model.set_params(C=c).fit(training, labels[is_training]).predict(centred) for c in strengths]
