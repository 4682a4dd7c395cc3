"""Figures, and the advice that they show. The cells here are synthetic."""

import base64
import io
import re
from itertools import pairwise

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from playwright.sync_api import expect

from instability.errors import InputError
from instability.plot.page import Html, figure, folded, legend_markup
from instability.plot.panels import log_axis
from instability.plot.style import BLUE, GREY, RED, Look, looks
from instability.plot.trends import line_figure
from instability.study.contents import grid
from instability_sections.measures.analysis.selection import score_criteria
from instability_sections.measures.figures import criteria
from instability_sections.measures.figures.budget import budget_control
from instability_sections.words.data.printed import reanalysed
from instability_sections.words.figures.tradeoff import dimension_figure, memory_figure


def cells(disagreement):
    frame = pd.DataFrame(
        grid(task=("a", "b"), algorithm=("mc",), seed=range(6), dim=(4, 8), bits=(1, 32))
    ).eval("memory = dim * bits")
    return frame.assign(disagreement=frame.eval(disagreement))


@pytest.mark.parametrize(
    "ticks", [(25, 100, 400, 800), (25, 100, 800, 3200), (10, 90, 100), (1, 2, 4, 8, 16, 32), (1e-6, 1e-5, 1)]
)
def test_the_labels_of_a_narrow_log_axis_stay_apart(ticks):
    canvas = FigureCanvasAgg(Figure(figsize=(2.8, 2.8), layout="constrained"))
    axes = canvas.figure.subplots()
    axes.plot(ticks, ticks)
    log_axis(axes.xaxis, ticks)
    canvas.draw()
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) > 1
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_each_precision_has_a_look_of_its_own_in_every_figure():
    every = looks("bits", range(1, 33))
    assert len({look.colour for look in every.values()}) == 32
    assert len({every[bits].marker for bits in (*range(1, 9), 16, 32)}) == 10
    assert looks("bits", [3]) == {3: every[3]}


def test_a_legend_is_on_white_in_a_dark_theme(page):
    legend = Html(legend_markup(looks("bits", [1]).values()), "")
    page.set_content(f'<body style="background:#111;color:#eee">{legend._repr_html_()}')
    expect(page.locator(".ins-legend")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator(".ins-legend")).to_have_css("color", "rgb(34, 34, 34)")


def test_a_task_keeps_its_look_and_a_users_own_takes_a_free_one():
    every = looks("task", ["mine", "mpqa", "sst2"])
    assert every["mpqa"] == looks("task", ["mpqa"])["mpqa"]
    assert len({look.colour for look in every.values()}) == 3


def test_a_pooled_panels_bars_span_the_seeds_and_not_the_tasks():
    drawn = memory_figure(cells("seed + 100 * (task == 'b')")).data
    assert drawn[["Disagreement (%)", "low", "high"]].drop_duplicates().to_numpy().tolist() == [
        [52.5, 50, 55]
    ]


def test_the_slope_for_dimension_stands_beside_the_authors_at_each_precision():
    drawn = dimension_figure(cells("dim * ((bits == 32) - 0.5)")).data.query("mark == 'point'")
    slopes = drawn.set_index(["series", "name"])["Points a doubling of the dimension"].round(2)
    assert slopes["ours"].to_dict() == {"1 bit": -2, "32 bits": 2}
    assert slopes["the authors' data"].to_dict() == {"1 bit": -1.18, "32 bits": -0.63}


def test_a_readers_own_measure_is_one_more_criterion_in_every_figure_and_table(tiny_study):
    name = "<mine>"
    measured = tiny_study().measured(**{name: lambda x, y: float(abs(x - y).mean())})
    rivals = ["pip_loss", name]
    scores = score_criteria(measured, rivals)
    shown = [
        criteria.score_table(scores, "spearman", rivals, ""),
        criteria.beside_paper({"Run": measured}, reanalysed("criteria"), "spearman", rivals, ""),
        criteria.scatter_figure(measured, rivals),
        criteria.worst_table(scores, rivals),
        budget_control(measured, measured, rivals),
    ]
    assert all("&lt;mine&gt;" in each.markup and name not in each.markup for each in shown)
    bars = criteria.score_bars(scores, "spearman", rivals, "").markup
    assert b"&lt;mine&gt;" in base64.b64decode(re.search(r"base64,([^\"]+)", bars)[1])


def test_a_figures_data_is_what_it_draws(tmp_path):
    frame = cells("seed + dim").replace({"task": {"a": "=a"}})
    drawn = folded("More", line_figure(frame, "dim", "disagreement", "bits", "Synthetic."))
    assert len(drawn.data) == 8
    assert drawn.data.iloc[1].tolist() == ["=a", "1 bit", "line", 8, 10.5, 8, 13]
    drawn.save(tmp_path / "numbers.csv")
    linked = base64.b64decode(re.search(r'href="data:text/csv;base64,(.*?)"', drawn.markup)[1])
    for source in (tmp_path / "numbers.csv", io.BytesIO(linked)):
        read = pd.read_csv(source)
        assert list(read) == ["panel", "series", "mark", "Dimension", "Disagreement (%)", "low", "high"]
        assert read.iloc[1].tolist() == ["'=a", "1 bit", "line", 8, 10.5, 8, 13]


def test_any_panel_gives_up_its_numbers():
    def panel(axes):
        axes.barh(0, 0.5, color=BLUE)
        axes.plot([0.4, 0.7], [0, 0], color="black")
        axes.plot([0.1, 0.3], [1, 1], color=RED)
        axes.plot(0.2, 1, "o", color=RED)
        axes.axvline(0.9, color=GREY)
        axes.set(yticks=[0, 1], yticklabels=["old", "new"], xlabel="Score")

    data = figure({"": panel}, "", "", [Look("ours", BLUE), Look("chance", GREY)]).data
    assert data[["series", "mark", "name", "Score", "low", "high"]].astype(object).fillna(
        ""
    ).to_numpy().tolist() == [
        ["ours", "bar", "old", 0.5, 0.4, 0.7],
        ["", "point", "new", 0.2, 0.1, 0.3],
        ["chance", "line", "", 0.9, "", ""],
    ]


def test_a_figure_is_saved_by_its_ending(tmp_path):
    drawn = line_figure(cells("seed + dim"), "dim", "disagreement", "bits", "Synthetic.")
    for name, start in {"a.pdf": b"%PDF", "a.PNG": b"\x89PNG", "new/a.svg": b"<?xml"}.items():
        drawn.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert b"Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert "<!-- 32 bits -->" in (tmp_path / "new/a.svg").read_text()  # the legend
    with pytest.raises(InputError, match="ends in none"):
        drawn.save(tmp_path / "a.docx")
