"""Computed prose. A word such as "falls" follows from an interval, by the rules here."""

import re
from collections.abc import Iterable
from textwrap import dedent
from typing import Any

import numpy as np

from instability.analysis.resampling import Estimate


def say(text: str) -> None:
    """Shows Markdown. The book sets it as ordinary prose, headings included."""
    from IPython.display import Markdown, display

    display(Markdown(dedent(text).strip()))


def plain(text: Any) -> str:
    """A user's text, made safe to put in Markdown."""
    return re.sub(r"([\\`*_{}\[\]<>#|$&~!:@])", r"\\\1", " ".join(str(text).split()))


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


def slope_words(slope: Estimate) -> str:
    """A trend and its slope, for a table."""
    return f"{trend(slope, unclear='no clear trend', untested='too few pairs')}: {slope:.2f}"
