"""`compare`: how much changes between two embeddings, for retrained models and for frozen ones."""

from typing import TYPE_CHECKING, Any

import numpy as np

from instability.alignment import rotate
from instability.embedding import real_number, whole_number
from instability.errors import InputError
from instability.measures import MEASURES
from instability.measures.eigenspace import prepare_anchors
from instability.measures.pair import Pair
from instability.practice.comparison_text import describe_comparison
from instability.practice.distances import SEED, five_measures, movers
from instability.practice.frozen import frozen_effects
from instability.practice.inputs import Shared, measured_words, read_inputs
from instability.practice.report import Report

if TYPE_CHECKING:
    from instability.data.sentences import Task

# A smaller distance is rounding, and no ratio is taken against it.
_LEAST_FLOOR = 1e-9
_NOTABLE_LENGTH_RATIO = 1.1


def compare(
    old: Any,
    new: Any,
    *,
    reseed: Any = None,
    task: Any = None,
    anchors: tuple[Any, Any] | None = None,
    words: Any = None,
    texts: Any = None,
    top: int = 10_000,
    alpha: float = 3,
    k: int = 5,
    allow_pickle: bool = False,
) -> Report:
    """How much changes from `old` to `new`. Each embedding is anything that `load` takes.

    `reseed` is the old data trained with another seed, and gives the noise floor. `task` is a file of labelled
    texts or ids, or a built-in task. The measures use the first `top` shared words, under `anchors`, which
    default to (old, new). The result is the JSON report as a dict, and prints as the text report.
    """
    top, alpha, k = whole_number(top, "top", 1), real_number(alpha, "alpha"), whole_number(k, "k", 1)
    if anchors is not None and (not isinstance(anchors, tuple | list) or len(anchors) != 2):
        raise InputError("anchors must be a pair of embeddings: anchors=(old, new)")
    sources = {"old": old, "new": new} | ({} if reseed is None else {"reseed": reseed})
    sources |= {f"anchors[{i}]": anchor for i, anchor in enumerate(anchors or ())}
    notes: list[str] = []
    sides, labelled = read_inputs(sources, task, words, texts, allow_pickle, notes)
    before, after = sides[:2]
    if reseed is not None and sides[2].dim != before.dim:
        raise InputError(
            f"{sides[2].name} has dimension {sides[2].dim} and {before.name} has {before.dim}. "
            "The noise floor needs the old data and settings, with only the seed changed."
        )
    measured = measured_words(sides, top, k, notes)
    shared, floor = Shared(before, after), None if reseed is None else Shared(before, sides[2])
    x, y = before.of(measured), after.of(measured)
    anchor_sides = sides[-2:] if anchors else sides[:2]
    prepared = prepare_anchors([side.of(measured) for side in anchor_sides])

    pair = Pair(x, y)
    values = five_measures(pair, prepared, alpha, k)
    unrelated = five_measures(Pair(x, np.random.default_rng(SEED).permutation(y)), prepared, alpha, k)
    floors = five_measures(Pair(x, floor.new.of(measured)), prepared, alpha, k) if floor else {}
    if floors and floors["semantic_displacement"] < _LEAST_FLOOR:
        notes.append(
            f"{sides[2].name} is only a copy or a rotation of {before.name}, so it gives no noise floor."
        )
        floors, floor = {}, None
    effects, distances = frozen_effects(shared, measured, k)
    lengths = float(np.linalg.norm(y.astype(np.float64)) / np.linalg.norm(x.astype(np.float64)))
    if max(lengths, 1 / lengths) > _NOTABLE_LENGTH_RATIO:
        notes.append(
            f"The new vectors are {lengths:.3g} times as long as the old. Alignment and cosines ignore that; "
            "a frozen model with a bias or a threshold does not."
        )
    content: dict[str, Any] = {
        "old": before.facts(),
        "new": after.facts(),
        "reseed": floor and floor.new.facts(),
        "settings": {"alpha": alpha, "k": k, "anchors": [side.name for side in anchor_sides]},
        "words": {
            "shared": len(shared.words),
            "measured": len(measured),
            "added": [word for word in after.words if word not in before.index],
            "removed": [word for word in before.words if word not in after.index],
            "moved": movers(pair, measured, k),
        },
        "measures": {
            name: _stated(name, values[name], unrelated[name], floors.get(name)) for name in MEASURES
        },
        **effects,
        "length_ratio": lengths,
        "task": labelled and _task_effects(labelled, shared, floor, notes),
        "notes": notes,
    }
    moves = [[word, "shared", float(d)] for word, d in zip(shared.words, distances, strict=True)]
    moves += [[word, status, None] for status in ("added", "removed") for word in content["words"][status]]
    return Report("compare", content, describe_comparison, [["word", "status", "displacement"], *moves])


def _stated(name: str, value: float, unrelated: float, floor: float | None) -> dict[str, Any]:
    measure = MEASURES[name]
    has_ratio = floor is not None and measure.as_distance(floor) > _LEAST_FLOOR
    return {
        "value": value,
        "higher_is_stable": measure.higher_is_stable,
        "unrelated": unrelated,
        "reseed": floor,
        "ratio": measure.as_distance(value) / measure.as_distance(floor) if has_ratio else None,
    }


def _task_effects(task: "Task", shared: Shared, floor: Shared | None, notes: list[str]) -> dict[str, Any]:
    from instability.practice.probes import Probe, paired_p, share

    probe = Probe(task, [shared.old, shared.new], notes)
    features, raw = probe.features(shared.old), probe.features(shared.new)
    model, aligned = probe.fit(features), rotate(raw, shared.rotation)
    old, same_width = probe.predict(model, features), shared.old.dim == shared.new.dim
    # As in the paper, the new model trains on aligned vectors, unless that would cost them dimensions.
    retrained = probe.retrained(aligned if same_width else raw)
    effects: dict[str, Any] = probe.facts() | {
        "old_accuracy": share(old == probe.labels),
        "frozen": probe.scores(old, probe.predict(model, raw)) if same_width else None,
        "aligned": probe.scores(old, probe.predict(model, aligned)),
        "retrained": probe.scores(old, retrained),
        "reseed": None,
        "reseed_p": None,
    }
    if floor:
        reseeded = probe.retrained(rotate(probe.features(floor.new), floor.rotation))
        effects |= {
            "reseed": probe.scores(old, reseeded),
            "reseed_p": paired_p(old != retrained, old != reseeded),
        }
    if effects["old_accuracy"]["low"] <= effects["majority_accuracy"]:
        notes.append(
            "The old model is not clearly better than always guessing one label, so its flips say little."
        )
    return effects
