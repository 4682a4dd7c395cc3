"""The whole path on the tiny profile: the installed command, its pages in Chromium, and papermill."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig

import nbformat
import pytest
from playwright.sync_api import expect

from instability import table
from instability.book.parameter_page import typed
from instability.plot.page import Html
from instability.plot.style import size_label
from instability_sections.contents import CONTENTS, load_params
from instability_sections.measures.analysis.distances import explorable_cells
from instability_sections.measures.figures.explorer import Explorer
from pages import PAGES, check_download, check_page, check_scatter, check_slider, drawn_points, visit
from places import ROOT
from running import run_notebooks

pytestmark = pytest.mark.slow


def run(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--message", "All"]):
        run("git", *step, cwd=folder)
    return folder


def install(requirement, folder):
    """The command, in a new environment that borrows this one's dependencies but not its checkout."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    (packages,) = folder.glob("lib/python*/site-packages")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin" / "python",
        "install",
        "--no-deps",
        requirement,
    )
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(folder / "bin" / "python", "-c", "import instability; print(instability.__file__)").startswith(
        str(folder)
    )
    return folder / "bin" / "instability"


@pytest.fixture(scope="module")
def book(repository, tiny, tmp_path_factory):
    """The tiny book, built outside the checkout by a package installed from a wheel."""
    folder = tmp_path_factory.mktemp("book")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, repository)
    command = install(next(folder.glob("*.whl")), folder / "environment")
    printed = run(command, "book", "--params", tiny, "--jobs", 2, cwd=folder)
    assert (folder / "_build" / "html" / "index.html").as_uri() in printed
    return folder / "_build"


def test_the_table_holds_every_section_and_the_pages_hold_no_local_path(book, run_folder):
    results = table.read_csv(book / "results.csv")
    assert set(results["section"]) >= {"words", "kge", "bert", "robustness", "remedies"}
    assert set(results["source"]) == {"tiny"}
    for path in [*book.glob("html/*.html"), *book.glob("html/_sources/*.ipynb")]:
        assert str(run_folder) not in path.read_text(), path.name


@pytest.mark.parametrize("name", PAGES)
def test_a_page_renders_offline_on_a_phone_in_the_dark(book, page, name):
    check_page(page, book, name, 390, "dark")


def test_a_users_text_stays_text(book, page):
    page.goto((book / "html" / "tradeoff.html").as_uri())
    page.get_by_text("Some sentences that flip").click()
    expect(page.locator("td", has_text="<b>$x$</b>").first).to_be_visible()


@pytest.mark.parametrize("source", ["tradeoff.ipynb", "guide/rerunning.md"])
def test_a_book_opened_from_disk_saves_a_download(book, page, source):
    visit(page, book, source.partition(".")[0])
    check_download(page, book, source)


def test_every_download_runs_and_says_what_its_page_says(book, tiny, tmp_path, monkeypatch):
    def numbers(path):
        """Those of its printed lines, its tables and its figures."""
        outputs = [out for cell in nbformat.read(path, 4).cells for out in cell.get("outputs", [])]
        pages = "".join(
            out.get("data", {}).get("text/html", "") for out in outputs if not out.get("metadata")
        )
        printed = "".join(out["text"] for out in outputs if out.get("name") == "stdout")
        return re.findall(r"\d+\.\d+", printed) + re.findall(r"<td.*?</td>|data:text/csv[^\"]+", pages)

    monkeypatch.chdir(tiny.parent)
    targets = {path: tmp_path / path.name for path in book.glob("html/_sources/*.ipynb")}
    assert len(targets) == len(CONTENTS.chapters)
    run_notebooks(targets, {}, kernels=2)
    for download, rerun in targets.items():
        assert numbers(rerun) == numbers(download) != [], download.name
        assert not any(
            ".ipynb)" in cell.source for cell in nbformat.read(download, 4).cells if "outputs" not in cell
        )


@pytest.mark.parametrize(
    ("measure", "key", "setting"),
    [("eigenspace_instability", "ArrowLeft", {"alpha": 1}), ("knn_overlap", "ArrowRight", {"k": 20})],
)
def test_a_slider_redraws_the_librarys_values(book, page, tiny_study, measure, key, setting):
    visit(page, book, "measures")
    check_slider(page, measure, key, "topics", [tiny_study(), tiny_study(**setting)])


def test_controls_and_plot_agree_after_back(book, page, tiny_study):
    visit(page, book, "measures")
    check_slider(page, "knn_overlap", "ArrowRight", "topics", [tiny_study()])
    page.get_by_role("link", name="next chapter").first.click()
    page.wait_for_url("**/selection.html")
    page.go_back()
    expect(page.locator(".ins-part[data-state]")).to_have_count(4)
    column = page.locator(".ins-columns > div").nth(1)
    k = tiny_study().params.ks[int(column.locator("input").input_value())]
    expect(column.locator("output")).to_have_text(str(k))
    menu = page.locator(".ins-interactive select")
    state = f"{menu.input_value()},{column.locator('input').input_value()}"
    expect(column.locator(".ins-part").last).to_have_attribute("data-state", state)
    menu.select_option(label="MC on topics")
    check_scatter(column, tiny_study(k=k), "knn_overlap", "mc", "topics")


def test_the_pointer_names_a_point(book, page):
    visit(page, book, "measures")
    page.locator(".ins-interactive select").select_option(label="MC on topics")
    page.mouse.move(*drawn_points(page.locator(".ins-chart").first)[-1])
    name = re.compile(r"MC, 8 × 32 bits, seed 0: [\d.]+%")
    expect(page.locator(".ins-point text:visible")).to_have_text(name)


def test_on_a_phone_a_swipe_over_a_plot_scrolls_and_row_names_stay(book, browser):
    page = browser.new_page(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    visit(page, book, "selection")
    chart = page.locator(".ins-chart")
    page.evaluate("MathJax.startup.promise.then(() => {})")
    chart.evaluate("chart => chart.scrollIntoView({block: 'center', behavior: 'instant'})")
    page.screenshot()  # a touch finds only what has been painted
    before, touch = drawn_points(chart), page.context.new_cdp_session(page)
    start, low = page.evaluate("scrollY"), chart.bounding_box()["y"] + 200
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
        fingers = [] if kind == "touchEnd" else [{"x": 180, "y": low - 20 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function(f"scrollY > {start + 50}")
    assert drawn_points(chart)[:, 0] == pytest.approx(before[:, 0])
    page.locator("summary", has_text="Each task and algorithm").click()
    wide = page.locator(".ins-fold[open] .ins-scroll")
    assert wide.evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 20
    assert wide.locator("tbody th").first.bounding_box()["x"] >= wide.bounding_box()["x"]
    page.close()


def test_the_budget_control_shows_each_size_and_what_a_pick_costs(book, page, tiny_study):
    cells = table.select(tiny_study().measured(), algorithm="cbow")
    visit(page, book, "selection")
    control = page.locator(".ins-interactive")
    control.locator("select").select_option(label="CBOW on topics")
    for key, budget in (("Home", 4), ("End", 256)):
        control.locator("input").press(key)
        fitting = cells[cells["memory"] <= budget]
        pick = fitting.loc[fitting["pip_loss"].idxmin()]
        values = [f"{pick[name]:.1f}" for name in ("disagreement", "quality_new")]
        row = control.locator("tr", has_text="PIP loss").locator("td")
        expect(row).to_have_text([size_label(pick["dim"], pick["bits"]), *values])
        assert len(drawn_points(control.locator(".ins-chart"))) == len(cells)


def test_the_live_model_answers_on_the_opening_page(book, page):
    visit(page, book, "index")
    expect(page.locator(".ins-verdict")).to_contain_text("The answer flips.")


@pytest.mark.parametrize(
    ("term", "name"), [("Procrustes", "tradeoff"), ("pooling", "bert"), ("kge_dims", "guide/parameters")]
)
def test_a_search_leads_to_the_step_that_explains_a_term(book, page, term, name):
    page.goto(f"{(book / 'html' / 'search.html').as_uri()}?q={term}")
    page.locator("ul.search a").first.click()
    page.wait_for_url(f"**/{name}.html#*")
    step = page.locator(":is(p, td):has(:target)")
    expect(step.locator(".highlighted", has_text=term).first).to_be_in_viewport()


def test_a_parameter_has_an_anchor(book, page):
    page.goto(f"{(book / 'html' / 'guide' / 'parameters.html').as_uri()}#kge_dims")
    expect(page.locator("tr:has(:target)")).to_contain_text("Dimensions of entities")
    expect(page.locator("tr:has(#cache) td").last).to_have_text('""')


def test_a_value_on_the_parameters_page_is_as_it_must_be_typed(book, page):
    visit(page, book, "guide/parameters")
    quick = dict(load_params("quick"))
    for key, value in load_params("reference"):
        if value != quick[key] and key not in ("name", "profile"):
            assert typed(value) in page.locator(f"tr:has(#{key}) td:last-child code").all_inner_texts()


def test_no_two_pages_have_one_title(book):
    pages = [*book.glob("html/*.html"), *book.glob("html/guide/*.html")]
    titles = [
        re.search(r"<title>(.*?) (-|&#8212;) Embedding instability", path.read_text())[1] for path in pages
    ]
    assert sorted(titles) == sorted(set(titles))


def test_the_rank_slider_moves_its_markers(book, page):
    visit(page, book, "labels")
    plot = page.locator(".js-plotly-plot")
    markers, rail = plot.locator(".scatterlayer .point"), plot.locator(".slider-rail-touch-rect")
    expect(markers).to_have_count(3)
    before = [marker.bounding_box()["x"] for marker in markers.all()]
    rail.click(position={"x": rail.bounding_box()["width"] - 5, "y": 10})
    expect(plot.locator(".slider-group > .slider-label")).to_have_text("Rank 16")
    for marker, x in zip(markers.all(), before, strict=True):
        assert marker.bounding_box()["x"] > x + 20


def test_the_opening_page_sets_this_run_beside_the_reference_run_and_the_paper(book, page):
    visit(page, book, "index")
    heads = page.locator("#which-claims-hold .ins-table").first.locator("th").all_inner_texts()
    assert heads == ["Claim", "The paper", "This run", "Published run"]


def test_a_git_install_builds_one_chapter(book, repository, tiny, tmp_path):
    command = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    printed = run(command, "book", "--params", tiny, "--only", "selection", cwd=tmp_path)
    assert "Ran 0 of" in printed
    assert "ins-interactive" in (tmp_path / "_build" / "html" / "selection.html").read_text()
    assert "left the chapter out" in (tmp_path / "_build" / "html" / "theory.html").read_text()


def test_one_chapter_is_refreshed_and_the_rest_are_kept(book, command, tiny, tmp_path):
    shutil.copytree(book, tmp_path, dirs_exist_ok=True)
    (tmp_path / "html" / "CNAME").write_text("mine")
    done = command("book", "--params", tiny, "--only", "kge", "--set", "name=again", "--out", tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    assert (tmp_path / "html" / "CNAME").read_text() == "mine"
    for name, label in (("kge", "the run “again”"), ("tradeoff", "the run “tiny”")):
        assert label in (tmp_path / "html" / f"{name}.html").read_text()
    before, after = (table.read_csv(folder / "results.csv") for folder in (book, tmp_path))
    assert len(before) == len(after)
    assert (after["source"] == "again").equals(after["section"] == "kge")


def papermill(chapter, out, *arguments):
    line = [sys.executable, "-m", "papermill", ROOT / "notebooks" / f"{chapter}.ipynb", out, *arguments]
    return subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False, cwd=out.parent)


@pytest.mark.parametrize(
    ("chapter", "arguments", "shown"),
    [
        ("measures", ["-p", "alpha", 2, "-p", "k", 10], "α = 2, k = 10"),
        ("tradeoff", ["-p", "dims", "4"], "dimension 4 to 4."),
    ],
)
def test_papermill_reruns_a_chapter_and_trains_nothing(book, tiny, tmp_path, chapter, arguments, shown):
    done = papermill(chapter, tmp_path / "out.ipynb", "-p", "profile", tiny, *arguments)
    assert done.returncode == 0, done.stderr[-2000:]
    outputs = [
        output
        for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells
        for output in cell.get("outputs", [])
    ]
    text = " ".join(json.dumps(outputs, ensure_ascii=False).replace("\\n", " ").split())
    assert shown in text
    assert "Training  " not in json.dumps(outputs)


def test_papermill_stops_at_a_misspelt_parameter(tmp_path):
    done = papermill(
        "measures", tmp_path / "out.ipynb", "-f", ROOT / "params" / "quick.yml", "-p", "alhpa", 2
    )
    assert done.returncode
    assert "no parameter 'alhpa'. The nearest is 'alpha'" in done.stderr


def test_the_explorer_shows_any_alpha_and_k(tiny_study, page):
    explorer = Explorer(explorable_cells(tiny_study()), tiny_study().measured("valid"), 3, 5)
    explorer.view.value, explorer.alpha.box.value, explorer.k.box.value = "CBOW on topics", 1.37, 33
    for measure, chart in explorer.charts.items():
        page.set_content(Html(chart.value, "")._repr_html_())
        check_scatter(page, tiny_study(alpha=1.37, k=33), measure, "cbow", "topics")
