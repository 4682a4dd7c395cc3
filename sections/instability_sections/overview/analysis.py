"""The sample's sentiment models, word by word. They are linear, so a sentence's score is the mean of its words'."""

from collections.abc import Iterable

import numpy as np

from instability.alignment import align
from instability.data.tokens import tokenize
from instability.quantization import best_clip, quantize
from instability_sections.words.data.sample import Sample


def word_scores(sample: Sample, bits: int) -> np.ndarray:
    """Each word's log odds of "positive", as a sentence of its own. Shape (words, 2): the old model, and the new."""
    clip, sides = best_clip(sample.old, bits), (sample.old, align(sample.new, to=sample.old))
    models = zip(sides, sample.classifiers[bits], strict=True)
    return np.column_stack(
        [quantize(side, bits, clip) @ weights[:-1] + weights[-1] for side, weights in models]
    )


def sentence_scores(sample: Sample, bits: int, texts: Iterable[str]) -> np.ndarray:
    """Punctuation has vectors too, and is left out: a full stop must not change an answer."""
    words = (
        " ".join(token for token in tokenize(text, lowercase=True) if any(map(str.isalnum, token)))
        for text in texts
    )
    return sample.features(word_scores(sample, bits), words)
