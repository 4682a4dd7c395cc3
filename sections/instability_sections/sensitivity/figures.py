"""Figures of the sources of flips, and of the slopes under each classifier and setting."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, estimates_table, figure, table
from instability.plot.panels import intervals
from instability.plot.style import BLUE, GREEN, ORANGE, Look, looks
from instability.plot.trends import SLOPE
from instability.stats.trends import cut_label
from instability.table import select
from instability_sections.sensitivity.analysis.flips import classifier_slopes, source_levels

_SOURCES = {
    "classifier": "The classifier's seed",
    "seed": "The embedding's seed",
    "text": "Newer text",
    "all": "All three",
    "rounded": "Newer text, fewest bits",
}
_CLASSIFIERS = {"adam": "Adam, as in the paper", "rounded": "Adam, fewest bits"}
_PAIRS = {"text": "The two sides share a seed", "both": "Each has its own seed"}


def _groups(cells: pd.DataFrame) -> dict[Look, pd.DataFrame]:
    styles = looks("algorithm", cells["algorithm"])
    return {look: select(cells, algorithm=algorithm) for algorithm, look in styles.items()}


def sources_figure(cells: pd.DataFrame, note: str) -> Html:
    series = {
        look: {_SOURCES[source]: level for source, level in source_levels(own).items()}
        for look, own in _groups(cells).items()
    }
    return figure(
        {"": partial(intervals, series=series, label="Disagreement (%)")},
        "What changes between the two sides, and the test predictions that flip: means over tasks and dimensions, with "
        f"95% intervals if there are several seeds. All rows but the last are at the highest precision. {note}",
        "The disagreement from each source of change.",
        series,
    )


def _classifier_name(setting: str) -> str:
    return _CLASSIFIERS.get(setting, f"Converged, C = {setting.removeprefix('logistic_')}")


def slopes_figure(cells: pd.DataFrame, source: str, note: str) -> Html:
    series = {
        look: {_classifier_name(name): slope for name, slope in classifier_slopes(own, source).items()}
        for look, own in _groups(cells).items()
    }
    return figure(
        {_PAIRS[source]: partial(intervals, series=series, label=f"{SLOPE} of the dimension")},
        "Left of zero, more dimensions lower the disagreement from newer text. Any bars are 95% intervals, and a "
        f"smaller C is a stronger penalty. All rows but the last are at the highest precision. {note}",
        "The slope for dimension under each classifier.",
        series,
    )


def scores_table(scores: pd.DataFrame, note: str) -> Html:
    shown = scores.rename(index=name_of, columns=name_of).map("{:.2f}".format)
    return table(shown, f"Spearman correlation with disagreement, as a mean over tasks. {note}")


def runs_table(runs: Mapping[str, pd.DataFrame]) -> Html:
    """Each run's levels, a row for each algorithm."""
    rows = {
        f"{name}, {name_of(algorithm)}": {_SOURCES[key]: level for key, level in source_levels(own).items()}
        for name, cells in runs.items()
        for algorithm, own in cells.groupby("algorithm")
    }
    shown = pd.DataFrame(rows).T.reindex(columns=list(_SOURCES.values())[:4])
    return estimates_table(shown, dict.fromkeys(shown, ".1f"), "Disagreement (%), with 95% intervals.")


def setting_name(row: Any) -> str:
    match row.variant:
        case "base":
            return f"Base: {row.tokens / 1e6:.3g}M tokens"
        case "corpus":
            return f"{row.tokens / 1e6:.3g}M tokens"
        case "rate":
            return f"Rate {row.setting}"
        case "epochs":
            return f"Epochs: {row.setting}"
        case "keep":
            return f"Keep the {row.setting} epoch"
    return "Only the seed changes" if row.setting == "seed" else f"{100 * float(row.setting):g}% more text"


def settings_figure(settings: pd.DataFrame, below: float, note: str) -> Html:
    names = [setting_name(row) + (" †" if row.fault else "") for row in settings.itertuples()]
    styles = {
        "bits": Look(f"precision, {cut_label(below)}", BLUE, "o", glyph="●"),
        "dim": Look(f"dimension, {cut_label(below)}", ORANGE, "s", glyph="■"),
        "dim_unrounded": Look("dimension, at the highest precision", GREEN, "^", glyph="▲"),
    }
    series = {look: dict(zip(names, settings[key], strict=True)) for key, look in styles.items()}
    return figure(
        {"": partial(intervals, series=series, label=SLOPE)},
        f"Slopes with 95% intervals. A dagger marks a setting whose models learnt too little to judge. {note}",
        "The slopes for precision and dimension under each setting.",
        series,
        tall=True,
    )
