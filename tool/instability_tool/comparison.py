"""`compare`: how much changes between two embeddings, for retrained models, frozen ones and search."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from instability.errors import InputError
from instability.measures.pair import Pair
from instability_tool.comparison_text import CASES, describe_comparison
from instability_tool.distances import marked_measures, movers, row_overlaps
from instability_tool.evidence import Evidence
from instability_tool.frozen import Frozen
from instability_tool.gate import judge_thresholds
from instability_tool.inputs import Inputs, read_inputs
from instability_tool.options import CompareOptions, Options, takes
from instability_tool.outputs import write_sides
from instability_tool.report import Report
from instability_tool.search.cases import search_effects
from instability_tool.search.rules import score_name, scorings
from instability_tool.sides import measured_words

_NOTABLE_LENGTH_RATIO = 1.1


@takes(CompareOptions)
def compare(old: Any, new: Any, **keywords: Any) -> Report:
    """How much changes from `old` to `new`. Each embedding is anything that `load` takes.

    `reseed` is the old data trained with another seed, and gives the noise floor. `task` is a file of labelled
    texts or ids, or a built-in task, and `model` is its classifier: anything with `fit` and `predict`, or a linear
    one by default. `queries` are texts for encoders, or a pair of (old, new) query vectors, and
    `qrels` judges their results. Search is by `score`, "cosine" or "dot", and never returns the pairs of a query
    and a document in `exclude`. The measures use the first `top` shared words, under `anchors`, which default to
    (old, new). The limits in `fail_above` are judged in the report's "gate". The result is the JSON report as a
    dict, and prints as the text report.
    """
    options = CompareOptions(**keywords)
    options.protect([old, new])
    inputs = read_inputs({"old": old, "new": new}, options, reseed=options.reseed, anchors=options.anchors)
    report = comparison_of(inputs, options, options.fail_above)
    if options.write_adapter is not None:
        inputs.pairs[0].adapter.save(options.write_adapter)
    write_sides(options.write_vectors, [*inputs.sides, *(inputs.queries.sides if inputs.queries else ())])
    return report


def comparison_of(inputs: Inputs, options: Options, thresholds: Mapping[str, float] | None = None) -> Report:
    """The report on one pair that is already read, or made. Of `options`, only the measures' settings count."""
    (shared,), notes, asked, reseeded = inputs.pairs, list(inputs.notes), inputs.queries, inputs.reseed
    before, after, alpha, k = shared.old, shared.new, options.alpha, options.k
    if reseeded and reseeded.dim != before.dim:
        raise InputError(
            f"{reseeded.name} has dimension {reseeded.dim} and {before.name} has {before.dim}. "
            "The noise floor needs the old data and settings, with only the seed changed."
        )
    sides = [side for side in (before, after, reseeded, *inputs.anchors) if side]
    words = measured_words(sides, options.top, k, notes, required=asked is None)
    anchors = inputs.anchors or inputs.sides
    measures = marked_measures(before, after, reseeded, anchors, words, alpha, k) if words else {}
    if reseeded and not any(found["reseed"] is not None for found in measures.values()):
        if measures:
            notes.append(
                f"{reseeded.name} is only a copy or a rotation of {before.name}, so it gives no noise floor."
            )
        reseeded = None
    adapter, frozen = shared.adapter, Frozen(shared, k)
    recalls = frozen.recalls(shared.frozen_cases, words or shared.words)
    effects = {case: {"flips": frozen.flips(case), "recall": recall} for case, recall in recalls.items()}
    lengths = shared.length_ratio
    if max(lengths, 1 / lengths) > _NOTABLE_LENGTH_RATIO:
        notes.append(
            f"The new vectors are {lengths:.3g} times as long as the old. Alignment and cosines ignore that; "
            "a frozen model with a bias or a threshold does not."
        )
    scored = scorings(sides[:2]) if asked else []
    searches = [search_effects(shared, asked, adapter, each, k, inputs.device) for each in scored if asked]
    if len(scored) > 1:
        notes.append(
            "The documents' lengths are uneven, so search is reported by cosine and by dot product, and a threshold "
            "judges the worse. Give --score to say which you serve."
        )
    successors = None
    if inputs.task:
        from instability_tool.task_effects import Successors

        successors = Successors(inputs.task, shared, notes)
    content: dict[str, Any] = {
        "encoders": inputs.encoders,
        "noun": before.noun,
        "old": before.facts(),
        "new": after.facts(),
        "reseed": reseeded and reseeded.facts(),
        "settings": {"alpha": alpha, "k": k, "anchors": [side.name for side in anchors]},
        "words": {
            "shared": len(shared.words),
            "measured": len(words),
            "added": [word for word in after.words if word not in before.index],
            "removed": [word for word in before.words if word not in after.index],
            "moved": movers(Pair(before.of(words), after.of(words)), words, k) if words else [],
        },
        "measures": measures,
        "frozen": None,
        **effects,
        "adapter": {"method": adapter.method, "score": adapter.score},
        "length_ratio": lengths,
        "mean_share": {"old": before.mean_share, "new": after.mean_share},
        "queries": asked and {"count": len(asked.ids), "judged": len(asked.qrels or ())},
        "served": asked
        and {"scores": list(map(score_name, scored)), "excluded": sum(map(len, asked.excluded.values()))},
        "search": searches[0][0] if searches else None,
        "search_by_dot": searches[1][0] if len(searches) > 1 else None,
        "task": successors and successors.effects(shared, reseeded, notes),
        "notes": notes,
    }
    evidence = Evidence(content, frozen, reseeded, anchors, words, successors, asked, scored, inputs.device)
    content["gate"] = judge_thresholds(evidence, thresholds or {})
    query_rows = [
        row | {"case": row["case"] + suffix}
        for suffix, (_, rows) in zip(("", " by dot"), searches, strict=False)
        for row in rows
    ]
    overlaps = partial(row_overlaps, shared, words or shared.words, k, inputs.device)
    table = partial(_table, shared.words, frozen.distances("aligned"), overlaps, query_rows)
    return Report("compare", content, describe_comparison, table)


def _table(
    words: list[str],
    distances: np.ndarray,
    overlaps: Callable[[], np.ndarray],
    query_rows: list[dict],
    report: Mapping[str, Any],
) -> Iterator[list[Any]]:
    """The overlaps take a search for every row, so they wait until the table is asked for."""
    others = [*query_rows, *(_task_rows(report["task"]) if report["task"] else ())]
    own = list(dict.fromkeys(["word", "status", "displacement", *(key for row in others for key in row)]))
    header, blanks = [*own, "neighbour_overlap"], [None] * (len(own) - 3)
    yield header
    for word, distance, overlap in zip(words, distances.tolist(), overlaps().tolist(), strict=True):
        yield [word, "shared", distance, *blanks, overlap]
    for status in ("added", "removed"):
        yield from ([word, status, None, *blanks, None] for word in report["words"][status])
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
