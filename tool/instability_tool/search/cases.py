"""The four ways to run the queries: all old, all new, and new queries on the old index, adapted or not."""

from collections.abc import Collection
from typing import Any

import numpy as np

from instability.adapter import Adapter
from instability_tool.progress import progress_bar
from instability_tool.search.index import Index, changes
from instability_tool.search.quality import DEPTH, judge, mean_with_interval, paired_change
from instability_tool.search.queries import Queries
from instability_tool.search.rules import Scoring
from instability_tool.sides import Shared

_LISTED = 10


def search_effects(
    shared: Shared,
    queries: Queries,
    adapter: Adapter,
    scoring: Scoring,
    k: int,
    device: str | None,
    cases: Collection[str] = ("new", "mixed", "adapted"),
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The report's entry for each case, and a row of the CSV for each query and case."""
    old, new = (side.vectors for side in queries.sides)
    successors = {"new": new, "mixed": new, "adapted": adapter(new)}
    if shared.old.dim != shared.new.dim:
        del successors["mixed"]
    asked = {"old": old} | {case: vectors for case, vectors in successors.items() if case in cases}
    on_old, on_new = (len(side.words) - side.extra for side in (shared.old, shared.new))
    judged = [row for row, key in enumerate(queries.ids) if key in (queries.qrels or ())]
    numbers, results, quality = {}, {}, {}
    with progress_bar(sum(on_new if c == "new" else on_old for c in asked), "Searching", " documents") as bar:
        old_index, new_index = (
            Index(side, shared.old, device, score, queries.exclusions(queries.ids), bar.update)
            for side, score in zip((shared.old, shared.new), scoring, strict=True)
        )
        for case, vectors in asked.items():
            index = new_index if case == "new" else old_index
            rows = index.search(vectors, max(k, DEPTH))
            numbers[case], results[case] = index.numbered(rows), index.ids(rows)
            if queries.qrels:
                quality[case] = judge([results[case][row] for row in judged], list(queries.qrels.values()))
    firsts = {case: [next(iter(ids), "") for ids in found] for case, found in results.items()}

    effects: dict[str, Any] = dict.fromkeys(("old", "new", "mixed", "adapted"))
    table = []
    for case in asked:
        changed = changes(numbers["old"], numbers[case], k)
        effects[case] = {name: float(values.mean()) for name, values in changed.items()}
        listed = [
            {"id": key, "text": queries.texts.get(key), "overlap": float(changed["overlap"][row])}
            | {"first_old": firsts["old"][row], "first_new": firsts[case][row]}
            for row, key in enumerate(queries.ids)
        ]
        if quality:
            effects[case] |= _judged_effects(quality["old"], quality[case], [listed[row] for row in judged])
        table += [
            {"word": query["id"], "status": "query", "case": case, "overlap": query["overlap"]}
            | {"old": query.get("old"), "new": query.get("new")}
            for query in (listed if case != "old" else ())
        ]
    return effects, table


def _judged_effects(
    before: dict[str, np.ndarray], after: dict[str, np.ndarray], listed: list[dict[str, Any]]
) -> dict[str, Any]:
    """Also writes each query's old and new nDCG into `listed`."""
    for query, old, new in zip(listed, before["ndcg"].tolist(), after["ndcg"].tolist(), strict=True):
        query |= {"old": old, "new": new}
    gains = after["ndcg"] - before["ndcg"]
    effects: dict[str, Any] = {"better": int(np.sum(gains > 0)), "worse": int(np.sum(gains < 0))}
    for name in before:
        effects[name] = mean_with_interval(after[name])
        effects[f"{name}_change"] = paired_change(after[name], before[name])
    for name, signed in (("gained", gains), ("lost", -gains)):
        effects[name] = [
            listed[row] for row in np.argsort(-signed, kind="stable")[:_LISTED] if signed[row] > 0
        ]
    return effects
