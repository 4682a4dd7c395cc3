"""Numbers, lists and users' text, as they are written in captions and remarks."""

import re
from textwrap import dedent
from typing import Any

from instability.errors import printable
from instability.stats.resampling import Estimate


def say(text: str, passing: bool = False) -> None:
    """Shows Markdown. The book leaves it out if it is only a `passing` remark."""
    from IPython.display import Markdown, display

    display(Markdown(dedent(text).strip()), metadata={"passing": True} if passing else None)


def plain(text: Any) -> str:
    """A user's text, made safe to put in Markdown."""
    return re.sub(r"([\\`*_{}\[\]<>#|$&~!:@])", r"\\\1", printable(" ".join(str(text).split())))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def number(value: float, spec: str = ".2f") -> str:
    return format(Estimate(value), spec)
