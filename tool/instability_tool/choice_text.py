"""A ranking of sizes in words, with what speaks against its first choice."""

from collections.abc import Iterator, Mapping
from typing import Any

from instability.measures import MEASURES
from instability_tool.distances import SIGNIFICANT
from instability_tool.ranking import LEAST_FIDELITY_SHARE
from instability_tool.report import (
    Block,
    Heading,
    Listing,
    a_noun,
    about_model,
    about_prompts,
    interval,
    noun_of,
    three_digits,
)
from instability_tool.search.text import about_served, recipe_name, served_caveats, served_name, served_table

_ORIGINS = {
    None: "Each dimension is a pair that you gave.",
    "pca": "Smaller dimensions were derived by PCA, and may be steadier than ones trained at that size.",
    "truncate": "Smaller dimensions were derived by truncation: they are the first columns.",
}


def size_name(size: Mapping[str, Any]) -> str:
    return f"{size['dim']}x{size['bits']}"


def chosen_candidate(report: Mapping[str, Any]) -> Mapping[str, Any]:
    """The chosen size with its scores."""
    return next(c for c in report["candidates"] if served_name(c) == served_name(report["chosen"]))


def describe_choice(report: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    title = f"Sizes (dimension x bits) within {report['budget']:,} bits {a_noun(report)}"
    if report.get("queries"):
        yield Heading(f"{title}, by {'nDCG@10' if report['ranked_by'] == 'ndcg' else 'fidelity'}")
        yield served_table(report)
        yield f"{about_served(report)} {_ORIGINS[report['derive']]}"
        if report["task"] or (in_full and report["preferred"]):
            yield ranking_table(report, in_full)
        yield Heading(f"Chosen: {served_name(report['chosen'])}, {recipe_name(report['chosen'])}")
    else:
        yield from _by_stability(report, title, in_full)
        yield Heading(f"Chosen: {size_name(report['chosen'])}")
    yield from caveats(report)
    if written := report["written"]:
        yield f"Wrote {written['name']}: {written['words']:,} {noun_of(report)}s in {written['bytes']:,} bytes."
        if last := written["previous"]:
            yield f"The scores of {size_name(report['chosen'])} are this file's, against {last['name']}."
        if last and last["changed"] is not None:
            yield (
                f"{last['changed']:.1f}% of the codes differ from {last['name']}; "
                f"plain rounding would change {last['changed_unsticky']:.1f}%."
            )
    yield from about_prompts(report)
    if report["notes"]:
        yield Heading("Warnings")
        yield from report["notes"]


def _by_stability(report: Mapping[str, Any], title: str, in_full: bool) -> Iterator[Block]:
    settings, task = report["settings"], report["task"]
    yield Heading(f"{title}, by {'disagreement' if task else 'eigenspace instability'}")
    yield ranking_table(report, in_full)
    if any(candidate["poor"] for candidate in report["candidates"]):
        yield poor_quality(report)
    yield (
        f"{_ORIGINS[report['derive']]} Measured on {report['measured_words']:,} {noun_of(report)}s under "
        f"common anchors, {' and '.join(settings['anchors'])}. Fidelity is the share of {a_noun(report)}'s "
        f"{settings['k']} neighbours in {settings['anchors'][1]} that the size keeps."
    )
    if task:
        yield f"{about_model(task)}The order comes from {task['validation_examples']:,} validation examples."
        yield f"Disagreement and accuracy are in % of {task['test_examples']:,} test examples, with 95% intervals."


def poor_quality(report: Mapping[str, Any]) -> str:
    if report["task"]:
        return "* Poor quality: it is not shown to be about as accurate as the best size, and better than guessing."
    return f"* Poor quality: fidelity is under {LEAST_FIDELITY_SHARE:.0%} of the best size's."


def ranking_table(report: Mapping[str, Any], in_full: bool) -> Listing:
    names = list(MEASURES) if in_full else ["eigenspace_instability", "knn_overlap"]
    names = [name for name in names if name in report["preferred"]]
    scores = ["disagreement", "accuracy"] if report["task"] else []
    labels = [
        MEASURES[name].label if in_full else MEASURES[name].label.replace("instability", "inst.")
        for name in names
    ]
    rows = [
        [
            f"{served_name(candidate)}*" if candidate["poor"] else served_name(candidate),
            f"{candidate['memory']:,}",
            *(interval(candidate["task"][score]) for score in scores),
            *(three_digits(candidate["measures"][name]) for name in names),
            f"{candidate['fidelity']:.0f}%",
        ]
        for candidate in report["candidates"]
    ]
    return Listing(["Size", "Memory", *map(str.capitalize, scores), *labels, "Fidelity"], rows)


def caveats(report: Mapping[str, Any]) -> Iterator[str]:
    candidates = report["candidates"]
    if report.get("queries"):
        if report["size_was_fixed"]:
            yield f"--size or --previous fixed the size. {served_name(candidates[0])} ranks first."
        yield from served_caveats(report, chosen_candidate(report))
        return
    first, backers = size_name(candidates[0]), dict[str, list[str]]()
    if report["size_was_fixed"]:
        yield f"--size or --previous fixed the size. {first} ranks first."
    elif all(candidate["poor"] for candidate in candidates):
        yield "The task shows no size to be good. This one has the highest fidelity."
    elif size_name(report["chosen"]) != first:
        yield "The sizes above it are steadier, but were passed over for their poor quality."
    for name, size in report["preferred"].items():
        backers.setdefault(size_name(size), []).append(MEASURES[name].in_a_sentence)
    if len(backers) == 1:
        yield f"All five measures prefer {next(iter(backers))}."
    else:
        camps = "; ".join(f"{size} is best by {', '.join(labels)}" for size, labels in backers.items())
        yield f"The measures disagree: {camps}."
    chosen = chosen_candidate(report)
    if chosen["poor"] and (sound := [size_name(c) for c in candidates if not c["poor"]]):
        yield f"{size_name(chosen)} is of poor quality. The steadiest size of sound quality is {sound[0]}."
    if report["task"]:
        if tied := [size_name(c) for c in candidates[1:] if c["task"]["p"] >= SIGNIFICANT]:
            yield f"The test set cannot tell the disagreement of {first} from that of {', '.join(tied)}."
        best = max(candidates, key=lambda candidate: candidate["task"]["accuracy"]["value"])
        quality, values = "accuracy", [c["task"]["accuracy"]["value"] for c in (chosen, best)]
    else:
        best = max(candidates, key=lambda candidate: candidate["fidelity"])
        quality, values = "fidelity", [c["fidelity"] for c in (chosen, best)]
    if values[0] < values[1] and not report["size_was_fixed"]:
        yield (
            f"{size_name(chosen)} has {values[0]:.1f}% {quality}, and "
            f"{size_name(best)} has {values[1]:.1f}%. To take that one, give --size {size_name(best)}."
        )
