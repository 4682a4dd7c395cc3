"""Blending: turn a retrained embedding to the last release, and move each row only part of the way to it.

    released = last + gain × (new × rotation − last)

Most of a row's move is the trainer's noise, which this averages out. A row with news gets a higher gain.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from instability.alignment import rotation_from_cross
from instability.embedding import float_type

GAINS = (0.1, 0.25, 0.5, 1.0)
# A squared move is news as far as it is beyond this many times the usual one.
UNUSUAL = 1.5
# A row's gain is at least this many times the share of its frequency that is new.
RISE_WEIGHT = 2.0
# What is usual depends on a row's length, so rows are set against their own class of length.
_CLASSES, _FEWEST_IN_A_CLASS = 20, 50
_ENTRIES_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class Update:
    """The `last` release (m, d) and a `new` training (n, d). Rows `last_rows[i]` and `new_rows[i]` have one id.

    `counts`, (m,) and (n,), say how often each row occurred in the data of the last training and of the new one.
    """

    last: np.ndarray
    new: np.ndarray
    last_rows: np.ndarray
    new_rows: np.ndarray
    counts: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def appending(cls, last: np.ndarray, new: np.ndarray) -> "Update":
        """For a `new` that has the rows of `last` in their order, and then any others."""
        return cls(last, new, np.arange(len(last)), np.arange(len(last)))

    def _parts(self, rows: int) -> Iterator[slice]:
        step = _ENTRIES_AT_ONCE // self.new.shape[1] + 1
        return (slice(start, start + step) for start in range(0, rows, step))

    def _pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in self._parts(len(self.last_rows)):
            yield self.last[self.last_rows[part]], self.new[self.new_rows[part]]

    @cached_property
    def is_unchanged(self) -> bool:
        return all(np.array_equal(last, new) for last, new in self._pairs())

    @cached_property
    def cross(self) -> np.ndarray:
        """newᵀ last over the shared rows. Shape (d, d)."""
        products = (new.astype(np.float64).T @ last.astype(np.float64) for last, new in self._pairs())
        return sum(products, np.zeros((self.new.shape[1], self.last.shape[1])))

    def aligned(self, rotation: np.ndarray, overwrite: bool = False) -> "Update":
        """The same update with `new` turned, in its own memory if `overwrite`. The methods below are for the result."""
        turned = self.new if overwrite else np.empty(self.new.shape, float_type(self.new))
        for part in self._parts(len(turned)):
            turned[part] = self.new[part] @ rotation.astype(turned.dtype)
        return replace(self, new=turned)

    @cached_property
    def _sizes(self) -> np.ndarray:
        """For each shared row: its squared move, its midpoint's squared length, and 1 if either side is zero."""
        return np.hstack(
            [
                [_squares(new - last), _squares((new + last) / 2), ~(last.any(axis=1) & new.any(axis=1))]
                for last, new in self._pairs()
            ]
        )

    @property
    def moves(self) -> np.ndarray:
        """Each shared row's squared move."""
        return self._sizes[0]

    @cached_property
    def news(self) -> np.ndarray:
        """The least gain that each shared row deserves. A row of zeros is no estimate, so it is not blended."""
        moves, lengths, is_zero = self._sizes
        usual = np.empty(len(moves))
        classes = np.clip(len(moves) // _FEWEST_IN_A_CLASS, 1, _CLASSES)
        for rows in np.array_split(np.argsort(lengths), classes):
            usual[rows] = np.median(moves[rows])
        unusual = np.maximum(_excess(moves, UNUSUAL * usual), is_zero)
        if self.counts is None:
            return unusual
        before, now = (counts / counts.sum() for counts in self.counts)
        return np.clip(RISE_WEIGHT * _excess(now[self.new_rows], before[self.last_rows]), unusual, 1)

    def moved(self, gains: np.ndarray, overwrite: bool = False) -> np.ndarray:
        """The rows of `new`, with each shared one only its share `gains` of the way from `last`. Shape (n, d)."""
        released, held = self.new if overwrite else self.new.copy(), (1 - gains).astype(self.new.dtype)
        for part, (last, new) in zip(self._parts(len(gains)), self._pairs(), strict=True):
            released[self.new_rows[part]] = new - held[part, None] * (new - last)
        return released

    def released(self, gain: float, overwrite: bool = False) -> np.ndarray:
        """Every shared row moves by at least `gain`, and further if it has news."""
        return self.new if gain == 1 else self.moved(np.maximum(gain, self.news), overwrite)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _excess(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The share of `whole` that is beyond `part`, or 0."""
    return np.divide(whole - part, whole, out=np.zeros(len(whole)), where=whole > part)


def aligned_together(updates: Iterable[Update], overwrite: bool = False) -> list[Update]:
    """One rotation turns them all, so that the products of users and items, or of queries and documents, survive."""
    updates = list(updates)
    rotation = rotation_from_cross(np.sum([update.cross for update in updates], 0))
    if all(update.is_unchanged for update in updates):
        rotation = np.eye(len(rotation))  # exactly, so that rounding cannot pass for change
    return [update.aligned(rotation, overwrite) for update in updates]


def gain_against_noise(change: Update, noise: Update) -> float:
    """The lowest gain that leaves the release as near the truth as a fresh training is, if noise is independent.

    Both are aligned. `noise` is between two seeds on the same data.
    """
    whole, part = change.moves.mean(keepdims=True), noise.moves.mean(keepdims=True)
    return max(float(_excess(whole, part)[0]), GAINS[0])
