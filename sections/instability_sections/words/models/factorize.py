"""GloVe and matrix completion: both fit inner products to the entries of a sparse matrix by SGD.

Given `keys`, one for each word from `word_keys`, first vectors and the order of entries are keyed draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from instability.errors import InputError
from instability.models.compiled import compiled
from instability.models.draws import mix, uniform_rows
from instability.models.lanes import LANES, padded, prefetch
from instability_sections.words.models.row_steps import adagrad_step, plain_step

_HALF, _TWO = np.float32(0.5), np.float32(2)
# Entries come in random order, so their rows are fetched from memory this many steps ahead.
_LOOK_AHEAD, _BATCH_LOOK_AHEAD = 4, 12


@dataclass(frozen=True)
class Entries:
    """The observed entries of a matrix, in training order."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def _shuffled(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, seed: int, keys: np.ndarray | None
) -> Entries:
    if not len(values):
        raise InputError("no co-occurrence count is left to fit; use more text or a lower floor")
    if keys is None:
        order = np.random.default_rng([seed, 1]).permutation(len(values))
    else:
        order = np.argsort(mix(keys[rows], keys[columns]))
    return Entries(
        rows.astype(np.int32)[order], columns.astype(np.int32)[order], values.astype(np.float32)[order]
    )


def ppmi_entries(upper: sparse.csr_array, floor: float, seed: int, keys: np.ndarray | None = None) -> Entries:
    """The positive pointwise mutual information of each pair of words, once."""
    totals = upper.sum(axis=0) + upper.sum(axis=1) - upper.diagonal()
    counts = upper.tocoo()
    kept = counts.data >= floor
    rows, columns = counts.row[kept], counts.col[kept]
    pmi = np.log(counts.data[kept] * totals.sum() / (totals[rows] * totals[columns]))
    if keys is not None:  # which word of a pair comes first must not depend on their rows
        rows, columns = np.where(keys[rows] < keys[columns], (rows, columns), (columns, rows))
    return _shuffled(rows[pmi > 0], columns[pmi > 0], pmi[pmi > 0], seed, keys)


def count_entries(
    upper: sparse.csr_array, floor: float, seed: int, keys: np.ndarray | None = None
) -> Entries:
    """The counts of each pair of words, in both orders."""
    counts = upper.tocoo()
    kept = counts.data >= floor
    rows, columns, values = counts.row[kept], counts.col[kept], counts.data[kept]
    apart = rows != columns
    return _shuffled(
        np.r_[rows, columns[apart]], np.r_[columns, rows[apart]], np.r_[values, values[apart]], seed, keys
    )


def train_mc(
    upper: sparse.csr_array,
    dim: int,
    seed: int,
    *,
    epochs: int,
    rate: float,
    batch: int,
    decay_epochs: int,
    tolerance: float,
    floor: float,
    start: np.ndarray | None = None,
    keys: np.ndarray | None = None,
) -> np.ndarray:
    """X (n, dim) that minimises Σ (xᵢ·xⱼ − PPMIᵢⱼ)² over the positive entries. `start` holds its first rows."""
    entries = ppmi_entries(upper, floor, seed, keys)
    if keys is None:
        first = np.random.default_rng(seed).normal(0, 0.1 / np.sqrt(dim), (upper.shape[0], dim))
    else:
        first = special.ndtri(uniform_rows(keys, dim)) * 0.1 / np.sqrt(dim)
    # Rows of whole cache lines train faster if they also start on one.
    vectors = first.astype(np.float32) if dim % LANES else padded(first)
    if start is not None:
        vectors[: len(start)] = start
    for epoch in range(epochs):
        step = np.float32(rate / (1 + epoch // decay_epochs))
        loss = mc_epoch(vectors, entries.rows, entries.columns, entries.values, step, batch)
        _require_finite(loss, epoch, "mc_rate")
        if loss <= tolerance:
            break
    return vectors


def train_glove(
    upper: sparse.csr_array,
    dim: int,
    seed: int,
    *,
    epochs: int,
    rate: float,
    x_max: float,
    alpha: float,
    floor: float,
    adagrad: str = "textbook",
    keys: np.ndarray | None = None,
) -> np.ndarray:
    """Word plus context vectors (n, dim) that minimise ½ Σ f(Aᵢⱼ) (wᵢ·cⱼ + bᵢ + b′ⱼ − log Aᵢⱼ)², by AdaGrad."""
    entries = count_entries(upper, floor, seed, keys)
    weights = (np.minimum(entries.values / x_max, 1) ** alpha).astype(np.float32)
    targets = np.log(entries.values)
    # Words, then contexts. The last column is the bias.
    if keys is None:
        draws = np.random.default_rng(seed).random((2, upper.shape[0], dim + 1), np.float32)
    else:
        draws = np.array(np.hsplit(uniform_rows(keys, 2 * (dim + 1)), 2), np.float32)
    model = (draws - _HALF) / dim
    squares = np.ones_like(model)
    for epoch in range(epochs):
        epoch_of = glove_epoch if adagrad == "textbook" else stanford_glove_epoch
        loss = epoch_of(model, squares, entries.rows, entries.columns, targets, weights, np.float32(rate))
        _require_finite(loss, epoch, "glove_rate")
    return model[0, :, :dim] + model[1, :, :dim]


def _require_finite(loss: float, epoch: int, key: str) -> None:
    if not np.isfinite(loss):
        raise InputError(f"training diverged in epoch {epoch + 1}; lower {key}")


@compiled
def _mc_epoch_by_entry(
    vectors: np.ndarray, rows: np.ndarray, columns: np.ndarray, targets: np.ndarray, rate: np.float32
) -> float:
    loss = 0.0
    for entry in range(len(targets)):
        ahead = min(entry + _LOOK_AHEAD, len(targets) - 1)
        i, j, error = rows[entry], columns[entry], -targets[entry]
        for t in range(vectors.shape[1]):
            error += vectors[i, t] * vectors[j, t]
        loss += error * error
        plain_step(vectors, i, j, rows[ahead], columns[ahead], _TWO * rate * error)
    return loss / len(targets)


@compiled
def mc_epoch(
    vectors: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    rate: np.float32,
    batch: int,
) -> float:
    """One pass of SGD on each batch's mean squared error, in place. Returns the mean squared error met."""
    if batch == 1:
        return _mc_epoch_by_entry(vectors, rows, columns, targets, rate)
    dim, loss = vectors.shape[1], 0.0
    uses = np.zeros(len(vectors), np.int32)
    before = np.empty((batch, 2, dim), np.float32)
    held, steps = np.empty(batch, np.intp), np.empty(batch, np.float32)
    # The last batch may be short.
    scales = _TWO * rate / np.array([batch, len(targets) % batch or batch], np.float32)
    for start in range(0, len(targets), batch):
        stop, waiting = min(start + batch, len(targets)), 0
        for entry in range(start, stop):
            uses[rows[entry]] += 1
            uses[columns[entry]] += 1
        for entry in range(start, stop):
            ahead = min(entry + _BATCH_LOOK_AHEAD, len(targets) - 1)
            i, j, error = rows[entry], columns[entry], -targets[entry]
            for t in range(dim):
                error += vectors[i, t] * vectors[j, t]
            loss += error * error
            step = scales[int(stop == len(targets))] * error
            # Most entries share no row with the rest of their batch, so their step need not wait for its end.
            if uses[i] == 1 and uses[j] == 1:
                plain_step(vectors, i, j, rows[ahead], columns[ahead], step)
            else:
                prefetch(vectors, rows[ahead])
                prefetch(vectors, columns[ahead])
                for t in range(dim):
                    before[waiting, 0, t], before[waiting, 1, t] = vectors[i, t], vectors[j, t]
                held[waiting], steps[waiting] = entry, step
                waiting += 1
        for b in range(waiting):
            i, j, step = rows[held[b]], columns[held[b]], steps[b]
            for t in range(dim):
                vectors[i, t] -= step * before[b, 1, t]
            for t in range(dim):
                vectors[j, t] -= step * before[b, 0, t]
        for entry in range(start, stop):
            uses[rows[entry]] = uses[columns[entry]] = 0
    return loss / len(targets)


@compiled
def _fetch_ahead(
    model: np.ndarray, squares: np.ndarray, rows: np.ndarray, columns: np.ndarray, entry: int
) -> None:
    ahead = min(entry + _LOOK_AHEAD, len(rows) - 1)
    prefetch(model[0], rows[ahead])
    prefetch(model[1], columns[ahead])
    prefetch(squares[0], rows[ahead])
    prefetch(squares[1], columns[ahead])


@compiled
def glove_epoch(
    model: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rate: np.float32,
) -> float:
    """One pass of AdaGrad, an entry a step, in place. Returns the mean loss met."""
    dim, loss = model.shape[2] - 1, 0.0
    for entry in range(len(targets)):
        _fetch_ahead(model, squares, rows, columns, entry)
        word, context = model[0, rows[entry]], model[1, columns[entry]]
        word_squares, context_squares = squares[0, rows[entry]], squares[1, columns[entry]]
        error = word[dim] + context[dim] - targets[entry]
        for t in range(dim):
            error += word[t] * context[t]
        slope = weights[entry] * error
        loss += _HALF * slope * error
        for t in range(dim):
            word_gradient, context_gradient = slope * context[t], slope * word[t]
            word_square = word_squares[t] + word_gradient * word_gradient
            context_square = context_squares[t] + context_gradient * context_gradient
            word_squares[t], context_squares[t] = word_square, context_square
            word[t] -= rate * word_gradient / np.sqrt(word_square)
            context[t] -= rate * context_gradient / np.sqrt(context_square)
        word_squares[dim] += slope * slope
        context_squares[dim] += slope * slope
        word[dim] -= rate * slope / np.sqrt(word_squares[dim])
        context[dim] -= rate * slope / np.sqrt(context_squares[dim])
    return loss / len(targets)


@compiled
def stanford_glove_epoch(
    model: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rate: np.float32,
) -> float:
    """As GloVe's own program steps: it sums the squares of gradient × rate, and divides by the sum before this step."""
    words, dim, loss = model.shape[1], model.shape[2] - 1, 0.0
    both, sums = model.reshape(-1, dim + 1), squares.reshape(-1, dim + 1)
    for entry in range(len(targets)):
        ahead = min(entry + _LOOK_AHEAD, len(targets) - 1)
        i, j = np.intp(rows[entry]), words + columns[entry]
        error = both[i, dim] + both[j, dim] - targets[entry]
        for t in range(dim):
            error += both[i, t] * both[j, t]
        loss += _HALF * weights[entry] * error * error
        step = rate * weights[entry] * error
        adagrad_step(both, sums, i, j, rows[ahead], words + columns[ahead], step)
        for row in (i, j):
            both[row, dim] -= step / np.sqrt(sums[row, dim])
            sums[row, dim] += step * step
    return loss / len(targets)
