"""The linear model for a GPU: many models take each step together."""

from collections.abc import Sequence

import numpy as np
import torch

from instability.machine.device import make_torch_repeatable, to_device, to_numpy
from instability.models.linear import Examples, Model, Training, initial_weights

# A product's rounding depends on its shape. So every step has this many models, padded to a multiple of this
# width, and a model's result does not depend on which others happened to need training.
SLOTS, _WIDTH_STEP = 36, 1024


def fit_batched(
    features: Sequence[np.ndarray], examples: Examples, training: Training, device: str
) -> list[Model]:
    """One model for each (n, d) matrix of `features`. The widths may differ."""
    make_torch_repeatable()
    padded = np.array([(matrix.shape[1] // _WIDTH_STEP + 1) * _WIDTH_STEP for matrix in features])
    models: dict[int, Model] = {}
    for width in np.unique(padded):
        alike = np.flatnonzero(padded == width)
        for members in np.split(alike, range(SLOTS, len(alike), SLOTS)):
            fitted = _fit_together([features[i] for i in members], int(width), examples, training, device)
            models |= dict(zip(members.tolist(), fitted, strict=True))
    return [models[i] for i in range(len(features))]


def _fit_together(
    features: Sequence[np.ndarray], width: int, examples: Examples, training: Training, device: str
) -> list[Model]:
    count, classes = examples.targets.shape
    models = [Model(initial_weights(classes, matrix.shape[1], training.init_seed)) for matrix in features]
    # All features side by side, after a column of zeros for padding and one of ones for the bias.
    inputs = to_device(
        np.hstack([np.zeros((count, 1)), np.ones((count, 1)), *features], dtype=np.float32), device
    )
    columns, start, taken = (
        np.zeros((SLOTS, width), np.int64),
        np.zeros((SLOTS, classes, width), np.float32),
        2,
    )
    for slot, (matrix, model) in enumerate(zip(features, models, strict=True)):
        dim = matrix.shape[1]
        columns[slot, : dim + 1], start[slot, :, : dim + 1] = [*range(taken, taken + dim), 1], model.weights
        taken += dim
    weights, layout, targets = (to_device(array, device) for array in (start, columns, examples.targets))
    optimizer = torch.optim.Adam([weights], training.rate, fused=True)
    for order in examples.orders(training):
        for rows in to_device(order, device).split(training.batch):
            batch = inputs[rows][:, layout].transpose(0, 1)
            slopes = (batch @ weights.mT).softmax(dim=2) - targets[rows]
            weights.grad = slopes.mT @ batch / len(rows)
            optimizer.step()
        for model, reached, matrix in zip(models, to_numpy(weights), features, strict=False):
            examples.end_epoch(model, reached[:, : matrix.shape[1] + 1], matrix, training)
    return models
