"""Ties a chapter's fixed text to the published run."""

import re
from functools import cache

import nbformat

from instability_sections.contents import load_params
from instability_sections.notebook import runs_of
from instability_sections.study import WholeStudy
from places import ROOT

_NOT_PROSE = re.compile(r"\$\$.*?\$\$|\$.*?\$|`.*?`|(?<=\])\(.*?\)|\*\*", re.DOTALL)
# What a result looks like: a decimal, a percent, or a number of points.
_RESULT = re.compile(r"\S*\d(?:\.\d|%| points?\b)\S*")


@cache
def published_study():
    return WholeStudy(load_params("reference"))


@cache
def published(*experiments):
    return runs_of(published_study(), *experiments).own


def prose_of(chapter):
    """Its Markdown on one line, without maths, code, the targets of links, or bold."""
    cells = nbformat.read(ROOT / "notebooks" / f"{chapter}.ipynb", 4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return " ".join(_NOT_PROSE.sub("", text).split())


def check_text(chapter, phrases):
    """The chapter holds each phrase, and no result outside them. A phrase may write a minus as a hyphen."""
    prose = prose_of(chapter).replace("−", "-")
    phrases = [phrase.replace("−", "-") for phrase in phrases]
    assert [phrase for phrase in phrases if phrase not in prose] == []
    covered = [found.span() for phrase in phrases for found in re.finditer(re.escape(phrase), prose)]
    rest = list(prose)
    for start, end in covered:
        rest[start:end] = " " * (end - start)
    assert _RESULT.findall("".join(rest).replace("95% interval", "")) == []
