"""The paper's linear model: softmax regression on fixed features, trained with Adam."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np

from instability.data.splits import TRAIN, VALID
from instability.errors import InputError
from instability.models.compiled import compiled
from instability.models.scores import percent

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class Training:
    rate: float
    epochs: int
    batch: int
    init_seed: int
    order_seed: int
    # "best" keeps the epoch with the least error on the watched rows. "fixed" has one order for all epochs.
    keep: str = "last"
    order: str = "reshuffled"


@dataclass(frozen=True)
class Model:
    """`weights` is (classes, d + 1), with the bias last. `errors` holds the watched error after each epoch."""

    weights: np.ndarray
    errors: list[float] = field(default_factory=list)

    def logits(self, features: np.ndarray) -> np.ndarray:
        logits = features @ self.weights[:, :-1].T + self.weights[:, -1]
        if not np.isfinite(logits).all():
            raise InputError("the linear model diverged; lower its learning rate")
        return logits

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.logits(features).argmax(axis=1).astype(np.int32)


@dataclass(frozen=True)
class Examples:
    """`targets` is (n, classes) and holds probabilities. Training uses the rows `train`.

    The error on the rows `watch`, if there are any, is recorded after each epoch.
    """

    targets: np.ndarray
    train: np.ndarray
    watch: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, splits: np.ndarray, watch_validation: bool = False) -> Self:
        targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        return cls(
            targets, np.flatnonzero(splits == TRAIN), np.flatnonzero((splits == VALID) & watch_validation)
        )

    def end_epoch(self, kept: Model, weights: np.ndarray, features: np.ndarray, training: Training) -> None:
        """Records the error of an epoch's `weights` in `kept`, which takes them if they are the ones to keep."""
        if len(self.watch):
            predicted = Model(weights).predict(features[self.watch])
            kept.errors.append(percent(predicted != self.targets[self.watch].argmax(1)))
        if training.keep == "last" or kept.errors[-1] < min(kept.errors[:-1], default=np.inf):
            kept.weights[:] = weights

    def orders(self, training: Training) -> Iterator[np.ndarray]:
        """The training rows in each epoch's order."""
        orders = _orders(
            len(self.train), 1 if training.order == "fixed" else training.epochs, training.order_seed
        )
        return (self.train[orders[epoch % len(orders)]] for epoch in range(training.epochs))


@lru_cache(maxsize=1)
def _orders(count: int, epochs: int, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 2]).permuted(
        np.tile(np.arange(count, dtype=np.int32), (epochs, 1)), axis=1
    )


def initial_weights(classes: int, dim: int, seed: int) -> np.ndarray:
    """Uniform within ±1/√dim, as `torch.nn.Linear` starts."""
    return (np.random.default_rng([seed, 3]).uniform(-1, 1, (classes, dim + 1)) / np.sqrt(dim)).astype(
        np.float32
    )


def fit_compiled(features: np.ndarray, examples: Examples, training: Training) -> Model:
    features = np.ascontiguousarray(features, np.float32).view()
    features.flags.writeable = False  # one signature for the compiler
    weights = initial_weights(examples.targets.shape[1], features.shape[1], training.init_seed)
    model, moments, steps = Model(weights.copy()), np.zeros((2, *weights.shape), np.float32), 0
    for order in examples.orders(training):
        steps = _epoch(
            weights, moments, features, examples.targets, order, training.batch, training.rate, steps
        )
        examples.end_epoch(model, weights, features, training)
    return model


@compiled
def _epoch(
    weights: np.ndarray,
    moments: np.ndarray,
    features: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    batch: int,
    rate: float,
    steps: int,
) -> int:
    classes, dim, one = len(weights), features.shape[1], np.float32(1)
    # With two classes the gradients, and so Adam's steps, are opposite: only the second class's are computed.
    first = 1 if classes == 2 else 0
    gradient, slopes = np.empty_like(weights), np.empty((batch, classes), np.float32)
    contrast = np.empty(dim + 1, np.float32)
    for start in range(0, len(order), batch):
        size = min(batch, len(order) - start)
        for c in range(first, classes):
            for t in range(dim + 1):
                contrast[t] = weights[c, t] - weights[0, t]
            for b in range(size):
                row, logit = order[start + b], contrast[dim]
                for t in range(dim):
                    logit += contrast[t] * features[row, t]
                slopes[b, c] = logit
        for b in range(size):
            if first:
                slopes[b, 1] = one / (one + np.exp(-slopes[b, 1]))
            else:
                largest, total = slopes[b].max(), np.float32(0)
                for c in range(classes):
                    slopes[b, c] = np.exp(slopes[b, c] - largest)
                    total += slopes[b, c]
                for c in range(classes):
                    slopes[b, c] /= total
        steps += 1
        step = np.float32(rate / (1 - _BETA1**steps))
        correction = np.float32(1 / np.sqrt(1 - _BETA2**steps))
        for c in range(first, classes):
            gradient[c] = 0
            for b in range(size):
                row = order[start + b]
                slope = (slopes[b, c] - targets[row, c]) / np.float32(size)
                gradient[c, dim] += slope
                for t in range(dim):
                    gradient[c, t] += slope * features[row, t]
            for t in range(dim + 1):
                g = gradient[c, t]
                mean = np.float32(_BETA1) * moments[0, c, t] + np.float32(1 - _BETA1) * g
                square = np.float32(_BETA2) * moments[1, c, t] + np.float32(1 - _BETA2) * g * g
                moments[0, c, t], moments[1, c, t] = mean, square
                contrast[t] = step * mean / (np.sqrt(square) * correction + np.float32(_EPSILON))
            for t in range(dim + 1):
                weights[c, t] -= contrast[t]
            if first:
                for t in range(dim + 1):
                    weights[0, t] += contrast[t]
    return steps
