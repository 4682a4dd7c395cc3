"""How well an embedding fits a text: whether a word lies nearer its context than a word from elsewhere does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from instability.errors import InputError

_CONTEXT_WORDS = 5
# The most frequent words say little about their context.
_SKIPPED_SHARE = 0.01
_FEWEST_EXAMPLES = 90


@dataclass(frozen=True)
class Cloze:
    """For each example: `contexts` (n, 10) of embedding rows, the true row, and a rival that is as frequent."""

    contexts: np.ndarray
    words: np.ndarray
    rivals: np.ndarray

    def wins(self, vectors: np.ndarray) -> np.ndarray:
        """1 where the true word has the higher cosine with its context, 0 where the rival has, and ½ for a tie.

        A word past the last row of `vectors` has a cosine of 0 with everything.
        """
        centred = (vectors - vectors.mean(axis=0)).astype(np.float32)
        unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
        rows = 1 + max(int(self.contexts.max()), int(self.words.max()))
        unit = np.pad(unit, ((0, max(rows - len(unit), 0)), (0, 0)))
        count, width = self.contexts.shape
        ones, starts = np.ones(count * width, np.float32), np.arange(count + 1) * width
        sums = sparse.csr_array((ones, self.contexts.ravel(), starts), (count, len(unit))) @ unit
        return (np.sign(np.einsum("ij,ij->i", sums, unit[self.words] - unit[self.rivals])) + 1.0) / 2


def make_cloze(
    lines: Iterable[Sequence[str]], words: Sequence[str], most: int, wanted: np.ndarray | None = None
) -> Cloze:
    """`words` is the vocabulary, most frequent first. `wanted` marks those that may be asked for."""
    index = {word: row for row, word in enumerate(words) if row >= _SKIPPED_SHARE * len(words)}
    ids = np.fromiter((index[token] for line in lines for token in line if token in index), np.int32)
    places = np.arange(_CONTEXT_WORDS, len(ids) - _CONTEXT_WORDS)
    places = places if wanted is None else places[wanted[ids[places]]]
    if len(places) < _FEWEST_EXAMPLES:
        advice = (
            "use more text or a lower remedy_share" if wanted is None else "use remedy_dates that differ more"
        )
        raise InputError(f"the held-out text has {len(places)} usable words; {advice}")
    random = np.random.default_rng(0)
    centres = np.sort(random.permutation(places)[:most])
    offsets = np.r_[-_CONTEXT_WORDS:0, 1 : _CONTEXT_WORDS + 1]
    return Cloze(ids[centres[:, None] + offsets], ids[centres], random.permutation(ids[centres]))
