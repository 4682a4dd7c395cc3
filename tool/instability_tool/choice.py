"""`choose`: ranks the dimensions and precisions within a memory budget, and can write the best."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instability.alignment import Recipe
from instability.embedding import whole_number
from instability.errors import InputError
from instability.measures import MEASURES
from instability_tool.choice_text import describe_choice, size_name
from instability_tool.inputs import Inputs, read_inputs
from instability_tool.options import ChooseOptions, is_pair, takes
from instability_tool.packed import Packed, write_packed
from instability_tool.packing import first_release, next_release
from instability_tool.ranking import Candidates, ranked_by_measure, ranked_by_task, with_measures
from instability_tool.report import Report
from instability_tool.search.serving import SizeTrial
from instability_tool.sides import LARGE_MEAN_SHARE, Shared, Side, measured_words
from instability_tool.sizes import Size, needs_scaling, sizes_of, sizes_to_try

if TYPE_CHECKING:
    from instability_tool.probes import Probe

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
    _check_budget(options.size, budget)
    inputs = read_inputs(sources, options, previous=options.previous, writes=options.write is not None)
    return choice_of(inputs, budget, options)


def _check_budget(size: tuple[int, int] | None, budget: int) -> None:
    if size and (memory := size[0] * size[1]) > budget:
        raise InputError(f"The size {size[0]}x{size[1]} takes {memory} bits, over the budget of {budget}.")


def _fixed_size(last: Packed | None, asked: tuple[int, int] | None, budget: int) -> tuple[int, int] | None:
    if last is None:
        return asked
    kept = last.codes.shape[1], last.bits
    if asked not in (None, kept):
        raise InputError(f"The last release is {kept[0]}x{kept[1]}. Another size cannot keep its codes.")
    _check_budget(kept, budget)
    return kept


def choice_of(inputs: Inputs, budget: int, options: ChooseOptions) -> Report:
    """The report on inputs that are already read."""
    notes, for_search, last = list(inputs.notes), inputs.queries is not None, inputs.previous
    fixed = _fixed_size(last, options.size, budget)
    pairs = sorted(inputs.pairs, key=lambda pair: -pair.old.dim)
    sides = [side for pair in pairs for side in (pair.old, pair.new)]
    words = measured_words(sides, options.top, options.k, notes, required=not for_search)
    derive = (options.derive or "pca") if len(pairs) == 1 else None
    wanted = sizes_to_try(pairs, budget, derive, fixed, for_search)

    kept = last.frame.recipe if last else None
    trial, recipes = None, [kept or Recipe()]
    if inputs.queries:
        trial = SizeTrial(inputs.queries, inputs.sides, options.k, options.rescore, inputs.device, kept)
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

    measure = partial(with_measures, widest=sides[:2], words=words, alpha=options.alpha, k=options.k)
    if trial:
        ranked, ranked_by = _by_search(trial, sizes, measure, probe)
    else:
        ranked, ranked_by = _by_stability(measure(sizes, with_fidelity=True), probe)
    chosen, scores = _pick(ranked, fixed, writes=options.write is not None)

    written = None
    if options.write is not None:
        written = _write(options.write, packed or first_release(chosen), chosen.shared.new.saved_rows)
        written["previous"] = changes
    candidates = [candidate for _, candidate in ranked]
    content = {
        "budget": budget,
        "encoders": inputs.encoders,
        "noun": sides[0].noun,
        "derive": derive,
        "settings": {"alpha": options.alpha, "k": options.k, "anchors": [side.name for side in sides[:2]]},
        "measured_words": len(words),
        "task": probe and probe.facts(scores["rate"]),
        "queries": trial and trial.facts(),
        "ranked_by": ranked_by,
        "candidates": candidates,
        "preferred": {name: _preferred(candidates, name) for name in scores["measures"]},
        "chosen": {key: scores[key] for key in ("dim", "bits", *_SERVING) if key in scores},
        "size_was_fixed": fixed is not None,
        "written": written,
        "notes": notes,
    }
    return Report("choose", content, describe_choice, _table)


def _by_search(
    trial: SizeTrial, sizes: list[Size], measure: Callable[..., Candidates], probe: "Probe | None"
) -> tuple[Ranked, str]:
    """Search ranks by quality itself, so no size is passed over."""
    served = trial.ranked(sizes)
    scored = measure(list(dict(served)), with_fidelity=False)
    if probe:
        scored = ranked_by_task({size: scored[size] | found for size, found in served}, probe)
    ranked = [(size, scored[size] | found | {"poor": False}) for size, found in served]
    return ranked, "ndcg" if trial.judged else "fidelity"


def _by_stability(scored: Candidates, probe: "Probe | None") -> tuple[Ranked, str]:
    if probe:
        return list(ranked_by_task(scored, probe).items()), "disagreement"
    return list(ranked_by_measure(scored).items()), "eigenspace_instability"


def best_of(candidates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The first in the ranking that is not of poor quality, or else the most faithful."""
    sound = [candidate for candidate in candidates if not candidate["poor"]]
    return sound[0] if sound else max(candidates, key=lambda candidate: candidate["fidelity"])


def _pick(ranked: Ranked, fixed: tuple[int, int] | None, writes: bool) -> tuple[Size, dict[str, Any]]:
    if fixed:
        return next((size, scores) for size, scores in ranked if (size.dim, size.bits) == fixed)
    best = best_of([scores for _, scores in ranked])
    if writes and best["poor"]:
        raise InputError(
            "The task shows no size to be good, so nothing was written. Give more examples or a larger budget, "
            f"leave out --task, or take the most faithful size with --size {size_name(best)}."
        )
    return next((size, scores) for size, scores in ranked if scores is best)


def _write(path: str | os.PathLike, packed: Packed, count: int) -> dict[str, Any]:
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
