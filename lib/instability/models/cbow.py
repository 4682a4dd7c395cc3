"""CBOW with negative sampling, in a kernel of our own: word2vec's steps, with plain or keyed draws."""

import tempfile

import numpy as np

from instability.models.compiled import compiled_exactly
from instability.models.draws import TABLE_SLOTS, mix, sampling_table, uniform, uniform_rows, word_keys
from instability.models.lanes import add_scaled, dot, padded, prefetch
from instability.models.token_ids import LINE_END, file_chunks
from instability.models.word2vec import Corpus

# A token's key is a hash of itself and this many neighbours on each side.
_KEY_REACH = 2
_NEGATIVE_POWER, _LAST_RATE_SHARE = 0.75, 1e-4
# The draws for a chunk are made before its steps, and should still be in the CPU's cache then.
_CHUNK_TOKENS = 2**14
# A word vector is fetched this many steps before it is the centre, which is before most windows reach it.
_LOOK_AHEAD = 16
_ONE = np.float32(1)


def train_compiled_cbow(
    corpus: Corpus,
    dim: int,
    seed: int,
    start: tuple[np.ndarray, np.ndarray] | None = None,
    *,
    epochs: int,
    rate: float,
    window: int,
    negatives: int,
    sample: float,
    keyed: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Word vectors and output vectors, each (n, dim). `start` holds such a pair for the first words, to go on from.

    A token's subsampling, window and negatives follow from its key. That is a hash of its place in the corpus,
    or of the words around it if `keyed`.
    """
    words, counts = list(corpus.counts), np.array(list(corpus.counts.values()), float)
    keys = word_keys(words, seed)
    first = (2 * uniform_rows(keys, dim) - 1) / dim
    inputs, outputs, work = map(padded, (first, np.zeros(first.shape), np.zeros((2, dim))))
    if start is not None:
        inputs[: len(start[0]), :dim], outputs[: len(start[1]), :dim] = start
    rarity = (sample or 1) * counts.sum() / counts
    chances, table = np.sqrt(rarity) + rarity, sampling_table(keys, counts**_NEGATIVE_POWER)
    # The ids wait on disk, so that memory does not grow with the corpus.
    with tempfile.TemporaryFile() as file:
        lengths = [
            file.write(ids.tobytes()) // ids.itemsize
            for ids in file_chunks(corpus.path, words, _CHUNK_TOKENS)
        ]
        done, fall = 0, rate * (1 - _LAST_RATE_SHARE) / (epochs * sum(lengths))
        for epoch_key in word_keys(map(str, range(epochs)), seed):
            file.seek(0)
            for length in lengths:
                ids = np.frombuffer(file.read(4 * length), np.int32)
                if keyed:
                    token_keys = content_keys(ids, keys, epoch_key)
                else:
                    token_keys = mix(epoch_key, np.arange(done, done + length, dtype=np.uint64))
                places, spans, targets = draw_examples(ids, token_keys, chances, table, window, negatives)
                rates = (rate - fall * (done + places)).astype(np.float32)
                cbow_steps(inputs, outputs, spans, targets, rates, work)
                done += length
    return inputs[:, :dim].copy(), outputs[:, :dim].copy()


@compiled_exactly
def content_keys(ids: np.ndarray, keys: np.ndarray, epoch_key: np.uint64) -> np.ndarray:
    """Each token's key, from its own word and the nearest words of its line."""
    found = np.zeros(len(ids), np.uint64)
    for place in range(len(ids)):
        if ids[place] != LINE_END:
            key = mix(epoch_key, keys[ids[place]])
            for direction in (-1, 1):
                for distance in range(1, _KEY_REACH + 1):
                    other = ids[place + direction * distance]
                    key = mix(key, np.uint64(0) if other == LINE_END else keys[other])
                    if other == LINE_END:
                        break
            found[place] = key
    return found


@compiled_exactly
def draw_examples(
    ids: np.ndarray, keys: np.ndarray, chances: np.ndarray, table: np.ndarray, window: int, negatives: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each token that subsampling keeps: its place, its window's start and stop, and its word and negatives."""
    places, spans = np.empty(len(ids), np.int64), np.empty((len(ids), 2), np.int64)
    kept = line_start = 0
    for place in range(len(ids)):
        if ids[place] != LINE_END:
            places[kept] = place
            kept += uniform(keys[place]) < chances[ids[place]]
            continue
        for at in range(line_start, kept):
            reach = 1 + int(uniform(mix(keys[places[at]], np.uint64(0))) * window)
            spans[at, 0], spans[at, 1] = max(at - reach, line_start), min(at + reach + 1, kept)
        line_start = kept
    targets = np.empty((kept, 1 + negatives), np.int32)
    for at in range(kept):
        targets[at, 0] = ids[places[at]]
        # Slots are independent, and adjacent ones cost a single read from memory.
        first = int(uniform(mix(keys[places[at]], np.uint64(1))) * TABLE_SLOTS)
        for k in range(negatives):
            targets[at, 1 + k] = table[(first + k) % TABLE_SLOTS]
    return places[:kept], spans[:kept], targets


@compiled_exactly
def cbow_steps(
    inputs: np.ndarray,
    outputs: np.ndarray,
    spans: np.ndarray,
    targets: np.ndarray,
    rates: np.ndarray,
    work: np.ndarray,
) -> None:
    """A step of SGD for each example, in place. As in word2vec, each context word gets the mean's whole step."""
    mean, change, last = 0, 1, len(targets) - 1  # the first two are rows of `work`
    steps, flat_work = np.empty(targets.shape[1], np.float32), work.reshape(-1)
    for at in range(len(targets)):
        start, stop = spans[at, 0], spans[at, 1]
        if stop - start == 1:
            continue
        prefetch(inputs, targets[min(at + _LOOK_AHEAD, last), 0])
        for entry in range(len(flat_work)):  # much faster than a slice
            flat_work[entry] = 0
        share = _ONE / np.float32(stop - start - 1)
        for other in range(start, at):
            add_scaled(work, mean, inputs, targets[other, 0], share)
        for other in range(at + 1, stop):
            add_scaled(work, mean, inputs, targets[other, 0], share)
        for k in range(len(steps)):
            steps[k] = dot(work, mean, outputs, targets[at, k])
        for k in range(len(steps)):
            prefetch(outputs, targets[min(at + 1, last), k])
            steps[k] = rates[at] * (np.float32(k == 0) - _ONE / (_ONE + np.exp(-steps[k])))
        for k in range(len(steps)):
            if k == 0 or targets[at, k] != targets[at, 0]:
                add_scaled(work, change, outputs, targets[at, k], steps[k])
                add_scaled(outputs, targets[at, k], work, mean, steps[k])
        for other in range(start, at):
            add_scaled(inputs, targets[other, 0], work, change, _ONE)
        for other in range(at + 1, stop):
            add_scaled(inputs, targets[other, 0], work, change, _ONE)
