"""`choose`: ranks the dimensions and precisions within a memory budget, and can write the best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from instability.alignment import Recipe
from instability.embedding import whole_number
from instability.errors import InputError
from instability.measures import MEASURES
from instability_tool.choice_text import describe_choice, size_name
from instability_tool.inputs import Inputs, read_inputs
from instability_tool.options import ChooseOptions, is_pair, takes
from instability_tool.packed import Packed, read_packed, write_packed
from instability_tool.packing import first_release, next_release
from instability_tool.ranking import ranked_by_measure, ranked_by_task, with_measures
from instability_tool.report import Report
from instability_tool.search.serving import Trial
from instability_tool.sides import LARGE_MEAN_SHARE, Shared, Side, measured_words
from instability_tool.sizes import Size, needs_scaling, sizes_of, sizes_to_try

# A size comes twice if it is tried with and without rescoring.
Ranked = list[tuple[Size, dict[str, Any]]]
_SERVING = ("centred", "rotated", "rescore")


@takes(ChooseOptions)
def choose(pairs: Sequence[tuple[Any, Any]], budget: int, **keywords: Any) -> Report:
    """Ranks the sizes of at most `budget` bits a word: the most stable first, or with `queries` the best at search.

    `pairs` holds an (old, new) pair for each dimension, or one pair whose smaller sizes come from `derive`:
    "pca" (the default) or "truncate". `write` saves the new embedding at the chosen size: the first that is not
    of poor quality, or else `size`, which is (dimension, bits). `previous` is the last file written: its size, frame
    and levels are kept, and that size's scores are those of the two files. With `queries`, each size is also
    tried with its top `rescore` results sorted again by the float vectors; 0 leaves that out.
    The other arguments and the result are as for `compare`.
    """
    options, budget = ChooseOptions(**keywords), whole_number(budget, "budget", 1)
    if not isinstance(pairs, list | tuple) or not pairs or not all(map(is_pair, pairs)):
        raise InputError("pairs must be a list of (old, new) pairs, as in [(old, new)].")
    if options.derive and len(pairs) > 1:
        raise InputError("--derive makes smaller sizes from one pair. With several pairs, leave it out.")
    sources: dict[str, Any] = {}
    for number, (old, new) in enumerate(pairs, 1):
        sources |= {f"old {number}": old, f"new {number}": new}
    options.protect(sources.values())
    last = None
    if options.previous is not None:
        last = read_packed(Path(options.previous), os.fspath(options.previous))
        dim, bits = last.codes.shape[1], last.bits
        if options.size not in (None, (dim, bits)):
            raise InputError(f"The last release is {dim}x{bits}. Another size cannot keep its codes.")
        options.size = dim, bits
    if options.size:
        dim, bits = options.size
        if dim * bits > budget:
            raise InputError(f"The size {dim}x{bits} takes {dim * bits} bits, over the budget of {budget}.")
    return choice_of(read_inputs(sources, options, writes=options.write is not None), budget, options, last)


def choice_of(inputs: Inputs, budget: int, options: ChooseOptions, last: Packed | None = None) -> Report:
    """The report on inputs that are already read. `last` is the previous release, and then fixes `options.size`."""
    notes, for_search = list(inputs.notes), inputs.queries is not None
    pairs = sorted(inputs.pairs, key=lambda pair: -pair.old.dim)
    sides = [side for pair in pairs for side in (pair.old, pair.new)]
    words = measured_words(sides, options.top, options.k, notes, required=not for_search)
    derive = (options.derive or "pca") if len(pairs) == 1 else None
    wanted = sizes_to_try(pairs, budget, derive, options.size, for_search)

    kept = last.frame.recipe if last else None
    trial, recipes = None, [kept or Recipe()]
    if inputs.queries:
        trial = Trial(inputs.queries, inputs.sides, options.k, options.rescore, inputs.device, kept)
        recipes = trial.recipes()
    sizes = [
        size
        for recipe in recipes
        for pair in pairs
        for size in sizes_of(pair, wanted[pair], derive, recipe, for_search)
    ]
    packed = changes = None
    if last:
        place = [(size.dim, size.bits) for size in sizes].index((last.codes.shape[1], last.bits))
        sizes[place], packed, changes = next_release(sizes[place], last, str(options.previous), notes)
    elif not for_search:
        notes += _cautions(pairs, inputs.sides)
    probe = None
    if inputs.task:
        from instability_tool.probes import Probe

        probe = Probe(inputs.task, sides, notes)

    if trial:  # search ranks by quality itself, so no size is passed over
        served = trial.ranked(sizes)
        scored = with_measures(
            list(dict(served)), sides[:2], words, options.alpha, options.k, with_fidelity=False
        )
        if probe:
            scored = ranked_by_task({size: scored[size] | found for size, found in served}, probe)
        ranked = [(size, scored[size] | found | {"poor": False}) for size, found in served]
        ranked_by = "ndcg" if trial.judged else "fidelity"
    else:
        scored = with_measures(sizes, sides[:2], words, options.alpha, options.k, with_fidelity=True)
        if probe:
            ranked, ranked_by = list(ranked_by_task(scored, probe).items()), "disagreement"
        else:
            ranked, ranked_by = list(ranked_by_measure(scored).items()), "eigenspace_instability"
    chosen, scores = _pick(ranked, options)

    written = None
    if options.write is not None:
        written = _write(options.write, packed or first_release(chosen), chosen.shared.new) | {
            "previous": changes
        }
    candidates = [candidate for _, candidate in ranked]
    content = {
        "budget": budget,
        "encoders": inputs.encoders,
        "derive": derive,
        "settings": {"alpha": options.alpha, "k": options.k, "anchors": [side.name for side in sides[:2]]},
        "measured_words": len(words),
        "task": probe and probe.facts(),
        "queries": trial and trial.facts(),
        "ranked_by": ranked_by,
        "candidates": candidates,
        "preferred": {name: _preferred(candidates, name) for name in scores["measures"]},
        "chosen": {key: scores[key] for key in ("dim", "bits", *_SERVING) if key in scores},
        "size_was_fixed": options.size is not None,
        "written": written,
        "notes": notes,
    }
    return Report("choose", content, describe_choice, _table)


def _pick(ranked: Ranked, options: ChooseOptions) -> tuple[Size, dict[str, Any]]:
    if options.size:
        return next((size, scores) for size, scores in ranked if (size.dim, size.bits) == options.size)
    if sound := [(size, scores) for size, scores in ranked if not scores["poor"]]:
        return sound[0]
    most_faithful = max(ranked, key=lambda entry: entry[1]["fidelity"])
    if options.write is not None:
        raise InputError(
            "The task shows no size to be good, so nothing was written. Give more examples or a larger budget, "
            f"leave out --task, or take the most faithful size with --size {size_name(most_faithful[1])}."
        )
    return most_faithful


def _write(path: str | os.PathLike, packed: Packed, new: Side) -> dict[str, Any]:
    """A task's texts are left out, unless there are no others."""
    count = len(new.words) - new.extra or len(new.words)
    write_packed(Path(path), replace(packed, words=packed.words[:count], codes=packed.codes[:count]))
    return {"name": os.fspath(path), "words": count, "bytes": Path(path).stat().st_size}


def _cautions(pairs: list[Shared], sides: list[Side]) -> list[str]:
    notes = [
        f"The vectors of {pair.new.name} are {pair.length_ratio:.3g} times as long as those of {pair.old.name}, "
        "so they were scaled to fit its clip value."
        for pair in pairs
        if needs_scaling(pair)
    ]
    if (side := max(sides, key=lambda side: side.mean_share)).mean_share > LARGE_MEAN_SHARE:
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
