"""What scores a release of words, and the recommenders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from instability.errors import InputError

_CONTEXT_WORDS = 5
# The most frequent words say little about their context.
_SKIPPED_SHARE = 0.01
_FEWEST_EXAMPLES = 90
# Of every so many words, two neighbours in frequency trade meanings.
_SWAP_EVERY = 100


@dataclass(frozen=True)
class Cloze:
    """Does a word lie nearer its context than a word from elsewhere does?

    For each example: `contexts` (n, 10) of embedding rows, the true row, and a rival that is as frequent.
    """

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


def make_cloze(lines: Iterable[Sequence[str]], words: Sequence[str], most: int, wanted: np.ndarray) -> Cloze:
    """`words` is the vocabulary, most frequent first. `wanted` holds the rows that may be asked for."""
    index = {word: row for row, word in enumerate(words) if row >= _SKIPPED_SHARE * len(words)}
    ids = np.fromiter((index[token] for line in lines for token in line if token in index), np.int32)
    if len(ids) < _FEWEST_EXAMPLES:
        raise InputError(
            f"the held-out text has {len(ids)} usable words; use more text, or snapshots that differ more"
        )
    places = np.arange(_CONTEXT_WORDS, len(ids) - _CONTEXT_WORDS)
    places = places[np.isin(ids[places], wanted)]
    random = np.random.default_rng(0)
    centres = np.sort(random.permutation(places)[:most])
    offsets = np.r_[-_CONTEXT_WORDS:0, 1 : _CONTEXT_WORDS + 1]
    return Cloze(ids[centres[:, None] + offsets], ids[centres], random.permutation(ids[centres]))


def _swapped_rows(known: int) -> tuple[np.ndarray, np.ndarray]:
    """Some of the first `known` rows, and the partner of each."""
    first = np.arange(known - 2, -1, -_SWAP_EVERY)
    return np.r_[first, first + 1], np.r_[first + 1, first]


def with_swaps(trainings: list[np.ndarray], known: int) -> list[np.ndarray]:
    """A planted change that no count gives away: the trainings, as if some pairs of words had traded places."""
    rows, partners = _swapped_rows(known)
    swapped = [vectors.copy() for vectors in trainings]
    for vectors in swapped:
        vectors[rows] = vectors[partners]
    return swapped


def planted_progress(planted: np.ndarray, plain: np.ndarray, known: int) -> float:
    """The percent of the way to their new meanings that the swapped words have gone. `plain` had no swaps."""
    rows, partners = _swapped_rows(known)
    way = plain[partners] - plain[rows]
    gone, whole = (np.einsum("ij,ij->i", x, way) for x in (planted[rows] - plain[rows], way))
    differ = whole > 0  # at a few bits, two words may be served alike
    return 100 * float(np.mean(gone[differ] / whole[differ])) if differ.any() else 0.0


def train_recommender(
    seen: sparse.csr_matrix, algorithm: str, dim: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The factors of the users and of the items of `seen` (users, items), with `implicit`'s default settings."""
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    kind = AlternatingLeastSquares if algorithm == "als" else BayesianPersonalizedRanking
    model = kind(factors=dim, num_threads=1, random_state=seed)
    model.fit(seen, show_progress=False)
    return model.user_factors, model.item_factors
