"""Linear models with Adam and batches of 32 over the paper's grid, on synthetic sentences of SST-2's size."""

import numpy as np
import torch

import instability as ins
from harness import report_speedup, timed
from instability.models.bags import Sentences
from instability.models.linear import Examples, Training, fit_compiled, initial_weights

DIMS, PRECISIONS = (25, 50, 100, 200, 400, 800), (1, 2, 4, 8, 16, 32)
SENTENCES, WORDS = 6920, 10_000
TRAINING = Training(rate=0.001, epochs=30, batch=32, init_seed=0, order_seed=0)


def plain_torch(vectors, padded, labels, examples):
    """The usual model: look the words up in a frozen table, average them, and apply a linear layer."""
    table = torch.tensor(np.vstack([vectors, np.zeros_like(vectors[:1])]))
    bag = torch.nn.EmbeddingBag.from_pretrained(table, mode="mean", padding_idx=WORDS)
    start, layer = initial_weights(2, vectors.shape[1], 0), torch.nn.Linear(vectors.shape[1], 2)
    layer.load_state_dict({"weight": torch.tensor(start[:, :-1]), "bias": torch.tensor(start[:, -1])})
    optimizer = torch.optim.Adam(layer.parameters(), TRAINING.rate)
    for order in examples.orders(TRAINING):
        for rows in torch.tensor(order).split(TRAINING.batch):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(layer(bag(padded[rows])), labels[rows]).backward()
            optimizer.step()
    return layer(bag(padded)).detach().numpy()


def main():
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    lengths, labels = random.integers(2, 37, SENTENCES), random.integers(2, size=SENTENCES)
    tokens = (WORDS ** random.random(lengths.sum())).astype(np.int32) - 1  # Zipf's law
    sentences = Sentences(np.arange(WORDS), tokens, np.r_[0, np.cumsum(lengths)])
    padded = np.full((SENTENCES, lengths.max()), WORDS)
    padded[np.arange(lengths.max()) < lengths[:, None]] = tokens
    examples = Examples.of(labels, np.zeros_like(labels))
    grid = [
        ins.quantize(random.standard_normal((WORDS, dim), np.float32), bits, 2)
        for dim in DIMS
        for bits in PRECISIONS
    ]

    def ours():
        means = map(sentences.means, grid)
        return [fit_compiled(features, examples, TRAINING).logits(features) for features in means]

    seconds, found = timed(ours, repeats=2)
    baseline, expected = timed(
        lambda: [plain_torch(v, torch.tensor(padded), torch.tensor(labels), examples) for v in grid]
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)
    report_speedup("Linear models over the 36-cell grid, against a plain torch loop", baseline, seconds)


if __name__ == "__main__":
    main()
