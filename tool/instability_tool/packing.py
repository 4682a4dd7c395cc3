"""Turns the chosen size into a packed release that stays close to the last one."""

from dataclasses import replace
from typing import Any

import numpy as np

from instability.alignment import Frame, rotation_from_cross
from instability.errors import InputError
from instability.models.scores import percent
from instability.quantization import FULL_PRECISION, STICKY_MARGIN, encode, encode_sticky, quantize
from instability_tool.packed import Packed
from instability_tool.release.matching import require_related
from instability_tool.sides import Shared, Side, slices
from instability_tool.sizes import Size, clip_sample

_SAME_SOURCE_SHARE = 0.99
# The kept levels, and the margin within which a code stays, suit lengths within this ratio of the released ones.
_MOST_LENGTH_RATIO = 1.1


def _codes(side: Side, frame: Frame, bits: int, clip: float) -> np.ndarray:
    parts = (frame(side.vectors[part]) for part in slices(len(side.words), side.dim))
    return np.concatenate(
        [p.astype(np.float32) if bits == FULL_PRECISION else encode(p, bits, clip) for p in parts]
    )


def first_release(size: Size) -> Packed:
    new, frame, clip = size.side("new")
    return Packed(new.words, _codes(new, frame, size.bits, clip), size.bits, clip, frame)


def _was_made_from(previous: Packed, released: Side, old: Side) -> bool:
    words = [word for word in released.words if word in old.index]
    if len(previous.frame.rotation) != old.dim or len(words) <= released.dim:
        return False
    words = words[:: len(words) // 1000 + 1]
    x, codes = previous.frame(old.of(words)), previous.codes[released.rows(words)]
    if previous.bits == FULL_PRECISION:
        return bool(np.allclose(x, codes, atol=1e-4 * np.abs(x).max()))
    kept = encode_sticky(x, codes, previous.bits, previous.clip, STICKY_MARGIN + 0.01) == codes
    # Short enough vectors are within the margin of both middle levels, whatever their direction.
    return (
        bool(kept.mean() > _SAME_SOURCE_SHARE) and 0.5 < _length_ratio(x, released.vectors, previous.bits) < 2
    )


def _length_ratio(vectors: np.ndarray, released: np.ndarray, bits: int) -> float:
    """Rounding changes lengths, so `vectors` are rounded too, with the clip value that suits them."""
    new, old = (np.sqrt(np.mean(np.square(x), dtype=np.float64)) for x in (quantize(vectors, bits), released))
    return float(new / old) if old and new else 1.0


def _next_frame(size: Size, previous: Packed, common: Shared, is_source: bool, notes: list[str]) -> Frame:
    shared, released = size.shared, common.old
    rotation = size.to_new.rotation
    start = replace(size.to_new, rotation=rotation / np.linalg.norm(rotation, 2))
    # The stored frame belongs to the embedding that was released. With it, the target is exact.
    if is_source:
        cross = sum(start(y).T @ previous.frame(x) for x, y in shared.blocks())
    else:
        cross = sum(start(y).T @ x for x, y in common.blocks())
        notes.append(
            f"{released.name} was not made from {shared.old.name}, so its rounded vectors were the target."
        )
    frame = replace(start, rotation=start.rotation @ rotation_from_cross(np.asarray(cross)))
    ratio = _length_ratio(clip_sample(shared.new, frame), released.vectors, previous.bits)
    if max(ratio, 1 / ratio) <= _MOST_LENGTH_RATIO:
        return frame
    notes.append(
        f"The vectors of {shared.new.name} are {ratio:.3g} times as long as those in {released.name}. "
        "Its clip value no longer fits them, so they were scaled to its lengths."
    )
    return replace(frame, rotation=frame.rotation / ratio)


def next_release(
    size: Size, previous: Packed, name: str, notes: list[str]
) -> tuple[Size, Packed, dict[str, Any]]:
    """The new side in the frame and on the levels of `previous`: as a size to score, as a file, and what changed."""
    new, bits, clip = size.shared.new, previous.bits, previous.clip
    common = Shared(Side(name, previous.words, previous.vectors()), new)
    if len(common.words) <= size.dim:
        raise InputError(
            f"Too few shared words: {name} and {new.name} have {len(common.words):,}, for dimension {size.dim}."
        )
    require_related(common, "For another kind of embedding, start a new line: leave out --previous.")
    is_source = _was_made_from(previous, common.old, size.shared.old)
    frame = _next_frame(size, previous, common, is_source, notes)
    codes = _codes(new, frame, bits, clip)
    changes: dict[str, Any] = {"name": name, "changed": None, "changed_unsticky": None}
    if bits != FULL_PRECISION:
        rows, last = common.new_rows, previous.codes[common.old_rows]
        changes["changed_unsticky"] = percent(codes[rows] != last)
        for part in slices(len(rows), new.dim):
            codes[rows[part]] = encode_sticky(
                frame(new.vectors[rows[part]]), last[part], bits, clip, STICKY_MARGIN
            )
        changes["changed"] = percent(codes[rows] != last)
    packed = Packed(new.words, codes, bits, clip, frame)
    turn = np.linalg.pinv(size.to_new.rotation) @ frame.rotation
    to_old = previous.frame if is_source else replace(size.to_old, rotation=size.to_old.rotation @ turn)
    stored = {"old": _last_served(size.shared.old, to_old, previous, common.old), "new": packed.vectors()}
    return Size(size.shared, to_old, frame, bits, clip, clip, stored), packed, changes


def _last_served(old: Side, frame: Frame, previous: Packed, released: Side) -> np.ndarray:
    """The released vector of each of the old side's words, or a plainly rounded one where there is none."""
    vectors = replace(previous, codes=_codes(old, frame, previous.bits, previous.clip)).vectors()
    common = Shared(old, released)
    vectors[common.old_rows] = released.vectors[common.new_rows]
    return vectors
