"""The sliders over α and k. The explorer draws the same frames, for any value."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from instability.plot.canvas import Panel
from instability.plot.chart import Axis, Point, chart
from instability.plot.controls import Menu, Part, Slider, best_mark, interactive
from instability.plot.names import name_of
from instability.plot.page import Drawing, legend_markup, with_numbers
from instability.plot.panels import points as point_panel
from instability.plot.prose import number
from instability.plot.style import AXES, looks, size_label
from instability.stats.cells import CELL, outcomes
from instability.table import select, setting_label
from instability_sections.measures.analysis.distances import distances
from instability_sections.measures.analysis.tuning import SYMBOLS
from instability_sections.measures.analysis.views import View, named_views


def readout(scores: Mapping[str, float]) -> str:
    """Only what the grid can say."""
    texts = {
        "spearman": f"Correlation {number(scores['spearman'])}",
        "pairwise_error": f"wrong in {100 * scores['pairwise_error']:.1f}% of pairs",
        "oracle_gap": f"{scores['oracle_gap']:.2f} points from the best choice at equal memory",
    }
    return (
        " · ".join(text for score, text in texts.items() if not np.isnan(scores[score]))
        or "Too few sizes to rank"
    )


def precision_legend(cells: pd.DataFrame) -> str:
    return legend_markup(looks("bits", cells["bits"]).values())


def scatter_frame(view: View, values: np.ndarray, measure: str) -> str:
    """Disagreement against a value for each of the view's points. A wider embedding has a larger point."""
    cells = view.points
    styles, sizes = looks("bits", cells["bits"]), 1.7 + 0.45 * cells["dim"].rank(method="dense")
    points = [
        Point(
            x, y, styles[bits], f"{name_of(algorithm)}, {size_label(dim, bits)}, seed {seed}: {y:.1f}%", size
        )
        for x, size, y, algorithm, seed, dim, bits in zip(
            values, sizes, *(cells[key] for key in ("disagreement", *CELL)), strict=True
        )
    ]
    axes = Axis(name_of(measure), values), Axis(AXES["disagreement"], cells["disagreement"])
    drawn = chart(*axes, points, f"Scatter plot of disagreement against {name_of(measure)}")
    return f'<p class="ins-readout">{readout(view.scores(values))}</p>{drawn}'


def still_scatter(cells: pd.DataFrame, x: str) -> Panel:
    styles = looks("bits", cells["bits"])
    return partial(point_panel, cells=cells, x=x, y="disagreement", hue="bits", looks=styles, sized_by="dim")


def _column(menu: Menu, measure: str, stops: Mapping[str, pd.Series], start: str) -> list[Menu | Part | str]:
    """A measure's slider over its plot. `stops` holds its value for each cell, under each setting's text."""

    def of_points(view: View, values: pd.Series) -> np.ndarray:
        return values[view.points.index].to_numpy()

    def mark(view: View) -> str:
        correlations = np.array(
            [view.scores(of_points(view, values))["spearman"] for values in stops.values()]
        )
        return "" if np.isnan(correlations).all() else best_mark(list(stops), int(np.nanargmax(correlations)))

    slider = Slider(SYMBOLS[measure], dict(stops), list(stops).index(start), Part([menu], mark))
    plot = Part([menu, slider], lambda view, values: scatter_frame(view, of_points(view, values), measure))
    return [slider, plot]


def measure_sliders(
    table: pd.DataFrame, stops: Mapping[str, Sequence[float]], starts: Mapping[str, float]
) -> Drawing:
    """A slider and a plot for each measure in `stops`, under one menu."""
    cells = outcomes(table)
    menu = Menu("Show", named_views(cells))
    first, view = next(iter(menu.options.items()))
    data, columns, still = cells[["task", *CELL, "disagreement"]].copy(), [], {}
    for measure, settings in stops.items():
        rows, start = select(table, metric=measure), setting_label(starts[measure])
        values = {
            setting_label(setting): distances(rows, cells, measure, setting)
            for setting in sorted({*settings, starts[measure]})
        }
        columns.append(_column(menu, measure, values, start))
        data = data.assign(**{f"{name_of(measure)}, {SYMBOLS[measure]} = {at}": values[at] for at in values})
        at_start = view.points.assign(**{measure: values[start]})
        still[f"{first}, {SYMBOLS[measure]} = {start}"] = still_scatter(at_start, measure)
    caption = (
        "Each mark is one pair of embeddings, and a larger one has more dimensions. Point at it for its name. "
        "The correlation is a mean over each algorithm and task shown, on test sentences, and is highest at “best”. "
        "The next chapter explains the two numbers beside the correlation."
    )
    shown = interactive([menu, columns, precision_legend(cells)], caption)
    return with_numbers(shown, data, still, looks("bits", cells["bits"]).values())
