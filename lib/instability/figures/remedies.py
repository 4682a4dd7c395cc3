"""Figures and tables of the remedies."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.figures.page import Html, figure, table
from instability.figures.panels import label_axes, lines, points
from instability.figures.style import GREY, Look, looks
from instability.figures.tradeoff import SPREAD
from instability.quantization import STICKY_MARGIN, quantize
from instability.remedies import sticky_quantize
from instability.table import select

_BASELINES = {"naive": "Naive pipeline", "paper": "Paper's protocol", "frozen": "Never update"}
_PARTS = {"warm": "warm start", "sticky": "sticky rounding", "distill": "distillation"}
_LABELS = {"freshness": "Freshness (%)", "text_fit": "Text fit (%)", "update": "Update"}


def remedy_name(variant: str) -> str:
    return _BASELINES.get(variant) or " + ".join(_PARTS[part] for part in variant.split("+")).capitalize()


def _remedy_looks(names: pd.Series) -> dict[str, Look]:
    """A baseline, or a way to make the embedding, looks the same in every figure."""
    every = looks("variant", [*map(remedy_name, (*_BASELINES, "warm", "sticky", "warm+sticky")), *names])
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


def remedies_table(chosen: pd.DataFrame, origin: str) -> Html:
    columns = {
        "disagreement": "Disagreement",
        "negative_flips": "Negative flips",
        "quality_new": "Accuracy",
        "freshness": "Freshness",
    }
    shown = chosen.sort_values("disagreement", ascending=False)
    names = shown["variant"].map(remedy_name) + np.where(shown["admissible"], "", " †")
    settings = (
        shown["setting"].str.replace(r"[a-z]+=", "", regex=True).str.replace(" ", ", ").replace("none", "")
    )
    frame = shown[list(columns)].rename(columns=columns).assign(Setting=settings).set_axis(names)
    frame = frame.dropna(axis=1, how="all")
    caption = (
        "Percent, on the test split, at the setting chosen on validation data. Settings are the warm start's share of "
        f"the learning rate, the margin in steps, and the old model's weight. {origin}"
    )
    if not shown["admissible"].all():
        caption = f"† No setting was accurate and fresh enough on validation data. {caption}"
    return table(frame, caption, digits=1)


def update_cells(results: pd.DataFrame) -> pd.DataFrame:
    """One row a variant, seed and update, with means over tasks."""
    rows = select(results[results["setting"].str.startswith("update=")], split="test")
    rows = rows.assign(update=rows["setting"].str.removeprefix("update=").astype(int))
    return rows.pivot_table("value", ["variant", "seed", "update"], "metric").reset_index()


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
