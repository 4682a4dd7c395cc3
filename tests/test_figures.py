"""The cells here are synthetic."""

from itertools import pairwise

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from instability.figures.panels import log_axis
from instability.figures.style import looks
from instability.figures.tradeoff import dimension_at_both_ends, memory_panel
from instability.sections import grid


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


def test_a_task_keeps_its_look_and_a_users_own_takes_a_free_one():
    every = looks("task", ["mine", "mpqa", "sst2"])
    assert every["mpqa"] == looks("task", ["mpqa"])["mpqa"]
    assert len({look.colour for look in every.values()}) == 3


def test_a_pooled_panels_bars_span_the_seeds_and_not_the_tasks():
    axes = Figure().subplots()
    memory_panel(axes, cells("seed + 100 * (task == 'b')"))
    assert axes.lines[0].get_ydata().tolist() == [52.5, 52.5]
    assert axes.collections[0].get_segments()[0][:, 1].tolist() == [50, 55]


def test_opposite_trends_at_two_precisions_are_both_told():
    text = dimension_at_both_ends(cells("dim * ((bits == 32) - 0.5)"))
    assert "at 1 bit it falls, with a slope of −2.00" in text
    assert "at 32 bits it rises, with a slope of +2.00" in text
