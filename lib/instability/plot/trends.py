"""An outcome against size, as a figure and in words."""

from fractions import Fraction

import pandas as pd

from instability.plot.page import Html, figure
from instability.plot.panels import facets, lines
from instability.plot.prose import number
from instability.plot.style import AXES, bits_label, looks

_OUTCOMES = {"disagreement": "disagreement", "unstable_rank": "the share of unstable ranks"}
SPREAD = "With several seeds, a point is their mean and a bar spans them."


def precision_advice(
    cells: pd.DataFrame, bits: int, outcome: str = "disagreement", quality: str = "accuracy"
) -> str:
    """Prose: what keeping `bits` an entry costs against the highest precision, and gains over the lowest."""
    means = cells.groupby("bits")[[outcome, "quality_new"]].mean()
    if len(means) == 1:
        return f"This run has only {bits_label(bits)} an entry, so it cannot say how many bits to keep."

    def against(other: int) -> str:
        change = means.loc[bits] - means.loc[other]
        return (
            f"Against {bits_label(other)}, that takes {Fraction(bits, int(other))} {'of' if bits < other else 'times'} "
            "the memory, and changes "
            f"{_OUTCOMES[outcome]} by {number(change[outcome], '+.1f')} points and {quality} by "
            f"{number(change['quality_new'], '+.1f')}."
        )

    others = [other for other in (means.index[-1], means.index[0]) if other != bits]
    return " ".join([f"**At a given dimension, keep {bits_label(bits)} an entry.**", *map(against, others)])


def line_figure(
    cells: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    caption: str,
    by: tuple[str, ...] = ("task",),
    **labels: str,
) -> Html:
    """`y` against `x`, a line for each `hue` and a panel for each of `by`. `labels` rename columns on the axes."""
    styles, names = looks(hue, cells[hue]), AXES | labels
    return figure(
        facets(cells, by, lines, x=x, y=y, hue=hue, looks=styles, labels=labels),
        caption,
        f"Line chart of {names.get(y, y)} against {names.get(x, x)}.",
        styles.values(),
    )
