"""Truncated singular value decompositions, and what they lose."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy import linalg


def spectrum(matrix: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Every singular value, largest first, and the first `rank` left singular vectors.

    One tridiagonal form of the Gram matrix gives both, in about half the time that `eigh` takes.
    """
    gram = matrix @ matrix.T
    size = len(gram)
    reduce, reflect = linalg.get_lapack_funcs(("sytrd", "ormqr"), (gram,))
    reflectors, *bands, scales, _ = reduce(gram.T, lower=True, lwork=64 * size, overwrite_a=True)
    diagonal, beside = (band.astype(np.float64) for band in bands)
    squares = linalg.eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")[::-1]
    _, vectors = linalg.eigh_tridiagonal(
        diagonal, beside, select="i", select_range=(size - rank, size - 1), lapack_driver="stemr"
    )
    vectors = vectors[:, ::-1].astype(gram.dtype)
    vectors[1:] = reflect("L", "N", reflectors[1:, :-1], scales, vectors[1:], 64 * size)[0]
    return np.sqrt(np.maximum(squares[: min(matrix.shape)], 0)), vectors


def least_error(values: np.ndarray, rank: int) -> float:
    """Eckart and Young's bound: the least Frobenius error of any matrix of that rank."""
    return float(np.linalg.norm(values[rank:]))


def row_losses(
    matrix: np.ndarray, basis: np.ndarray, ranks: Sequence[int]
) -> Iterator[tuple[np.ndarray, float]]:
    """For each ascending rank, each row's L1 loss and the Frobenius error of projecting on that much of `basis`."""
    residual = matrix.copy()
    for start, stop in zip([0, *ranks], ranks, strict=False):
        part = basis[:, start:stop]
        residual -= part @ (part.T @ matrix)
        squares = np.einsum("ij,ij->i", residual, residual)
        yield np.abs(residual).sum(axis=1), float(np.sqrt(squares.sum(dtype=np.float64)))


def _sketch_width(rows: int, rank: int) -> int:
    return min(rank + rank // 10 + 10, rows)


def blocked_svd_bytes(rows: int, rank: int) -> float:
    """An upper estimate of the memory that `blocked_svd` needs. The number of columns plays no part."""
    width = _sketch_width(rows, rank)
    return 12 * rows * width + 32 * width**2 + 6e8


def blocked_svd(
    blocks: Callable[[], Iterable[np.ndarray]], rows: int, rank: int, steps: int, seed: int
) -> np.ndarray:
    """UΣ, (rows, rank), by randomized subspace iteration, of a matrix that is never held whole.

    `blocks()` yields the matrix as blocks of columns, and is called `steps + 1` times.
    """
    width = _sketch_width(rows, rank)
    basis = np.random.default_rng(seed).standard_normal((width, rows), np.float32)
    for _ in range(steps):
        product = np.zeros_like(basis)
        for block in blocks():
            block = block.astype(np.float32)
            product += (basis @ block) @ block.T
        basis = linalg.qr(product.T, mode="economic", overwrite_a=True, check_finite=False)[0].T
    gram = np.zeros((width, width))
    for block in blocks():
        projected = (basis @ block.astype(np.float32)).astype(np.float64)
        gram += projected @ projected.T
    squares, rotation = linalg.eigh(gram, subset_by_index=(width - rank, width - 1), overwrite_a=True)
    return basis.T @ (rotation * np.sqrt(np.maximum(squares, 0)))[:, ::-1].astype(np.float32)


def principal_components(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the scores and the axes, strongest first: `vectors` is `mean + scores @ axes`."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = vectors - mean
    axes = linalg.eigh(centred.T @ centred)[1].T[::-1]
    return mean, centred @ axes.T, axes
