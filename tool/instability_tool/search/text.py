"""The parts of the reports that are about search, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from instability_tool.report import Block, Heading, Listing, shown

SEARCH_CASES = {
    "old": "Old",
    "new": "New, re-indexed",
    "mixed": "New on old index",
    "adapted": "The same, adapted",
}


def _with_interval(found: Mapping[str, float], sign: str = "") -> str:
    between = " to " if sign else "–"
    return f"{found['value']:{sign}.3f} ({found['low']:{sign}.3f}{between}{found['high']:{sign}.3f})"


def _cases(search: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    return [(label, found) for case, label in SEARCH_CASES.items() if (found := search[case])]


def searches(report: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """A comparison's search results, by the name of their score."""
    names = report["served"]["scores"] if "served" in report else ["cosine"]
    return {name: report[key] for name, key in zip(names, ("search", "search_by_dot"), strict=False)}


def search_table(report: Mapping[str, Any], search: Mapping[str, Any]) -> Listing:
    header = ["Queries", f"Top {report['settings']['k']} kept", "First changes"]
    rows = [
        [label, f"{found['overlap']:.1%}", f"{found['first_changed']:.1%}"] for label, found in _cases(search)
    ]
    if report["queries"]["judged"]:
        header += ["nDCG@10", "Change in nDCG", "Recall@10"]
        for position, (row, (_, found)) in enumerate(zip(rows, _cases(search), strict=True)):
            change = _with_interval(found["ndcg_change"], "+") if position else ""
            row += [f"{found['ndcg']['value']:.3f}", change, f"{found['recall']['value']:.3f}"]
    return Listing(header, rows)


def _intervals_table(search: Mapping[str, Any]) -> Listing:
    rows = [
        [
            label,
            _with_interval(found["ndcg"]),
            _with_interval(found["recall"]),
            _with_interval(found["recall_change"], "+") if position else "",
        ]
        for position, (label, found) in enumerate(_cases(search))
    ]
    return Listing(["Queries", "nDCG@10", "Recall@10", "Change in recall"], rows)


def _queries_table(found: Mapping[str, Any], in_full: bool) -> Listing:
    count, width = (10, 200) if in_full else (2, 64)
    rows = [
        [
            word,
            shown(_query_name(query), width),
            f"{query['old']:.2f} → {query['new']:.2f}",
            f"{shown(query['first_old'], 60)} → {shown(query['first_new'], 60)}",
        ]
        for word, key in (("Lost", "lost"), ("Gained", "gained"))
        for query in found[key][:count]
    ]
    header = ["Most", "Query", "nDCG@10", "First result"]
    return Listing(header, rows) if in_full else Listing(header[:-1], [row[:-1] for row in rows])


def _query_name(query: Mapping[str, Any]) -> str:
    return query["id"] if query["text"] in (None, query["id"]) else f"{query['id']}: {query['text']}"


def describe_search(report: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    queries = report["queries"]
    counts = f"{queries['count']:,} queries"
    if excluded := report.get("served", {}).get("excluded"):
        counts += f", {excluded:,} pairs excluded"
    if queries["judged"]:
        counts += f", {queries['judged']:,} judged; 95% intervals"
    for name, search in searches(report).items():
        yield Heading(f"Search by {name} ({counts})")
        yield search_table(report, search)
        if queries["judged"]:
            yield from _judged(search, in_full)
    if report["search"]["mixed"] is None:
        yield "The dimensions differ, so new queries fit the old index only through the adapter."
    if not queries["judged"]:
        yield "A change may be for the better or for the worse. To tell which, give judgements with --qrels."


def _judged(search: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    if in_full:
        yield _intervals_table(search)
    for case, how in (("new", "Re-indexed"), ("adapted", "Adapted"))[: 2 if in_full else 1]:
        found = search[case]
        yield f"{how}, {found['better']:,} queries get better and {found['worse']:,} get worse."
        if found["gained"] or found["lost"]:
            yield _queries_table(found, in_full)


def served_name(size: Mapping[str, Any]) -> str:
    name = f"{size['dim']}x{size['bits']}"
    return f"{name} rescored" if size.get("rescore") else name


def recipe_name(size: Mapping[str, Any]) -> str:
    return ", ".join(step for step in ("centred", "rotated") if size[step]) or "as it is"


def served_table(report: Mapping[str, Any]) -> Listing:
    judged, scores = report["queries"]["full_size"] is not None, report["queries"].get("scores", ["cosine"])

    def quality(candidate: Mapping[str, Any]) -> dict[str, str]:
        if len(scores) > 1:
            return {f"Fidelity, {name}": f"{candidate['fidelity_by_score'][name]:.0f}%" for name in scores}
        fidelity = {"Fidelity": f"{candidate['fidelity']:.0f}%"}
        return {"nDCG@10": _with_interval(candidate["search"]["ndcg"])} | fidelity if judged else fidelity

    rows = [
        {"Size": served_name(c), "Rounded": recipe_name(c)}
        | quality(c)
        | {f"Top {report['settings']['k']} kept": f"{c['search']['overlap']:.0%}"}
        | {"First changes": f"{c['search']['first_changed']:.0%}"}
        for c in report["candidates"]
    ]
    return Listing(list(rows[0]), [list(row.values()) for row in rows])


def about_served(report: Mapping[str, Any]) -> str:
    queries, k = report["queries"], report["settings"]["k"]
    full_size = (
        f" At full size, nDCG@10 is {_with_interval(queries['full_size'])}." if queries["full_size"] else ""
    )
    return (
        f"{_about_score(queries)} Ranked on {queries['validation']:,} queries, and scored here on "
        f"{queries['test']:,} others.{full_size} "
        f"Fidelity is the share of the new embedding's top {k} at full size that a size finds. The last two "
        "columns compare the old embedding's results with the new one's, both at that size."
    )


def _about_score(queries: Mapping[str, Any]) -> str:
    first, *others = queries.get("scores", ["cosine"])
    doubt = "The documents' lengths are uneven, and no --score was given, so"
    if others:
        return f"{doubt} they are kept, and a size counts as the worse of {first} and {others[0]}."
    for name, ndcg in queries.get("passed_over", {}).items():
        return f"{doubt} the judgements chose {first}. By {name}, nDCG@10 at full size is {_with_interval(ndcg)}."
    return f"Search is by {first}."


def served_caveats(report: Mapping[str, Any], chosen: Mapping[str, Any]) -> Iterator[str]:
    candidates = report["candidates"]
    if chosen["rescore"]:
        megabytes = chosen["rescore_memory"] * report["queries"]["documents"] / 8e6
        unrescored = served_name(next(c for c in candidates if not c["rescore"]))
        yield (
            f"Rescoring sorts the top {chosen['rescore']} again by the new embedding's float vectors. They take "
            f"{chosen['rescore_memory']:,} bits a document beyond the budget, "
            f"{megabytes:,.1f} MB in all, and can stay on disk: a query "
            f"reads {chosen['rescore_memory'] * chosen['rescore'] / 8e3:,.0f} kB. Without them, {unrescored} ranks "
            "first: give --rescore 0."
        )
    gaps = {served_name(c): c["search"]["against_first"] for c in candidates[1:]}
    first = served_name(candidates[0])
    if tied := [name for name, gap in gaps.items() if gap["low"] <= 0 <= gap["high"]]:
        yield f"The test queries cannot tell the quality of {first} from that of {', '.join(tied)}."
    if better := [name for name, gap in gaps.items() if gap["low"] > 0]:
        yield f"On the test queries, {', '.join(better)} did clearly better than {first}."
