"""What to ship within a memory budget, and what each measure would pick."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from instability.measures import MEASURES
from instability.plot.chart import Axis, Point, chart
from instability.plot.controls import Menu, Part, Slider, interactive
from instability.plot.page import Drawing, Html, table, table_of, with_numbers
from instability.plot.style import AXES, looks, size_label
from instability_sections.measures.analysis.selection import criterion_label
from instability_sections.measures.analysis.sizes import PRIORITIES, SIZE, advised_size, size_means
from instability_sections.measures.analysis.views import named_views, picks
from instability_sections.measures.figures.sliders import precision_legend, still_scatter

_OVER_BUDGET = "#d9d9d9"
_ADVICE = "If {} comes first"


def shipping_table(advised: pd.DataFrame) -> Html:
    """`advised` is as `sizes_to_ship` gives it."""
    texts = advised.assign(
        size=[size_label(*size) for size in advised[["dim", "bits"]].to_numpy()],
        cost=[
            f"{row.disagreement:.1f}% change, {row.quality_new:.1f}% right" for row in advised.itertuples()
        ],
    )
    shown, small = (
        texts.pivot(index="budget", columns="first", values=column).rename(
            index="From {:,} bits a word".format, columns=_ADVICE.format
        )
        for column in ("size", "cost")
    )
    caption = (
        "What to ship, as dimensions × precision: take the last row that your budget allows. Sizes are chosen on "
        "validation sentences. Under each are the test predictions that change after retraining, and the test "
        "accuracy, as means over the algorithms, tasks and seeds."
    )
    return table(shown, caption, small=small)


def first_budget(cells: pd.DataFrame) -> int:
    """Where a control starts: the middle one of the grid's memories."""
    budgets = sorted(set(cells["memory"].tolist()))
    return budgets[(len(budgets) - 1) // 2]


def _sizes_chart(sizes: pd.DataFrame, budget: int, advised: Sequence[tuple[int, int]]) -> str:
    styles, points = looks("bits", sizes["bits"]), []
    for size in sizes[[*SIZE, "memory", "disagreement", "quality_new"]].itertuples():
        look = styles[size.bits] if size.memory <= budget else replace(styles[size.bits], colour=_OVER_BUDGET)
        name = f"{size_label(size.dim, size.bits)}: {size.disagreement:.1f}% change, {size.quality_new:.1f}% right"
        label = f"{size.dim}×{size.bits}" if (size.dim, size.bits) in advised else ""
        points.append(Point(size.quality_new, size.disagreement, look, name, 6 if label else 4, label))
    points.sort(key=lambda point: (point.look.colour != _OVER_BUDGET, point.size))
    axes = Axis(AXES["quality_new"], sizes["quality_new"]), Axis(AXES["disagreement"], sizes["disagreement"])
    return chart(*axes, points, "Scatter plot of each size's disagreement against its accuracy")


def budget_frame(
    sizes: pd.DataFrame, validation: pd.DataFrame, budget: int, criteria: Sequence[str] = tuple(MEASURES)
) -> str:
    """Each of `sizes` as a point; what `validation` says to ship within `budget`; and what each criterion picks."""
    advised = {_ADVICE.format(first): advised_size(validation, budget, first) for first in PRIORITIES}
    # As criteria, they are least at the advised size.
    sizes = sizes.assign(
        **{name: np.any(sizes[SIZE].to_numpy() != size, axis=1) for name, size in advised.items()}
    )
    picked = picks(sizes, [*advised, *criteria, "disagreement"], budget)
    shown = pd.DataFrame(
        {
            "Size": [size_label(*size).replace(" ", "\u00a0") for size in picked[SIZE].to_numpy()],
            "% change": picked["disagreement"],
            "% right": picked["quality_new"],
        }
    ).rename(index=lambda name: "The oracle" if name == "disagreement" else criterion_label(name))
    drawn = _sizes_chart(sizes, budget, list(advised.values())) + precision_legend(sizes)
    heading = f'<p class="ins-readout">Picks within {budget:,} bits a word</p>'
    return drawn + heading + table_of(shown, digits=1)


def budget_control(
    cells: pd.DataFrame, validation: pd.DataFrame, criteria: Sequence[str] = tuple(MEASURES)
) -> Drawing:
    """`cells` are on the test split, with a column for each of `criteria`. `validation` advises what to ship."""
    sizes, advisers = (
        {name: size_means(view.cells) for name, view in named_views(split).items()}
        for split in (cells, validation)
    )
    menu, budgets = Menu("Show", {name: name for name in sizes}), sorted(set(cells["memory"]))
    stops = {f"{budget:,}": budget for budget in budgets}
    slider = Slider("Bits a word", stops, budgets.index(first_budget(cells)))
    frame = Part(
        [menu, slider], lambda name, budget: budget_frame(sizes[name], advisers[name], budget, criteria)
    )
    caption = (
        "Each mark is a size, on test sentences: the best are low and to the right. Grey ones are over the budget, "
        "and those to ship are labelled. The first view ships the same sizes as the table above, and the others choose "
        "for one algorithm or task."
    )
    data = pd.concat(sizes, names=["view"]).reset_index("view")
    data = data[["view", *SIZE, "memory", "disagreement", "quality_new", *criteria]].reset_index(drop=True)
    still = {name: still_scatter(sizes[name], "quality_new") for name in list(sizes)[:1]}
    control = interactive([[[menu], [slider]], frame], caption)
    return with_numbers(control, data, still, looks("bits", cells["bits"]).values())
