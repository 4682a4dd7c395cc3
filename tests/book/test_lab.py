"""The notebooks in real JupyterLab, on the stored reference run."""

import shutil

import pytest
from playwright.sync_api import expect

import instability as ins
from pages import LONG, ROOT, check_scatter, check_slider, check_walk, jupyterlab, save_and_reload

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "book", folder / "book")
    (folder / "notebooks").mkdir()
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        text = path.read_text().replace(r"profile = \"quick\"", r"profile = \"reference\"")
        (folder / "notebooks" / path.name).write_text(text)
    with jupyterlab(browser, folder) as run:
        yield run


def test_a_chapter_has_live_sliders_folded_cells_and_links_that_open(lab):
    page = lab("notebooks/measures.ipynb")
    studies = [ins.open_study("reference", alpha=alpha) for alpha in (3, 2.5)]
    check_slider(page, "eigenspace_instability", "ArrowLeft", "sst2", studies)
    expect(page.locator(".jp-Cell .cm-content", has_text="def neighbours")).to_be_visible()
    expect(page.locator(".jp-Cell .cm-content:visible", has_text="say(")).to_have_count(0)
    save_and_reload(page)
    expect(page.locator(".ins-part[data-state]")).to_have_count(2, timeout=LONG)
    check_slider(page, "eigenspace_instability", "ArrowLeft", "mr", studies)
    page.get_by_role("link", name="next chapter").first.click()
    expect(page.locator("h1", has_text="Choosing a dimension")).to_be_visible(timeout=LONG)
    page.close()


def test_the_explorer_keeps_its_view_over_a_reload(lab):
    page = lab("notebooks/explore.ipynb")
    page.locator(".widget-dropdown select").select_option(label="MC on MR", timeout=LONG)
    plots = page.locator(".widget-html", has=page.locator(".ins-chart"))
    study = ins.open_study("reference")
    check_scatter(plots.nth(1), study, "knn_overlap", "mc", "mr")
    save_and_reload(page)
    expect(plots).to_have_count(3, timeout=LONG)
    expect(page.locator(".widget-dropdown option:checked")).to_have_text("MC on MR")
    check_scatter(plots.nth(0), study, "eigenspace_instability", "mc", "mr")
    page.locator(".noUi-handle").nth(1).press("ArrowRight")
    check_scatter(plots.nth(1), ins.open_study("reference", k=6), "knn_overlap", "mc", "mr")
    page.close()


def test_the_plotly_figure_draws_in_jupyterlab(lab):
    page = lab("notebooks/tradeoff.ipynb")
    page.locator(".js-plotly-plot").scroll_into_view_if_needed(timeout=LONG)
    check_walk(page)
    page.close()
