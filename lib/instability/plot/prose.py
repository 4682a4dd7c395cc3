"""Computed prose. A word such as "falls" follows from an interval, by the rules here."""

import re
from collections.abc import Iterable
from textwrap import dedent
from typing import Any

import numpy as np

from instability.errors import printable
from instability.stats.resampling import Estimate


def say(text: str, passing: bool = False) -> None:
    """Shows Markdown. The book sets it as ordinary prose, or leaves it out if it is only a `passing` remark."""
    from IPython.display import Markdown, display

    display(Markdown(dedent(text).strip()), metadata={"passing": True} if passing else None)


def plain(text: Any) -> str:
    """A user's text, made safe to put in Markdown."""
    return re.sub(r"([\\`*_{}\[\]<>#|$&~!:@])", r"\\\1", printable(" ".join(str(text).split())))


def listed(items: Iterable[Any]) -> str:
    *most, last = [plain(item) for item in items] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def number(value: float, spec: str = ".2f") -> str:
    return format(Estimate(value), spec)


def tiny(value: float) -> str:
    """Markdown for a rounding error."""
    digit, _, power = f"{value:.0e}".partition("e")
    return f"${digit} \\times 10^{{{int(power)}}}$" if value and power else number(value, ".0f")


def trend(
    slope: Estimate,
    falls: str = "falls",
    rises: str = "rises",
    unclear: str = "shows no clear trend",
    untested: str = "cannot be judged",
) -> str:
    """A direction is claimed only where the whole interval is on one side of zero."""
    if np.isnan(slope.low):
        return untested
    if slope.low <= 0 <= slope.high:
        return unclear
    return falls if slope.high < 0 else rises


def sloping(slope: Estimate, spec: str = "+.2f") -> str:
    """Ends the sentence "As memory grows, disagreement …"."""
    if np.isnan(slope.value):
        return "cannot be judged, since the run has only one such size"
    if np.isnan(slope.low):
        return f"has a slope of {slope:{spec}}, with too few seeds for an interval"
    return f"{trend(slope)}, with a slope of {slope:{spec}}"


def slope_words(slope: Estimate) -> str:
    """A trend and its slope, for a table."""
    if np.isnan(slope.value):
        return "only one size"
    return f"{trend(slope, unclear='no clear trend', untested='too few seeds')}: {slope:.2f}"


def caveat(fault: str) -> str:
    """A sentence on an experiment whose models did not learn, from the `fault` that `stats.learning` finds."""
    return fault and f"**But this experiment did not learn well enough for a verdict:** {plain(fault)}."
