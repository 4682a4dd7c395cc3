"""Ways to make a new embedding, or the model on it, disagree less with the old one at the same memory.

The names in `__all__` are public. The book's chapter measures what each gains and costs.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from instability.embedding import Embedding, as_matrix, float_type, real_number, shared_rows, whole_number
from instability.errors import InputError
from instability.quantization import (
    FULL_PRECISION,
    STICKY_MARGIN,
    checked_bits,
    decode,
    encode,
    encode_sticky,
    quantize,
)

__all__ = ["distillation_targets", "sticky_quantize", "train_keyed", "warm_start"]


def sticky_quantize(new: Any, old: Any, bits: int, clip: float, margin: float = STICKY_MARGIN) -> Any:
    """Quantize `new`, but keep the level of `old` wherever `new` is within `margin` steps of that level.

    `old` is the last release, quantized with the same `bits` and `clip`. `new` is aligned to it and has its
    shape. A margin of 0.5 is plain rounding, and 32 bits leaves `new` unchanged. Two `Embedding`s are matched
    by word, and give an `Embedding` of the words of `new`, in which those that `old` lacks are plainly rounded.
    """
    if isinstance(new, Embedding) and isinstance(old, Embedding):
        (rows, old_rows), vectors = shared_rows(new, old), as_matrix(new.vectors, "new")
        rounded = quantize(vectors, bits, clip)
        rounded[rows] = sticky_quantize(
            vectors[rows], as_matrix(old.vectors, "old")[old_rows], bits, clip, margin
        )
        return Embedding(new.words, rounded)
    new, old, bits = as_matrix(new, "new"), as_matrix(old, "old"), checked_bits(bits)
    clip, margin = real_number(clip, "clip"), real_number(margin, "margin")
    if new.shape != old.shape:
        raise InputError(f"new and old must have one shape, but have {new.shape} and {old.shape}")
    if bits == FULL_PRECISION:
        return new.astype(float_type(new))
    return decode(
        encode_sticky(new, encode(old, bits, clip), bits, clip, margin), bits, clip, float_type(new)
    )


def distillation_targets(labels: Any, old_probabilities: Any, weight: float = 0.5) -> np.ndarray:
    """Soft targets (n, classes) for the new model: `weight` of the old model's view, and the rest on the label.

    `labels` are class numbers. `old_probabilities` is what the old model gives the same training examples.
    """
    old, weight = as_matrix(old_probabilities, "old_probabilities"), real_number(weight, "weight")
    labels = np.asarray(labels)
    if weight > 1:
        raise InputError(f"weight must be from 0 to 1, not {weight}")
    if old.min() < 0 or not np.allclose(old.sum(axis=1), 1, atol=1e-2):
        raise InputError("each row of old_probabilities must sum to 1; apply softmax to logits first")
    if (
        labels.shape != (len(old),)
        or labels.dtype.kind not in "iu"
        or not 0 <= labels.min() <= labels.max() < old.shape[1]
    ):
        raise InputError(f"labels must be {len(old)} class numbers from 0 to {old.shape[1] - 1}")
    targets = weight * old.astype(float_type(old))
    targets[np.arange(len(labels)), labels] += 1 - weight
    return targets


def warm_start(
    old: Embedding,
    corpus: str | Path | Sequence[str | Path],
    *,
    outputs: Any = None,
    epochs: int = 1,
    rate: float = 0.01,
    window: int = 15,
    sample: float = 1e-3,
    lowercase: bool = True,
    seed: int = 0,
    min_count: int | None = None,
) -> Embedding:
    """Go on training the CBOW embedding `old` on the text files or folders `corpus`.

    The words stay the same, but for new ones that occur `min_count` times, if that is given. They come last.
    `outputs` is the old model's output layer (`syn1neg` in gensim), with the shape of `old.vectors`. Without
    it, a first pass learns one while the word vectors are held still.
    """
    from instability.models.cbow import train_compiled_cbow
    from instability.models.word2vec import Corpus, frequent_words, learn_outputs

    if not isinstance(old, Embedding) or len(set(old.words)) < len(old.words):
        raise InputError("old must be an Embedding with no repeated word, such as `load` returns")
    vectors = as_matrix(old.vectors, "old.vectors")
    if outputs is not None and (outputs := as_matrix(outputs, "outputs")).shape != vectors.shape:
        raise InputError(f"outputs must have the shape {vectors.shape}, not {outputs.shape}")
    settings: dict[str, Any] = {
        "window": whole_number(window, "window", 1),
        "sample": real_number(sample, "sample"),
        "negatives": 5,
    }
    epochs, rate, seed = (
        whole_number(epochs, "epochs", 1),
        real_number(rate, "rate"),
        whole_number(seed, "seed", 0),
    )
    min_count = None if min_count is None else whole_number(min_count, "min_count", 1)
    with _tokenized(corpus, lowercase) as (tokens, counts):
        if not any(word in counts for word in old.words):
            raise InputError("no word of the embedding occurs in the corpus")
        if outputs is None:
            outputs = learn_outputs(Corpus.of(tokens, counts, old.words), vectors, seed, **settings)
        words = list(dict.fromkeys([*old.words, *(frequent_words(counts, min_count) if min_count else ())]))
        text = Corpus.of(tokens, counts, words)
        trained = train_compiled_cbow(
            text, vectors.shape[1], seed, (vectors, outputs), epochs=epochs, rate=rate, **settings
        )[0]
    return _converged(words, trained)


def train_keyed(
    text: str | Path | Sequence[str | Path],
    dim: int = 100,
    seed: int = 0,
    *,
    epochs: int = 3,
    rate: float = 0.05,
    window: int = 15,
    sample: float = 1e-3,
    min_count: int = 5,
    lowercase: bool = True,
) -> Embedding:
    """Train CBOW from scratch on the files or folders `text`, so that a similar text gives a similar embedding.

    Each random draw is a hash of `seed` and of the words that it concerns. Keep the seed, the settings and the
    order of the documents from one release to the next. Every word that occurs `min_count` times gets a
    vector, the most frequent first.
    """
    from instability.models.cbow import train_compiled_cbow
    from instability.models.word2vec import Corpus, frequent_words

    dim, seed = whole_number(dim, "dim", 1), whole_number(seed, "seed", 0)
    min_count = whole_number(min_count, "min_count", 1)
    settings: dict[str, Any] = {
        "epochs": whole_number(epochs, "epochs", 1),
        "rate": real_number(rate, "rate"),
        "window": whole_number(window, "window", 1),
        "sample": real_number(sample, "sample"),
        "negatives": 5,
    }
    with _tokenized(text, lowercase) as (tokens, counts):
        words = frequent_words(counts, min_count)
        if len(words) < 2:
            raise InputError(
                f"the text has {len(words)} words that occur {min_count} times; use more text or a lower min_count"
            )
        trained = train_compiled_cbow(Corpus.of(tokens, counts, words), dim, seed, keyed=True, **settings)[0]
    return _converged(words, trained)


@contextmanager
def _tokenized(text: Any, lowercase: bool) -> Iterator[tuple[Path, Counter[str]]]:
    """A temporary file of the tokens in some files or folders, and their counts."""
    from instability.data.corpora import file_lines, write_tokens
    from instability.data.sources import Folders, UserFiles

    try:
        paths = [Path(path) for path in ([text] if isinstance(text, str | Path) else text)]
    except TypeError:
        raise InputError("the text must be given as a file or a folder, or as a list of them") from None
    with tempfile.TemporaryDirectory() as folder:
        tokens, files = Path(folder) / "tokens.txt", UserFiles(paths, Folders(Path(folder))).fetch()
        yield tokens, write_tokens(chain.from_iterable(map(file_lines, files)), tokens, (0, 1), 0, lowercase)


def _converged(words: Sequence[str], vectors: np.ndarray) -> Embedding:
    if not np.isfinite(vectors).all():
        raise InputError("training diverged; lower rate")
    return Embedding(list(words), vectors)
