"""The five measures over the paper's grid, on synthetic embeddings with a power-law spectrum."""

import tracemalloc

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.neighbors import NearestNeighbors

import instability as ins
from harness import report_growth, report_speedup, timed
from instability.measures import measure_all
from instability.measures.eigenspace import prepare_anchors, weighted_residual
from instability.measures.pair import Pair

DIMS, PRECISIONS = (25, 50, 100, 200, 400, 800), (1, 2, 4, 8, 16, 32)
WORDS, QUERIES = 10_000, 1000


def synthetic_pair(words, dim):
    shared, old, new = np.random.default_rng(dim).standard_normal((3, words, dim), np.float32)
    spectrum = (np.arange(1, dim + 1) ** -0.5).astype(np.float32)
    return (shared + 0.3 * old) * spectrum, (shared + 0.3 * new) * spectrum


def quantized_cells(words, dims):
    cells = []
    for dim in dims:
        x, y = synthetic_pair(words, dim)
        for bits in PRECISIONS:
            clip = ins.best_clip(x, bits)
            cells.append((ins.quantize(x, bits, clip), ins.quantize(y, bits, clip)))
    return cells


def textbook(x, y, anchors, alpha=3, k=5):
    x, y = x.astype(np.float64), y.astype(np.float64)
    u, w = (np.linalg.svd(matrix, full_matrices=False)[0] for matrix in (x, y))
    cosines, trace, total = u.T @ w, 0, 0
    for anchor in anchors:
        directions, singular, _ = np.linalg.svd(anchor.astype(np.float64), full_matrices=False)
        in_x, in_y = u.T @ directions * singular**alpha, w.T @ directions * singular**alpha
        trace += np.sum(in_x**2) + np.sum(in_y**2) - 2 * np.sum(in_x * (cosines @ in_y))
        total += np.sum(singular ** (2 * alpha))
    queries = np.sort(np.random.default_rng(0).choice(len(x), QUERIES, replace=False))
    lists = [NearestNeighbors(metric="cosine").fit(m).kneighbors(m[queries], k + 1, False) for m in (x, y)]
    kept = np.mean([len(set(a) & set(b) - {q}) / k for q, a, b in zip(queries, *lists, strict=True)])
    aligned = y @ orthogonal_procrustes(y, x)[0]
    moved = 1 - np.mean(np.sum(x * aligned, 1) / np.linalg.norm(x, axis=1) / np.linalg.norm(aligned, axis=1))
    return [trace / total, kept, moved, np.linalg.norm(x @ x.T - y @ y.T), np.sum(cosines**2) / x.shape[1]]


def ours(cells, anchors, alphas=(3,), ks=(5,)):
    prepared, rows = prepare_anchors(anchors), []
    for x, y in cells:
        found = measure_all(Pair(x, y), prepared, max(ks), QUERIES, 0)
        instabilities = [weighted_residual(found["residuals"], found["strengths"], alpha) for alpha in alphas]
        others = [found[name] for name in ("semantic_displacement", "pip_loss", "eigenspace_overlap")]
        rows.append([*instabilities, *found["knn_curve"][np.array(ks) - 1], *others])
    return np.array(rows)


def grid():
    cells, anchors = quantized_cells(WORDS, DIMS), synthetic_pair(WORDS, 800)
    ours(cells[:1], anchors), ours(cells[-1:], cells[0])  # imports
    one, found = timed(lambda: ours(cells, anchors))
    whole, swept = timed(lambda: ours(cells, anchors, np.arange(17) / 2, range(1, 1001)))
    np.testing.assert_allclose(swept[:, [6, 17 + 4, -3, -2, -1]], found)
    report_growth("The whole α and k sweep, against one α and one k", one, whole)
    baseline, expected = timed(lambda: np.array([textbook(x, y, anchors) for x, y in cells]))
    np.testing.assert_allclose(np.delete(found, 1, axis=1), np.delete(expected, 1, axis=1), rtol=1e-4)
    # scikit-learn breaks ties in no fixed order, which shows at 1 bit.
    np.testing.assert_allclose(found[:, 1], expected[:, 1], atol=0.02)
    np.testing.assert_allclose(found[5::6, 1], expected[5::6, 1], atol=1e-3)
    report_speedup("Five measures over the 36-cell grid, against the textbook way", baseline, one)


def scaling():
    seconds = []
    for words in (WORDS, 10 * WORDS):
        cells, anchors = quantized_cells(words, (100,))[::2], synthetic_pair(words, 200)
        seconds.append(timed(lambda cells=cells, anchors=anchors: ours(cells, anchors), repeats=2)[0])
    tracemalloc.start()
    ours(cells[:1], anchors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    report_growth("Measures on 100,000 words, against 10,000", *seconds)
    report_growth("Their peak memory, against one n × n matrix", 8 * words**2 / 1e9, peak / 1e9, "GB")


if __name__ == "__main__":
    scaling()
    grid()
