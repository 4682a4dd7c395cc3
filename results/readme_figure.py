"""Draws the opening page's figure of the published run into book/tradeoff.svg, for the README."""

from pathlib import Path

from instability.jobs.parts import committed_table
from instability.stats.cells import outcomes
from instability_sections.overview.figures import headline_figure

headline_figure(outcomes(committed_table("words"))).save(Path(__file__).parents[1] / "book" / "tradeoff.svg")
