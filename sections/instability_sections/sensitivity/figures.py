"""Figures and tables of the slopes under each setting."""

from collections import Counter
from functools import partial
from typing import Any

import pandas as pd

from instability.plot.page import Html, figure, table
from instability.plot.style import BLUE, GREY, RED, Look
from instability.stats.resampling import Estimate
from instability.stats.trends import cut_label
from instability.stats.verdicts import FAILS, HOLDS, IN_PART, UNDECIDED, UNTESTED

_OURS, _UNTESTED = (
    Look("ours", BLUE, "o", glyph="●"),
    Look("ours, where the models did not learn", GREY, "x", glyph="✖"),
)
_AUTHORS = Look("the authors' own measurements", RED, "D", glyph="◆")


def titles(below: float) -> dict[str, str]:
    return {
        "bits": f"Precision, {cut_label(below)}",
        "dim": f"Dimension, {cut_label(below)}",
        "dim_uncut": "Dimension, over all sizes",
        "dim_unrounded": "Dimension, at the highest precision",
    }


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


def slopes_figure(settings: pd.DataFrame, authors: pd.Series, below: float, origin: str) -> Html:
    """`authors` is a row like those of `settings`."""
    names = [*map(setting_name, settings.itertuples()), "The authors'"]
    looks = [*(_UNTESTED if fault else _OURS for fault in settings["fault"]), _AUTHORS]

    def panel(axes: Any, slopes: list[Estimate]) -> None:
        for position, (slope, look) in enumerate(zip(slopes, looks, strict=True)):
            axes.plot([slope.low, slope.high], [position] * 2, color=look.colour, linewidth=1)
            axes.plot(slope.value, position, look.marker, color=look.colour)
        axes.axvline(0, color="#222222", linewidth=0.8)
        axes.set(yticks=range(len(names)), yticklabels=names, xlabel="Points of disagreement a doubling")
        axes.invert_yaxis()

    panels = {
        title: partial(panel, slopes=[*settings[key], authors[key]]) for key, title in titles(below).items()
    }
    caption = (
        "Slopes on the test split, with 95% intervals. Left of zero, memory buys stability. "
        f"{origin} The authors' are for the same algorithm, on 4.5 billion tokens and their own grid, "
        "with the cut at 1,000 bits and intervals over seeds alone."
    )
    legend = dict.fromkeys(looks)
    return figure(panels, caption, "A slope and its interval for each setting.", legend, wide=True)


def settings_table(settings: pd.DataFrame, authors: pd.Series, below: float, origin: str) -> Html:
    both = pd.concat([settings, authors.to_frame().T])
    shown = {"Accuracy": both["accuracy"], "Disagreement": both["disagreement"]}
    shown |= {title: both[key].map(lambda slope: f"{slope:.2f}") for key, title in titles(below).items()}
    names = [setting_name(row) + (" †" if row.fault else "") for row in settings.itertuples()]
    caption = f"Percent at the highest precision, means over dimensions and tasks; then the slopes. {origin}"
    if settings["fault"].any():
        caption = f"† Not tested, since its models did not learn. {caption}"
    return table(pd.DataFrame(shown).set_axis([*names, "The authors'"]), caption, digits=1)


def survival(verdicts: Counter[str]) -> str:
    """Ends a sentence that starts with a finding."""
    total = verdicts.total()
    if verdicts[HOLDS] == total:
        return f"survives all {total} settings"
    words = {
        HOLDS: "holds",
        **{verdict: verdict for verdict in IN_PART.values()},
        FAILS: "is reversed",
        UNDECIDED: "is inconclusive",
        UNTESTED: "is not tested",
    }
    counts = ", ".join(f"{phrase} under {verdicts[key]}" for key, phrase in words.items() if verdicts[key])
    return f"of {total} settings, it {counts}"
