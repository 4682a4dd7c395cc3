"""`compare`: how much changes between two embeddings, for retrained models, frozen ones and search."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from instability.adapter import Adapter, fit_on_rows
from instability.embedding import real_number, whole_number
from instability.errors import InputError
from instability.measures import MEASURES
from instability.measures.eigenspace import prepare_anchors
from instability.measures.pair import Pair
from instability.practice.comparison_text import CASES, describe_comparison
from instability.practice.distances import SEED, five_measures, movers
from instability.practice.frozen import frozen_effects
from instability.practice.inputs import read_inputs
from instability.practice.outputs import check_outputs, vector_files, write_sides
from instability.practice.reading import Reading
from instability.practice.report import Report
from instability.practice.search.cases import search_effects
from instability.practice.search.index import search_device
from instability.practice.sides import Shared, Side, measured_words

# A smaller distance is rounding, and no ratio is taken against it.
_LEAST_FLOOR = 1e-9
_NOTABLE_LENGTH_RATIO = 1.1
# A measure is blind from this share of an unrelated pair's distance. An overlap's share is nearer 1 by nature.
_BLIND_SHARE, _BLIND_SHARE_OF_OVERLAPS = 0.9, 0.97


def compare(
    old: Any,
    new: Any,
    *,
    reseed: Any = None,
    task: Any = None,
    queries: Any = None,
    qrels: Any = None,
    anchors: tuple[Any, Any] | None = None,
    write_adapter: str | os.PathLike | None = None,
    write_vectors: str | os.PathLike | None = None,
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
    """How much changes from `old` to `new`. Each embedding is anything that `load` takes.

    `reseed` is the old data trained with another seed, and gives the noise floor. `task` is a file of labelled
    texts or ids, or a built-in task. `queries` are texts for encoders, or a pair of (old, new) query vectors, and
    `qrels` judges their results. The measures use the first `top` shared words, under `anchors`, which
    default to (old, new). The result is the JSON report as a dict, and prints as the text report.
    """
    reading = Reading.of(locals())
    top, alpha, k = whole_number(top, "top", 1), real_number(alpha, "alpha"), whole_number(k, "k", 1)
    if anchors is not None and (not isinstance(anchors, tuple | list) or len(anchors) != 2):
        raise InputError("anchors must be a pair of embeddings: anchors=(old, new)")
    sources = {"old": old, "new": new} | ({} if reseed is None else {"reseed": reseed})
    sources |= {f"anchors[{i}]": anchor for i, anchor in enumerate(anchors or ())}
    check_outputs([write_adapter, *vector_files(write_vectors)], [*sources.values(), *reading.files])
    searching_on = search_device(device)

    inputs = read_inputs(sources, reading, searched=2)
    sides, notes, asked = inputs.sides, inputs.notes, inputs.queries
    before, after = sides[:2]
    if reseed is not None and sides[2].dim != before.dim:
        raise InputError(
            f"{sides[2].name} has dimension {sides[2].dim} and {before.name} has {before.dim}. "
            "The noise floor needs the old data and settings, with only the seed changed."
        )
    measured = measured_words(sides, top, k, notes, required=asked is None)
    shared, floor = Shared(before, after), None if reseed is None else Shared(before, sides[2])
    anchor_sides = sides[-2:] if anchors else sides[:2]
    measures, moved = (
        _measures(shared, floor, anchor_sides, measured, alpha, k, notes) if measured else ({}, [])
    )
    floor = floor if any(found["reseed"] is not None for found in measures.values()) else None
    adapter = fit_on_rows(after.vectors, before.vectors, shared.new_rows, shared.old_rows)
    effects, distances = frozen_effects(shared, adapter, measured or shared.words, k)
    lengths = shared.length_ratio
    if max(lengths, 1 / lengths) > _NOTABLE_LENGTH_RATIO:
        notes.append(
            f"The new vectors are {lengths:.3g} times as long as the old. Alignment and cosines ignore that; "
            "a frozen model with a bias or a threshold does not."
        )
    search, query_rows = search_effects(shared, asked, adapter, k, searching_on) if asked else (None, [])
    content: dict[str, Any] = {
        "encoders": inputs.encoders,
        "old": before.facts(),
        "new": after.facts(),
        "reseed": floor and floor.new.facts(),
        "settings": {"alpha": alpha, "k": k, "anchors": [side.name for side in anchor_sides]},
        "words": {
            "shared": len(shared.words),
            "measured": len(measured),
            "added": [word for word in after.words if word not in before.index],
            "removed": [word for word in before.words if word not in after.index],
            "moved": moved,
        },
        "measures": measures,
        **effects,
        "adapter": {"method": adapter.method, "score": adapter.score},
        "length_ratio": lengths,
        "mean_share": {"old": before.mean_share, "new": after.mean_share},
        "queries": asked and {"count": len(asked.ids), "judged": len(asked.qrels or ())},
        "search": search,
        "task": inputs.task and _on_task(inputs.task, shared, floor, adapter, notes),
        "notes": notes,
    }
    if write_adapter is not None:
        adapter.save(write_adapter)
    write_sides(write_vectors, [before, after, *(asked.sides if asked else ())])
    return Report(
        "compare", content, describe_comparison, partial(_table, shared.words, distances, query_rows)
    )


def _measures(
    shared: Shared,
    floor: Shared | None,
    anchors: list[Side],
    words: list[str],
    alpha: float,
    k: int,
    notes: list[str],
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Each measure beside its marks, and the words that moved most."""
    x, y = shared.old.of(words), shared.new.of(words)
    prepared = prepare_anchors([side.of(words) for side in anchors])
    unrelated = five_measures(Pair(x, np.random.default_rng(SEED).permutation(y)), prepared, alpha, k)
    floors = five_measures(Pair(x, floor.new.of(words)), prepared, alpha, k) if floor else {}
    if floor and floors["semantic_displacement"] < _LEAST_FLOOR:
        notes.append(
            f"{floor.new.name} is only a copy or a rotation of {floor.old.name}, so it gives no noise floor."
        )
        floors = {}
    pair = Pair(x, y)
    values = five_measures(pair, prepared, alpha, k)
    stated = {name: _stated(name, values[name], unrelated[name], floors.get(name)) for name in MEASURES}
    return stated, movers(pair, words, k)


def _stated(name: str, value: float, unrelated: float, floor: float | None) -> dict[str, Any]:
    measure = MEASURES[name]
    has_ratio = floor is not None and measure.as_distance(floor) > _LEAST_FLOOR
    blind_from = _BLIND_SHARE_OF_OVERLAPS if measure.higher_is_stable else _BLIND_SHARE
    return {
        "value": value,
        "higher_is_stable": measure.higher_is_stable,
        "unrelated": unrelated,
        "blind": measure.as_distance(value) >= blind_from * measure.as_distance(unrelated),
        "reseed": floor,
        "ratio": measure.as_distance(value) / measure.as_distance(floor) if has_ratio else None,
    }


def _on_task(
    task: Any, shared: Shared, floor: Shared | None, adapter: Adapter, notes: list[str]
) -> dict[str, Any]:
    from instability.practice.task_effects import task_effects  # it loads SciPy and numba

    return task_effects(task, shared, floor, adapter, notes)


def _table(
    words: list[str], distances: np.ndarray, query_rows: list[dict], report: Mapping[str, Any]
) -> Iterator[list[Any]]:
    others = [*query_rows, *(_task_rows(report["task"]) if report["task"] else ())]
    header = list(dict.fromkeys(["word", "status", "displacement", *(key for row in others for key in row)]))
    blanks = [None] * (len(header) - 3)
    yield header
    yield from ([word, "shared", float(d), *blanks] for word, d in zip(words, distances, strict=True))
    yield from (
        [word, status, None, *blanks] for status in ("added", "removed") for word in report["words"][status]
    )
    yield from ([row.get(key) for key in header] for row in others)


def _task_rows(task: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for case in (case for case in CASES if case in task["classes"][0]):
        for example in task["examples"]:
            if example[case] != example["old"]:
                answers = {"label": example["label"], "old": example["old"], "new": example[case]}
                yield {"word": example["text"], "status": "flipped", "case": case, **answers}
        for entry in task["classes"]:
            scores = {
                "old": entry["old_accuracy"],
                "new": entry[case]["accuracy"],
                "flips": entry[case]["flips"],
            }
            yield {
                "word": entry["label"],
                "status": "class",
                "case": case,
                **scores,
                "examples": entry["examples"],
            }
