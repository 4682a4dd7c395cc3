"""The whole path on the tiny profile: the installed command, its pages in Chromium, papermill and JupyterLab."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import nbformat
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from instability import table
from instability.analysis.selection import Contest
from instability.figures.explorer import Explorer
from instability.figures.sliders import readout
from instability.notebook import explorable_cells, measured_cells
from instability.sections import CHAPTERS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [TOC["root"], *(chapter["file"] for part in TOC["parts"] for chapter in part["chapters"])]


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
    shutil.copytree(
        Path(sys.prefix) / "share" / "jupyter" / "kernels", folder / "share" / "jupyter" / "kernels"
    )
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


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs Chromium: put it on PATH, or set CHROMIUM"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that fails its test on a console error or a request to the network."""
    opened, faults = browser.new_page(), []
    opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
    yield opened
    opened.close()
    assert not faults


def test_the_table_holds_every_section_and_the_pages_hold_no_local_path(book, run_folder):
    results = table.read_csv(book / "results.csv")
    assert set(results["section"]) >= {"words", "kge", "bert", "robustness", "remedies"}
    assert set(results["source"]) == {"tiny"}
    for path in [*book.glob("html/*.html"), *book.glob("html/_sources/*.ipynb")]:
        assert str(run_folder) not in path.read_text(), path.name


@pytest.mark.parametrize("name", PAGES)
def test_a_page_renders_offline_on_a_phone_in_the_dark(book, page, name):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto((book / "html" / f"{name}.html").as_uri())
    expect(page.locator("article h1")).to_have_count(1)
    expect(page.locator("article .math mjx-container svg[role=img]")).to_have_count(
        page.locator("article .math").count()
    )
    expect(page.locator("[data-mml-node=merror]")).to_have_count(0)
    expect(page.locator(".ins-chart .main-svg:first-child")).to_have_count(
        page.locator(".ins-slider").count()
    )
    assert page.evaluate("[...document.querySelectorAll('article img')].every(i => i.alt && i.naturalWidth)")
    assert page.locator("article figure").count() == page.locator("article figure figcaption").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    if name in CHAPTERS:
        assert page.locator("article figure").count()
    if name == "theory":
        assert page.locator("article .math").count() > 20


def test_a_users_text_stays_text(book, page):
    page.goto((book / "html" / "tradeoff.html").as_uri())
    expect(page.locator("td", has_text="<b>$x$</b>").first).to_be_visible()


@pytest.mark.parametrize(
    ("symbol", "measure", "key", "setting"),
    [
        ("α", "eigenspace_instability", "ArrowLeft", {"alpha": 1}),
        ("k", "knn_overlap", "ArrowRight", {"k": 20}),
    ],
)
def test_a_slider_redraws_the_librarys_values(book, page, tiny_study, symbol, measure, key, setting):
    page.goto((book / "html" / "measures.html").as_uri())
    slider = page.locator(f".ins-slider[data-symbol={symbol}]")
    slider.locator("select").select_option(label="MC on topics")
    for study in (tiny_study(), tiny_study(**setting)):
        cells = table.select(measured_cells(study), algorithm="mc")
        expect(slider.locator(".ins-readout")).to_have_text(
            readout(Contest(cells).scores(cells[measure].to_numpy()))
        )
        drawn = slider.locator(".ins-chart").evaluate("chart => chart.data.flatMap(trace => trace.x)")
        assert drawn == pytest.approx(cells.sort_values("bits", kind="stable")[measure].tolist())
        assert slider.locator(".scatterlayer .point").count() == len(cells)
        assert slider.locator(".ins-chart").bounding_box()["height"] > 300
        slider.locator("input").press(key)


def test_the_rank_slider_moves_its_markers(book, page):
    page.goto((book / "html" / "labels.html").as_uri())
    slider = page.locator(".ins-slider")
    slider.locator("input").press("ArrowRight")
    expect(slider.locator(".ins-readout")).to_contain_text("Rank 16 keeps")
    drawn = slider.locator(".ins-chart").evaluate("chart => chart.data.map(trace => trace.x)")
    assert drawn.count([16]) == 3


def test_a_git_install_builds_one_chapter(book, repository, tiny, tmp_path):
    command = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    printed = run(command, "book", "--params", tiny, "--only", "selection", cwd=tmp_path)
    assert "Ran 0 of" in printed
    assert "Takeaway" in (tmp_path / "_build" / "html" / "selection.html").read_text()
    assert "left the chapter out" in (tmp_path / "_build" / "html" / "theory.html").read_text()


def papermill(chapter, out, *arguments):
    line = [sys.executable, "-m", "papermill", ROOT / "notebooks" / f"{chapter}.ipynb", out, *arguments]
    return subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False, cwd=out.parent)


@pytest.mark.parametrize(
    ("chapter", "arguments", "shown"),
    [
        ("measures", ["-p", "alpha", 2, "-p", "k", 10], "α = 2, k = 10"),
        ("tradeoff", ["-p", "dims", "4"], "dimensions 4."),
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
    assert done.stderr.count("unknown parameter") == 1


def test_notebooks_are_committed_without_outputs():
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells), path.name


def test_the_explorer_shows_any_alpha_and_k_and_each_budgets_picks(tiny_study):
    explorer = Explorer(explorable_cells(tiny_study()), 3, 5)
    explorer.alpha.value, explorer.k.value, explorer.budget.value = 1.37, 33, 4
    cells = table.select(measured_cells(tiny_study(alpha=1.37, k=33)), algorithm="cbow").sort_values(
        "bits", kind="stable"
    )
    for measure, chart in explorer.charts.items():
        assert [x for trace in chart.data for x in trace.x] == pytest.approx(cells[measure].tolist())
    assert explorer.picks.value.count("4 × 1 bit") == 6
    explorer.budget.value = 256
    assert "32 bits" in explorer.picks.value


def test_a_slider_moves_in_jupyterlab(book, browser, tiny, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / "explore.ipynb", 4)
    notebook.cells[1].source = notebook.cells[1].source.replace('"quick"', repr(str(tiny)))
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": "test",
        "LabApp.open_browser": False,
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": None,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    line = [sys.executable, "-m", "jupyterlab", *(f"--{key}={value}" for key, value in options.items())]
    with subprocess.Popen(line, cwd=tmp_path, env=environment) as lab:
        try:
            wait_for_port(port)
            page = browser.new_page(viewport={"width": 1400, "height": 1600})
            page.goto(f"http://127.0.0.1:{port}/lab/tree/explore.ipynb?token=test")
            kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
            page.wait_for_function(f"{kernel}?.status === 'idle'", timeout=120_000)
            page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
            expect(page.locator(".gtitle", has_text="k = 5")).to_be_visible(timeout=120_000)
            page.locator(".noUi-handle").nth(1).press("ArrowRight")
            expect(page.locator(".gtitle", has_text="k = 6")).to_be_visible(timeout=30_000)
            page.screenshot(path=tmp_path / "lab.png")
            page.close()
        finally:
            lab.terminate()


def wait_for_port(port, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert time.monotonic() < deadline, "JupyterLab did not start"
        time.sleep(0.2)
