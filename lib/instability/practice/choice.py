"""`choose`: ranks the dimensions and precisions within a memory budget, and can write the best."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from instability.embedding import real_number, whole_number
from instability.errors import InputError
from instability.measures import MEASURES
from instability.practice.choice_text import describe_choice
from instability.practice.inputs import Shared, check_outputs, measured_words, read_inputs
from instability.practice.ranking import PRECISIONS, rank_sizes
from instability.practice.report import Report
from instability.practice.sizes import Sized, derived_sizes, given_sizes
from instability.quantization import checked_bits


def choose(
    pairs: Sequence[tuple[Any, Any]],
    budget: int,
    *,
    derive: str | None = None,
    task: Any = None,
    size: tuple[int, int] | None = None,
    write: str | os.PathLike | None = None,
    previous: str | os.PathLike | None = None,
    words: Any = None,
    texts: Any = None,
    top: int = 10_000,
    alpha: float = 3,
    k: int = 5,
    allow_pickle: bool = False,
) -> Report:
    """Ranks every size of at most `budget` bits a word, the most stable first.

    `pairs` holds an (old, new) pair for each dimension, or one pair whose smaller sizes come from `derive`:
    "pca" (the default) or "truncate". `write` saves the new embedding at the chosen size: the first,
    passing over derived ones of poor quality, or else `size`, which is (dimension, bits).
    `previous` is the last file written: its size, frame and levels are kept.
    The other arguments and the result are as for `compare`.
    """
    from instability.data.packed import read_packed, write_packed
    from instability.practice.release import first_release, next_release

    budget, top = whole_number(budget, "budget", 1), whole_number(top, "top", 1)
    alpha, k = real_number(alpha, "alpha"), whole_number(k, "k", 1)
    sources, derive = _by_role(pairs), _derivation(derive, len(pairs))
    check_outputs(
        [write], [*sources.values(), task, previous, texts, *(words if isinstance(words, list) else [words])]
    )
    if previous is not None and write is None:
        raise InputError("--previous shapes the file that is written, so it needs --write.")
    last = None if previous is None else read_packed(Path(previous), os.fspath(previous))
    size = _fixed_size(size, (last.codes.shape[1], last.bits) if last else None, budget)

    notes: list[str] = []
    sides, labelled = read_inputs(sources, task, words, texts, allow_pickle, notes)
    shared = sorted(map(Shared, sides[::2], sides[1::2]), key=lambda pair: -pair.old.dim)
    sides = [side for pair in shared for side in (pair.old, pair.new)]
    measured = measured_words(sides, top, k, notes)
    sizes = _sizes(shared, budget, derive, size)
    probe = None
    if labelled:
        from instability.practice.probes import Probe

        probe = Probe(labelled, sides, notes)
    candidates = rank_sizes(list(sizes.values()), sides[:2], measured, budget, size, probe, alpha, k)
    # Cutting dimensions off makes any pair look steadier, so a derived size must also keep its quality.
    best = next(c for c in candidates if not derive or not c["poor"])
    dim, bits = size or (best["dim"], best["bits"])

    written = None
    if write is not None:
        packed, changes = (
            next_release(sizes[dim], last, str(previous), notes)
            if last
            else (first_release(sizes[dim], bits), None)
        )
        write_packed(Path(write), packed)
        written = {"name": os.fspath(write), "words": len(packed.words), "bytes": Path(write).stat().st_size}
        written["previous"] = changes
    content = {
        "budget": budget,
        "derive": derive,
        "settings": {"alpha": alpha, "k": k, "anchors": [side.name for side in sides[:2]]},
        "measured_words": len(measured),
        "task": probe and probe.facts(),
        "ranked_by": "disagreement" if probe else "eigenspace_instability",
        "candidates": candidates,
        "preferred": {name: _preferred(candidates, name) for name in MEASURES},
        "chosen": {"dim": dim, "bits": bits},
        "size_was_fixed": size is not None,
        "written": written,
        "notes": notes,
    }
    return Report("choose", content, describe_choice, _table(candidates))


def _by_role(pairs: Any) -> dict[str, Any]:
    if (
        not isinstance(pairs, list | tuple)
        or not pairs
        or any(not isinstance(p, list | tuple) or len(p) != 2 for p in pairs)
    ):
        raise InputError("pairs must be a list of (old, new) pairs, as in [(old, new)].")
    return {
        f"{role} {i}": side
        for i, pair in enumerate(pairs, 1)
        for role, side in zip(("old", "new"), pair, strict=True)
    }


def _derivation(derive: str | None, pairs: int) -> str | None:
    if derive not in (None, "pca", "truncate"):
        raise InputError(f"derive must be pca or truncate, not {derive!r}.")
    if derive and pairs > 1:
        raise InputError("--derive makes smaller sizes from one pair. With several pairs, leave it out.")
    return derive or ("pca" if pairs == 1 else None)


def _fixed_size(size: Any, released: tuple[int, int] | None, budget: int) -> tuple[int, int] | None:
    if size is not None:
        if not isinstance(size, tuple | list) or len(size) != 2:
            raise InputError(f"size must be (dimension, bits), not {size!r}.")
        size = whole_number(size[0], "The size's dimension", 1), checked_bits(size[1])
        if released and size != released:
            raise InputError(
                f"The last release is {released[0]}x{released[1]}. Another size cannot keep its codes."
            )
    size = size or released
    if size and size[0] * size[1] > budget:
        raise InputError(
            f"The size {size[0]}x{size[1]} takes {size[0] * size[1]} bits, over the budget of {budget}."
        )
    return size


def _sizes(
    shared: list[Shared], budget: int, derive: str | None, size: tuple[int, int] | None
) -> dict[int, Sized]:
    if derive:
        widest = min(shared[0].old.dim, shared[0].new.dim)
        wanted = [budget // bits for bits in PRECISIONS if bits <= budget] + ([size[0]] if size else [])
        sizes = derived_sizes(shared[0], {min(dim, widest) for dim in wanted}, derive)
    else:
        sizes = [sized for sized in given_sizes(shared) if sized.dim <= budget]
    if not sizes:
        raise InputError(
            f"Nothing fits in {budget} bits a word: the least dimension is {shared[-1].old.dim}."
        )
    by_dim = {sized.dim: sized for sized in sizes}
    if size and size[0] not in by_dim:
        raise InputError(f"These embeddings do not give dimension {size[0]}; they give {sorted(by_dim)}.")
    return by_dim


def _preferred(candidates: list[dict[str, Any]], name: str) -> dict[str, int]:
    best = min(candidates, key=lambda candidate: MEASURES[name].as_distance(candidate["measures"][name]))
    return {"dim": best["dim"], "bits": best["bits"]}


def _table(candidates: list[dict[str, Any]]) -> list[list[Any]]:
    rows = [
        {key: c[key] for key in ("dim", "bits", "memory", "fidelity")}
        | c["measures"]
        | {key: score["value"] for key, score in (c["task"] or {}).items() if key != "p"}
        for c in candidates
    ]
    return [list(rows[0]), *(list(row.values()) for row in rows)]
