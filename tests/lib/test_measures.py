import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist

import instability as ins
from instability.measures import MEASURES, measure_all
from instability.measures.eigenspace import prepare_anchors, weighted_residual
from instability.measures.knn import nearest_neighbours, overlap_curve
from instability.measures.pair import Matrix, Pair

SEEDS = range(5)
ALL = pytest.mark.parametrize("name", MEASURES)


def related(seed, rows=120, dim=8):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, dim)) * np.geomspace(3, 1, dim)
    return x, x + 0.5 * random.standard_normal((rows, dim)), random


def orthogonal(random, dim):
    return np.linalg.qr(random.standard_normal((dim, dim)))[0]


def projector(x):
    return x @ np.linalg.pinv(x)


def dense_instability(x, y, anchors, alpha):
    p, q = projector(x), projector(y)
    covariance = sum(np.linalg.matrix_power(e @ e.T, alpha) if alpha else projector(e) for e in anchors)
    return np.trace((p + q - 2 * q @ p) @ covariance) / np.trace(covariance)


def dense_knn(x, y, k=5):
    lists = [np.argsort(cdist(m, m, "cosine") + 9 * np.eye(len(m)), axis=1)[:, :k] for m in (x, y)]
    return np.mean([len(set(a) & set(b)) / k for a, b in zip(*lists, strict=True)])


def dense_displacement(x, y):
    x, y = (np.pad(m, ((0, 0), (0, max(x.shape[1], y.shape[1]) - m.shape[1]))) for m in (x, y))
    return np.mean(np.diag(cdist(x, y @ orthogonal_procrustes(y, x)[0], "cosine")))


DENSE = {
    "eigenspace_instability": lambda x, y: dense_instability(x, y, (x, y), 3),
    "knn_overlap": dense_knn,
    "semantic_displacement": dense_displacement,
    "pip_loss": lambda x, y: np.linalg.norm(x @ x.T - y @ y.T),
    "eigenspace_overlap": lambda x, y: np.trace(projector(x) @ projector(y)) / max(x.shape[1], y.shape[1]),
}
CHANGES = {
    "rotation": lambda y, random: y @ orthogonal(random, y.shape[1]),
    "scale": lambda y, random: y * random.uniform(2, 50),
    "linear map": lambda y, random: y @ random.standard_normal((y.shape[1], y.shape[1])),
}


@ALL
@pytest.mark.parametrize("widths", [(8, 8), (8, 5), (3, 8)])
def test_equals_the_textbook_formula(name, widths):
    x, y, _ = related(0)
    x, y = x[:, : widths[0]], y[:, : widths[1]]
    assert getattr(ins, name)(x, y) == pytest.approx(DENSE[name](x, y), rel=1e-9)


@pytest.mark.parametrize("alpha", [0, 1, 3, 8])
def test_instability_with_wider_anchors_of_unlike_scale(alpha):
    e1, e2, _ = related(1, dim=12)
    x, y, anchors = e1[:, :4], e2[:, :6], (e1, 1.2 * e2)
    expected = dense_instability(x, y, anchors, alpha)
    assert ins.eigenspace_instability(x, y, anchors=anchors, alpha=alpha) == pytest.approx(expected, rel=1e-9)


@ALL
@pytest.mark.parametrize("change", CHANGES)
def test_is_blind_to_what_it_declares_and_to_nothing_else(name, change):
    for seed in SEEDS:
        x, y, random = related(seed)
        options = {"anchors": (x, y)} if name == "eigenspace_instability" else {}
        before, after = (MEASURES[name].function(x, m, **options) for m in (y, CHANGES[change](y, random)))
        assert (after == pytest.approx(before, rel=1e-7)) == (change in MEASURES[name].blind_to)


@ALL
def test_direction_symmetry_and_word_order(name):
    measure = MEASURES[name]
    for seed in SEEDS:
        x, y, random = related(seed)
        order = random.permutation(len(x))
        same, near, far = (measure.as_distance(measure.function(x, m)) for m in (x.copy(), y, x[order]))
        assert same == 0 < near < far
        assert measure.function(y, x) == pytest.approx(measure.function(x, y))
        assert measure.function(x[order], y[order]) == pytest.approx(measure.function(x, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_redundant_columns_change_no_eigenspace(dtype):
    x, _, random = related(0)
    padded = np.c_[x, np.zeros((len(x), 4))]
    for wider in (padded, np.c_[x, x[:, :3]], padded @ orthogonal(random, 12)):
        assert ins.eigenspace_instability(x.astype(dtype), wider.astype(dtype), alpha=0) == pytest.approx(
            0, abs=1e-10
        )
        assert ins.eigenspace_overlap(x.astype(dtype), wider.astype(dtype)) == pytest.approx(1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_unrelated_rank_one_matrices_do_not_overlap(dtype):
    random = np.random.default_rng(0)
    x, y = (np.outer(random.standard_normal(500), random.standard_normal(20)).astype(dtype) for _ in range(2))
    assert ins.eigenspace_overlap(x, y) < 0.02


@pytest.mark.parametrize("measure", [ins.eigenspace_instability, ins.eigenspace_overlap])
def test_no_more_rows_than_dimensions_is_refused(measure):
    x, y, _ = related(0, rows=8)
    for other in (x, y):
        with pytest.raises(ins.InputError, match="8 rows and 8 dimensions"):
            measure(x, other)


@pytest.mark.parametrize("k", [1, 5, 100])
def test_one_bit_ties_survive_scaling_and_rotation(k):
    x, _, random = related(0, rows=1500, dim=25)
    x = ins.quantize(x.astype(np.float32), 1)
    assert ins.knn_overlap(x, x * np.float32(1.1), k=k) == 1
    assert ins.knn_overlap(x, x @ orthogonal(random, 25).astype(np.float32), k=k) == 1


def test_a_collapsed_embedding_does_not_look_stable():
    x, _, _ = related(0, rows=500)
    assert ins.knn_overlap(x, np.ones_like(x)) < 0.05


def test_float32_at_alpha_8_gives_the_float64_value():
    x, y, _ = related(0)
    x, y = ((m * 240 / np.linalg.norm(x, 2)).astype(np.float32) for m in (x, y))
    wide = x.astype(np.float64), y.astype(np.float64)
    assert ins.eigenspace_instability(x, y, alpha=8) == pytest.approx(
        dense_instability(*wide, wide, 8), rel=1e-9
    )


def test_instability_is_never_negative():
    for seed in range(20):
        x, _, random = related(seed)
        assert 0 <= ins.eigenspace_instability(x, x @ orthogonal(random, 8)) < 1e-12


@pytest.mark.parametrize("dtype", [np.int8, np.float16])
def test_narrow_types_do_not_overflow(dtype):
    x, y = np.random.default_rng(0).integers(-128, 128, (2, 300, 20))
    assert ins.pip_loss(x.astype(dtype), y.astype(dtype)) == pytest.approx(DENSE["pip_loss"](x, y), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale):
    x, y, _ = related(0)
    for name in set(MEASURES) - {"pip_loss"}:
        assert getattr(ins, name)(x * scale, y * scale) == pytest.approx(getattr(ins, name)(x, y))


def test_ill_conditioned_inputs_keep_their_digits():
    x, y, random = related(0)
    squashed = y * np.geomspace(1, 1e-8, 8) @ orthogonal(random, 8)
    assert ins.eigenspace_overlap(x, squashed) == pytest.approx(ins.eigenspace_overlap(x, y), rel=1e-6)
    nearly = x + 1e-9 * y
    assert ins.pip_loss(x, nearly) == pytest.approx(DENSE["pip_loss"](x, nearly), rel=1e-4)


def test_zero_rows_have_no_neighbours_and_no_cosine():
    x, y, _ = related(0)
    zeros = np.zeros((30, 8))
    for measure in (ins.knn_overlap, ins.semantic_displacement):
        assert measure(np.r_[zeros, x], np.r_[zeros, y]) == pytest.approx(measure(x, y))
    assert ins.knn_overlap(x, np.r_[zeros, x[30:]]) < 90 / 120
    with pytest.raises(ins.InputError, match="no cosine"):
        ins.semantic_displacement(x, 0 * x)


def test_one_pass_gives_every_alpha_and_k():
    x, y, _ = related(0)
    coarse = ins.quantize(x, 1), ins.quantize(y, 1)
    found = measure_all(Pair(*coarse), prepare_anchors((x, y)), largest_k=60, queries=50, seed=3)
    for k in (1, 7, 60):
        assert found["knn_curve"][k - 1] == ins.knn_overlap(*coarse, k=k, queries=50, seed=3)
    for alpha in (0, 2.5):
        expected = ins.eigenspace_instability(*coarse, anchors=(x, y), alpha=alpha)
        assert weighted_residual(found["residuals"], found["strengths"], alpha) == pytest.approx(expected)
    assert overlap_curve(Pair(x, y), 119, 1000, 0)[-1] == 1


@ALL
def test_tensors_are_accepted(name):
    x, y, _ = related(0)
    tensors = torch.tensor(x, requires_grad=True), torch.tensor(y).bfloat16()
    assert getattr(ins, name)(*tensors) == getattr(ins, name)(x, tensors[1].float().numpy())


@ALL
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.ones((119, 8)), "120 and 119 rows"),
        (np.ones(120), "shape"),
        (np.full((120, 8), np.nan), "non-finite value .* row 0"),
        ([["a"]], "real numbers"),
        ([[1, 2], [3]], "not a matrix"),
    ],
)
def test_bad_matrices_are_refused(name, bad, cause):
    with pytest.raises(ins.InputError, match=cause):
        getattr(ins, name)(related(0)[0], bad)


def test_bad_settings_are_refused():
    x, y, _ = related(0)
    for options, cause in [
        ({"k": 0}, "k must"),
        ({"k": 120}, "119 possible"),
        ({"queries": 1.5}, "queries must"),
    ]:
        with pytest.raises(ins.InputError, match=cause):
            ins.knn_overlap(x, y, **options)
    for options, cause in [
        ({"alpha": -1}, "alpha must"),
        ({"anchors": x}, "pair"),
        ({"anchors": (x[1:], y[1:])}, "119"),
    ]:
        with pytest.raises(ins.InputError, match=cause):
            ins.eigenspace_instability(x, y, **options)


def test_import_is_light():
    heavy = {"torch", "gensim", "matplotlib", "plotly", "pandas", "numba", "scipy"}
    code = f"import sys, instability.cli; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("k", [1, 40, 300])
def test_neighbours_are_found_even_if_every_sixteenth_row_is_nearer_than_the_rest(k):
    angles = np.linspace(0, 1.5, 2000) + 1.5 * (np.arange(2000) % 16 > 0)
    found = nearest_neighbours(Matrix(np.c_[np.cos(angles), np.sin(angles)], "x"), np.array([0]), k)
    assert found[0].tolist() == np.argsort(angles)[1 : k + 1].tolist()
