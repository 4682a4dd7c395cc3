"""Figures and tables of the search chapter."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, figure, table
from instability.plot.panels import lines
from instability.plot.style import BLUE, GREEN, GREY, ORANGE, SKY, bits_label, looks
from instability.study.study import Study
from instability_sections.search.analysis import (
    Swap,
    criteria_on_search,
    search_cells,
    slope_over_queries,
    swaps_of,
)
from instability_tool.search.text import recipe_name, served_name

_WAYS = {
    "old": ("Old encoder", GREY),
    "new": ("Re-indexed", GREEN),
    "mixed": ("No adapter", ORANGE),
    "tenth": ("Adapter, a tenth", BLUE),
    "adapted": ("Adapter, all", SKY),
}
_LABELS = {"memory": "Memory (bits a document)", "results_changed": "Results that change (%)"}


def _swap_name(swap: Swap) -> str:
    return f"{name_of(swap.collection)}, {swap.encoder}"


def swaps_table(swaps: Sequence[Swap]) -> Html:
    rows = {
        _swap_name(swap): {
            "Results that change": f"{swap.changed:.0f}%",
            "Old nDCG": swap.ndcgs["old"]["value"],
            "New nDCG": swap.ndcgs["new"]["value"],
        }
        for swap in swaps
    }
    caption = f"Each new encoder, after re-indexing. Results are a query's top {swaps[0].comparison['settings']['k']}."
    return table(pd.DataFrame(rows).T, caption, digits=3)


def _bars(axes: Any, ndcgs: Mapping[str, Mapping[str, float]]) -> None:
    ways = [way for way in _WAYS if way in ndcgs]
    for position, way in enumerate(ways):
        ndcg = ndcgs[way]
        axes.barh(position, ndcg["value"], 0.6, color=_WAYS[way][1], alpha=0.75, linewidth=0)
        axes.plot([ndcg["low"], ndcg["high"]], [position] * 2, color="#222222")
        axes.annotate(f"{ndcg['value']:.2f}", (ndcg["high"], position), (3, -3), textcoords="offset points")
    axes.set_yticks(range(len(ways)), [_WAYS[way][0] for way in ways])
    axes.yaxis.grid(False)
    axes.set(xlabel="nDCG@10", xlim=(0, 1.15), xticks=[0, 0.5, 1], ylim=(len(ways) - 0.5, -0.5))


def adapter_figure(swaps: Sequence[Swap]) -> Html:
    return figure(
        {_swap_name(swap).replace(", ", ",\n"): partial(_bars, ndcgs=swap.ndcgs) for swap in swaps},
        "The last three bars send new queries to the old index: as they are, or through an adapter that was fitted "
        "on a tenth of the documents, or on all. Lines are 95% intervals over queries.",
        "Bar chart of nDCG for the old encoder, the new one, and new queries on the old index, adapted or not.",
    )


def memory_figure(cells: pd.DataFrame) -> Html:
    means = cells.groupby(["dim", "bits", "memory"], as_index=False)[["results_changed"]].mean()
    styles = looks("bits", means["bits"])
    drawn: dict[str, Any] = {
        "x": "memory",
        "y": "results_changed",
        "hue": "bits",
        "looks": styles,
        "labels": _LABELS,
    }
    return figure(
        {"": partial(lines, cells=means, **drawn)},
        "Means over the swaps, with centred and rotated vectors. Along a line, the dimension grows.",
        "Line chart of the results that change against memory, with a line for each precision.",
        styles.values(),
    )


def fewest_bits_table(cells: Mapping[str, pd.DataFrame]) -> Html:
    """`cells` are by recipe."""
    plain, centred = (cells[r][cells[r]["dim"] == cells[r]["dim"].max()] for r in ("plain", "centred"))
    low, high = plain["bits"].min(), plain["bits"].max()

    def column(rows: pd.DataFrame, bits: int, score: str = "ndcg_new") -> pd.Series:
        rows = rows[rows["bits"] == bits]
        return rows.set_index(rows["task"].map(name_of) + ", " + rows["variant"])[score]

    columns = {
        bits_label(high): column(plain, high),
        bits_label(low): column(plain, low),
        "Centred and rotated": column(centred, low),
        "Also rescored": column(centred, low, "rescored_ndcg_new"),
    }
    caption = f"The new encoder's nDCG@10, at {plain['dim'].max()} dimensions."
    return table(pd.DataFrame(columns), f"{caption} The last two columns are at {bits_label(low)} too.")


def criteria_table(cells: Mapping[str, pd.DataFrame]) -> Html:
    """`cells` are by recipe."""
    centred, plain = (criteria_on_search(cells[recipe]) for recipe in ("centred", "plain"))
    columns = {
        "Correlation": centred["spearman"],
        "Not centred": plain["spearman"],
        "Gap": centred["oracle_gap"],
    }
    return table(
        pd.DataFrame(columns).rename(index=name_of),
        "Means over the swaps. The second column is the correlation for vectors that are neither centred nor rotated. "
        "The gap is how many more points of results change at the pick than at the best size of equal memory.",
    )


def choices_table(swaps: Sequence[Swap]) -> Html:
    def pick(swap: Swap, rescored: bool) -> str:
        size = swap.pick(rescored)
        name = served_name(size).removesuffix(" rescored")
        return f"{size['search']['ndcg']['value']:.3f} at {name}, {recipe_name(size)}"

    rows = {
        _swap_name(swap): {
            "Full size": f"{swap.choice['queries']['full_size']['value']:.3f}",
            "No rescoring": pick(swap, False),
            "With rescoring": pick(swap, True),
        }
        for swap in swaps
    }
    caption = "The pick on half of the queries, as dimension x bits, and its nDCG@10 on the other half."
    return table(pd.DataFrame(rows).T, caption)


def span(values: Iterable[float], spec: str = ".0f") -> str:
    """From the least to the greatest."""
    found = pd.Series(list(values), dtype=float).dropna()
    ends = [format(end, spec).replace("-", "−") for end in (found.min(), found.max())]
    return " to ".join(dict.fromkeys(ends)) if len(found) else "–"


def _findings(study: Study) -> dict[str, str]:
    swaps = swaps_of(study)
    scores = criteria_on_search(search_cells(study.table("search"), "centred"))["spearman"]
    return {
        "Results that re-indexing changes (%)": span(swap.changed for swap in swaps),
        "Old nDCG kept by an adapter from a tenth (%)": span(swap.share_of_old("tenth") for swap in swaps),
        "Change in results for each doubling of memory (points)": span(
            (slope_over_queries(swap.kept["centred"]).value for swap in swaps), ".1f"
        ),
        "Correlation of k-NN overlap with the change": span([scores["knn_overlap"]], ".2f"),
        "Full nDCG kept in a 32nd of the memory, rescored (%)": span(s.share_of_full(True) for s in swaps),
    }


def findings_table(runs: Mapping[str, Study]) -> Html:
    found = pd.DataFrame({name: _findings(study) for name, study in runs.items()})
    return table(found, "The chapter's findings, run by run. A range is over the swaps.")
