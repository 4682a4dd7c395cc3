"""The notebooks in JupyterLab as `make lab` starts it, on the stored reference run."""

import re
import shutil

import nbformat
import pytest
from playwright.sync_api import expect

import instability as ins
from pages import (
    ERRORS,
    LONG,
    ROOT,
    check_plot,
    check_scatter,
    check_slider,
    check_walk,
    jupyterlab,
    lab_command,
    run_all,
    save_and_reload,
)

pytestmark = pytest.mark.slow

PARAMETERS = '# Parameters.\nprofile = "reference"\nalpha = None'
SET_UP = """
from instability.plot.controls import Menu, Part, interactive
from instability.plot.page import table
from instability_sections.notebook import open_study
import pandas as pd

study = open_study(globals())
cells = [study.params.alpha, 1 / study.params.alpha]
"""
CONTROLS = """
menu = Menu("Side", {"Left": "west", "Right": "east"})
display(interactive([menu, Part([menu], str)], "A menu."))
table(pd.DataFrame({"a": ["upper"]}), "Two lines.", small=pd.DataFrame({"a": ["lower"]}))
"""
PLOT = """
import pandas as pd, plotly.graph_objects as go
from instability.plot.pointable import pointable

pointable(go.Figure(go.Scatter(y=[1, 2])), "A line.", pd.DataFrame(), {})
"""
LINKS = "[Kim (2014)](../book/bibliography.md#kim2014) [the guide](../book/guide/rerunning.md)"


def small_notebook():
    """A chapter's form, with cells so quick that Run All outruns a failure."""
    code, kernel = nbformat.v4.new_code_cell, {"name": "python3", "display_name": "Python"}
    cells = [code(PARAMETERS), code(SET_UP), nbformat.v4.new_markdown_cell(LINKS), code(CONTROLS)]
    cells += [code(f"print('drawn from', cells[0])  # {place}") for place in range(40)]
    cells.append(
        code("print('forty-two')", metadata={"tags": ["hide-cell"], "jupyter": {"source_hidden": True}})
    )
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(browser, folder):
    shutil.copytree(ROOT / "book", folder / "book")
    (folder / "notebooks").mkdir()
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        text = path.read_text().replace(r"profile = \"quick\"", r"profile = \"reference\"")
        (folder / "notebooks" / path.name).write_text(text)
    nbformat.write(small_notebook(), folder / "notebooks" / "small.ipynb")
    with jupyterlab(browser, folder) as run:
        yield run


def test_a_chapter_has_live_sliders_folded_cells_and_links_that_open(lab):
    page = lab("notebooks/measures.ipynb")
    studies = [ins.open_study("reference", alpha=alpha) for alpha in (3, 2.5)]
    check_slider(page, "eigenspace_instability", "ArrowLeft", "sst2", studies)
    expect(page.locator(".jp-Cell .cm-content", has_text="def neighbours")).to_be_visible()
    expect(page.locator(".jp-Cell .cm-content:visible", has_text="score_table(")).to_have_count(0)
    save_and_reload(page)
    expect(page.locator(".ins-part[data-state]")).to_have_count(4, timeout=LONG)
    check_slider(page, "eigenspace_instability", "ArrowLeft", "mr", studies)
    page.get_by_role("link", name="next chapter").first.click()
    expect(page.locator("h1", has_text="Choose a size")).to_be_visible(timeout=LONG)
    page.close()


def test_the_explorer_follows_its_controls_over_a_reload_and_says_when_its_kernel_is_gone(lab):
    page = lab("notebooks/explore.ipynb")
    menu, notice = page.locator(".widget-dropdown select"), page.locator(".ins-silent")
    menu.select_option(label="MC on MR", timeout=LONG)
    plots = page.locator(".widget-html", has=page.locator(".ins-chart"))
    study = ins.open_study("reference")
    check_scatter(plots.nth(1), study, "knn_overlap", "mc", "mr")
    save_and_reload(page)
    expect(plots).to_have_count(3, timeout=LONG)
    expect(menu.locator("option:checked")).to_have_text("MC on MR")
    check_scatter(plots.nth(0), study, "eigenspace_instability", "mc", "mr")
    page.locator(".noUi-handle").nth(1).press("ArrowRight")
    check_scatter(plots.nth(1), ins.open_study("reference", k=7), "knn_overlap", "mc", "mr")

    page.get_by_label("Bits a word").first.fill("100.7")
    page.keyboard.press("Enter")
    expect(plots.nth(2)).to_contain_text("Picks within 100 bits a word")
    expect(page.get_by_label("Bits a word").first).to_have_value("100")
    sizes = plots.nth(2).locator("td:nth-child(2)").all_inner_texts()
    assert max(int(size.split()[0]) * int(size.split()[2]) for size in sizes) == 100

    cells = "jupyterapp.shell.currentWidget.content.widgets.map(cell => cell.model.type)"
    before = page.evaluate(cells)
    for key in ("m", "b", "x"):  # to Lab: make the cell Markdown, add one below, and cut it
        menu.press(key)
    menu.press("Home")
    menu.press("ArrowDown")
    expect(menu.locator("option:checked")).to_have_text("CBOW, all tasks")
    assert page.evaluate(cells) == before

    page.wait_for_timeout(4000)  # longer than the explorer waits for its kernel
    expect(notice).to_be_hidden()
    expect(page.locator(".ins-absent")).to_be_hidden()
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(notice).to_be_visible()
    page.close()


def test_a_chapters_plotly_figure_draws_over_its_caption(lab):
    page = lab("notebooks/tradeoff.ipynb")
    plots = page.locator(".js-plotly-plot")
    plots.first.scroll_into_view_if_needed(timeout=LONG)
    check_walk(page)
    expect(page.locator(".jp-OutputArea", has=plots).first.locator("figcaption")).to_be_visible()
    page.close()


def test_a_plotly_figure_keeps_its_size_over_a_switch_of_tab_or_theme(lab, folder):
    notebook = small_notebook()
    notebook.cells = [nbformat.v4.new_code_cell(PLOT)]
    nbformat.write(notebook, folder / "notebooks" / "plot.ipynb")
    page = lab("notebooks/plot.ipynb")

    def check():
        page.wait_for_timeout(1500)  # plotly resizes after a pause, and a collapse comes only then
        check_plot(page.locator(".js-plotly-plot"))

    check()
    for path in ("book/guide/data.md", "notebooks/plot.ipynb"):
        lab_command(page, "docmanager:open", path=path)
        expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text(path.split("/")[-1])
    check()
    page.set_viewport_size({"width": 1000, "height": 1600})
    check()
    lab_command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", "JupyterLab Dark")
    check()
    page.close()


@pytest.fixture(scope="module")
def small(lab):
    page = lab("notebooks/small.ipynb")
    page.set_viewport_size({"width": 1400, "height": 600})
    yield page
    page.close()


def run_with(page, parameters):
    lab_command(page, "docmanager:open", path="notebooks/small.ipynb")
    cell = "jupyterapp.shell.currentWidget.content.widgets[0].model"
    page.evaluate(f"source => {cell}.sharedModel.setSource(source)", parameters)
    run_all(page)


def drawn(page):
    return page.locator(".jp-OutputArea-output", has_text="drawn from")


def test_a_citation_and_a_guide_link_open_as_pages(small):
    for link, shown in (("Kim (2014)", "Convolutional Neural Networks"), ("the guide", "The whole book")):
        lab_command(small, "docmanager:open", path="notebooks/small.ipynb")
        small.get_by_role("link", name=link).click()
        expect(small.locator(".jp-MarkdownViewer :is(strong, h2)", has_text=shown)).to_be_in_viewport()


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("alpah = 1", "no parameter 'alpah'"),
        ("alpha = = 1", "SyntaxError"),
        ("alpha = two", "name 'two' is not defined"),
        ("alpha = 0", "ZeroDivisionError"),
    ],
    ids=["a misspelt name", "a syntax error", "an error in the parameters", "an error later in the set-up"],
)
def test_after_a_failure_the_error_is_in_view_and_nothing_is_drawn_from_the_old_run(small, line, error):
    run_with(small, f"# Mine\n{PARAMETERS}\nalpha = 2")
    expect(drawn(small)).to_have_text([re.compile(r"drawn from 2")] * 40)
    run_with(small, f"# Mine\n{PARAMETERS}\n{line}")
    expect(small.locator(ERRORS, has_text=error).first).to_be_in_viewport()
    expect(drawn(small)).to_have_count(0)
    for place in (1, 4):  # which cells Run All reaches is a race, so these two are run by hand
        small.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {place}")
        lab_command(small, "notebook:run-cell")
        expect(small.locator(f".jp-Cell.jp-mod-active {ERRORS}")).to_contain_text(error)
    expect(drawn(small)).to_have_count(0)


def test_run_all_leaves_an_answer_folded(small):
    run_with(small, PARAMETERS)
    answer = small.locator(".jp-OutputArea-output", has_text="forty-two")
    expect(answer).to_be_attached()
    expect(answer).to_be_hidden()
    small.get_by_text("The answer").click()
    expect(answer).to_be_visible()


def test_an_untrusted_notebook_says_how_to_see_its_controls(lab, small, folder):
    run_with(small, PARAMETERS)
    note = ".ins-untrusted"
    expect(small.locator(".ins-part")).to_be_visible()
    expect(small.locator(note)).to_be_hidden()
    lab_command(small, "docmanager:save")
    notebook = nbformat.read(folder / "notebooks" / "small.ipynb", 4)
    notebook.cells[0].source += "\n# As another machine saved it."
    nbformat.write(notebook, folder / "notebooks" / "foreign.ipynb")
    page = lab("notebooks/foreign.ipynb", run=False)
    expect(page.locator(note)).to_be_visible()
    expect(page.locator(".ins-part")).to_be_hidden()
    assert page.locator(".ins-table td").inner_text() == "upper\nlower"
    page.add_style_tag(path=ROOT / "book" / "_static" / "outputs.css")  # as running any other cell does
    expect(page.locator(note)).to_be_visible()
    expect(page.locator(".ins-part")).to_be_hidden()
    page.close()
