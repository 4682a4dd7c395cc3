"""The opening page: its figure and its advice."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.page import Html, figure
from instability.plot.style import BLUE, GREY, Look
from instability.stats.verdicts import FAILS, IN_PART, Claim
from instability_sections.overview.live import live_model as live_model

_FLOOR = Look("retrained on the same text with another seed, at 32 bits", GREY, glyph="╌")


def _bars(axes: Any, cells: pd.DataFrame, by: str, label: str, floor: float, top: float) -> None:
    means = cells.groupby(by)[["disagreement", "quality_new"]].mean()
    names = [f"{size}\n{accuracy:.0f}%" for size, accuracy in means["quality_new"].items()]
    bars = axes.bar(range(len(means)), means["disagreement"], tick_label=names, color=BLUE, linewidth=0)
    axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
    axes.axhline(floor, linestyle="--", color="#222222", linewidth=1, label=_FLOOR.label)
    axes.xaxis.grid(False)
    axes.set(xlabel=f"{label}, and accuracy", ylabel="Predictions that change (%)", ylim=(0, top))


def headline_figure(cells: pd.DataFrame, floors: pd.DataFrame, origin: str) -> Html:
    floor = floors["disagreement"].mean()
    top = 1.08 * max(1, floor, *(cells.groupby(by)["disagreement"].mean().max() for by in ("bits", "dim")))
    draw = partial(_bars, cells=cells, floor=floor, top=top)
    return figure(
        {
            "Spending memory on bits": partial(draw, by="bits", label="Bits an entry"),
            "Spending it on dimensions": partial(draw, by="dim", label="Dimensions"),
        },
        f"Lower is more stable. Each bar is a mean over all the rest of the grid, on test sentences. "
        f"The line is a mean over dimensions up to {floors['dim'].max()}. {origin}",
        "Bar chart of the share of predictions that change after retraining.",
        [Look("retrained on newer text", BLUE, glyph="■"), _FLOOR],
    )


def what_differs(runs: Mapping[str, Sequence[Claim]], settings: Mapping[str, str], paper: str) -> str:
    """Markdown: the claims that fail in each run, and its `settings` beside the paper's."""
    failing = [
        f"**{run} contradicts a claim:** “{claim.statement}.”"
        for run, claims in runs.items()
        for claim in claims
        if claim.verdict in (FAILS, IN_PART[FAILS])
    ]
    sizes = [*(f"- **{run}** {settings[run]}" for run in runs), f"- **The paper** {paper}"]
    return "\n\n".join([*failing, "What differs:", "\n".join(sizes)])
