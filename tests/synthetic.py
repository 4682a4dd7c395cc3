"""Synthetic text for the tests: four topics, each with words of its own."""

import numpy as np

TOPICS, WORDS_A_TOPIC = 4, 80


def word(topic, rank):
    return f"{'abcd'[topic]}{rank}"


def sentence(random, topic, length, purity=0.7):
    topics = np.where(random.random(length) < purity, topic, random.integers(TOPICS, size=length))
    ranks = (random.random(length) ** 1.5 * WORDS_A_TOPIC).astype(int)
    return [word(t, r) for t, r in zip(topics, ranks, strict=True)]


def corpus_text(lines=1200, seed=0):
    random = np.random.default_rng(seed)
    return "".join(" ".join(sentence(random, line % TOPICS, 25)) + "\n" for line in range(lines))


def labelled_rows(count=1000, classes=2):
    random = np.random.default_rng(1)
    return [(" ".join(sentence(random, i % classes, 6, 0.35)), f"topic {i % classes}") for i in range(count)]


def conll_text(count, seed):
    """The words of the first topic are people, and those of the second are places."""
    random, tags = np.random.default_rng(seed), {"a": "B-PER", "b": "B-LOC"}
    sentences = (sentence(random, 3, random.integers(4, 7), 0.2) for _ in range(count))
    return "\n".join("".join(f"{w} {tags.get(w[0], 'O')}\n" for w in words) for words in sentences)


def triples_text():
    """Places on a 12 × 12 grid, and the steps between them."""
    steps = {"east": (1, 0), "north": (0, 1), "north-east": (1, 1), "far east": (2, 0)}
    moves = [
        (x, y, name, x + dx, y + dy) for x in range(12) for y in range(12) for name, (dx, dy) in steps.items()
    ]
    return "".join(f"{x},{y}\t{name}\t{u},{v}\n" for x, y, name, u, v in moves if max(u, v) < 12)


def write_inputs(folder):
    (folder / "graph.tsv").write_text(triples_text())
    (folder / "corpus.txt").write_text(corpus_text())
    # The markup must reach the pages as text.
    rows = "".join(f"{text} <b>$x$</b>,{label}\n" for text, label in labelled_rows())
    (folder / "topics.csv").write_text(f"text,label\n{rows}")
    (folder / "entities").mkdir()
    for seed, (split, count) in enumerate({"train": 400, "valid": 80, "test": 80}.items()):
        (folder / "entities" / f"{split}.txt").write_text(conll_text(count, seed))
