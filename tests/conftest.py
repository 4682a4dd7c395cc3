import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

import synthetic
from instability.data.sources import Folders
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from places import ROOT

_given_data = os.environ.pop("INSTABILITY_DATA", str(ROOT.parent / "shared" / "data"))
# Under another name it reaches pytest's workers, and still not the code under test.
DATA = Path(os.environ.setdefault("DATA_FOR_TESTS", _given_data))
pytest.register_assert_rewrite("findings", "pages", "vector_files")
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory, worker_id):
    """One folder for the whole run, shared by xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session")
def once(run_folder):
    """`once(name, make)` calls `make(folder)` one time in the run, and returns the folder."""

    def made(name, make):
        folder = run_folder / name
        with FileLock(run_folder / f"{name}.lock"):
            if not (run_folder / f"{name}.done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                (run_folder / f"{name}.done").touch()
        return folder

    return made


@pytest.fixture(scope="session", autouse=True)
def cache(run_folder):
    """The tests share one cache, and never touch the user's."""
    os.environ["INSTABILITY_CACHE"] = str(run_folder / "cache")
    return run_folder / "cache"


@pytest.fixture(scope="session")
def tiny(once):
    """The tiny profile's params file."""

    def write(folder):
        synthetic.write_inputs(folder)
        shutil.copy(ROOT / "tests" / "tiny.yml", folder)

    return once("tiny", write) / "tiny.yml"


@pytest.fixture(scope="session")
def tiny_study(tiny):
    """`tiny_study(key=value, ...)` is the tiny profile with those changes."""
    return lambda **changes: WholeStudy(load_params(tiny, changes))


@pytest.fixture(scope="session")
def command():
    """Runs `instability ARGUMENTS` as a user would."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "instability", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture(scope="session")
def real_data(cache):
    if not DATA.is_dir():
        pytest.skip("needs the real data: set INSTABILITY_DATA to a data folder")
    return Folders(cache, DATA)


@pytest.fixture
def case():
    """`case(name)` is that case's input file and its expected result."""

    def find(name):
        folder = ROOT / "tests" / "cases" / name
        (path,) = (path for path in folder.iterdir() if path.name != "expected.json")
        return path, json.loads((folder / "expected.json").read_text())

    return find


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # a GPU's machine runs `-m gpu` without it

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


@pytest.fixture
def file(tmp_path):
    """A file with no extension, so that only its content can tell its format."""

    def write(data, name="input"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write
