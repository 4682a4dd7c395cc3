"""Each section's work on CUDA and on the CPU: do they agree, does CUDA repeat itself, and how much faster is it?

The data is synthetic. It runs on a stock torch image with numba, SciPy and transformers, with nothing installed
or downloaded. `--device cpu` rehearses it on torch's CPU device.
"""

import argparse
import sys
import time
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("lib", "sections", "tool"))

import instability as ins
from instability.machine.device import resolve_device
from instability.measures import measure_all
from instability.measures.eigenspace import prepare_anchors
from instability.measures.pair import Pair
from instability.models.bags import look_up
from instability.models.linear import Examples, Training, fit_compiled

# Only the sections' models run here. Their __init__ files declare the study, which needs packages that the image lacks.
for declaration in Path(__file__).parents[1].glob("sections/instability_sections/*/__init__.py"):
    section = ModuleType(f"instability_sections.{declaration.parent.name}")
    section.__path__ = [str(declaration.parent)]
    sys.modules[section.__name__] = section


# Each check takes torch's device, or None for the CPU's own path, and a size where 1 is the whole.


@cache
def pair(words, dim):
    shared, old, new = np.random.default_rng(dim).standard_normal((3, words, dim), np.float32)
    spectrum = (np.arange(1, dim + 1) ** -0.5).astype(np.float32)
    return (shared + 0.3 * old) * spectrum, (shared + 0.3 * new) * spectrum


def scaled(count, size):
    return max(round(count * size), 2)


@cache
def sentences(size):
    """Sentences of 60 words, each word's class, and the splits. A sentence's label is its commoner class."""
    random = np.random.default_rng(0)
    texts = [random.integers(60, size=2 * random.integers(4, 8) + 1) for _ in range(scaled(6000, size))]
    found = look_up([list(map(str, text)) for text in texts], list(map(str, range(60))))
    labels = np.array([np.mean(text % 2) > 0.5 for text in texts], np.int64)
    vectors = np.c_[np.arange(60) % 2 - 0.5, 0.1 * random.standard_normal((60, 99))].astype(np.float32)
    return found, vectors[found.rows], labels, np.arange(len(texts)) % 5 % 3


def linear_models(device, size):
    from instability_sections.words.models.linear_torch import fit_batched

    whole = pair(scaled(9000, size), 800)[0]
    features = [
        ins.quantize(whole[:, :dim], bits, 1)
        for dim in (25, 50, 100, 200, 400, 800)
        for bits in (1, 2, 4, 8, 16, 32)
    ]
    examples = Examples.of((whole[:, :9].sum(axis=1) > 0).astype(int), np.arange(len(whole)) % 10 // 9, True)
    training = Training(0.001, scaled(50, size), 32, 0, 0, "best")
    models = (
        fit_batched(features, examples, training, device)
        if device
        else [fit_compiled(f, examples, training) for f in features]
    )
    return np.concatenate([model.predict(matrix) for model, matrix in zip(models, features, strict=True)])


def tagger(device, size):
    from instability_sections.words.models.tagger import TaggedSentences, train_tagger

    found, vectors, _, splits = sentences(size)
    data = TaggedSentences(found, found.rows[found.tokens] % 2, ["B-X", "O"], splits)
    settings = {
        "rate": 0.01,
        "optimizer": "adam",
        "epochs": 3,
        "batch": 32,
        "patience": 3,
        "anneal": 0.5,
        "min_rate": 0,
    }
    shape = {"hidden": scaled(256, size), "layers": 1, "word_dropout": 0, "locked_dropout": 0, "crf": False}
    return train_tagger(vectors, data, 0, device or "cpu", clip_norm=5, **settings, **shape)


def theory(device, size):
    from instability_sections.theory import models as proposition

    x, y = pair(scaled(2500, size), scaled(200, size))
    labels = proposition.draw_labels(
        **vars(prepare_anchors((x, y))), alpha=3, draws=scaled(1000, size), seed=0
    )
    dense = proposition.dense_instability(x, y, proposition.dense_covariance((x, y), 3, device), device)
    return np.r_[
        dense, [proposition.squared_gaps(x, y, labels, ridge, device).mean() for ridge in (0, 0.1, 10)]
    ]


def measures(device, size):
    words, found = scaled(10_000, size), []
    anchors = prepare_anchors(pair(words, scaled(800, size)), device)
    for bits in (1, 4, 32):
        x, y = (ins.quantize(side, bits, 0.5) for side in pair(words, scaled(400, size)))
        found += measure_all(Pair(x, y, device), anchors, scaled(1000, size), 1000, 0).values()
    return np.concatenate([values.ravel() for values in found])


@cache
def graph(size):
    entities = scaled(15_000, size)
    return entities, np.random.default_rng(0).integers(
        [entities, 50, entities], size=(scaled(480_000, size), 3), dtype=np.int32
    )


def transe_training(device, size):
    from instability_sections.kge.models.transe import initial_model, sgd_steps

    entities, triples = graph(size)
    steps = sgd_steps(triples, entities, 0, rate=0.001, margin=1, batches=100, device=device)
    model = steps(initial_model(entities, 50, scaled(400, size), 0), range(scaled(10, size))).normalised()
    return np.array([model.distances(part).mean() for part in np.array_split(triples[:20_000], 4)])


def transe_ranking(device, size):
    from instability_sections.kge.models.links import rank_triples
    from instability_sections.kge.models.transe import TransE, initial_model

    entities, triples = graph(size)
    model = TransE(
        *(ins.quantize(m, 2) for m in vars(initial_model(entities, 50, scaled(400, size), 0)).values())
    )
    return 2 * np.ravel(
        list(vars(rank_triples(model, triples[: scaled(10_000, size)], triples, device)).values())
    )


def bert(device, size):
    from instability_sections.bert.models.network import Masking, new_bert, pretrain

    model = new_bert(2000, 16 * scaled(12, size), 3, 48, 0, 0, device or "cpu")
    curve, loss = pretrain(
        model,
        np.arange(50_000) % 997 + 5,
        Masking(16, 48, 0.15, 2000),
        scaled(60, size),
        3e-4,
        0,
        device or "cpu",
    )
    return np.r_[loss, [value for _, value in curve]]


def cnn(device, size):
    from instability_sections.robustness.models import train_classifier

    found, vectors, labels, splits = sentences(size)
    settings = {"kind": "cnn", "rate": 0.001, "epochs": 4, "batch": 32, "most_sentences": 0}
    return train_classifier(
        vectors,
        found,
        labels,
        splits,
        0,
        device or "cpu",
        **settings,
        widths=(3, 4, 5),
        channels=100,
        dropout=0,
    )


def search(device, size):
    from instability.nearest import nearest

    documents, queries = pair(scaled(200_000, size), 384)
    return nearest(queries[: scaled(1000, size)], documents, 10, device).ravel()


# The share of values that may differ by more than the relative tolerance. Training amplifies rounding.
CHECKS = {
    "Tradeoff: 36 linear models": (linear_models, 0.01, 0),
    "Tradeoff: a tagger": (tagger, 0.01, 0),
    "Theory: the dense formula and regressions": (theory, 0, 1e-6),
    "Measures and selection: all five": (measures, 0, 1e-4),
    "Graphs: TransE's training": (transe_training, 0, 1e-2),
    "Graphs: ranking": (transe_ranking, 0.01, 0),
    "BERT: pre-training": (bert, 0, 1e-2),
    "Robustness: the CNN": (cnn, 0.1, 0),
    "Search: the ten nearest": (search, 0.01, 0),
}


def timed(check, device, size):
    started = time.perf_counter()
    return check(device, size), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=float, default=1, help="scales the work")
    options, failed = parser.parse_args(), False
    device = resolve_device(options.device)
    print(f"| Work | One CPU thread | {device} | Speed-up | Differs from the CPU | Differs when run again |")
    print("|---" * 6 + "|")
    for name, (check, most, tolerance) in CHECKS.items():
        with threadpool_limits(1):
            check(None, min(options.size, 0.02))  # imports and compilation
            expected, baseline = timed(check, None, options.size)
            first, (again, seconds) = check(device, options.size), timed(check, device, options.size)
        apart, unsteady = np.mean(~np.isclose(first, expected, tolerance, 1e-9)), np.mean(first != again)
        is_bad = apart > most or unsteady > 0
        failed |= is_bad
        times = f"{baseline:.3g} s | {seconds:.3g} s | {baseline / seconds:.1f}×"
        verdict = " FAILED" if is_bad else ""
        print(f"| {name} | {times} | {apart:.2%} | {unsteady:.2%} |{verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ins.InputError as error:
        sys.exit(f"Error: {error}")
