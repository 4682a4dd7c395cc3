"""Synthetic label matrices: a row is a sentence, and a column is one class of one task."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

ROW_DENSITIES = (0.001, 0.01, 0.1)
# The share of the rows that has each of those densities.
MIXES = {"sparse": (0.9, 0.099, 0.001), "even": (1 / 3, 1 / 3, 1 / 3), "dense": (0.001, 0.099, 0.9)}
_BLOCK_ENTRIES = 2**25


def random_labels(
    shape: tuple[int, int], density: float | np.ndarray, seed: int | Sequence[int]
) -> np.ndarray:
    """Booleans, each true with the chance `density`: one number, or a column with one for each row."""
    return np.random.default_rng(seed).random(shape, np.float32) < np.float32(density)


def row_densities(mix: str, rows: int) -> np.ndarray:
    """The density of each row. Every density gets at least one row, and the commonest takes up the rounding."""
    counts = np.maximum(np.round(rows * np.array(MIXES[mix])), 1).astype(int)
    counts[counts.argmax()] += rows - counts.sum()
    return np.repeat(ROW_DENSITIES, counts)


def task_blocks(
    labels: np.ndarray, rows: int, columns: int, density: float, seed: int
) -> Iterator[np.ndarray]:
    """A rows × columns matrix, as blocks of columns that are the same on every call.

    The first columns are the task's classes, and are empty below its sentences. The others are random.
    """
    classes = labels.max() + 1
    own = np.zeros((rows, classes), bool)
    own[np.arange(len(labels)), labels] = True
    yield own
    width = max(_BLOCK_ENTRIES // rows, 1)
    for start in range(classes, columns, width):
        yield random_labels((rows, min(width, columns - start)), density, (seed, start))


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cosine of each row of `a` with that row of `b`; 0 where either is all zeros."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return np.divide((a * b).sum(axis=1), lengths, out=np.zeros(len(a)), where=lengths > 0)


def pair_claims(density: float, pairs: int, columns: int, seed: int) -> dict[str, float]:
    """The two claims of section 7, as printed and as corrected, on random pairs of label vectors."""
    a, b = (random_labels((pairs, columns), density, (seed, side)).astype(np.int8) for side in (0, 1))
    for side in (a, b):
        side[~side.any(axis=1), 0] = 1  # the paper counts no sentence without a label
    cosine, shared, product = cosines(a, b), (a & b).sum(axis=1), a.sum(axis=1) * b.sum(axis=1)
    complements = a * b == 1 - np.abs(a - b)
    return {
        "cosine": cosine.mean(),
        "printed": np.mean(shared / product),
        "printed_error": np.abs(shared / product - cosine).max(),
        "root_error": np.abs(shared / np.sqrt(product) - cosine).max(),
        "complements": complements.mean(),
        "complements_where_present": complements[(a | b) == 1].mean(),
    }


def pair_claims_by_density(densities: Sequence[float], seed: int) -> pd.DataFrame:
    return pd.DataFrame({density: pair_claims(density, 200, 1000, seed) for density in densities}).T
