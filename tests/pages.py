"""Checks of a built book in the browser, and of its notebooks in JupyterLab."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from instability import table
from instability.plot.names import name_of
from instability_sections.contents import CONTENTS
from instability_sections.measures.analysis.selection import Contest
from instability_sections.measures.analysis.tuning import SYMBOLS
from instability_sections.measures.figures.sliders import readout
from places import ROOT

TOC = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [TOC["root"], *(chapter["file"] for part in TOC["parts"] for chapter in part["chapters"])]
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
ERRORS = ".jp-RenderedText[data-mime-type$=stderr]"
LONG = 240_000
# Nothing here is timed, and a busy machine is slow.
expect.set_options(timeout=30_000)


def visit(page, book, name):
    page.goto((book / "html" / f"{name}.html").as_uri())
    expect(page.locator(".ins-part:not([data-state])")).to_have_count(0)


def check_page(page, book, name, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    visit(page, book, name)
    for fold in page.locator(".ins-fold").all():
        content = fold.locator(":scope > :not(summary)").last
        expect(content).to_be_hidden()
        fold.locator(":scope > summary").click()
        expect(content).to_be_visible()
    assert not re.search(
        r"\b(nan|None|Traceback)\b",
        " ".join(page.locator("article :is(h2, h3, .ins-table)").all_inner_texts()),
    )
    expect(page.locator("article h1")).to_have_count(1)
    expect(page.locator("article .math mjx-container svg[role=img]")).to_have_count(
        page.locator("article .math").count()
    )
    expect(page.locator("[data-mml-node=merror]")).to_have_count(0)
    for chart in page.locator(".ins-chart").all():
        assert len(drawn_points(chart))
    assert page.evaluate("[...document.querySelectorAll('article img')].every(i => i.alt && i.naturalWidth)")
    assert page.locator("article figure").count() == page.locator("article figure figcaption").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for stacked in page.locator(".ins-stacked, .ins-table:has(small)").all():
        assert stacked.evaluate("table => table.scrollWidth") <= width
    assert overprinted(page) == []
    if name in map(CONTENTS.page_of, CONTENTS.chapters):
        assert page.locator("article figure").count()
    plots = page.locator(".plotly-graph-div").all()
    assert page.evaluate("'Plotly' in window") == bool(plots)
    for plot in plots:
        check_plot(plot)
    if name == "tradeoff":
        check_walk(page)
    if name == "theory":
        assert page.locator("article .math").count() > 20


def check_download(page, book, source):
    """The page's download button saves that file of `_sources`, and opens no tab."""
    page.get_by_label("Download this page").click()
    with page.expect_download() as started:
        page.locator(".btn-download-source-button").click()
    assert started.value.suggested_filename == Path(source).name
    assert started.value.path().read_bytes() == (book / "html" / "_sources" / source).read_bytes()
    assert page.context.pages == [page]


def overprinted(page):
    """The table cells whose text runs into another cell, and the fixed row names that leave no room for values."""
    return page.evaluate("""() => [...document.querySelectorAll("article :is(th, td)")].filter(cell => {
        const place = cell.getBoundingClientRect(), range = document.createRange(), style = getComputedStyle(cell);
        range.selectNodeContents(cell);
        const box = cell.closest(".ins-scroll");
        const stays = style.position === "sticky" && box.scrollWidth > box.clientWidth;
        return range.getBoundingClientRect().right > place.right - 2 && place.width > 0
            || stays && (place.width > 0.6 * box.clientWidth || style.backgroundColor === "rgba(0, 0, 0, 0)");
    }).map(cell => cell.innerText)""")


def check_plot(plot):
    """A plotly figure has drawn its marks, at the height that it asks for and as wide as its place."""
    expect(plot.locator(".cartesianlayer .trace path, .heatmaplayer image").first).to_be_attached()
    expect(plot.locator(".main-svg").first).to_be_visible()
    plot.page.wait_for_function(
        """plot => {
            const drawn = plot.querySelector(".main-svg").getBoundingClientRect();
            const place = plot.getBoundingClientRect();
            return drawn.height > 200 && place.height >= drawn.height && Math.abs(place.width - drawn.width) < 20;
        }""",
        arg=plot.element_handle(),
    )


def check_walk(page):
    """The figure of the grid has a point for each size, and another algorithm's button moves them."""
    legend = page.locator(".legendtext", has_text=re.compile(r"^dimension \d"))
    plot = page.locator(".js-plotly-plot", has=legend).filter(has=page.locator(".updatemenu-button")).first
    points = plot.locator(".scatterlayer .point")
    expect(points.first).to_be_visible()
    sizes = plot.evaluate("plot => plot.data.filter(t => t.visible).flatMap(t => t.text)")
    expect(points).to_have_count(len(set(sizes)))
    before = points.first.get_attribute("transform")
    plot.locator(".updatemenu-button").last.click()
    expect(points.first).not_to_have_attribute("transform", before)


def drawn_points(chart):
    """Where on the screen each point is, (n, 2), for the points that have a size and lie within the chart."""
    chart.scroll_into_view_if_needed()
    centres = chart.evaluate("""chart => {
        const frame = chart.getBoundingClientRect();
        return [...chart.querySelectorAll(".ins-point path")].map(point => point.getBoundingClientRect())
            .filter(box => box.width > 2 && box.left > frame.left && box.right < frame.right)
            .filter(box => box.top > frame.top && box.bottom < frame.bottom)
            .map(box => [box.x + box.width / 2, box.y + box.height / 2]);
    }""")
    return np.array(centres)


def check_scatter(holder, study, measure, algorithm, task):
    """`holder` must show that study's scores, and a point for each cell where its two values put it."""
    cells = table.select(study.measured(), algorithm=algorithm, task=task)
    scores = Contest(cells).scores(cells[measure].to_numpy())
    expect(holder.locator(".ins-readout")).to_have_text(readout(scores))
    points = drawn_points(holder.locator(".ins-chart"))
    assert len(points) == len(cells)
    for values, drawn in ((cells[measure], points[:, 0]), (-cells["disagreement"], points[:, 1])):
        slope, offset = np.polyfit(values, drawn, 1)
        assert slope * np.ptp(values) > 100
        assert drawn == pytest.approx(slope * values.to_numpy() + offset, abs=1.5)


def check_slider(page, measure, key, task, studies):
    """On the measures chapter, each press of `key` must show the next study's values."""
    root = page.locator(".ins-interactive")
    root.locator("select").select_option(label=f"MC on {name_of(task)}")
    column = root.locator(".ins-columns > div", has=page.get_by_label(SYMBOLS[measure], exact=True))
    for study in studies:
        check_scatter(column, study, measure, "mc", task)
        column.locator("input").press(key)


@contextmanager
def jupyterlab(browser, folder, **variables):
    """Runs `make lab` in `folder`, and gives a function that opens a notebook there and runs all its cells."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "IdentityProvider.token": "test",
        "LabApp.open_browser": False,
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": None,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(folder / name) for name in folders} | variables
    (folder / ".venv").mkdir()
    (folder / ".venv" / "bin").symlink_to(Path(sys.executable).parent)
    arguments = " ".join(f"--{key}={value}" for key, value in options.items())
    line = ["make", "--file", ROOT / "Makefile", "--assume-old=.venv/.installed", "lab", f"ARGS={arguments}"]

    def open_notebook(path, run=True):
        page = browser.new_page(viewport={"width": 1400, "height": 1600})
        page.goto(f"http://127.0.0.1:{port}/lab/workspaces/{Path(path).stem}/tree/{path}?token=test&reset")
        page.wait_for_function(f"{KERNEL}?.status === 'idle'", timeout=LONG)
        if run:
            run_all(page)
            expect(page.locator(ERRORS, has_text="Error")).to_have_count(0)
        return page

    with subprocess.Popen(line, cwd=folder, env=environment, start_new_session=True) as lab:
        try:
            wait_for_port(port)
            yield open_notebook
        finally:
            os.killpg(lab.pid, signal.SIGTERM)


def lab_command(page, name, **arguments):
    page.evaluate(
        "([name, given]) => jupyterapp.commands.execute(name, given).then(() => {})", [name, arguments]
    )


def run_all(page):
    lab_command(page, "notebook:run-all-cells")


def save_and_reload(page):
    lab_command(page, "docmanager:save")
    page.reload()
    page.wait_for_function(f"{KERNEL}?.status === 'idle'", timeout=LONG)


def wait_for_port(port, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert time.monotonic() < deadline, "JupyterLab did not start"
        time.sleep(0.2)
