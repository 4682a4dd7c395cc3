"""Figures and tables of the remedies."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, estimates_table, figure
from instability.plot.panels import facets, label_axes, lines, points
from instability.plot.style import BLUE, GREY, ORANGE, Look, bits_label, looks
from instability.plot.trends import SPREAD
from instability.quantization import FULL_PRECISION, STICKY_MARGIN, quantize
from instability.remedies import sticky_quantize
from instability.stats.resampling import Estimate

_BASELINES = {"naive": "Naive pipeline", "paper": "Paper's protocol", "frozen": "Never update"}
_PARTS = {
    "keyed": "keyed training",
    "control": "warm start on the old text",
    "warm": "warm start",
    "sticky": "sticky rounding",
    "distill": "distillation",
}
_LABELS = {
    "freshness": "Freshness (%)",
    "text_fit": "Text fit (%)",
    "update": "Update",
    "change": "Size of the change (%)",
}
_ARGUMENTS = {"warm": "rate", "sticky": "margin", "distill": "weight"}
_SITUATIONS = {
    "paper": "if you kept the old vectors",
    "distill": "if you kept the old classifier too",
    "keyed": "if you want all of each update",
    "keyed+sticky": "if rounding may look back",
    "warm": "if you can give up some of each update",
    "warm+sticky": "if fewer flips matter most",
}
_COSTS = {
    "disagreement": ("Flips (%)", ".1f"),
    "accuracy": ("Accuracy", "+.1f"),
    "freshness": ("Freshness", ".0f"),
    "known_freshness": ("On known words", ".0f"),
}


def remedy_name(variant: str) -> str:
    return _BASELINES.get(variant) or " + ".join(_PARTS[part] for part in variant.split("+")).capitalize()


def _remedy_looks(names: pd.Series) -> dict[str, Look]:
    """A baseline, or a way to make the embedding, looks the same in every figure."""
    every = looks(
        "variant", [*map(remedy_name, (*_BASELINES, "warm", "sticky", "warm+sticky", "keyed")), *names]
    )
    return {name: look for name, look in every.items() if name in set(names)}


def toy_sticky(margin: float = STICKY_MARGIN) -> Html:
    """Synthetic: one entry that hovers near zero and then really moves."""
    steps = np.arange(24)
    values = np.random.default_rng(0).normal(0, 0.2, len(steps)) + np.clip((steps - 14) / 5, 0, 1)
    plain, sticky = quantize(values[:, None], 1, 1)[:, 0], [np.array([[-1.0]])]
    for value in values:
        sticky.append(sticky_quantize([[value]], sticky[-1], 1, 1, margin))
    code, entry = Look("stored level", "#0072B2", glyph="▬"), Look("real value", GREY, glyph="●")

    def panel(axes: Any, levels: np.ndarray) -> None:
        axes.plot(steps, values, "o", color=entry.colour, markersize=3)
        axes.step(steps, levels, color=code.colour, where="mid")
        axes.set(xlabel="Release", ylabel="Value")

    rules = {"Plain rounding": plain, "Sticky rounding": np.ravel(sticky[1:])}
    panels = {
        f"{name}, changes: {np.count_nonzero(np.diff(levels))}": partial(panel, levels=levels)
        for name, levels in rules.items()
    }
    caption = (
        f"Synthetic toy: one entry at 1 bit, over {len(steps)} releases. The margin is {margin:g} of a step."
    )
    return figure(
        panels, caption, "A noisy value near zero, and the level that is stored for it.", [entry, code]
    )


def frontier_figure(means: pd.DataFrame, origin: str) -> Html:
    """Every setting. The line joins those that no other beats on both axes."""
    family = means["variant"].str.removesuffix("+distill").replace("distill", "paper").map(remedy_name)
    shown = means.assign(family=family)
    styles = _remedy_looks(family)

    def panel(axes: Any, y: str) -> None:
        points(axes, shown, "disagreement", y, "family", styles, _LABELS)
        ordered = shown.dropna(subset=y).sort_values(["disagreement", y], ascending=[True, False])
        best = ordered[ordered[y] > ordered[y].cummax().shift(fill_value=-np.inf)]
        axes.step(best["disagreement"], best[y], ":", where="post", color=GREY, zorder=1)

    second = "freshness" if means["freshness"].notna().any() else "text_fit"
    return figure(
        {
            "What it keeps of the update": partial(panel, y=second),
            "What it keeps of the accuracy": partial(panel, y="quality_new"),
        },
        "Each point is one setting on the test split, averaged over tasks and seeds; up and left is better. A colour "
        f"is a way to make the embedding, with and without distillation on top. {origin}",
        "Scatter plot against disagreement, with the frontier as a dotted line.",
        [*styles.values(), Look("frontier", GREY)],
    )


def updates_figure(updates: pd.DataFrame, origin: str) -> Html:
    shown = updates.assign(variant=updates["variant"].map(remedy_name))
    styles = _remedy_looks(shown["variant"])

    def panel(axes: Any, y: str) -> None:
        lines(axes, shown, "update", y, "variant", styles, log_x=False)
        axes.set_xticks(sorted(set(shown["update"])))
        label_axes(axes, "update", y, _LABELS)

    titles = {
        "disagreement": "Against the last release",
        "text_fit": "Text fit",
        "quality_new": "Accuracy",
    }
    panels = {title: partial(panel, y=y) for y, title in titles.items()}
    return figure(
        panels,
        f"Successive updates, on the test split. {SPREAD} {origin}",
        "Line chart over the updates.",
        styles.values(),
    )


def change_figure(cells: pd.DataFrame, origin: str) -> Html:
    """`cells` is from `keyed_cells`."""
    lowest, styles = int(cells["bits"].min()), {}
    for variant, colour, marker, glyph in (("plain", ORANGE, "s", "■"), ("keyed", BLUE, "o", "●")):
        styles[variant, True] = Look(f"{variant} draws, 32 bits", colour, marker, glyph=glyph)
        if lowest < FULL_PRECISION:
            styles[variant, False] = Look(f"{variant} draws, {bits_label(lowest)}", colour)

    def panel(axes: Any, cells: pd.DataFrame) -> None:
        axes.set_xlim(cells["change"].min() / 1.3, cells["change"].max() * 1.3)
        for (variant, is_full), look in styles.items():
            shown = cells[(cells["bits"] == FULL_PRECISION) == is_full]
            lines(axes, shown, "change", "disagreement", "variant", {variant: look}, labels=_LABELS)
        axes.set_ylim(bottom=0)

    return figure(
        facets(cells, ["algorithm"], panel),
        f"Test disagreement, averaged over the tasks. {SPREAD} {origin}",
        "Line chart of disagreement against the size of the change, for plain and keyed draws.",
        styles.values(),
    )


def keyed_table(effects: Mapping[tuple[str, str], Mapping[str, Estimate]], caption: str) -> Html:
    """`effects` holds a `keyed_effect` for each run and algorithm."""
    frame = pd.DataFrame(
        [[e["plain"], e["keyed"], e["ratio"], e["accuracy"]] for e in effects.values()],
        pd.MultiIndex.from_tuples([(run, name_of(algorithm)) for run, algorithm in effects]),
        ["Plain (%)", "Keyed (%)", "Keyed / plain", "Accuracy, keyed − plain"],
    )
    return estimates_table(frame, dict(zip(frame, (".1f", ".1f", ".2f", "+.1f"), strict=True)), caption)


def library_setting(setting: str, base_rate: float) -> str:
    """A `setting` of the table, as the arguments of the functions in `instability.remedies`."""
    given = {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", setting)}
    return ", ".join(f"{_ARGUMENTS[n]}={v * base_rate if n == 'warm' else v:g}" for n, v in given.items())


def _costs_table(priced: pd.DataFrame, names: dict[str, Any], base_rate: float, caption: str) -> Html:
    """`names` are columns that go first. A cost that no row has is left out."""
    costs = {key: cost for key, cost in _COSTS.items() if any(pd.notna(e.value) for e in priced[key])}
    settings = [library_setting(setting, base_rate) for setting in priced["setting"]]
    columns = names | {label: list(priced[key]) for key, (label, _) in costs.items()} | {"Setting": settings}
    if not priced["admissible"].all():
        caption = f"† No setting was accurate and fresh enough on validation data. {caption}"
    return estimates_table(pd.DataFrame(columns, priced.index), dict(costs.values()), caption)


def _marked_names(priced: pd.DataFrame) -> list[str]:
    return [remedy_name(variant) + " †" * (not passed) for variant, passed in priced["admissible"].items()]


def prices_table(priced: pd.DataFrame, base_rate: float, origin: str) -> Html:
    """`priced` is from `prices`."""
    shown = priced.iloc[np.argsort([-found.value for found in priced["disagreement"]], kind="stable")]
    caption = (
        "Each remedy at the setting chosen on validation data, scored on the test split. Flips are the mean over the "
        "updates. Freshness in percent, and accuracy in points over the protocol's, are after the last. "
        f"Small figures are 95% intervals over seeds. {origin}"
    )
    return _costs_table(shown.set_axis(_marked_names(shown)), {}, base_rate, caption)


def advice_table(priced: Mapping[int, pd.DataFrame], base_rate: float, origin: str) -> Html:
    """`priced` holds `prices` for each precision."""
    keys = [
        (bits, variant)
        for bits in reversed([*priced])
        for variant in _SITUATIONS
        if variant in priced[bits].index
    ]
    shown = pd.concat([priced[bits].loc[[variant]] for bits, variant in keys])
    rows = pd.MultiIndex.from_tuples([(bits_label(bits), _SITUATIONS[variant]) for bits, variant in keys])
    caption = f"When each remedy fits, and its costs as in the tables above. {origin}"
    return _costs_table(shown.set_axis(rows), {"Use": _marked_names(shown)}, base_rate, caption)
