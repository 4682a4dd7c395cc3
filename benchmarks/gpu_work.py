"""The work that gpu.py times: one job of each kind that a card can do, on synthetic data and random weights.

Each takes torch's device, or None for the CPU's own path, and a size where 1 is the whole.
"""

# ruff: noqa: E402
import sys
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

for folder in ("lib", "sections", "tool"):
    sys.path.insert(0, str(Path(__file__).parents[1] / folder))

import instability as ins
from instability.machine.device import make_torch_repeatable
from instability.measures import measure_all
from instability.measures.eigenspace import prepare_anchors
from instability.measures.pair import Pair
from instability.models.bags import look_up

# Only the sections' models run here. Their __init__ files declare the study, which needs packages that the image lacks.
for declaration in Path(__file__).parents[1].glob("sections/instability_sections/*/__init__.py"):
    section = ModuleType(f"instability_sections.{declaration.parent.name}")
    section.__path__ = [str(declaration.parent)]
    sys.modules[section.__name__] = section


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


@cache
def checkpoint(size):
    """A temporary folder with a BERT of three layers and heads of 8 or 64, as a published one is saved."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer, logging

    logging.disable_progress_bar()
    make_torch_repeatable()
    folder, width = TemporaryDirectory(), 384 if size > 0.1 else 48
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *map(str, range(1000))]
    BertTokenizer({piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder.name)
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": 6}
    BertForMaskedLM(BertConfig(vocab_size=len(pieces), num_hidden_layers=3, **sizes)).save_pretrained(
        folder.name
    )
    return folder, width


def texts(size):
    random = np.random.default_rng(0)
    return [
        " ".join(map(str, random.integers(1000, size=random.integers(20, 28))))
        for _ in range(scaled(1000, size))
    ]


def tagger(device, size, crf=False):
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
    shape = {"hidden": scaled(256, size), "layers": 1, "word_dropout": 0, "locked_dropout": 0, "crf": crf}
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


def cut_and_settled(device, size, bfloat16=False):
    from instability_sections.bert.models.network import Masking, settle
    from instability_sections.bert.models.published import cut_bert

    (folder, width), device = checkpoint(size), device or "cpu"
    model, shape = cut_bert(Path(folder.name), width // 2, 2, 64, 0, device, bfloat16)
    text, masking = np.arange(50_000) % 997 + 5, Masking(scaled(16, size), 64, 0.15, shape["pieces"])
    return np.array(settle(model, text, masking, scaled(20, size), 3e-4, -np.inf, 2, device))


def layers(device, size):
    from instability_sections.bert.models.layers import layer_states

    batches = layer_states(Path(checkpoint(size)[0].name), texts(size), device or "cpu", 2)
    return np.concatenate([states.mean(axis=1) for _, (states,) in batches])


def encoder(device, size):
    from instability.models.encoder import Encoder

    make_torch_repeatable()
    return Encoder(Path(checkpoint(size)[0].name), device or "cpu").encode(texts(size))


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

    documents, queries = pair(scaled(100_000, size), 384)
    return nearest(queries[: scaled(1000, size)], documents, 10, device).ravel()


# The share of values that may differ by more than a relative and an absolute tolerance. Training amplifies rounding.
CHECKS = {
    "Tradeoff: a tagger": (tagger, 0.01, 0, 0),
    "Theory: the dense formula and regressions": (theory, 0, 1e-6, 1e-9),
    "Measures and selection: all five": (measures, 0, 1e-4, 1e-9),
    "Graphs: TransE's training": (transe_training, 0, 1e-2, 0),
    "Graphs: ranking": (transe_ranking, 0.01, 0, 0),
    "BERT: pre-training from nothing": (bert, 0, 1e-2, 0),
    "BERT: cutting a checkpoint and settling it": (cut_and_settled, 0, 1e-2, 0),
    "BERT: the same in bfloat16": (partial(cut_and_settled, bfloat16=True), 0, 5e-2, 0),
    "BERT: a published model's layer": (layers, 0, 0, 1e-3),
    "Encoders: sentence vectors": (encoder, 0, 0, 1e-3),
    "Robustness: the CNN": (cnn, 0.1, 0, 0),
    "Robustness: a tagger with a CRF": (partial(tagger, crf=True), 0.01, 0, 0),
    "Search: the ten nearest": (search, 0.01, 0, 0),
}
