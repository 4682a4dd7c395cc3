"""Logistic regression with the splits and the penalties of SentEval's scikit-learn back end."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

# Positions of sentences: those to train on, and those to score on.
Split = tuple[np.ndarray, np.ndarray]

_NESTED_TASKS = ("cr", "mr", "mpqa", "subj")
# The inverse penalties that SentEval tries.
_C_VALUES, _TREC_C_VALUES = 2.0 ** np.arange(-2, 4), 2.0 ** np.arange(-1, 6)
_MOST_ITERATIONS = 200


def cross_validates(task: str) -> bool:
    return task in (*_NESTED_TASKS, "trec")


def splits_of(
    task: str, labels: np.ndarray, splits: np.ndarray, folds: int, seed: int
) -> list[tuple[Split, list[Split]]]:
    """Each test of the task, and the splits of other sentences on which its penalty is chosen."""
    from sklearn.model_selection import StratifiedKFold

    def folded(rows: np.ndarray) -> list[Split]:
        cut = StratifiedKFold(folds, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # a rare class may miss some folds
            return [(rows[train], rows[held]) for train, held in cut.split(rows, labels[rows])]

    if task in _NESTED_TASKS:
        return [(test, folded(test[0])) for test in folded(np.arange(len(labels)))]
    train, valid, test = (np.flatnonzero(splits == split) for split in range(3))
    if task == "trec":
        pool = np.union1d(train, valid)
        return [((pool, test), folded(pool))]
    return [((train, test), [(train, valid)])]


def accuracies(
    features: np.ndarray, labels: np.ndarray, split: Split, c_values: Sequence[float]
) -> list[float]:
    """The accuracy, in percent, of a model for each inverse penalty."""
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    train, held = (features[rows].astype(np.float32, copy=False) for rows in split)
    # The intercept has no penalty, so centring leaves the best model as it is, and the solver finds it sooner.
    mean = train.mean(axis=0)
    train -= mean
    held -= mean
    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        models = (
            LogisticRegression(C=c, max_iter=_MOST_ITERATIONS).fit(train, labels[split[0]]) for c in c_values
        )
        return [100 * float(np.mean(model.predict(held) == labels[split[1]])) for model in models]


def evaluate(
    task: str, features: np.ndarray, labels: np.ndarray, splits: np.ndarray, folds: int, seed: int
) -> dict[str, Any]:
    """Test `accuracy`, that of always naming the `majority` class of training, and the sentences `tested`."""
    c_values = (_TREC_C_VALUES if task == "trec" else _C_VALUES).tolist()
    scores, tested = [], 0
    for (train, test), trials in splits_of(task, labels, splits, folds, seed):
        validation = np.mean([accuracies(features, labels, trial, c_values) for trial in trials], axis=0)
        (accuracy,) = accuracies(features, labels, (train, test), [c_values[validation.argmax()]])
        scores.append((accuracy, 100 * np.mean(labels[test] == np.bincount(labels[train]).argmax())))
        tested += len(test)
    accuracy, majority = np.mean(scores, axis=0).tolist()
    return {"accuracy": accuracy, "majority": majority, "tested": tested}


def rough_seconds(task: str, sentences: float, dim: int, folds: int) -> float:
    fits = folds * (6 * folds + 1) if task in _NESTED_TASKS else 7 * folds + 1 if task == "trec" else 7
    return fits * (0.004 + sentences * dim * 1.5e-8)
