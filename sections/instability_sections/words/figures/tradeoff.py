"""Figures of disagreement and quality against memory."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Drawing, Html, estimates_table, figure, table
from instability.plot.panels import facets, lines, points
from instability.plot.prose import counted, listed
from instability.plot.style import GREY, RED, Look, bits_label, looks
from instability.plot.trends import SPREAD
from instability.stats.cells import averaged
from instability.stats.fits import doubling_slope
from instability.stats.resampling import Estimate, difference
from instability.stats.trends import cut_label
from instability.table import select
from instability_sections.words.analysis.released import released_slopes
from instability_sections.words.analysis.slopes import relative_fall

_FIT = Look("linear-log fit", RED, glyph="╌")
FLOOR = Look("noise floor: same text, another seed, 32 bits", GREY, "X", glyph="✖")


def toy_figure(cloud: np.ndarray, flipped: Mapping[int, np.ndarray]) -> Html:
    """`cloud` is (n, 2), and `flipped[bits]` marks the points whose prediction changed at that precision."""
    kinds = {
        False: Look("same prediction", "#b5b5b5", ".", glyph="●"),
        True: Look("flipped", RED, "X", glyph="✖"),
    }
    x, y = "First coordinate", "Second coordinate"
    toy = pd.DataFrame(cloud, columns=[x, y])
    panels = {
        f"{bits_label(bits)}: {flips.mean():.1%} flip": partial(
            points, cells=toy.assign(flip=flips), x=x, y=y, hue="flip", looks=kinds
        )
        for bits, flips in flipped.items()
    }
    alt = "A cloud of points; the flipped ones lie along the lines where a prediction can change."
    return figure(
        panels, f"Synthetic toy: {len(cloud)} points, each moved by a little noise.", alt, kinds.values()
    )


def sample_flips(
    sentences: pd.DataFrame, old: np.ndarray, new: np.ndarray, bits: int, about: Mapping[str, str]
) -> Html:
    """`old` and `new` are true where a model calls a sentence positive."""
    said = {"Old model": old, "New model": new}
    shown = sentences[["text", "label"]].set_axis(["Sentence", "Label"], axis=1)
    shown = shown.assign(**{name: np.where(side, "positive", "negative") for name, side in said.items()})
    caption = (
        f"The first of the {counted(int(np.sum(old != new)), 'flip')} among {len(old)} model-written test sentences, "
        f"at {bits_label(bits)}. {about['embedding']}. {about['credit']}."
    )
    return table(shown[old != new].head(6), caption, index=False)


def memory_panel(
    axes: Any,
    cells: pd.DataFrame,
    slope: float = np.nan,
    below: float = np.inf,
    floors: pd.DataFrame | None = None,
) -> None:
    """Means over the tasks and algorithms in `cells`. The fit has the common `slope` and its own intercept."""
    if floors is not None:
        floor = floors.merge(cells[["task", "algorithm", "dim"]].drop_duplicates())
        lines(axes, averaged(floor), "memory", "disagreement", "bits", {32: FLOOR})
    lines(axes, averaged(cells), "memory", "disagreement", "bits", looks("bits", cells["bits"]))
    fitted = cells[cells["memory"] < below]
    if not np.isnan(slope) and len(fitted):
        ends = fitted["memory"].agg(["min", "max"]).to_numpy(float)
        intercept = np.mean(fitted["disagreement"] - slope * np.log2(fitted["memory"]))
        axes.plot(ends, intercept + slope * np.log2(ends), "--", color=RED, zorder=3, label=_FIT.label)


def memory_figure(
    cells: pd.DataFrame,
    below: float,
    origin: str,
    floors: pd.DataFrame,
    by: tuple[str, ...] = ("task", "algorithm"),
) -> Drawing:
    """A panel for each of `by`, which averages over the rest."""
    slope = doubling_slope(cells, "memory", below).value
    pooled = [counted(cells[key].nunique(), key) for key in ("task", "algorithm") if key not in by]
    return figure(
        facets(cells, by, memory_panel, slope=slope, below=below, floors=floors),
        f"Disagreement on the test split against memory{f', averaged over {listed(pooled)}' if pooled else ''}. "
        f"Each line is one precision across the same dimensions, which the first line names. The fit is "
        f"{cut_label(below)}. {SPREAD} {origin}",
        "Line chart of disagreement against bits a word, one line for each precision.",
        [*looks("bits", cells["bits"]).values(), _FIT, FLOOR],
    )


def spending_figure(cells: pd.DataFrame, dim: int, origin: str) -> Html:
    """More bits at dimension `dim`, and more dimensions at the lowest and the highest precision."""
    means, styles = averaged(cells, "algorithm"), looks("algorithm", cells["algorithm"])
    draw = partial(lines, y="disagreement", hue="algorithm", looks=styles)
    panels = {f"At dimension {dim}": partial(draw, cells=select(means, dim=dim), x="bits")}
    for bits in (cells["bits"].min(), cells["bits"].max()):
        panels[f"At {bits_label(bits)}"] = partial(draw, cells=select(means, bits=bits), x="dim")
    return figure(
        panels,
        f"Disagreement on the test split, averaged over the tasks. {SPREAD} {origin}",
        "Line chart of disagreement against precision or dimension, one line for each algorithm.",
        styles.values(),
    )


def dimension_table(cells: pd.DataFrame, origin: str) -> Html:
    """The slope for dimension at each precision, beside that in the authors' measurements."""
    released, by_bits = released_slopes(), dict(list(cells.groupby("bits")))
    columns = {
        "This run": [doubling_slope(own, "dim") for own in by_bits.values()],
        "The authors' data": [released.get(("dim", bits), Estimate(np.nan)) for bits in by_bits],
    }
    columns["Difference"] = list(map(difference, *columns.values()))
    caption = (
        "Points of disagreement a doubling of the dimension, over all sizes, with 95% intervals. "
        f"{origin} The authors' are over three algorithms and four sentence tasks, with intervals over seeds alone."
    )
    shown = pd.DataFrame(columns, index=list(map(bits_label, by_bits)))
    return estimates_table(shown, dict.fromkeys(columns, ".2f"), caption)


def relative_table(runs: dict[str, pd.DataFrame], paper: pd.DataFrame, below: float, origin: str) -> Html:
    names = {
        "fall": "Fall for each doubling (points)",
        "highest": "Least stable level (%)",
        "least": "Relative fall from it (%)",
        "lowest": "Most stable level (%)",
        "most": "Relative fall to it (%)",
    }
    columns = {run: pd.Series(relative_fall(cells, below)) for run, cells in runs.items()}
    columns["Printed in the paper"] = paper.set_index("quantity")["value"]
    caption = f"A level is one task and algorithm's mean at one memory, {cut_label(below)}. {origin}"
    return table(pd.DataFrame(columns).loc[list(names)].rename(index=names), caption, digits=1)


def tagger_table(cells: pd.DataFrame, below: float, origin: str) -> Html | None:
    if cells.empty:
        return None
    released = released_slopes()
    columns = {
        "This run": [doubling_slope(cells, "memory", cut) for cut in (below, np.inf)],
        "The authors' data": [released["taggers_cut", 0], released["taggers", 0]],
    }
    caption = (
        f"Points of the taggers' disagreement a doubling of memory, with 95% intervals. {origin} The authors' "
        "cut is at 1,000 bits, their grid has all 36 sizes, and their intervals are over seeds alone."
    )
    shown = pd.DataFrame(columns, index=[cut_label(cut).capitalize() for cut in (below, np.inf)])
    return estimates_table(shown, dict.fromkeys(columns, ".2f"), caption)


def quality_against_stability(cells: pd.DataFrame, origin: str) -> Html:
    styles = looks("algorithm", cells["algorithm"])
    return figure(
        facets(cells, ["task"], points, x="disagreement", y="quality_new", hue="algorithm", looks=styles),
        f"The new model's accuracy against its disagreement with the old one; a point is a cell and a seed. {origin}",
        "Scatter plot of test accuracy against disagreement.",
        styles.values(),
    )


def flips_table(flips: pd.DataFrame | None, cell: dict[str, Any], origin: str) -> Html | None:
    if flips is None:
        return None
    where = f"{name_of(cell['algorithm'])}, dimension {cell['dim']}, {bits_label(cell['bits'])}"
    caption = f"The first test sentences of {name_of(cell['task'])} on which the two models differ ({where}). {origin}"
    return table(flips, caption, index=False)


def entity_figure(cells: pd.DataFrame, origin: str) -> Html | None:
    if cells.empty:
        return None
    styles, labels = looks("bits", cells["bits"]), {"quality_new": "Entity F1 (%)"}
    panels = {
        f"{title}: {what}": panel
        for y, what in (("disagreement", "disagreement"), ("quality_new", "quality"))
        for title, panel in facets(
            cells, ["algorithm"], lines, x="memory", y=y, hue="bits", looks=styles, labels=labels
        ).items()
    }
    caption = f"BiLSTM taggers on {name_of(cells['task'].iloc[0])}, test split. {SPREAD} {origin}"
    return figure(
        panels, caption, "Line chart against bits a word, one line for each precision.", styles.values()
    )
