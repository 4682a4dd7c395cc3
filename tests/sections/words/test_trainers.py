import numpy as np
import pytest
import torch

import synthetic
from instability.errors import InputError
from instability_sections.words.models.cooccurrence import count_cooccurrences
from instability_sections.words.models.factorize import (
    count_entries,
    glove_epoch,
    mc_epoch,
    ppmi_entries,
    stanford_glove_epoch,
    train_mc,
)
from instability_sections.words.protocol.embeddings import WordJobs

LINES = [line.split() for line in synthetic.corpus_text(40).splitlines()]
WORDS = sorted({word for line in LINES for word in line})[::2]


def dense_counts(window):
    counts = np.zeros((len(WORDS), len(WORDS)))
    for line in LINES:
        ids = [WORDS.index(word) for word in line if word in WORDS]
        for i, first in enumerate(ids):
            for j, second in enumerate(ids):
                if 0 < abs(i - j) <= window:
                    counts[first, second] += 1 / abs(i - j)
    return counts


@pytest.mark.parametrize("chunk", [30, 10**6])
def test_counts_equal_a_plain_loop(chunk):
    np.testing.assert_allclose(
        count_cooccurrences(LINES, WORDS, 4, chunk).toarray(), np.triu(dense_counts(4))
    )


def as_dense(entries):
    matrix = np.zeros((len(WORDS), len(WORDS)))
    np.add.at(matrix, (entries.rows, entries.columns), entries.values)
    return matrix


def test_entries_are_the_counts_and_their_positive_pmi():
    counts, upper = dense_counts(4), count_cooccurrences(LINES, WORDS, 4)
    ratio = counts * counts.sum() / np.outer(counts.sum(1), counts.sum(1))
    np.testing.assert_allclose(
        as_dense(ppmi_entries(upper, 0, 0)), np.triu(np.log(np.maximum(ratio, 1))), atol=1e-6
    )
    np.testing.assert_allclose(as_dense(count_entries(upper, 0.9, 0)), counts * (counts >= 0.9), atol=1e-6)


def toy_entries(random, count=23, words=6):
    rows, columns = random.integers(words, size=(2, count), dtype=np.int32)
    return rows, columns, random.uniform(0, 2, count).astype(np.float32)


# Among 6 words nearly every entry shares a row with another of its batch; among 30, about half do.
@pytest.mark.parametrize("words", [6, 30])
@pytest.mark.parametrize(("batch", "dim"), [(1, 3), (1, 16), (1, 39), (5, 9), (5, 39), (23, 16), (40, 16)])
def test_an_mc_epoch_equals_autograd(batch, dim, words):
    random = np.random.default_rng(0)
    rows, columns, targets = toy_entries(random, words=words)
    vectors = random.normal(0, 1.5 / dim**0.5, (words, dim)).astype(np.float32)
    expected = torch.tensor(vectors, requires_grad=True)
    optimizer = torch.optim.SGD([expected], 0.03)
    for step in torch.arange(len(targets)).split(batch):
        i, j, target = (torch.tensor(values)[step] for values in (rows, columns, targets))
        optimizer.zero_grad()
        (((expected[i] * expected[j]).sum(1) - target) ** 2).mean().backward()
        optimizer.step()
    mc_epoch(vectors, rows, columns, targets, np.float32(0.03), batch)
    np.testing.assert_allclose(vectors, expected.detach(), atol=1e-5)


def test_a_glove_epoch_equals_autograd():
    random = np.random.default_rng(0)
    rows, columns, targets = toy_entries(random)
    weights, model = (
        random.random(len(rows), np.float32),
        random.normal(0, 0.5, (2, 6, 10)).astype(np.float32),
    )
    expected = torch.tensor(model, requires_grad=True)
    optimizer = torch.optim.Adagrad([expected], 0.1, initial_accumulator_value=1)
    for i, j, target, weight in zip(rows, columns, targets.tolist(), weights.tolist(), strict=True):
        word, context = expected[0, i], expected[1, j]
        optimizer.zero_grad()
        (0.5 * weight * (word[:-1] @ context[:-1] + word[-1] + context[-1] - target) ** 2).backward()
        optimizer.step()
    glove_epoch(model, np.ones_like(model), rows, columns, targets, weights, np.float32(0.1))
    np.testing.assert_allclose(model, expected.detach(), atol=1e-5)


def test_stanfords_glove_sums_the_squares_of_its_steps_and_divides_by_the_earlier_sum():
    model, squares = np.array([[[2, 0]], [[3, 0]]], np.float32), np.full((2, 1, 2), 4, np.float32)
    at, ones = np.zeros(1, np.int32), np.ones(1, np.float32)
    stanford_glove_epoch(model, squares, at, at, ones, ones, np.float32(0.1))
    # The error is 2 × 3 − 1, so the steps are 0.5 times 3, 2 and, for the biases, 1.
    np.testing.assert_allclose(model.ravel(), [2 - 1.5 / 2, -0.5 / 2, 3 - 1 / 2, -0.5 / 2], rtol=1e-5)
    np.testing.assert_allclose(squares.ravel(), [4 + 1.5**2, 4.25, 5, 4.25], rtol=1e-5)


@pytest.mark.parametrize("dim", [3, 15, 16, 39])
def test_an_epoch_of_stanfords_glove_equals_a_plain_loop_at_any_width(dim):
    random = np.random.default_rng(0)
    rows, columns, targets = toy_entries(random)
    weights = random.random(len(rows), np.float32)
    model = random.normal(0, 0.3, (2, 6, dim + 1)).astype(np.float32)
    squares, expected, sums = np.ones_like(model), model.astype(float), np.ones(model.shape)
    for i, j, target, weight in zip(rows, columns, targets, weights, strict=True):
        pair = [0, 1], [i, j]
        word, context = expected[pair]
        error = word[:-1] @ context[:-1] + word[-1] + context[-1] - target
        steps = 0.1 * weight * error * np.array([[*context[:-1], 1], [*word[:-1], 1]])
        expected[pair] -= steps / np.sqrt(sums[pair])
        sums[pair] += steps**2
    stanford_glove_epoch(model, squares, rows, columns, targets, weights, np.float32(0.1))
    np.testing.assert_allclose(model, expected, atol=1e-5)
    np.testing.assert_allclose(squares, sums, atol=1e-5)


def test_divergence_is_named():
    with pytest.raises(InputError, match="diverged in epoch 1; lower mc_rate"):
        train_mc(
            count_cooccurrences(LINES, WORDS, 4),
            8,
            0,
            epochs=2,
            rate=50,
            batch=1,
            decay_epochs=1,
            tolerance=0,
            floor=0,
        )


def test_every_algorithm_finds_the_topics(tiny_study):
    study = tiny_study(fasttext_epochs=3, fasttext_sample=0.01)
    jobs = WordJobs(study.params)
    embeddings = {algorithm: jobs.old(algorithm, 8, 0) for algorithm in ("cbow", "glove", "mc", "fasttext")}
    study.run(embeddings.values())
    topics = np.array([word[0] for word in study.result(jobs.vocabulary)["words"]])
    for algorithm, job in embeddings.items():
        vectors = study.result(job)["vectors"]
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        nearest = np.argmax(unit @ unit.T - 2 * np.eye(len(unit)), axis=1)
        assert np.mean(topics[nearest] == topics) > 0.6, algorithm  # chance is 0.25
