"""Figures and tables of the chapter on your own embeddings. They draw the reports of `compare` and `choose`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.page import Html, figure, table
from instability.plot.panels import lines, points
from instability.plot.style import BLUE, GREEN, GREY, ORANGE, Look, looks
from instability_tool.choice_text import poor_quality, ranking_table
from instability_tool.comparison_text import CASES, classes_table, examples_table
from instability_tool.report import Listing, a_noun
from instability_tool.search.text import about_served, search_table, searches, served_name, served_table

_TOY_LOOKS = {
    "frozen": Look("as they are", ORANGE, "o", glyph="●"),
    "aligned": Look("aligned first", BLUE, "s", glyph="■"),
}
_LABELS = {
    "angle": "Rotation (degrees)",
    "flips": "Predictions that flip (%)",
    "recall": "Results kept (%)",
    "ndcg": "nDCG@10",
    "results_changed": "Results that change (%)",
    "fidelity": "Fidelity (%)",
    "accuracy": "Test accuracy (%)",
}


def report_table(content: Listing, caption: str, without: Sequence[str] = ()) -> Html:
    frame = pd.DataFrame(list(content.rows), columns=list(content.header))
    return table(frame.drop(columns=list(without)), caption, index=False)


def rotation_figure(reports: Mapping[int, Mapping[str, Any]]) -> Html:
    """`reports` are by the angle of the turn."""
    rows = [
        {"angle": angle, "case": case, **reports[angle][case]} for angle in reports for case in _TOY_LOOKS
    ]
    draw = partial(
        lines, cells=pd.DataFrame(rows), x="angle", hue="case", looks=_TOY_LOOKS, log_x=False, labels=_LABELS
    )
    old = next(iter(reports.values()))["old"]
    return figure(
        {"A frozen classifier": partial(draw, y="flips"), "A frozen index": partial(draw, y="recall")},
        f"Synthetic: {old['words']} Gaussian vectors in {old['dim']} dimensions, each turned by the same angle.",
        "Line chart of the damage that a rotation does, with and without alignment.",
        _TOY_LOOKS.values(),
    )


def flips_tables(report: Mapping[str, Any], origin: str) -> Html | None:
    """The classes that flip after retraining, and the examples where the report holds them."""
    if not (report["task"] or {}).get("classes") or not (classes := classes_table(report, 10)).rows:
        return None
    shown = report_table(
        classes, f"The classes with the most flips after retraining, and their accuracy. {origin}"
    )
    if not (examples := examples_table(report, 10, 200)).rows:
        return shown
    listed = report_table(examples, "Examples that flip after retraining, from right to wrong first.")
    return Html(shown.markup + listed.markup, shown.summary)


def search_tables(report: Mapping[str, Any], caption: str) -> Html:
    """One for each score, of which there are two if the vectors' lengths leave it in doubt."""
    tables = [
        report_table(search_table(report, found), f"By {name}. {caption}")
        for name, found in searches(report).items()
    ]
    return Html("".join(each.markup for each in tables), tables[0].summary)


def whole_ranking(choice: Mapping[str, Any], origin: str) -> Html:
    if choice.get("queries"):
        return report_table(served_table(choice), f"{about_served(choice)} {origin}")
    caption = f"Sizes as dimension x bits, in the order of the ranking. {poor_quality(choice)} {origin}"
    return report_table(ranking_table(choice, in_full=False), caption, without=["Memory", "k-NN overlap"])


def _intervals(axes: Any, task: Mapping[str, Any], score: str) -> None:
    cases = [case for case in CASES if task.get(case)]
    colours = {"frozen": ORANGE, "aligned": BLUE, "adapted": BLUE, "reseed": GREY}
    for position, case in enumerate(cases):
        found, colour = task[case][score], colours.get(case, GREEN)
        axes.plot([found["low"], found["high"]], [position] * 2, color=colour)
        axes.plot(found["value"], position, "o", color=colour)
    axes.set_yticks(range(len(cases)), [CASES[case] for case in cases])
    axes.set(xlabel="% of test examples", ylim=(len(cases) - 0.5, -0.5))
    if score != "accuracy":
        axes.set_xlim(left=0)


def task_figure(report: Mapping[str, Any], origin: str) -> Html | None:
    if not (task := report["task"]):
        return None
    titles = {"Disagreement": "disagreement", "Accuracy": "accuracy"}
    return figure(
        {title: partial(_intervals, task=task, score=score) for title, score in titles.items()},
        f"Each model against the old one. Lines are 95% intervals over {task['test_examples']:,} "
        f"test examples. {origin}",
        "Dot plot with intervals, for frozen and for retrained models.",
    )


def _search_scores(search: Mapping[str, Any]) -> dict[str, float]:
    return {
        "results_changed": 100 * (1 - search["overlap"]),
        "ndcg": (search["ndcg"] or {}).get("value", np.nan),
    }


def sizes_figure(choice: Mapping[str, Any], origin: str) -> Html:
    by_search = bool(choice.get("queries"))
    cells = pd.DataFrame(
        {
            **c,
            **c["measures"],
            **(_search_scores(c["search"]) if by_search else {}),
            **{key: c["task"][key]["value"] for key in ("disagreement", "accuracy") if c["task"]},
        }
        for c in choice["candidates"]
    )
    x, y = "accuracy" if choice["task"] else "fidelity", choice["ranked_by"]
    if by_search:
        x, y = choice["ranked_by"], "results_changed"
    styles = looks("bits", cells["bits"])

    def panel(axes: Any) -> None:
        points(axes, cells, x, y, "bits", styles, _LABELS)
        sizes = cells.to_dict("records")
        chosen = next(size for size in sizes if served_name(size) == served_name(choice["chosen"]))
        unbeaten = [size for size in sizes if not ((cells[x] > size[x]) & (cells[y] < size[y])).any()]
        axes.plot(chosen[x], chosen[y], "o", markersize=12, fillstyle="none", color="#222222")
        # A dimension's higher precisions lie on top of one another, so it gets one label.
        for dim, size in {size["dim"]: size for size in (*unbeaten, chosen)}.items():
            axes.annotate(dim, (size[x], size[y]), (7, -9), textcoords="offset points", fontsize=8)

    return figure(
        {"": panel},
        f"Every size within {choice['budget']:,} bits {a_noun(choice)}. Lower is more stable, further right is "
        "better, and the ring marks the choice. Labels give the dimensions of the sizes that no other beats on both "
        f"counts. {origin}",
        "Scatter plot of instability against quality.",
        styles.values(),
        wide=True,
    )
