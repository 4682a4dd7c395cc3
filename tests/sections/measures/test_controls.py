"""What the sliders, the budget control and the explorer show, read from their markup on the tiny profile."""

import base64
import gzip
import json
import re

import pytest

from instability.plot.style import size_label
from instability.table import select
from instability_sections.measures.analysis.distances import explorable_cells
from instability_sections.measures.analysis.sizes import sizes_to_ship
from instability_sections.measures.analysis.tuning import TUNED, with_tuned
from instability_sections.measures.figures import criteria
from instability_sections.measures.figures.budget import budget_control, shipping_table
from instability_sections.measures.figures.explorer import Explorer
from instability_sections.measures.figures.sliders import measure_sliders
from instability_sections.notebook import Run
from instability_sections.words.data.printed import reanalysed


@pytest.fixture(scope="module")
def run(tiny_study):
    study = tiny_study()
    return Run(study.params, study.table("sentences", "measures"))


@pytest.fixture
def explorer(tiny_study):
    return Explorer(explorable_cells(tiny_study()), tiny_study().measured("valid"), 3, 5)


def frames_of(control):
    packed = re.search(r'data-parts="(.*?)"', control.markup)[1]
    return [part["frames"] for part in json.loads(gzip.decompress(base64.b64decode(packed)))]


def rows_of(markup):
    rows = re.findall(r"<tr><th>(.*?)</th>(<td>.*?)</tr>", markup.replace("\u00a0", " "))
    return {name: re.findall(r"<td>(.*?)</td>", fields) for name, fields in rows}


def test_a_sliders_mark_is_at_the_best_stop_of_the_view_shown(run):
    parts = frames_of(measure_sliders(run.table, run.stops, {"eigenspace_instability": 3, "knn_overlap": 5}))
    marked = []
    for marks, plots, stops in zip(parts[::2], parts[1::2], run.stops.values(), strict=True):
        for view, mark in marks.items():
            shown = {
                stop: float(re.search(r"Correlation (\S+)", plots[f"{view},{place}"])[1].replace("−", "-"))
                for place, stop in enumerate(stops)
            }
            marked.append(float(re.search(r"best:&nbsp;([\d.]+)", mark)[1]))
            assert shown[marked[-1]] == max(shown.values())
    assert len(marked) == 6 and len(set(marked[3:])) > 1  # k's mark moves with the view


def test_the_first_view_scores_as_the_chapters_figure_does(run, tiny_study):
    _, _, _, plots = frames_of(measure_sliders(run.table, run.stops, dict.fromkeys(run.stops, 1)))
    expected = select(tiny_study().score(), criterion="knn_overlap")["spearman"].mean()
    assert f"Correlation {expected:.2f}" in plots["0,1"].replace("−", "-")


def test_the_budget_control_and_the_explorer_open_on_the_shipping_tables_sizes(run, explorer):
    cells, validation = run.measured(), run.measured("valid")
    advice = rows_of(shipping_table(sizes_to_ship(validation, cells)).markup)
    (frames,), current = frames_of(budget_control(cells, validation)), None
    for place, budget in enumerate(sorted(set(cells["memory"]))):
        current = advice.get(f"From {budget} bits a word", current)
        explorer.budget.box.value = budget
        rows = rows_of(frames[f"0,{place}"])
        assert rows == rows_of(explorer.picks.value)
        for first, listed in zip(("accuracy", "stability"), current, strict=True):
            size, changed, right = rows[f"If {first} comes first"]
            assert listed.startswith(size) and f"{changed}% change, {right}% right" in listed


@pytest.mark.parametrize(
    ("typed", "budget", "stop"), [(8, 8, 8), (100.7, 100, 16), (1, 4, 4), (999, 256, 256)]
)
def test_the_explorer_picks_within_a_typed_budget(run, explorer, typed, budget, stop):
    explorer.budget.box.value = typed
    assert (explorer.budget.box.value, explorer.budget.slider.value) == (budget, stop)
    fitting = run.measured().query("memory <= @budget").groupby(["dim", "bits"])["disagreement"].mean()
    assert rows_of(explorer.picks.value)["The oracle"][0] == size_label(*fitting.idxmin())
    assert f"within {budget} bits" in explorer.picks.value


def test_the_explorers_k_slider_is_logarithmic_and_its_box_takes_any_k(explorer):
    assert explorer.k.slider.options == (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
    explorer.k.box.value = 24
    assert (explorer.k.box.value, explorer.k.slider.value) == (24, 20)
    explorer.k.slider.index += 1
    assert explorer.k.box.value == 30


def test_a_tuned_row_has_the_tuned_settings_score_even_where_the_untuned_is_better(run, tiny_study):
    def correlation(k):
        return select(tiny_study(k=k).score(), criterion="knn_overlap")["spearman"].mean()

    worst, _, best = sorted(run.params.ks, key=correlation)
    cells = with_tuned(tiny_study(k=best).measured(), run.table, {"knn_overlap": worst})
    rows = ["knn_overlap", TUNED["knn_overlap"]]
    shown = rows_of(
        criteria.beside_paper({"Run": cells}, reanalysed("criteria"), "spearman", rows, "").markup
    )
    untuned, tuned = (float(fields[0].replace("−", "-")) for fields in shown.values())
    assert untuned == round(correlation(best), 2) > tuned == round(correlation(worst), 2)
