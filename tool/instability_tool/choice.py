"""`choose`: ranks the dimensions and precisions within a memory budget, and can write the best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instability.alignment import Recipe
from instability.embedding import real_number, whole_number
from instability.errors import InputError
from instability.measures import MEASURES
from instability.quantization import FULL_PRECISION, checked_bits
from instability_tool.choice_text import describe_choice, size_name
from instability_tool.endings import check_ending
from instability_tool.inputs import Inputs, read_inputs
from instability_tool.outputs import check_outputs
from instability_tool.ranking import Candidates, by_measure, by_task, measured
from instability_tool.reading import Reading
from instability_tool.report import Report
from instability_tool.search.index import search_device
from instability_tool.search.serving import Trial
from instability_tool.sides import LARGE_MEAN_SHARE, Shared, Side, measured_words
from instability_tool.sizes import PRECISIONS, Size, check_given, needs_scaling, sizes_of

if TYPE_CHECKING:
    from instability_tool.packed import Packed
    from instability_tool.probes import Probe

# For each pair, the precisions of each of its dimensions.
Wanted = dict[Shared, dict[int, set[int]]]
Ranked = list[tuple[Size, dict[str, Any]]]
_SERVING = ("centred", "rotated", "rescore")


def choose(
    pairs: Sequence[tuple[Any, Any]],
    budget: int,
    *,
    derive: str | None = None,
    task: Any = None,
    queries: Any = None,
    qrels: Any = None,
    score: str | None = None,
    exclude: Any = None,
    rescore: int = 40,
    size: tuple[int, int] | None = None,
    write: str | os.PathLike | None = None,
    previous: str | os.PathLike | None = None,
    words: Any = None,
    texts: Any = None,
    old_query_prompt: str | None = None,
    old_document_prompt: str | None = None,
    new_query_prompt: str | None = None,
    new_document_prompt: str | None = None,
    id_column: str | None = None,
    vector_column: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    top: int = 10_000,
    alpha: float = 3,
    k: int = 5,
    allow_pickle: bool = False,
    device: str = "auto",
) -> Report:
    """Ranks the sizes of at most `budget` bits a word: the most stable first, or with `queries` the best at search.

    `pairs` holds an (old, new) pair for each dimension, or one pair whose smaller sizes come from `derive`:
    "pca" (the default) or "truncate". `write` saves the new embedding at the chosen size: the first that is not
    of poor quality, or else `size`, which is (dimension, bits). `previous` is the last file written: its size, frame
    and levels are kept, and that size's scores are those of the two files. With `queries`, each size is also
    tried with its top `rescore` results sorted again by the float vectors; 0 leaves that out.
    The other arguments and the result are as for `compare`.
    """
    reading = Reading.of(locals())
    from instability_tool.packed import read_packed
    from instability_tool.release import first_release, next_release

    budget, top = whole_number(budget, "budget", 1), whole_number(top, "top", 1)
    alpha, k = real_number(alpha, "alpha"), whole_number(k, "k", 1)
    if whole_number(rescore, "rescore", 0) and queries is not None and rescore <= max(k, 10):
        raise InputError(
            f"rescore must be 0, or more than the {max(k, 10)} results that are scored, not {rescore}."
        )
    sources, derive = _by_role(pairs), _derivation(derive, len(pairs))
    check_ending(write, "--write", ".safetensors")
    check_outputs([write], [*sources.values(), previous, *reading.files])
    if previous is not None and write is None:
        raise InputError("--previous shapes the file that is written, so it needs --write.")
    last = None if previous is None else read_packed(Path(previous), os.fspath(previous))
    size = _fixed_size(size, (last.codes.shape[1], last.bits) if last else None, budget)
    searching_on = search_device(device)

    inputs = read_inputs(sources, reading, searched=len(sources), writes=write is not None)
    notes, asked = inputs.notes, inputs.queries
    shared = sorted(map(Shared, inputs.sides[::2], inputs.sides[1::2]), key=lambda pair: -pair.old.dim)
    sides = [side for pair in shared for side in (pair.old, pair.new)]
    words = measured_words(sides, top, k, notes, required=asked is None)
    wanted = _wanted(shared, budget, derive, size, for_search=asked is not None)
    kept = last.frame.recipe if last else None
    trial = Trial(asked, inputs.sides, k, int(rescore), searching_on, kept) if asked else None
    sizes = [
        each
        for recipe in (trial.recipes() if trial else [kept or Recipe()])
        for pair in shared
        for each in sizes_of(pair, wanted[pair], derive, recipe, for_search=trial is not None)
    ]
    packed = changes = None
    if last:
        place = [(each.dim, each.bits) for each in sizes].index((last.codes.shape[1], last.bits))
        sizes[place], packed, changes = next_release(sizes[place], last, str(previous), notes)
    else:
        notes += _cautions(shared, inputs)
    probe = None
    if inputs.task:
        from instability_tool.probes import Probe

        probe = Probe(inputs.task, sides, notes)
    served = trial.ranked(_by_memory(sizes)) if trial else []
    scored = measured(list(dict(served)) or sizes, sides[:2], words, alpha, k, with_fidelity=not trial)
    ranked = _ranked(scored, served, probe)
    chosen, scores = _pick(ranked, size, writes=write is not None)

    written = None
    if write is not None:
        written = _write(write, packed or first_release(chosen), chosen.shared.new) | {"previous": changes}
    candidates = [candidate for _, candidate in ranked]
    ranked_by = "disagreement" if probe else "eigenspace_instability"
    if asked:
        ranked_by = "ndcg" if asked.qrels else "fidelity"
    content = {
        "budget": budget,
        "encoders": inputs.encoders,
        "derive": derive,
        "settings": {"alpha": alpha, "k": k, "anchors": [side.name for side in sides[:2]]},
        "measured_words": len(words),
        "task": probe and probe.facts(),
        "queries": trial and trial.facts(),
        "ranked_by": ranked_by,
        "candidates": candidates,
        "preferred": {name: _preferred(candidates, name) for name in scores["measures"]},
        "chosen": {key: scores[key] for key in ("dim", "bits", *_SERVING) if key in scores},
        "size_was_fixed": size is not None,
        "written": written,
        "notes": notes,
    }
    return Report("choose", content, describe_choice, _table)


def _ranked(scored: Candidates, served: Ranked, probe: "Probe | None") -> Ranked:
    """Search ranks by quality itself, so with `served` no size is passed over."""
    if not served:
        return list((by_task(scored, probe) if probe else by_measure(scored)).items())
    if probe:
        scored = by_task({size: scored[size] | found for size, found in served}, probe)
    return [(size, scored[size] | found | {"poor": False}) for size, found in served]


def _pick(ranked: Ranked, size: tuple[int, int] | None, writes: bool) -> tuple[Size, dict[str, Any]]:
    if size:
        return next(entry for entry in ranked if (entry[0].dim, entry[0].bits) == size)
    if sound := [entry for entry in ranked if not entry[1]["poor"]]:
        return sound[0]
    most_faithful = max(ranked, key=lambda entry: entry[1]["fidelity"])
    if writes:
        raise InputError(
            "The task shows no size to be good, so nothing was written. Give more examples or a larger budget, "
            f"leave out --task, or take the most faithful size with --size {size_name(most_faithful[1])}."
        )
    return most_faithful


def _write(path: str | os.PathLike, packed: "Packed", new: Side) -> dict[str, Any]:
    """A task's texts are left out, unless there are no others."""
    from instability_tool.packed import write_packed

    count = len(new.words) - new.extra or len(new.words)
    write_packed(Path(path), replace(packed, words=packed.words[:count], codes=packed.codes[:count]))
    return {"name": os.fspath(path), "words": count, "bytes": Path(path).stat().st_size}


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


def _wanted(
    shared: list[Shared], budget: int, derive: str | None, size: tuple[int, int] | None, for_search: bool
) -> Wanted:
    if derive:
        # An index needs no more of the old side than its own dimensions.
        widest = shared[0].new.dim if for_search else min(shared[0].old.dim, shared[0].new.dim)
        # In one dimension every cosine is 1 or −1, and the documents' order would decide the results.
        least = min(budget, 2) if for_search else 1
        fitting = [budget // bits for bits in PRECISIONS if bits * least <= budget] + (
            [size[0]] if size else []
        )
        pairs = dict.fromkeys(sorted({min(dim, widest) for dim in fitting}), shared[0])
    else:
        check_given(shared)
        pairs = {pair.old.dim: pair for pair in shared if pair.old.dim <= budget}
    if not pairs:
        raise InputError(
            f"Nothing fits in {budget} bits a word: the least dimension is {shared[-1].old.dim}."
        )
    if size and size[0] not in pairs:
        raise InputError(f"These embeddings do not give dimension {size[0]}; they give {sorted(pairs)}.")
    grid = {(dim, bits) for dim in pairs for bits in PRECISIONS if dim * bits <= budget}
    if (
        for_search
    ):  # quality decides, so a size that could have both more dimensions and more bits is left out
        grid = {
            (dim, bits)
            for dim, bits in grid
            if not any(d > dim and b == bits for d, b in grid)
            or not any(d == dim and b > bits for d, b in grid)
        }
    grid |= {size} if size else set()
    return {
        pair: {dim: {bits for d, bits in grid if d == dim} for dim in pairs if pairs[dim] is pair}
        for pair in shared
    }


def _by_memory(sizes: list[Size]) -> dict[tuple[int, int], list[Size]]:
    """The recipes of each (dimension, bits). A rotation changes nothing where nothing is rounded."""
    options: dict[tuple[int, int], list[Size]] = {}
    for size in sizes:
        known = options.setdefault((size.dim, size.bits), [])
        if not (known and size.bits == FULL_PRECISION and size.to_new.recipe.rotated):
            known.append(size)
    return options


def _cautions(shared: list[Shared], inputs: Inputs) -> list[str]:
    if inputs.queries:
        return []
    notes = [
        f"The vectors of {pair.new.name} are {pair.length_ratio:.3g} times as long as those of {pair.old.name}, "
        "so they were scaled to fit its clip value."
        for pair in shared
        if needs_scaling(pair)
    ]
    if (side := max(inputs.sides, key=lambda side: side.mean_share)).mean_share > LARGE_MEAN_SHARE:
        notes.append(
            f"A common mean makes {side.mean_share:.0%} of the squared length of {side.name}. It wastes low "
            "precisions, and hides change from eigenspace instability. Subtract it, or give --queries to try that."
        )
    return notes


def _preferred(candidates: list[dict[str, Any]], name: str) -> dict[str, int]:
    best = min(candidates, key=lambda candidate: MEASURES[name].as_distance(candidate["measures"][name]))
    return {"dim": best["dim"], "bits": best["bits"]}


def _table(report: Mapping[str, Any]) -> list[list[Any]]:
    rows = [
        {key: c[key] for key in ("dim", "bits", "memory", "fidelity")}
        | c["measures"]
        | {key: score["value"] for key, score in (c["task"] or {}).items() if key != "p"}
        | {key: c[key] for key in (*_SERVING, "rescore_memory") if key in c}
        | {
            key: score["value"] if isinstance(score, dict) else score
            for key, score in c.get("search", {}).items()
        }
        for c in report["candidates"]
    ]
    return [list(rows[0]), *(list(row.values()) for row in rows)]
