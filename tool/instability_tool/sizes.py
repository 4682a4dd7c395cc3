"""The sizes that `choose` ranks: a pair for each dimension, given or derived, aligned, with clip values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from instability.alignment import Frame, Recipe, rotation_from_cross
from instability.embedding import unit_rows
from instability.errors import InputError
from instability.quantization import best_clips, quantize
from instability_tool.distances import SEED
from instability_tool.sides import Shared, Side, slices

PRECISIONS = (1, 2, 4, 8, 16, 32)
# Beyond this ratio of lengths, the old side's levels no longer suit the new one.
MOST_LENGTH_RATIO = 2
_CLIP_ENTRIES, _SAMPLE_ENTRIES = 2**22, 2**23


@dataclass(frozen=True, eq=False)
class Size:
    """`to_old` and `to_new` take the two sides of `shared` to one space, where they are rounded.

    A release that follows another is not plainly rounded. It has each side's vectors as `stored`, by age.
    """

    shared: Shared
    to_old: Frame
    to_new: Frame
    bits: int
    old_clip: float
    new_clip: float
    stored: Mapping[str, np.ndarray] | None = None

    @property
    def dim(self) -> int:
        return self.to_old.rotation.shape[1]

    def side(self, age: str) -> tuple[Side, Frame, float]:
        if age == "old":
            return self.shared.old, self.to_old, self.old_clip
        return self.shared.new, self.to_new, self.new_clip

    def rounded(self, age: str, rows: np.ndarray) -> np.ndarray:
        if self.stored:
            return self.stored[age][rows]
        side, frame, clip = self.side(age)
        return quantize(frame(side.vectors[rows]), self.bits, clip)


def clip_sample(side: Side, frame: Frame) -> np.ndarray:
    """Evenly spaced rows: all of them, unless the side is large."""
    return frame(side.vectors[:: len(side.words) * frame.rotation.shape[1] // _CLIP_ENTRIES + 1])


def needs_scaling(pair: Shared) -> bool:
    return max(pair.length_ratio, 1 / pair.length_ratio) > MOST_LENGTH_RATIO


def _check_given(pairs: Sequence[Shared]) -> None:
    for pair in pairs:
        if pair.old.dim != pair.new.dim:
            raise InputError(
                f"{pair.old.name} has dimension {pair.old.dim} and {pair.new.name} has {pair.new.dim}. "
                "List each old embedding, then the new one of the same dimension."
            )
        if sum(other.old.dim == pair.old.dim for other in pairs) > 1:
            raise InputError(f"Two pairs have dimension {pair.old.dim}. Give one pair for each dimension.")


def sizes_to_try(
    pairs: Sequence[Shared], budget: int, derive: str | None, fixed: tuple[int, int] | None, for_search: bool
) -> dict[Shared, dict[int, set[int]]]:
    """For each of `pairs`, the widest first, the precisions of each of its dimensions. `fixed` is among them."""
    if derive:
        by_dim = dict.fromkeys(_derived_dimensions(pairs[0], budget, fixed, for_search), pairs[0])
    else:
        _check_given(pairs)
        by_dim = {pair.old.dim: pair for pair in pairs if pair.old.dim <= budget}
    if not by_dim:
        raise InputError(f"Nothing fits in {budget} bits a word: the least dimension is {pairs[-1].old.dim}.")
    grid = {(dim, bits) for dim in by_dim for bits in PRECISIONS if dim * bits <= budget}
    # In search quality decides, so a size that could have both more dimensions and more bits is left out.
    if for_search:
        could_be_wider = {(dim, bits) for dim, bits in grid for d, b in grid if d > dim and b == bits}
        could_be_finer = {(dim, bits) for dim, bits in grid for d, b in grid if d == dim and b > bits}
        grid -= could_be_wider & could_be_finer
    if fixed:
        if fixed[0] not in by_dim:
            raise InputError(
                f"These embeddings do not give dimension {fixed[0]}; they give {sorted(by_dim)}."
            )
        grid.add(fixed)
    return {
        pair: {dim: {bits for d, bits in grid if d == dim} for dim in by_dim if by_dim[dim] is pair}
        for pair in pairs
    }


def _derived_dimensions(
    pair: Shared, budget: int, fixed: tuple[int, int] | None, for_search: bool
) -> list[int]:
    """The largest that fits at each precision."""
    widest, least = min(pair.old.dim, pair.new.dim), 1
    if for_search:
        # An index needs no more of the old side than its own dimensions. In one dimension every cosine is 1 or −1.
        widest, least = pair.new.dim, min(budget, 2)
    fitting = [budget // bits for bits in PRECISIONS if bits * least <= budget]
    if fixed:
        fitting.append(fixed[0])
    return sorted({min(dim, widest) for dim in fitting})


def sizes_of(
    pair: Shared, wanted: Mapping[int, Collection[int]], derive: str | None, recipe: Recipe, for_search: bool
) -> list[Size]:
    """`wanted` has the precisions of each dimension. Each side is cut on its own, and the new aligned to the old.

    As in the paper, both take the old side's clip value. Two search indexes are built apart, and each has its own.
    """
    fitted, centres = _as_served(pair, recipe)
    axes = [
        _principal_axes(side) if derive == "pca" else np.eye(side.dim) for side in (fitted.old, fitted.new)
    ]
    scale = 1 / pair.length_ratio if not recipe.unit and needs_scaling(pair) else 1
    sizes = []
    for dim, precisions in wanted.items():
        old, new = (each[:, :dim] if dim < len(each) else np.eye(len(each), dim) for each in axes)
        new = old if fitted.identical else scale * new @ rotation_from_cross(new.T @ fitted.cross @ old)
        if recipe.rotated:
            turn = rotation_from_cross(np.random.default_rng(SEED).normal(size=(dim, dim)))
            old, new = old @ turn, new @ turn
        to_old, to_new = Frame(old, centres[0], recipe), Frame(new, centres[1], recipe)
        bits = sorted(precisions)
        old_clips = best_clips(clip_sample(pair.old, to_old), bits)
        new_clips = (
            best_clips(clip_sample(pair.new, to_new), bits) if for_search or recipe.unit else old_clips
        )
        sizes += [Size(pair, to_old, to_new, *each) for each in zip(bits, old_clips, new_clips, strict=True)]
    return sizes


def _as_served(pair: Shared, recipe: Recipe) -> tuple[Shared, list[np.ndarray]]:
    """What to fit the axes on, and each side's centre. For a recipe with such steps it is a sample."""
    if not (recipe.unit or recipe.centred):
        return pair, [np.zeros(pair.old.dim), np.zeros(pair.new.dim)]
    words = pair.words[:: len(pair.words) * max(pair.old.dim, pair.new.dim) // _SAMPLE_ENTRIES + 1]
    samples = [side.of(words).astype(np.float64) for side in (pair.old, pair.new)]
    samples = list(map(unit_rows, samples)) if recipe.unit else samples
    centres = [x.mean(axis=0) if recipe.centred else np.zeros(x.shape[1]) for x in samples]
    return Shared(*(Side("", words, x - centre) for x, centre in zip(samples, centres, strict=True))), centres


def _principal_axes(side: Side) -> np.ndarray:
    # Not centred here: unless the recipe takes it out, the mean is part of every inner product.
    blocks = (side.vectors[part].astype(np.float64) for part in slices(len(side.words), side.dim))
    axes = np.linalg.eigh(sum((block.T @ block for block in blocks), np.zeros((side.dim,) * 2)))[1][:, ::-1]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(side.dim)])  # LAPACK's signs vary
