"""An adapter: an affine map that takes new vectors into the old space, so that an old index can use them."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from instability.alignment import rotation_from_cross
from instability.embedding import Embedding, as_matrix, float_type, magnitude, require_same_rows, shared_rows
from instability.errors import InputError
from instability.machine.files import replacing
from instability.nearest import kept_shares, nearest

FORMAT, VERSION = "instability-adapter", 1
NEIGHBOURS = 10
FEWEST_ROWS = 3
# Ridge penalties, as shares of the mean variance.
_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)
_MOST_HELD_OUT = 1000
# Queries are unlike documents, and a rotation carries over to them better than a ridge map of the same score.
# So ridge is taken only if it misses no more than this share of what Procrustes misses.
_RIDGE_MISSES_AT_MOST = 0.9
_MOST_ROWS_A_DIMENSION, _MOST_ROWS_AT_LEAST = 50, 20_000


@dataclass(frozen=True, eq=False)
class Adapter:
    """`adapter(vectors)` is `vectors @ weight + bias`.

    `method` is "procrustes" or "ridge". `score` is the share of a held-out row's ten nearest old vectors
    that its adapted vector finds.
    """

    weight: np.ndarray
    bias: np.ndarray
    method: str
    score: float

    def __call__(self, vectors: Any) -> np.ndarray:
        """New vectors (n, d_new), or one (d_new,), in the old space."""
        is_one = np.ndim(vectors) == 1
        matrix = as_matrix(np.reshape(vectors, (1, -1)) if is_one else vectors, "vectors")
        if matrix.shape[1] != len(self.weight):
            raise InputError(
                f"The adapter takes vectors of dimension {len(self.weight)}, not {matrix.shape[1]}."
            )
        adapted = (matrix @ self.weight + self.bias).astype(float_type(matrix), copy=False)
        return adapted[0] if is_one else adapted

    def save(self, path: str | os.PathLike) -> None:
        """Writes an .npz file, under exactly that name, that `numpy.load` opens."""
        with replacing(Path(path)) as temporary, temporary.open("wb") as file:
            np.savez(file, format=FORMAT, version=VERSION, **vars(self))

    def __repr__(self) -> str:
        sizes = " → ".join(map(str, self.weight.shape))
        return f"Adapter({self.method}, {sizes} dimensions, held-out score {self.score:.3f})"


def load_adapter(path: str | os.PathLike) -> Adapter:
    """The adapter that `Adapter.save` or `compare --write-adapter` wrote."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:  # reading whole members checks their checksums
            damaged = archive.testzip()
        with np.load(path) as file:
            if damaged or file["format"] != FORMAT:
                raise ValueError("its checksum or its format is wrong")
            if (version := int(file["version"])) == VERSION:
                weight = as_matrix(file["weight"], "its weight")
                bias = as_matrix(file["bias"].reshape(1, weight.shape[1]), "its bias")[0]
                return Adapter(weight, bias, str(file["method"]), float(file["score"]))
            if version < VERSION:
                raise ValueError(f"there is no version {version}")
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except Exception as error:  # zipfile, its decompressors and NumPy's parser each raise kinds of their own
        raise InputError(f"{path} is damaged, or is not an adapter: {error}") from None
    raise InputError(
        f"{path} is in version {version} of the adapter format, which needs a newer instability."
    )


def fit_adapter(new: Any, to: Any) -> Adapter:
    """The map from `new` (n, d_new) to the old vectors `to` (n, d_old). Two `Embedding`s are matched by word.

    It tries centred, scaled Procrustes and ridge maps, and takes ridge if it does clearly better on held-out rows.
    """
    if isinstance(new, Embedding) and isinstance(to, Embedding):
        return fit_on_rows(new.vectors, to.vectors, *shared_rows(new, to))
    new, to = as_matrix(new, "new"), as_matrix(to, "to")
    require_same_rows(new, to, "new and to")
    return fit_on_rows(new, to, np.arange(len(new)), np.arange(len(to)))


def fit_on_rows(new: np.ndarray, old: np.ndarray, new_rows: np.ndarray, old_rows: np.ndarray) -> Adapter:
    if len(new_rows) < FEWEST_ROWS:
        raise InputError(
            f"An adapter needs at least {FEWEST_ROWS} shared rows, and there are {len(new_rows)}."
        )
    most = max(_MOST_ROWS_AT_LEAST, _MOST_ROWS_A_DIMENSION * new.shape[1])
    sample = np.random.default_rng(0).permutation(len(new_rows))[:most]
    y, x = as_matrix(new[new_rows[sample]], "new"), as_matrix(old[old_rows[sample]], "to")
    if np.array_equal(y, x):  # exactly, so that rounding cannot pass for a change
        return Adapter(np.eye(y.shape[1]), np.zeros(y.shape[1]), "procrustes", 1.0)
    scales = magnitude(y), magnitude(x)
    y, x = (np.divide(side, scale, dtype=np.float64) for side, scale in zip((y, x), scales, strict=True))
    held = min(_MOST_HELD_OUT, max(1, len(y) // 5))
    # Held-out rows are queries on an index of the others.
    k = min(NEIGHBOURS, (len(y) - held) // 2)
    right = nearest(x[:held], x[held:], k)
    scores = [
        float(kept_shares(right, nearest(y[:held] @ weight + bias, x[held:], k)).mean())
        for weight, bias in _maps(y[held:], x[held:])
    ]
    best = int(np.argmax(scores))
    if 1 - scores[best] > _RIDGE_MISSES_AT_MOST * (1 - scores[0]):
        best = 0
    weight, bias = _maps(y, x)[best]
    method = "ridge" if best else "procrustes"
    return Adapter(weight * (scales[1] / scales[0]), bias * scales[1], method, scores[best])


def _maps(y: np.ndarray, x: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Procrustes, then ridge at each penalty. Each is scaled to give the old vectors' spread about their mean."""
    y_mean, x_mean = y.mean(axis=0), x.mean(axis=0)
    y = y - y_mean
    gram, cross, spread = y.T @ y, y.T @ x, len(x) * x.var(axis=0).sum()
    variances, axes = np.linalg.eigh(gram)
    weights = [rotation_from_cross(cross)] + [
        axes / (variances + penalty * (variances.mean() or 1)) @ (axes.T @ cross) for penalty in _PENALTIES
    ]
    scaled = [weight * np.sqrt(spread / (np.sum(weight * (gram @ weight)) or 1)) for weight in weights]
    return [(weight, x_mean - y_mean @ weight) for weight in scaled]
