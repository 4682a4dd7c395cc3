"""What is trained on a user's task: the paper's linear model, or their own."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from instability.data.sentences import Task
from instability.data.splits import TRAIN
from instability.embedding import as_array
from instability.errors import InputError
from instability.models.linear import Examples, Model, Training, fit_compiled
from instability.models.rates import Search
from instability.models.scores import percent
from instability.plugins import Plugin
from instability_tool.distances import SEED

# A soft target below this weight is left out of a user's model's rows, of which each class would need a copy.
_LEAST_WEIGHT = 0.005
_WATCHED_EPOCHS = 10


@dataclass(frozen=True, eq=False)
class Classifier:
    """A trained model. The linear one has its `rate`, and its `losses` on the validation examples."""

    predict: Callable[[np.ndarray], np.ndarray]
    probabilities: Callable[[np.ndarray], np.ndarray] | None
    rate: float | None = None
    losses: np.ndarray | float = np.inf


@dataclass(frozen=True)
class _Watched(Examples):
    """It records each watched example's loss after each epoch."""

    losses: list[np.ndarray] = field(default_factory=list)

    def end_epoch(self, kept: Model, weights: np.ndarray, features: np.ndarray, training: Training) -> None:
        kept.weights[:] = weights
        logits = kept.logits(features[self.watch]).astype(float)
        self.losses.append(-log_softmax(logits, axis=1)[self.targets[self.watch] > 0])


@dataclass(frozen=True)
class Linear:
    """Its rate is the one with the least validation loss over the last epochs.

    One epoch's accuracy would not do. It often favours, by luck, a rate so high that the model's own jitter passes
    for instability, and on few examples one so low that the model only guesses.
    """

    rates: tuple[float, ...] = Search.rates
    name = "linear"

    def fit(self, features: np.ndarray, task: Task, after: Classifier | None) -> Classifier:
        """A model that comes `after` another keeps its rate, unless it does clearly worse with it."""
        if after:
            kept = self.fit_like(after, features, task)
            rise = np.atleast_1d(kept.losses - after.losses)
            if rise.mean() <= 2 * rise.std() / np.sqrt(len(rise)):
                return kept
        return min((self._fit(rate, features, task) for rate in self.rates), key=lambda c: np.mean(c.losses))

    def fit_like(
        self, other: Classifier, features: np.ndarray, task: Task, targets: np.ndarray | None = None
    ) -> Classifier:
        return self._fit(other.rate or self.rates[0], features, task, targets)

    def _fit(
        self, rate: float, features: np.ndarray, task: Task, targets: np.ndarray | None = None
    ) -> Classifier:
        examples = _Watched.of(task.labels, task.splits, watch_validation=True)
        if targets is not None:
            examples.targets[examples.train] = targets
        model = fit_compiled(features, examples, Training(rate, Search.epochs, Search.batch, SEED, SEED))
        losses = np.mean(examples.losses[-_WATCHED_EPOCHS:], axis=0)
        return Classifier(model.predict, lambda x: softmax(model.logits(x), axis=1), rate, losses)


class OwnModel:
    """An object with `fit` and `predict`, its class, or a function from a seed to one; or FILE.py:NAME for those."""

    def __init__(self, given: Any) -> None:
        self._plugin = Plugin.named(given) if isinstance(given, str) else None
        self._repeats = False
        with self._guarded():
            self._given = self._plugin.load() if self._plugin else given
            self.name = str(self._plugin or type(self._made()).__name__)
            self._made()

    def fit(self, features: np.ndarray, task: Task, after: Classifier | None) -> Classifier:
        train = task.splits == TRAIN
        fitted = self._fit(task, features[train], task.labels[train])
        if not self._repeats:
            again = self._fit(task, features[train], task.labels[train])
            if differing := percent(fitted.predict(features[~train]) != again.predict(features[~train])):
                raise self._fault(
                    f"two fits on the same vectors disagree on {differing:.2g}% of the examples, which would pass "
                    "for the embedding's instability. Fix its seeds."
                )
            self._repeats = True
        return fitted

    def fit_like(
        self, other: Classifier, features: np.ndarray, task: Task, targets: np.ndarray
    ) -> Classifier | None:
        """Soft targets become weighted copies of each example. A model that takes no weights gives None."""
        from sklearn.utils.validation import has_fit_parameter

        with self._guarded():
            if not has_fit_parameter(self._made(), "sample_weight"):
                return None
        weights = np.where(targets < _LEAST_WEIGHT, 0, targets)
        rows, labels = np.nonzero(weights)
        weights = (weights / weights.sum(axis=1, keepdims=True))[rows, labels]
        return self._fit(task, features[task.splits == TRAIN][rows], labels, sample_weight=weights)

    def _made(self) -> Any:
        """A fresh one. scikit-learn's seeds that are left open are fixed."""
        from sklearn.base import clone

        if isinstance(made := self._given, type):
            made = made()
        elif callable(made) and not hasattr(made, "fit"):
            made = made(SEED)
        if not (hasattr(made, "fit") and hasattr(made, "predict")):
            raise self._fault(f"it must have fit and predict, and a {type(made).__name__} does not.")
        made = clone(made, safe=False)
        for key, value in (made.get_params() if hasattr(made, "set_params") else {}).items():
            if key.rpartition("__")[2] == "random_state" and value is None:
                made.set_params(**{key: SEED})
        return made

    def _fit(self, task: Task, features: np.ndarray, labels: np.ndarray, **weights: Any) -> Classifier:
        classes = np.unique(labels)
        with self._guarded():
            made = self._made()
            made.fit(features, labels, **weights)
        probabilities = partial(self._probabilities, made, classes, task.labels.max() + 1)
        return Classifier(
            partial(self._predict, made, classes), probabilities if hasattr(made, "predict_proba") else None
        )

    def _predict(self, made: Any, classes: np.ndarray, features: np.ndarray) -> np.ndarray:
        with self._guarded():
            said = as_array(made.predict(features))
        if said.shape not in ((len(features),), (len(features), 1)):
            raise self._fault(f"predict must give the shape ({len(features)},), not {said.shape}.")
        if len(strays := said[~np.isin(said, classes)]):
            raise self._fault(f"predict must give the class numbers that fit was given, not {strays[0]}.")
        return said.ravel().astype(int)

    def _probabilities(self, made: Any, classes: np.ndarray, count: int, features: np.ndarray) -> np.ndarray:
        """A column for each of the task's classes, of which the training split may lack some."""
        with self._guarded():
            said = as_array(made.predict_proba(features)).astype(float)
        if said.shape != (len(features), len(classes)) or not np.allclose(abs(said).sum(1), 1, atol=1e-2):
            raise self._fault(f"predict_proba must give rows of {len(classes)} probabilities that sum to 1.")
        return said @ np.eye(count)[classes]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """What the model prints must stay out of the report."""
        with redirect_stdout(sys.stderr), self._plugin.blamed() if self._plugin else nullcontext():
            yield

    def _fault(self, what: str) -> InputError:
        return self._plugin.fault(what) if self._plugin else InputError(f"The model cannot be used: {what}")


@dataclass(frozen=True, eq=False)
class TaskWithModel(Task):
    model: Linear | OwnModel
