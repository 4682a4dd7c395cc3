"""An embedding as `compare` and `choose` hold it, and the words that two of them share."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, repeat
from typing import Any

import numpy as np

from instability.adapter import Adapter, fit_on_rows
from instability.alignment import rotation_from_cross
from instability.blending import Update
from instability.data.messages import some
from instability.errors import InputError

SCORES = ("cosine", "dot")
_ENTRIES_AT_ONCE = 2**21
# With fewer words a dimension than this, even unrelated embeddings overlap by a tenth.
_AMPLE_WORDS_A_DIMENSION = 10
# A common mean is large if it makes more than this share of the vectors' squared length.
LARGE_MEAN_SHARE = 0.5
# Lengths are uneven if their standard deviation is over this share of their mean. Rounded unit vectors are within it.
_UNEVEN_LENGTHS = 0.01
# A quantized column has no more values than a byte.
_MOST_LEVELS = 256
_SPELLINGS = {
    "Unicode form": lambda word: unicodedata.normalize("NFKC", word),
    "leading zeros": lambda word: re.sub(r"(?<![\d.])0+(?=\d)", "", word),
}


@dataclass(frozen=True, eq=False)
class Side:
    """If the rows are not `named`, their words are their numbers. The last `extra` rows are only a task's texts.

    `score` is how it is searched, if the user or its encoder has said so. `noun` is what a report calls a row.
    """

    name: str
    words: list[str]
    vectors: np.ndarray
    named: bool = True
    extra: int = 0
    score: str | None = None
    noun: str = "word"

    @property
    def dim(self) -> int:
        return self.vectors.shape[1]

    @property
    def saved_rows(self) -> int:
        """A task's texts are left out of a file, unless there are no others."""
        return len(self.words) - self.extra or len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def rows(self, words: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(self.index.__getitem__, words), np.int64, len(words))

    def of(self, words: Sequence[str]) -> np.ndarray:
        return self.vectors[self.rows(words)]

    def facts(self) -> dict[str, Any]:
        return {"name": self.name, "words": len(self.words), "dim": self.dim}

    def _sample(self) -> np.ndarray:
        return self.vectors[:: self.vectors.size // _ENTRIES_AT_ONCE + 1].astype(np.float64)

    @cached_property
    def mean_share(self) -> float:
        """The share of the vectors' squared length that is their common mean."""
        sample = self._sample()
        return float(np.sum(sample.mean(axis=0) ** 2) * len(sample) / (np.vdot(sample, sample) or 1))

    @cached_property
    def has_uneven_lengths(self) -> bool:
        """Whether cosine and inner product rank these vectors differently. Zero vectors do not count."""
        lengths = np.linalg.norm(self._sample(), axis=1)
        lengths = lengths[lengths > 0]
        return bool(lengths.size and lengths.std() > _UNEVEN_LENGTHS * lengths.mean())

    @cached_property
    def is_quantized(self) -> bool:
        """Whether every column repeats a few levels."""
        sample = np.sort(self.vectors[:: len(self.vectors) // (16 * _MOST_LEVELS) + 1], axis=0)
        levels = 1 + np.count_nonzero(sample[1:] != sample[:-1], axis=0).max()
        return bool(levels <= min(_MOST_LEVELS, len(sample) / 2))


def noun_for(ids: Sequence[str]) -> str:
    """What most of the ids look like: a "text", a "word", or else an "item"."""
    sample = ids[:: len(ids) // 1000 + 1]
    for noun, pattern in {"text": r"\S+(\s+\S+){4,}", "word": r"[^\d\s/:]+"}.items():
        if 2 * sum(re.fullmatch(pattern, key.strip()) is not None for key in sample) > len(sample):
            return noun
    return "item"


def slices(rows: int, dim: int) -> Iterator[slice]:
    """Few enough rows at a time that a float64 copy of them is small."""
    step = _ENTRIES_AT_ONCE // dim + 1
    return (slice(start, start + step) for start in range(0, rows, step))


class Shared:
    """The words that two sides share, in the old one's order: all of them, or the given `words`."""

    def __init__(self, old: Side, new: Side, *, words: list[str] | None = None) -> None:
        self.old, self.new = old, new
        wanted = old.words if words is None else words
        rows = np.fromiter(map(new.index.get, wanted, repeat(-1)), np.int64, len(wanted))
        self.words, self.new_rows = list(compress(wanted, (rows >= 0).tolist())), rows[rows >= 0]
        self.old_rows = np.flatnonzero(rows >= 0) if words is None else old.rows(self.words)

    @property
    def frozen_cases(self) -> tuple[str, ...]:
        """How a model of the old vectors can take the new: as they are, only if the dimensions agree."""
        return ("frozen", "aligned", "adapted") if self.old.dim == self.new.dim else ("aligned", "adapted")

    def shuffled(self, seed: int) -> "Shared":
        """The unrelated pair: the same vectors, with the new side's words dealt out at random."""
        random, count = np.random.default_rng(seed), len(self.new.words)
        documents = count - self.new.extra
        order = np.concatenate(
            [random.permutation(documents), documents + random.permutation(self.new.extra)]
        )
        return Shared(
            self.old, replace(self.new, words=[self.new.words[row] for row in order]), words=self.words
        )

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in slices(len(self.words), max(self.old.dim, self.new.dim)):
            x, y = self.old.vectors[self.old_rows[part]], self.new.vectors[self.new_rows[part]]
            yield x.astype(np.float64), y.astype(np.float64)

    def counts(self) -> dict[str, int]:
        shared = len(self.words)
        return {
            "shared": shared,
            "added": len(self.new.words) - shared,
            "removed": len(self.old.words) - shared,
        }

    @cached_property
    def update(self) -> Update:
        return Update(self.old.vectors, self.new.vectors, self.old_rows, self.new_rows)

    @property
    def identical(self) -> bool:
        return self.update.is_unchanged

    @property
    def cross(self) -> np.ndarray:
        """YᵀX, of shape (d_new, d_old)."""
        return self.update.cross

    @cached_property
    def rotation(self) -> np.ndarray:
        """Takes new vectors closest to the old ones."""
        return np.eye(self.old.dim) if self.identical else rotation_from_cross(self.cross)

    @cached_property
    def adapter(self) -> Adapter:
        return fit_on_rows(self.new.vectors, self.old.vectors, self.new_rows, self.old_rows)

    @cached_property
    def length_ratio(self) -> float:
        """How many times as long the new vectors are."""
        old, new = np.sqrt(np.sum([(np.vdot(x, x), np.vdot(y, y)) for x, y in self.blocks()], axis=0))
        return float(new / old) if old and new else 1.0


def near_misses(first: Iterable[str], second: Iterable[str], names: tuple[str, str]) -> list[str]:
    """Notes on ids that each side has to itself, and that would match but for how they were written."""
    first, second, notes = list(first), list(second), []
    for cause, respelt in _SPELLINGS.items() if first and second else ():
        others = {respelt(word): word for word in second}
        if pairs := [(word, others[key]) for word in first if (key := respelt(word)) in others]:
            notes.append(
                f"{len(pairs):,} ids of {names[0]} differ from ids of {names[1]} only in {cause}, such as "
                f"{pairs[0][0]!a:.60} and {pairs[0][1]!a:.60}. Ids are matched as written, so these are not."
            )
    return notes


def measured_words(
    sides: Sequence[Side], top: int, k: int, notes: list[str], required: bool = True
) -> list[str]:
    """The first `top` words of the first side that every side has. Too few give none, unless `required`."""
    first, words, misses = sides[0], sides[0].words, []
    for side in sides[1:]:
        words = [word for word in words if word in side.index]
        own = ([word for word in a.words if word not in b.index] for a, b in ((first, side), (side, first)))
        misses += near_misses(next(own), next(own), (first.name, side.name))
    notes += misses
    dim, rows = max(side.dim for side in sides), f"{first.noun}s"
    least = max(dim, k + 1) + 1
    if len(words) < (least if required else k + 2):
        starts = "; ".join(f"{side.name} has {some(side.words)}" for side in sides[:3])
        raise InputError(
            f"Too few shared {rows}: {len(words):,}, where dimension {dim} needs at least {least:,}. With no more "
            f"{rows} than dimensions, any two embeddings span the same space. {' '.join([f'{starts}.', *misses])}"
        )
    require_pairable(sides, notes)
    for side in sides:
        if np.count_nonzero(side.of(words[: max(top, least)]).any(axis=1)) <= k + 1:
            raise InputError(f"Nearly all the shared {rows} have a zero vector in {side.name}.")
    if len(words) < least:
        notes.append(f"{len(words):,} {rows} are too few for the five measures at dimension {dim}.")
        return []
    if top < least:
        raise InputError(f"top is {top}, but dimension {dim} needs at least {least:,} {rows}.")
    words = words[:top]
    if len(words) < _AMPLE_WORDS_A_DIMENSION * dim:
        notes.append(
            f"{len(words):,} {rows} are few for dimension {dim}: the eigenspace measures and semantic "
            "displacement make any pair look more alike than it is."
        )
    return words


def require_pairable(sides: Sequence[Side], notes: list[str], way_out: str = "with --words") -> None:
    """Rows with no names pair by position, which means nothing once one has been added or taken out."""
    unnamed = [side for side in sides if not side.named]
    if len({len(side.words) for side in unnamed}) > 1:
        counts = ", ".join(f"{side.name} has {len(side.words):,}" for side in unnamed)
        raise InputError(
            f"The rows have no names, and their counts differ: {counts}. Name them {way_out}, to pair them."
        )
    if 0 < len(unnamed) < len(sides):
        names = some([side.name for side in unnamed])
        notes.append(f"The rows of {names} have no names, so their ids are 0, 1, 2 and so on. See --words.")
