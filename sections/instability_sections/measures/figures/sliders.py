"""The controls over α, k and the memory budget. The explorer draws the same frames, for any value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from instability.measures import MEASURES
from instability.plot.canvas import Panel
from instability.plot.chart import Axis, Point, chart
from instability.plot.controls import Menu, Part, Slider, interactive
from instability.plot.names import name_of
from instability.plot.page import Drawing, legend_markup, table_of, with_numbers
from instability.plot.panels import points as point_panel
from instability.plot.prose import number
from instability.plot.style import AXES, bits_label, looks, size_label
from instability.stats.cells import CELL, outcomes
from instability.table import select, setting_label
from instability_sections.measures.analysis.distances import distances
from instability_sections.measures.analysis.selection import criterion_label
from instability_sections.measures.analysis.sizes import SIZE, size_means, size_to_ship
from instability_sections.measures.analysis.views import View, picks, views

SYMBOLS = {"eigenspace_instability": "α", "knn_overlap": "k"}
_OVER_BUDGET = "#d9d9d9"


def named_views(cells: pd.DataFrame) -> dict[str, View]:
    return {
        f"{name_of(algorithm)}, mean over tasks"
        if task is None
        else f"{name_of(algorithm)} on {name_of(task)}": view
        for (algorithm, task), view in views(cells).items()
    }


def readout(scores: Mapping[str, float]) -> str:
    """Only what the grid can say."""
    texts = {
        "spearman": f"Spearman {number(scores['spearman'])}",
        "pairwise_error": f"wrong in {100 * scores['pairwise_error']:.1f}% of pairs",
        "oracle_gap": f"{scores['oracle_gap']:.2f} points from the oracle",
    }
    return (
        " · ".join(text for score, text in texts.items() if not np.isnan(scores[score]))
        or "Too few cells to rank"
    )


def precision_legend(cells: pd.DataFrame) -> str:
    return legend_markup(looks("bits", cells["bits"]).values())


def scatter_frame(view: View, values: np.ndarray, measure: str) -> str:
    """Disagreement against a value for each of the view's points. A wider embedding has a larger point."""
    cells = view.points
    styles, sizes = looks("bits", cells["bits"]), 2.2 + 0.5 * cells["dim"].rank(method="dense")
    points = [
        Point(x, y, styles[bits], f"{size_label(dim, bits)}, seed {seed}: {y:.1f}%", size)
        for x, size, y, dim, bits, seed in zip(
            values, sizes, *(cells[key] for key in ("disagreement", *SIZE, "seed")), strict=True
        )
    ]
    axes = Axis(name_of(measure), values), Axis(AXES["disagreement"], cells["disagreement"])
    drawn = chart(*axes, points, f"Scatter plot of disagreement against {name_of(measure)}")
    return f'<p class="ins-readout">{readout(view.scores(values))}</p>{drawn}'


def measure_sliders(
    table: pd.DataFrame,
    stops: Mapping[str, Sequence[float]],
    starts: Mapping[str, float],
    best: Mapping[str, float],
    origin: str,
) -> Drawing:
    """A slider and a plot for each measure in `stops`, under one menu. `best` holds the settings to mark."""
    cells = outcomes(table)
    menu = Menu("Show", named_views(cells))
    data = cells[["task", *CELL, "disagreement"]].copy()

    def column(measure: str) -> list[Menu | Part | str]:
        settings, rows = sorted({*stops[measure], starts[measure]}), select(table, metric=measure)
        slider = Slider(
            SYMBOLS[measure],
            {setting_label(setting): distances(rows, cells, measure, setting) for setting in settings},
            settings.index(starts[measure]),
            settings.index(best[measure]) if measure in best else None,
        )
        for text, values in slider.options.items():
            data[f"{name_of(measure)}, {slider.label} = {text}"] = values
        return [
            slider,
            Part(
                [menu, slider],
                lambda view, values: scatter_frame(view, values[view.points.index].to_numpy(), measure),
            ),
        ]

    mark = "The mark is the best setting on validation data, over all tasks and algorithms. " if best else ""
    caption = (
        "Test split. A point is a cell and a seed, and a larger point has more dimensions; point at one to name it. "
        f"{mark}{origin}"
    )
    shown = interactive([menu, [column(measure) for measure in stops], precision_legend(cells)], caption)
    first, view = next(iter(menu.options.items()))
    at_start = {measure: distances(table, cells, measure, starts[measure]) for measure in stops}
    still = {
        f"{first}, {SYMBOLS[measure]} = {starts[measure]:g}": _still(view.points.assign(**at_start), measure)
        for measure in stops
    }
    return with_numbers(shown, data, still, looks("bits", cells["bits"]).values())


def _still(cells: pd.DataFrame, x: str) -> Panel:
    styles = looks("bits", cells["bits"])
    return partial(point_panel, cells=cells, x=x, y="disagreement", hue="bits", looks=styles, sized_by="dim")


def budget_frame(
    sizes: pd.DataFrame, budget: int, criteria: Sequence[str], advised: tuple[int, int] | None = None
) -> str:
    """Every size as a point and in a grid, and what each criterion picks within `budget`."""
    rules = {name: criterion_label(name) for name in criteria} | {
        "disagreement": "Oracle: least disagreement"
    }
    if advised:
        sizes = sizes.assign(advised=(sizes[SIZE] != list(advised)).any(axis=1).astype(int))
        rules = {"advised": "Ship this: accurate, then stable"} | rules
    picked = picks(sizes, list(rules), budget)
    styles, points, grid = looks("bits", sizes["bits"]), [], dict[str, dict[str, str]]()
    for size in sizes.itertuples():
        fits, name = size.memory <= budget, size_label(size.dim, size.bits)
        is_picked = ((picked["dim"] == size.dim) & (picked["bits"] == size.bits)).any()
        look = styles[size.bits] if fits else replace(styles[size.bits], colour=_OVER_BUDGET)
        named = f"{name}: {size.disagreement:.1f}% flip, {size.quality_new:.1f}% right"
        label = f"{size.dim}×{size.bits}" if is_picked else ""
        points.append(Point(size.quality_new, size.disagreement, look, named, 6 if is_picked else 4, label))
        if fits:
            both = f"{size.disagreement:.1f}\u00a0/\u00a0{size.quality_new:.1f}"
            grid.setdefault(bits_label(size.bits), {})[f"Dimension\u00a0{size.dim}"] = both
    axes = Axis(AXES["quality_new"], sizes["quality_new"]), Axis(AXES["disagreement"], sizes["disagreement"])
    points.sort(key=lambda point: (point.look.colour != _OVER_BUDGET, point.size))
    shown = pd.DataFrame(
        {
            "Picks": [size_label(*size).replace(" ", "\u00a0") for size in picked[SIZE].to_numpy()],
            "Flips (%)": picked["disagreement"],
            "Accuracy (%)": picked["quality_new"],
            "Accuracy lost": picked["accuracy_lost"],
        }
    ).rename(index=rules)
    return (
        chart(*axes, points, "Scatter plot of each size's disagreement against its accuracy")
        + precision_legend(sizes)
        + table_of(shown, digits=1)
        + '<p class="ins-readout">Each size within the budget: disagreement / accuracy, in percent</p>'
        + table_of(pd.DataFrame(grid).fillna(""))
    )


def budget_control(
    cells: pd.DataFrame, validation: pd.DataFrame, origin: str, criteria: Sequence[str] = tuple(MEASURES)
) -> Drawing:
    """`cells` are on the test split, with a column for each of `criteria`. `validation` advises what to ship."""
    shown, advisers = named_views(cells), named_views(validation)
    menu, budgets = Menu("Show", {name: name for name in shown}), sorted(set(cells["memory"]))
    slider = Slider("Bits a word", {f"{budget:,}": budget for budget in budgets}, (len(budgets) - 1) // 2)

    sizes = {name: size_means(view.points) for name, view in shown.items()}

    def draw(name: str, budget: int) -> str:
        return budget_frame(sizes[name], budget, criteria, size_to_ship(advisers[name].points, budget))

    caption = (
        "Test split, means over seeds. Lower is more stable and further right is more accurate. Grey sizes are over "
        "the budget, and a picked one is labelled with its dimension × bits. Accuracy lost is in points, against the "
        f"most accurate size within the budget. {origin}"
    )
    data = pd.concat(sizes, names=["view"]).reset_index("view")
    data = data[["view", *SIZE, "memory", "disagreement", "quality_new", *criteria]].reset_index(drop=True)
    still = {name: _still(sizes[name], "quality_new") for name in list(sizes)[:1]}
    control = interactive([[[menu], [slider]], Part([menu, slider], draw)], caption)
    return with_numbers(control, data, still, looks("bits", cells["bits"]).values())
