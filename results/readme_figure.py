"""Draws the README's figure from the committed reference run, into book/tradeoff.svg."""

from pathlib import Path

from matplotlib.lines import Line2D

from instability.jobs.parts import committed_table
from instability.plot.canvas import panel_svg
from instability.plot.style import looks
from instability.stats.cells import outcomes
from instability_sections.contents import load_params
from instability_sections.words.figures.tradeoff import FLOOR, memory_panel


def panel(axes):
    cells = outcomes(committed_table("words"))
    floors = outcomes(committed_table("floor"), section="robustness", variant="embedding_seed")
    memory_panel(axes, cells, floors=floors)
    keys = [
        Line2D([], [], color=look.colour, marker=look.marker, label=look.label.split(":")[0])
        for look in (*looks("bits", cells["bits"]).values(), FLOOR)
    ]
    axes.legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


if __name__ == "__main__":
    dims = load_params("reference").dims
    title = f"Each precision runs from {dims[0]} to {dims[-1]} dimensions"
    image, _ = panel_svg(panel, title, (6.4, 3.4))
    (Path(__file__).parents[1] / "book" / "tradeoff.svg").write_bytes(image)
