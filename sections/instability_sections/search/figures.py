"""Figures and tables of the search chapter."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, figure, table
from instability.plot.panels import facets, lines
from instability.plot.style import BLUE, GREEN, GREY, ORANGE, looks
from instability.stats.resampling import Estimate
from instability.study.study import Study
from instability_tool.search.text import recipe_name, served_name

if TYPE_CHECKING:
    from instability_sections.search.analysis import Swap

RECIPE_NAMES = {"plain": "As they are", "centred": "Centred and rotated"}
_CASES = {
    "old": ("Old", GREY),
    "new": ("New,\nre-indexed", GREEN),
    "mixed": ("New on\nold index", ORANGE),
    "adapted": ("The same,\nadapted", BLUE),
}
_LABELS = {
    "memory": "Memory (bits a document)",
    "results_changed": "Results that change (%)",
    "ndcg_new": "nDCG@10 of the new encoder",
}


def search_origin(study: "Study") -> str:
    """For captions."""
    params = study.params
    if params.search_encoders:
        vectors = f"the old encoder is {Path(params.search_encoders[0]).name.partition('@')[0]}"
    else:
        vectors = (
            f"means of {name_of(params.algorithms[0])} word vectors, trained on the old and the new corpus"
        )
    return f"Ours, {study.label}: {vectors}{'' if params.search_collections else ', with synthetic queries'}."


def swap_name(swap: "Swap") -> str:
    return f"{name_of(swap.collection)}, {swap.encoder}"


def _cases(axes: Any, search: Mapping[str, Any]) -> None:
    cases = [case for case in _CASES if search[case]]
    for position, case in enumerate(cases):
        ndcg, colour = search[case]["ndcg"], _CASES[case][1]
        axes.barh(position, ndcg["value"], 0.6, color=colour, alpha=0.75, linewidth=0)
        axes.plot([ndcg["low"], ndcg["high"]], [position] * 2, color="#222222")
        axes.annotate(f"{ndcg['value']:.2f}", (ndcg["high"], position), (3, -3), textcoords="offset points")
    axes.set_yticks(range(len(cases)), [_CASES[case][0] for case in cases])
    axes.yaxis.grid(False)
    axes.set(xlabel="nDCG@10", xlim=(0, 1.15), xticks=[0, 0.5, 1], ylim=(len(cases) - 0.5, -0.5))


def cases_figure(swaps: Sequence["Swap"], origin: str) -> Html:
    return figure(
        {swap_name(swap): partial(_cases, search=swap.comparison["search"]) for swap in swaps},
        f"Search quality in the four cases, at full size. Lines are 95% intervals over queries. {origin}",
        "Bar chart of nDCG for the old encoder, the new one, and new queries on the old index, adapted or not.",
    )


def cases_table(swaps: Sequence["Swap"], origin: str) -> Html:
    rows = {}
    for swap in swaps:
        search, old = (
            swap.comparison["search"],
            swap.comparison["search"]["old"]["ndcg"]["value"] or float("nan"),
        )
        rows[swap_name(swap)] = {
            "Re-indexed: results kept": f"{search['new']['overlap']:.0%}",
            "Re-indexed: change in nDCG": f"{Estimate(**search['new']['ndcg_change']):+.3f}",
            "Adapted: results kept": f"{search['adapted']['overlap']:.0%}",
            "Adapted: share of old nDCG": f"{search['adapted']['ndcg']['value'] / old:.1%}",
            "The same, fitted on a tenth": f"{swap.adapted_from_a_tenth['value'] / old:.1%}",
        }
    k = swaps[0].comparison["settings"]["k"]
    caption = (
        f"Each new encoder against the old index. Results are a query's top {k}, and the interval is paired."
    )
    return table(pd.DataFrame(rows).T, f"{caption} {origin}")


def index_size_figure(cells: pd.DataFrame, y: str, recipe: str, origin: str) -> Html:
    styles = looks("bits", cells["bits"])
    draw = partial(lines, x="memory", y=y, hue="bits", looks=styles, labels=_LABELS)
    return figure(
        facets(cells, ["task", "variant"], draw),
        f"Vectors {RECIPE_NAMES[recipe].lower()}, with no rescoring. Along a line, the dimension grows. {origin}",
        f"Line chart of {_LABELS[y]} against memory, with a line for each precision.",
        styles.values(),
    )


def slopes_table(slopes: Mapping[str, Mapping[str, Estimate]], origin: str) -> Html:
    """`slopes` are by swap and recipe."""
    shown = {
        swap: {RECIPE_NAMES[r]: f"{slope:+.1f}" for r, slope in own.items()} for swap, own in slopes.items()
    }
    caption = "Points of changed results for each doubling of memory, with 95% intervals over queries."
    return table(pd.DataFrame(shown).T, f"{caption} {origin}")


def fewest_bits_table(cells: Mapping[str, pd.DataFrame], origin: str) -> Html:
    """`cells` are by recipe."""
    plain, centred = (cells[r][cells[r]["dim"] == cells[r]["dim"].max()] for r in RECIPE_NAMES)
    low, high = plain["bits"].min(), plain["bits"].max()

    def column(rows: pd.DataFrame, bits: int, how: str = "") -> pd.DataFrame:
        rows = rows[rows["bits"] == bits]
        names = rows["task"].map(name_of) + ", " + rows["variant"]
        return rows.set_index(names)[[f"{how}ndcg_new", f"{how}results_changed"]].set_axis(
            ["ndcg", "changed"], axis=1
        )

    columns = {
        f"{high}-bit": column(plain, high),
        f"{low}-bit, as they are": column(plain, low),
        f"{low}-bit, centred and rotated": column(centred, low),
        "The same, rescored": column(centred, low, "rescored_"),
    }
    return table(
        pd.DataFrame({name: found["ndcg"] for name, found in columns.items()}),
        f"The new encoder's nDCG@10 at {plain['dim'].max()} dimensions, and below it the results that the swap "
        f"changes. {origin}",
        digits=3,
        small=pd.DataFrame(
            {name: found["changed"].map("{:.0f}% change".format) for name, found in columns.items()}
        ),
    )


def criteria_table(scores: Mapping[str, pd.DataFrame], origin: str) -> Html:
    """`scores` are by recipe."""
    titles = {"spearman": "Spearman", "oracle_gap": "gap"}
    columns = {
        f"{RECIPE_NAMES[recipe]}: {title}": found[score]
        for recipe, found in scores.items()
        for score, title in titles.items()
    }
    return table(
        pd.DataFrame(columns).rename(index=name_of),
        "Spearman is the correlation with the results that change, over all sizes. The gap is how many more points "
        f"change at the criterion's pick than at the best size of equal memory. Both are means over swaps. {origin}",
    )


def choices_table(swaps: Sequence["Swap"], origin: str) -> Html:
    rows = {}
    for swap in swaps:
        rows[swap_name(swap)] = {
            "Budget": f"{swap.choice['budget']:,} bits",
            "Full size": f"{swap.choice['queries']['full_size']['value']:.3f}",
        }
        for title, rescored in (("Codes alone", False), ("With rescoring", True)):
            if pick := next((c for c in swap.choice["candidates"] if bool(c["rescore"]) == rescored), None):
                size = served_name(pick).removesuffix(" rescored")
                rows[swap_name(swap)][title] = (
                    f"{pick['search']['ndcg']['value']:.3f} at {size}, {recipe_name(pick)}"
                )
    return table(
        pd.DataFrame(rows).T,
        "The pick on half of the queries, as dimension x bits, and its nDCG@10 on the other half. The budget is one "
        f"bit for each of the new vectors' dimensions. {origin}",
    )
