"""Figures and tables of the robustness checks."""

from functools import partial

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, estimates_table, figure, table
from instability.plot.panels import intervals, lines
from instability.plot.style import BLUE, ORANGE, Look, looks
from instability.plot.trends import SLOPE, SPREAD
from instability.stats.cells import averaged
from instability.stats.fits import doubling_slope
from instability_sections.robustness.analysis import CHECKS

_AGAINST = {
    "bits": Look("of the precision", BLUE, "o", glyph="●"),
    "dim": Look("of the dimension", ORANGE, "s", glyph="■"),
}


def checks_figure(checks: dict[str, pd.DataFrame], note: str) -> Html:
    """Different seeds has a row an algorithm, since one slope for all hides one that runs the other way."""
    rows = {CHECKS[variant]: cells for variant, cells in checks.items() if variant != "different_seeds"}
    for algorithm, own in checks["different_seeds"].groupby("algorithm"):
        rows[f"{CHECKS['different_seeds']}, {name_of(algorithm)}"] = own
    slopes = {
        look: {name: doubling_slope(cells, against) for name, cells in rows.items()}
        for against, look in _AGAINST.items()
    }
    return figure(
        {"": partial(intervals, series=slopes, label=SLOPE)},
        f"Left of zero, a doubling lowers disagreement. Slopes are over all sizes, with 95% intervals. {note}",
        "The slopes for precision and dimension under each change to the experiment.",
        slopes,
    )


def sources_table(means: pd.DataFrame, paper: pd.DataFrame, dim: int) -> Html:
    shown = means.T.groupby("algorithm").mean().T.rename(columns=name_of)
    shown["The paper"] = paper.groupby("variant")["value"].mean()
    caption = (
        f"Disagreement (%) from each source alone, at dimension {dim} and full precision: means over tasks and seeds. "
        "The paper's is a mean over CBOW and MC, from its Table 13."
    )
    return table(shown.rename(index=name_of), caption, digits=1)


def seed_table(beside: pd.DataFrame, floors: pd.DataFrame) -> Html:
    """`beside` is as `seed_beside_text` gives it."""
    names = {"seed": "Same text, new seed", "text": "New text, same seed", "excess": "Difference"}
    caption = (
        f"Disagreement (%) at 32 bits, as means over the tasks and the dimensions up to {floors['dim'].max()}, "
        "with the difference's 95% interval."
    )
    return estimates_table(beside.rename(index=name_of, columns=names), {"Difference": "+.2f"}, caption)


def rate_figure(cells: pd.DataFrame) -> Html:
    styles = looks("algorithm", cells["algorithm"])
    means, labels = averaged(cells, "algorithm", "rate"), {"rate": "The classifier's learning rate"}
    draw = partial(lines, cells=means, x="rate", hue="algorithm", looks=styles, labels=labels)
    return figure(
        {"Disagreement": partial(draw, y="disagreement"), "Accuracy": partial(draw, y="quality_new")},
        f"At dimension {cells['dim'].iloc[0]} and 32 bits, averaged over the tasks. {SPREAD}",
        "Line chart against the learning rate, one line for each algorithm.",
        styles.values(),
    )
