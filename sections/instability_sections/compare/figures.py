"""Figures and tables of the chapter on your own embeddings. They draw the reports of `compare` and `choose`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from instability.plot.page import Html, figure, folded, table
from instability.plot.panels import points
from instability.plot.pointable import Plot, pointable
from instability.plot.style import BLUE, GREEN, GREY, ORANGE, RED, Look
from instability_sections.compare.protocol import Reports
from instability_tool import choice_text, comparison_text
from instability_tool.comparison_text import CASES
from instability_tool.report import Listing, a_noun, noun_of, shown
from instability_tool.search.text import about_served, search_table, searches, served_name, served_table

_SIZE_LOOKS = {
    "poor": Look("Passed over", GREY, "X", glyph="✖"),
    "sound": Look("Good enough", BLUE, "o", glyph="●"),
    "chosen": Look("Chosen", RED, "D", glyph="◆"),
}
_SYMBOLS = {"poor": "x-thin-open", "sound": "circle", "chosen": "diamond"}
_LABELS = {
    "ndcg": "nDCG@10",
    "results_changed": "Results that change (%)",
    "fidelity": "Fidelity (%)",
    "accuracy": "Test accuracy (%)",
    "disagreement": "Disagreement (%)",
    "eigenspace_instability": "Eigenspace instability",
}


def _table(content: Listing, caption: str, without: Sequence[str] = ()) -> Html:
    frame = pd.DataFrame(list(content.rows), columns=list(content.header))
    return table(frame.drop(columns=list(without)), caption, index=False)


def _quoted(lines: Iterable[str]) -> Html:
    """What the command prints."""
    lines = list(map(shown, dict.fromkeys(lines)))
    return Html(f"<blockquote>{''.join(f'<p>{escape(line)}</p>' for line in lines)}</blockquote>", lines[0])


def inputs_note(reports: Reports) -> Html:
    """What was compared, and every warning of the two commands."""
    report = reports.comparison
    sizes = " → ".join(f"{report[age]['words']:,} × {report[age]['dim']}" for age in ("old", "new"))
    subject = f"{reports.subject} {sizes}, with {report['words']['shared']:,} {noun_of(report)}s shared."
    return _quoted([subject, *comparison_text.alerts(report), *report["notes"], *reports.choice["notes"]])


def measures_table(report: Mapping[str, Any]) -> Html | None:
    if not report["measures"]:
        return None
    caption = f"The five measures, on the first {report['words']['measured']:,} shared {noun_of(report)}s."
    return _table(comparison_text.measures_table(report), caption)


def movers_table(report: Mapping[str, Any]) -> Html | None:
    if not report["words"]["moved"]:
        return None
    caption = "Cosine distances after alignment. A character that cannot be seen is shown by its code."
    movers = _table(comparison_text.movers_table(report, 5), caption)
    return folded(f"The {noun_of(report)}s that moved most", movers)


def frozen_table(report: Mapping[str, Any]) -> Html:
    caption = f"A frozen random classifier, and a frozen index's top {report['settings']['k']}."
    return _table(comparison_text.frozen_table(report), caption)


def flips_tables(report: Mapping[str, Any]) -> Html | None:
    """The classes that flip after retraining, and the examples where the report holds them."""
    if not (report["task"] or {}).get("classes"):
        return None
    listings = {
        "The classes with the most flips, and their accuracy.": comparison_text.classes_table(report, 10),
        "Examples that flip, from right to wrong first.": comparison_text.examples_table(report, 10, 200),
    }
    markup = "".join(_table(found, caption).markup for caption, found in listings.items() if found.rows)
    return folded("What flips after retraining", Html(markup, "")) if markup else None


def search_tables(report: Mapping[str, Any]) -> Html | None:
    """One for each score, of which there are two if the vectors' lengths leave it in doubt."""
    if not report.get("search"):
        return None
    tables = [
        _table(search_table(report, found), f"Your queries, by {name}. A change has its paired 95% interval.")
        for name, found in searches(report).items()
    ]
    return Html("".join(each.markup for each in tables), tables[0].summary)


def choice_note(choice: Mapping[str, Any]) -> Html:
    return _quoted([f"Chosen: {served_name(choice['chosen'])}", *choice_text.caveats(choice)])


def whole_ranking(choice: Mapping[str, Any]) -> Html:
    if choice.get("queries"):
        return _table(served_table(choice), about_served(choice))
    caption = f"Sizes as dimension x bits, in the order of the ranking. {choice_text.poor_quality(choice)}"
    return _table(
        choice_text.ranking_table(choice, in_full=False), caption, without=["Memory", "k-NN overlap"]
    )


def _intervals(axes: Any, task: Mapping[str, Any], score: str) -> None:
    cases = [case for case in CASES if task.get(case)]
    colours = {"frozen": ORANGE, "aligned": BLUE, "adapted": BLUE, "reseed": GREY}
    for position, case in enumerate(cases):
        found, colour = task[case][score], colours.get(case, GREEN)
        axes.plot([found["low"], found["high"]], [position] * 2, color=colour)
        axes.plot(found["value"], position, "o", color=colour)
    axes.set_yticks(range(len(cases)), [CASES[case] for case in cases])
    axes.set(xlabel=_LABELS[score], ylim=(len(cases) - 0.5, -0.5))
    if score != "accuracy":
        axes.set_xlim(left=0)


def task_figure(report: Mapping[str, Any]) -> Html | None:
    if not (task := report["task"]):
        return None
    titles = {"Against the old model": "disagreement", "Against the labels": "accuracy"}
    return figure(
        {title: partial(_intervals, task=task, score=score) for title, score in titles.items()},
        f"Lines are 95% intervals over {task['test_examples']:,} test examples.",
        "Dot plot with intervals, for frozen and for retrained models.",
    )


def _size_scores(candidate: Mapping[str, Any]) -> dict[str, float]:
    scores = {"fidelity": candidate["fidelity"], **candidate["measures"]}
    if task := candidate["task"]:
        scores |= {key: task[key]["value"] for key in ("disagreement", "accuracy")}
    if search := candidate.get("search"):
        scores["results_changed"] = 100 * (1 - search["overlap"])
        scores["ndcg"] = search["ndcg"] and search["ndcg"]["value"]
    return scores


def sizes_figure(choice: Mapping[str, Any]) -> Plot:
    x, y = "accuracy" if choice["task"] else "fidelity", choice["ranked_by"]
    if choice.get("queries"):
        x, y = choice["ranked_by"], "results_changed"
    cells = pd.DataFrame(
        {"size": served_name(c), "kind": "poor" if c["poor"] else "sound", **_size_scores(c)}
        for c in choice["candidates"]
    )[["size", "kind", x, y]]
    cells.loc[cells["size"] == served_name(choice["chosen"]), "kind"] = "chosen"
    drawn = go.Figure()
    for kind, look in _SIZE_LOOKS.items():
        own = cells[cells["kind"] == kind]
        drawn.add_scatter(
            x=own[x].tolist(),
            y=own[y].tolist(),
            text=own["size"].tolist(),
            name=look.label,
            mode="markers+text" if kind == "chosen" else "markers",
            textposition="middle right",
            cliponaxis=False,
            marker={"color": look.colour, "symbol": _SYMBOLS[kind], "size": 8 if kind == "poor" else 12},
            hovertemplate="%{text}: %{x:.3~r}, %{y:.3~r}<extra></extra>",
        )
    drawn.update_layout(xaxis_title=_LABELS[x], yaxis_title=_LABELS[y], legend={"orientation": "h", "y": 1.1})
    caption = (
        f"Every size within {choice['budget']:,} bits {a_noun(choice)}. Lower is steadier, and further right is "
        "better. Point at a size to name it."
    )
    still = partial(points, cells=cells, x=x, y=y, hue="kind", looks=_SIZE_LOOKS, labels=_LABELS)
    return pointable(drawn, caption, cells, {"": still}, _SIZE_LOOKS.values())


def _findings(reports: Reports) -> dict[str, str]:
    report = reports.comparison
    task, knn = report["task"] or {}, report["measures"].get("knn_overlap")
    percents = {
        "Random flips, as they are": report["frozen"] and report["frozen"]["flips"],
        "Random flips, aligned": report["aligned"]["flips"],
        "Neighbours kept": knn and 100 * knn["value"],
    } | {
        f"Disagreement: {CASES[case].lower()}": task.get(case) and task[case]["disagreement"]["value"]
        for case in ("frozen", "aligned", "retrained", "reseed")
    }
    found = {name: "–" if value is None else f"{value:.1f}%" for name, value in percents.items()}
    return found | {"Chosen size": served_name(reports.choice["chosen"])}


def findings_table(runs: Mapping[str, Reports]) -> Html:
    found = pd.DataFrame({name: _findings(reports) for name, reports in runs.items()})
    return table(found, "The chapter's findings, run by run.")
