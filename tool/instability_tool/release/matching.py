"""The last release and the new training, matched by id and in one frame, if they are fit to be blended."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from instability.alignment import rotation_from_cross
from instability.blending import Update, aligned_together, gain_against_noise
from instability.data.messages import some
from instability.embedding import unit_rows
from instability.errors import InputError
from instability_tool.distances import SEED, is_blind
from instability_tool.sides import Shared, Side, near_misses, require_pairable

_SAMPLE_ENTRIES = 2**20
# Beyond this ratio of lengths, rows that are held back and rows that are not would no longer compare.
_MOST_LENGTH_RATIO = 1.5
# One rotation must fit each matrix this well, as a share of its own best one. With few rows, its own overfits.
_LEAST_SHARED_FIT, _AMPLE_ROWS_A_DIMENSION = 0.75, 5


def _directions(update: Update) -> tuple[np.ndarray, np.ndarray]:
    """Of a sample of the shared rows. They are centred, since a common mean makes any two sets look alike."""
    step = len(update.last_rows) * update.new.shape[1] // _SAMPLE_ENTRIES + 1
    last, new = update.last[update.last_rows[::step]], update.new[update.new_rows[::step]]
    last, new = (unit_rows(x - x.mean(axis=0, dtype=np.float64)) for x in (last, new))
    return last, new


def _best_fit(last: np.ndarray, new: np.ndarray) -> float:
    """The mean cosine under the best rotation. It cuts the wider side, whose lost length must not count."""
    narrow, wide = sorted((last, new), key=lambda x: x.shape[1])
    return float(np.vdot(narrow, unit_rows(wide @ rotation_from_cross(wide.T @ narrow))) / len(last))


def require_related(pair: Shared, way_out: str) -> None:
    """Refuses the pair if no rotation fits it clearly better than it fits shuffled ids."""
    if len(pair.words) <= pair.new.dim:  # any two such sets fit
        return
    last, new = _directions(pair.update)
    fit, chance = _best_fit(last, new), _best_fit(last, np.random.default_rng(SEED).permutation(new))
    if pair.identical or not is_blind(1 - fit, 1 - chance, of_an_overlap=False):
        return
    raise InputError(
        f"{pair.new.name} is unrelated to {pair.old.name}: after the best rotation, an id's two vectors have a "
        f"mean cosine of {fit:.2f}, and shuffled ids give {chance:.2f}. Check that an id, or a row's number, "
        f"means the same in both. {way_out}"
    )


def _check(pairs: Sequence[Shared], way_out: str, notes: list[str]) -> None:
    old, new = pairs[0].old, pairs[0].new
    if old.dim != new.dim:
        raise InputError(
            f"{old.name} has dimension {old.dim} and {new.name} has {new.dim}, so their rows cannot be blended. "
            + way_out
        )
    require_pairable([old, new], notes)
    if not pairs[0].words or sum(len(pair.words) for pair in pairs) <= new.dim:
        raise InputError(
            f"{old.name} and {new.name} share {len(pairs[0].words):,} ids, and a rotation in {new.dim} dimensions "
            f"needs more than {new.dim}. They have {some(old.words)}, and {some(new.words)}. "
            + " ".join(near_misses(old.words, new.words, (old.name, new.name)))
        )
    for pair in pairs:
        require_related(pair, way_out)


def _at_one_scale(pair: Shared, notes: list[str]) -> Update:
    ratio = pair.length_ratio
    if max(ratio, 1 / ratio) <= _MOST_LENGTH_RATIO:
        return pair.update
    notes.append(
        f"The vectors of {pair.new.name} are {ratio:.3g} times as long as those of {pair.old.name}. "
        "The release has the new lengths."
    )
    return replace(pair.update, last=ratio * pair.old.vectors)


def in_one_frame(
    pairs: Sequence[Shared], counts: tuple[np.ndarray, np.ndarray] | None, overwrite: bool, notes: list[str]
) -> list[Update]:
    """`pairs` are the embedding's, which the `counts` are of, and then perhaps the queries'."""
    way_out = (
        "For another kind of embedding, start a new line: ship it as it is, and give it as LAST next time. "
        "`instability compare --write-adapter` keeps an old index working meanwhile."
    )
    _check(pairs, way_out, notes)
    first, *others = (_at_one_scale(pair, notes) for pair in pairs)
    updates = aligned_together([replace(first, counts=counts) if counts else first, *others], overwrite)
    for update in updates if others else ():
        last, new = _directions(update)
        is_ample = len(last) >= _AMPLE_ROWS_A_DIMENSION * last.shape[1]
        if is_ample and np.vdot(last, new) / len(last) < _LEAST_SHARED_FIT * _best_fit(last, new):
            raise InputError(
                f"No one rotation takes both {pairs[0].new.name} and {pairs[1].new.name} to the last release. The "
                "first --queries must be those that were released with LAST, and the second those trained with NEW."
            )
    return updates


def gain_from_reseed(change: Update, last: Side, new: Side, reseed: Side, notes: list[str]) -> float:
    """A second seed lies nearer to the side whose data it had, and its distance from that side is the noise."""
    with_new = Shared(reseed, new)
    _check([with_new], "--reseed takes a training like NEW's, with another seed.", notes)
    seeds = [pair for pair in (Shared(last, reseed), with_new) if len(pair.words) > new.dim]
    gain = max(gain_against_noise(change, *aligned_together([pair.update])) for pair in seeds)
    if gain > 0.999:  # a copy, or a rotation
        notes.append(f"{reseed.name} shows no noise. It should come from a training with another seed.")
    return gain
