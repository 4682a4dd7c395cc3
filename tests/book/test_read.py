"""The reference book, as `make read` builds it: from the committed parts and an empty cache."""

import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from instability import table
from instability.jobs import parts
from instability_sections.contents import load_params
from instability_sections.measures.analysis.tuning import best_setting, sweep_scores
from instability_sections.study import WholeStudy
from pages import PAGES, check_page, check_slider, visit
from running import run_notebooks

pytestmark = pytest.mark.slow

CLAIMS = "#which-claims-hold figure .ins-table"


@pytest.fixture(scope="module")
def book(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "PIP_NO_INDEX": "1"}
    done = command("book", "--params", "reference", "--out", out, "--cache", out / "cache", env=offline)
    assert done.returncode == 0, done.stderr[-3000:]
    return out


def test_it_trains_nothing_and_fetches_nothing(book):
    assert [path.name for path in (book / "cache").iterdir()] == ["store-v1"]
    assert {path.name for path in book.glob("cache/store-v1/done/*")} <= parts.committed_keys()


def test_its_table_is_the_committed_one(book):
    committed = pd.concat(table.read_csv(part / "table.csv") for part in parts.committed())
    both = table.read_csv(book / "results.csv").merge(committed, "outer", on=table.KEYS)
    assert both["value_x"].tolist() == pytest.approx(both["value_y"].tolist())


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_a_page_renders_offline(book, page, name, width, scheme):
    check_page(page, book, name, width, scheme)


def test_the_opening_page_has_its_answer_on_a_phones_first_screen_and_a_verdict_for_each_claim(book, page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto((book / "html" / "index.html").as_uri())
    expect(page.locator("p", has_text="What to do:")).to_be_in_viewport(ratio=1)
    verdicts = page.locator(f"{CLAIMS} td:last-child").all_inner_texts()
    assert len(verdicts) == 12
    for text in verdicts:
        assert re.fullmatch(
            r".\s(Holds|Does not hold|(Holds|Fails) in part|Inconclusive)\s+\S+ \(\S+ to \S+\)(\s†)?", text
        )


def test_the_alpha_slider_redraws_the_librarys_values(book, page):
    studies = [
        WholeStudy(load_params("reference", {"cache": str(book / "cache"), "alpha": a})) for a in (3, 2.5)
    ]
    visit(page, book, "measures")
    check_slider(page, "eigenspace_instability", "ArrowLeft", "sst2", studies)


def test_the_mean_view_scores_as_the_table_does_and_the_best_settings_are_marked(book, page):
    study = WholeStudy(load_params("reference", {"cache": str(book / "cache")}))
    visit(page, book, "measures")
    page.locator(".ins-interactive select").select_option(label="GloVe, all tasks")
    scores = table.select(study.score(), algorithm="glove", criterion="knn_overlap")
    expect(page.locator(".ins-readout").nth(1)).to_contain_text(
        f"Correlation {scores['spearman'].mean():.2f}"
    )
    glove = table.select(study.table("sentences", "measures"), algorithm="glove")
    best_k, _ = best_setting(sweep_scores(glove, "knn_overlap", study.params.ks, "test"))
    expect(page.locator(".ins-best").nth(1)).to_contain_text(f"best: {best_k:g}")


def test_a_download_runs_on_the_profile_that_its_page_shows(book, tmp_path):
    """test_book.py runs every chapter's download, on a params file."""
    target = tmp_path / "selection.ipynb"
    run_notebooks({book / "html" / "_sources" / target.name: target}, {}, kernels=1)
    assert "The text and the figures are of our published run" in target.read_text()
