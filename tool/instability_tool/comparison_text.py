"""A comparison in words. It states what was measured, and leaves "safe" or "unsafe" to the user's thresholds."""

from collections.abc import Iterator, Mapping
from typing import Any

from instability.measures import MEASURES
from instability_tool.distances import SIGNIFICANT
from instability_tool.report import (
    WIDTH,
    Block,
    Heading,
    Listing,
    about_model,
    about_prompts,
    interval,
    noun_of,
    shown,
    three_digits,
)
from instability_tool.search.text import describe_search
from instability_tool.sides import LARGE_MEAN_SHARE

_METHODS = {"procrustes": "centred, scaled Procrustes", "ridge": "a ridge map"}
CASES = {
    "frozen": "Frozen, as they are",
    "aligned": "Frozen, aligned",
    "adapted": "Frozen, adapted",
    "retrained": "Retrained",
    "distilled": "Retrained, distilled",
    "averaged": "Mean of old and new",
    "reseed": "Retrained on a new seed",
}


def describe_comparison(report: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    old, new, words, rows = report["old"], report["new"], report["words"], f"{noun_of(report)}s"
    yield Heading(" → ".join(f"{s['name']} ({s['words']:,} × {s['dim']})" for s in (old, new)))
    yield from alerts(report)
    yield f"{words['shared']:,} {rows} are shared, {len(words['added']):,} added and {len(words['removed']):,} removed."
    for status in ("added", "removed"):
        if words[status]:
            listed = words[status][: 200 if in_full else 5]
            more = ", …" if len(listed) < len(words[status]) else ""
            yield f"{status.capitalize()}: {', '.join(shown(word, 40) for word in listed)}{more}"
    if report.get("search"):
        yield from describe_search(report, in_full)
    if report["measures"]:
        yield Heading("If you retrain the models on it")
        yield measures_table(report)
        yield from _about_measures(report)
    yield Heading("If a frozen model or index gets the new vectors")
    yield frozen_table(report)
    if report["frozen"] is None:
        yield "The dimensions differ, so the new vectors fit only after alignment."
    yield (
        f"Flips: predictions that change for a random linear classifier of {rows}; 50% is chance. "
        f"Recall: the top {report['settings']['k']} results that an old index still gives for a new query."
    )
    if adapter := report.get("adapter"):
        yield (
            f"The adapter is {_METHODS[adapter['method']]}. Rows that it was not fitted on find "
            f"{adapter['score']:.1%} of their old neighbours."
        )
    if report["task"]:
        yield from _describe_task(report, in_full)
    if words["moved"]:
        yield Heading(
            f"{rows.capitalize()} that moved most (cosine distance after alignment), and their neighbours"
        )
        yield from _movers(report, in_full)
    yield from about_prompts(report)
    if report.get("gate"):
        yield Heading("Thresholds")
        yield from map(_verdict, report["gate"])
    if report["notes"]:
        yield Heading("Warnings")
        yield from report["notes"]


def _describe_task(report: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    task = report["task"]
    yield Heading(f"On the task (% of {task['test_examples']:,} test examples, with 95% intervals)")
    yield task_table(task, in_full)
    yield (
        f"{about_model(task)}The old model's accuracy is {interval(task['old_accuracy'])}. {about_accuracy(task)} "
        f"{task_against_floor(task)}"
    )
    yield about_successors(report)
    if any(example["retrained"] != example["old"] for example in task["examples"]):
        yield Heading("What flips after retraining, from right to wrong first")
        yield examples_table(report, *((50, 200) if in_full else (3, 44)))
        yield classes_table(report, 50 if in_full else 3)


def about_accuracy(task: Mapping[str, Any]) -> str:
    """Empty for a stored report that has no paired interval."""
    if not (change := (found := task["retrained"]).get("accuracy_change")):
        return ""
    if not found["fixed"] and not found["broken"]:
        return "Retraining fixes no example and breaks none."
    reading = "which chance could explain"
    if not change["low"] <= 0 <= change["high"]:
        reading = "a clear gain" if change["value"] > 0 else "a clear loss"
    return f"Retraining fixes {found['fixed']:,} and breaks {found['broken']:,}, {reading}."


def about_successors(report: Mapping[str, Any]) -> str:
    task, (old, new) = report["task"], (report[age]["dim"] for age in ("old", "new"))
    sentences = []
    if old == new and not task["retrained_on_aligned"]:
        sentences.append("The new vectors are quantized, so models are retrained on them as they are.")
    if not task["averaged"]:
        return " ".join([*sentences, "Distillation and the mean of two models need predict_proba."])
    if not task["distilled"]:
        sentences.append("Distillation needs a fit that takes sample_weight.")
    cost = f"The mean runs both models on both embeddings: {old + new:,} dimensions in place of {new:,}."
    return " ".join([*sentences, cost])


def _verdict(check: Mapping[str, Any]) -> str:
    if check["value"] is None:
        return f"{check['metric']} CANNOT JUDGE. {check['warning']}"
    found = f"{check['metric']} = {check['value']:.6g} {check['where']}".strip()
    if check["crossed"]:
        return f"{found} is ABOVE {check['limit']:g}."
    if check["void"]:
        return f"{found} CANNOT JUDGE against {check['limit']:g}. {check['warning']}"
    passed = f"{found} is not above {check['limit']:g}."
    if check["unrelated"] is None:
        return passed
    return f"{passed} Unrelated vectors give {three_digits(check['unrelated'])}."


def large_means(report: Mapping[str, Any]) -> str:
    """Says which side has a large common mean, if one has."""
    shares = {age: share for age, share in report.get("mean_share", {}).items() if share > LARGE_MEAN_SHARE}
    parts = " and ".join(f"{share:.0%} of the {age} vectors'" for age, share in shares.items())
    return parts and f"A common mean makes {parts} squared length."


def alerts(report: Mapping[str, Any]) -> Iterator[str]:
    blind = [MEASURES[name].in_a_sentence for name, found in report["measures"].items() if found.get("blind")]
    if blind:
        yield f"Warning: these measures cannot tell this pair from unrelated embeddings: {', '.join(blind)}."
    if means := large_means(report):
        yield (
            f"Warning: {means[0].lower()}{means[1:]} It can hide a change from the measures and the flips, and "
            "mislead the alignment. Go by k-NN overlap, the adapter, search and a task."
        )


def measures_table(report: Mapping[str, Any]) -> Listing:
    header = ["Measure", "Stable is", "Value", "Unrelated", "New seed", "Change ÷ seed's"]
    rows = [
        [
            MEASURES[name].label,
            "high" if found["higher_is_stable"] else "low",
            *(three_digits(found[key]) for key in ("value", "unrelated", "reseed")),
            "–" if found["ratio"] is None else f"{found['ratio']:.2f}",
        ]
        for name, found in report["measures"].items()
    ]
    width = len(header) if report["reseed"] else 4
    return Listing(header[:width], [row[:width] for row in rows])


def against_floor(report: Mapping[str, Any]) -> str:
    ratios = [found["ratio"] for found in report["measures"].values() if found["ratio"] is not None]
    if not ratios:
        return "To tell this change from a new seed's noise, give --reseed."
    if max(ratios) <= 1:
        reading = "no larger on any measure"
    else:
        reading = (
            "larger on every measure" if min(ratios) > 1 else "larger on some measures, and not on others"
        )
    return (
        f"The change is {min(ratios):.2f} to {max(ratios):.2f} times a new seed's: {reading}. "
        "One seed gives only a rough floor."
    )


def _about_measures(report: Mapping[str, Any]) -> Iterator[Block]:
    settings, words, rows = report["settings"], report["words"], f"{noun_of(report)}s"
    which = "all" if words["measured"] == words["shared"] else "the first"
    yield against_floor(report)
    yield (
        f"Measured on {which} {words['measured']:,} shared {rows}, with α = {settings['alpha']:g} and "
        f"k = {settings['k']}. “Unrelated” is the same pair with its {rows} shuffled. Values compare only under "
        f"the same anchors, here {' and '.join(settings['anchors'])}."
    )


def frozen_table(report: Mapping[str, Any]) -> Listing:
    rows = [
        [label, f"{report[case]['flips']:.1f}%", f"{report[case]['recall']:.1f}%"]
        for case, label in (
            ("frozen", "As they are"),
            ("aligned", "Aligned to the old"),
            ("adapted", "Adapted"),
        )
        if report.get(case)
    ]
    return Listing(["New vectors", "Flips", "Recall"], rows)


def task_table(task: Mapping[str, Any], in_full: bool) -> Listing:
    rows = [
        [
            label,
            interval(found["disagreement"]),
            interval(found["negative_flips"]),
            interval(found["accuracy"]) if in_full else f"{found['accuracy']['value']:.1f}",
            "{value:+.1f} ({low:+.1f} to {high:+.1f})".format(**found["accuracy_change"]),
        ]
        for case, label in CASES.items()
        if (found := task[case])
    ]
    return Listing(["Model", "Disagreement", "Negative flips", "Accuracy", "Change in accuracy"], rows)


def examples_table(report: Mapping[str, Any], count: int, width: int) -> Listing:
    flipped = [example for example in report["task"]["examples"] if example["retrained"] != example["old"]]
    flipped.sort(key=lambda example: example["old"] != example["label"])
    rows = [
        [
            shown(example["text"], width),
            *(shown(example[key], width // 3) for key in ("label", "old", "retrained")),
        ]
        for example in flipped[:count]
    ]
    return Listing(["Example", "Label", "Old", "New"], rows)


def classes_table(report: Mapping[str, Any], count: int) -> Listing:
    rows = [
        [
            shown(entry["label"], 44),
            f"{entry['retrained']['flips']:,} of {entry['examples']:,}",
            f"{entry['old_accuracy']:.1f} → {entry['retrained']['accuracy']:.1f}",
        ]
        for entry in report["task"]["classes"][:count]
        if entry["retrained"]["flips"]
    ]
    return Listing(["Class", "Flips", "Accuracy"], rows)


def task_against_floor(task: Mapping[str, Any]) -> str:
    if not task["reseed"]:
        return ""
    relation = "cannot be told from"
    if task["reseed_p"] < SIGNIFICANT:
        is_more = task["retrained"]["disagreement"]["value"] > task["reseed"]["disagreement"]["value"]
        relation = "is above" if is_more else "is below"
    return f"Disagreement after retraining {relation} a new seed's (paired test, p = {task['reseed_p']:.2g})."


def movers_table(report: Mapping[str, Any], count: int | None = None) -> Listing:
    rows = [
        [
            shown(mover["word"], 120),
            three_digits(mover["displacement"]),
            *(
                " · ".join(shown(word, 60) for word in mover[key])
                for key in ("neighbours_old", "neighbours_new")
            ),
        ]
        for mover in report["words"]["moved"][:count]
    ]
    return Listing(
        [noun_of(report).capitalize(), "Cosine distance", "Neighbours before", "Neighbours after"], rows
    )


def _movers(report: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    if in_full:
        yield movers_table(report)
        return
    for mover in report["words"]["moved"][:3]:
        old, new = (
            ", ".join(shown(w, 28) for w in mover[key][:3]) for key in ("neighbours_old", "neighbours_new")
        )
        word = f"{shown(mover['word'], 80)} ({three_digits(mover['displacement'])})"
        line = f"{word}: {old} → {new}"
        yield from [line] if len(line) <= WIDTH else [word, f"  before: {old}", f"  after:  {new}"]
