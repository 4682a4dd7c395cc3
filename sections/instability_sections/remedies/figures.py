"""Figures and tables of the remedies."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from instability.plot.page import Html, estimates_table, figure
from instability.plot.panels import facets, label_axes, lines
from instability.plot.style import BLUE, GREEN, GREY, ORANGE, PINK, Look, bits_label
from instability.plot.trends import SPREAD
from instability.stats.resampling import Estimate
from instability.table import select
from instability_sections.remedies.analysis import prices, values_of

_LOOKS = {
    "paper": Look("Plain retraining", "#222222", "s", glyph="■"),
    "frozen": Look("Never update", GREY, "X", glyph="✖"),
    "moves": Look("Blend", BLUE, "o", glyph="●"),
    "counts": Look("Blend with counts", GREEN, "^", glyph="▲"),
    "uniform": Look("One gain for all rows", ORANGE, "D", glyph="◆"),
    "seldom": Look("Retrain less often", ORANGE, "D", glyph="◆"),
    "reseed": Look("Gain from a second seed", PINK, "v", glyph="▼"),
    "plain": Look("Plain draws", "#222222", "s", glyph="■"),
    "keyed": Look("Keyed training", PINK, "v", glyph="▼"),
}
_NAMES = {variant: look.label for variant, look in _LOOKS.items()} | {"warm": "Warm start"}
_LABELS = {
    "flips": "Flips per update (%)",
    "all": "Freshness on all words (%)",
    "churn": "Churn of the top 10 per update (%)",
    "precision": "Precision at 10 (%)",
    "planted": "Of the way to the new meaning (%)",
    "update": "Update",
    "change": "Size of the change (%)",
}
_COLUMNS = {
    "flips": ("Flips (%)", ".1f"),
    "accuracy": ("Accuracy", "+.1f"),
    "rising": ("Fresh: rising", ".0f"),
    "all": ("Fresh: all", ".0f"),
    "planted": ("Swaps", ".0f"),
}


def _name(variant: str) -> str:
    return ", ".join(_NAMES.get(part, part) for part in variant.split("+"))


def _looks(*variants: str) -> dict[str, Look]:
    return {variant: _LOOKS[variant] for variant in variants}


def _frontier(
    axes: Any, cells: pd.DataFrame, x: str, y: str, looks: Mapping[str, Look], offset: tuple
) -> None:
    """A variant's settings lie on a line that ends at plain retraining. The gains are written at `offset`."""
    means = values_of(prices(cells))
    for variant, look in looks.items():
        own = means.loc[variant].sort_values(x) if variant in means.index else means[:0]
        axes.plot(own[x], own[y], look.marker, color=look.colour, label=look.label, zorder=3)
        if len(own) > 1:
            path = pd.concat([own, means.loc["paper"]])
            axes.plot(path[x], path[y], color=look.colour, linewidth=1)
        for setting, row in own.iterrows() if variant == "moves" else ():
            gain = str(setting).removeprefix("gain=")
            axes.annotate(
                gain, (row[x], row[y]), offset, textcoords="offset points", ha="center", color=look.colour
            )
    axes.set_xlim(left=-0.04 * means[x].max())
    label_axes(axes, x, y, _LABELS)


def words_figure(cells: pd.DataFrame) -> Html:
    """`cells`, here and below, are `update_cells`."""
    looks = _looks("frozen", "moves", "counts", "paper")
    return figure(
        facets(cells, ["algorithm"], _frontier, x="flips", y="all", looks=looks, offset=(7, -15)),
        "Up and left is better. The numbers are gains. Means over tasks and seeds, on the test split.",
        "Freshness against flips, for blends at each gain.",
        looks.values(),
    )


def recommender_figure(cells: pd.DataFrame, note: str) -> Html:
    looks = _looks("frozen", "moves", "seldom", "reseed", "paper")
    upper = cells.assign(algorithm=cells["algorithm"].str.upper())
    return figure(
        facets(upper, ["algorithm"], _frontier, x="churn", y="precision", looks=looks, offset=(-10, 5)),
        f"Up and left is better. The numbers are gains. Means over updates and seeds, on the test users. {note}",
        "Precision against churn, for blends and for retraining less often.",
        looks.values(),
    )


def planted_figure(cells: pd.DataFrame, gain: float) -> Html:
    looks = _looks("paper", "moves", "uniform")
    shown = select(cells, setting=["", f"gain={gain:g}"]).query("variant != 'uniform' or setting != ''")

    def panel(axes: Any) -> None:
        lines(axes, shown, "update", "planted", "variant", looks, log_x=False, labels=_LABELS)
        axes.set(xticks=sorted(set(shown["update"])), ylim=(0, 105))

    return figure(
        {"": panel},
        f"Words whose meanings were swapped at the first update, at a gain of {gain:g}. {SPREAD}",
        "Line chart of the swapped words' progress over the updates.",
        looks.values(),
    )


def prices_table(groups: Mapping[str, pd.DataFrame], caption: str) -> Html:
    """`groups` are titled rows of `chosen_prices`."""
    priced = pd.concat(groups)
    names = [
        f"{title}: {_name(variant)} ({row.setting})".removesuffix(" ()") + ("" if row.passes else " †")
        for (title, variant), row in zip(priced.index, priced.itertuples(), strict=True)
    ]
    columns = {
        label: [Estimate(found.value) if found.high - found.low < 1e-9 else found for found in priced[key]]
        for key, (label, _) in _COLUMNS.items()
        if key in priced
    }
    specs = {label: spec for label, spec in _COLUMNS.values() if label in columns}
    notes = (
        "Accuracy is in points over plain retraining's, and the next columns in percent. Small figures are 95% "
        "intervals over seeds. † Not accurate and fresh enough on validation data."
    )
    return estimates_table(pd.DataFrame(columns, names), specs, f"{caption} {notes}")


def change_figure(cells: pd.DataFrame, note: str) -> Html:
    """`cells` is from `keyed_cells`."""
    looks = _looks("plain", "keyed")
    drawn = {"x": "change", "y": "disagreement", "hue": "variant", "looks": looks, "labels": _LABELS}
    return figure(
        facets(cells.assign(bits=cells["bits"].map(bits_label)), ["bits", "algorithm"], lines, **drawn),
        f"Test disagreement, averaged over the tasks. {SPREAD} {note}",
        "Line chart of disagreement against the size of the change, for plain and keyed draws.",
        looks.values(),
    )
