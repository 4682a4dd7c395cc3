"""Executes the notebooks with papermill, and assembles them into the Jupyter Book."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import resources
from pathlib import Path
from typing import Any

import nbformat
import yaml

from instability.book.execute import RARE_COLLECTIONS, execute_notebooks, started_kernels
from instability.book.folders import check_replaceable, publish, work_folder
from instability.book.pages import tidy, with_book_links
from instability.book.parameter_page import reference_page, with_anchors
from instability.errors import InputError
from instability.jobs.workers import core_count
from instability.machine.files import write_text
from instability.machine.layout import project_root
from instability.study.study import Study
from instability.study.sweep import run_sweep

# A kernel takes about half a gigabyte.
_MOST_KERNELS = 4
_COMMON_MODULES = ("instability.study.notebook", "instability.plot.claims", "instability.plot.panels")
# The checkout has this page as plain Markdown. In the book, Sphinx lists the sources.
_BIBLIOGRAPHY = "# Bibliography\n\n```{bibliography}\n:all:\n:style: plain\n```\n"


def build_book(study: Study, only: Sequence[str], out: Path) -> Path:
    """Returns the first page. An earlier book in `out` stays until the new one is whole.

    The chapters that `only` leaves out stay as that book has them.
    """
    chapters, out = study.contents.chapters_named(only), out.resolve()
    html = out / "html"
    check_replaceable(html)
    count = min(study.params.jobs or core_count(), _MOST_KERNELS, len(chapters))
    with ExitStack() as stack:
        kernels = stack.enter_context(started_kernels(count, [type(study).__module__, *_COMMON_MODULES]))
        run_sweep(study, only, out)
        work = stack.enter_context(work_folder(out))
        _copy_pages(work / "source", study)
        _write_chapters(study, chapters, work, kernels)
        kept = [
            _keep_chapter(study, name, html, work / "source")
            for name in study.contents.chapters
            if name not in chapters
        ]
        advice = "\nA kept chapter may be of an earlier release: build without --only."
        _run_jupyter_book(work, advice if any(kept) else "")
        publish(work / "_build" / "html", html)
    return html / "index.html"


def _copy_pages(source: Path, study: Study) -> None:
    root = project_root()
    # Not copytree, which would copy the modes of a read-only install's folders.
    for path in (root / "book").rglob("[!.]*"):
        if path.is_file():
            target = source / path.relative_to(root / "book")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, source / name)
    # The pages must work with no network, so their two scripts come from installed packages.
    plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
    mathjax = resources.files("sphinx-mathjax-offline") / "static" / "mathjax" / "tex-svg-full.js"
    (source / "_static" / "vendor").mkdir()
    for script in (plotly, mathjax):
        (source / "_static" / "vendor" / script.name).write_bytes(script.read_bytes())
    write_text(source / "guide" / "parameters.md", with_anchors(reference_page(study.contents)))
    write_text(source / "bibliography.md", _BIBLIOGRAPHY)


def _write_chapters(study: Study, chapters: list[str], work: Path, kernels: list[Any]) -> None:
    folders = study.params.folders
    values = study.params.model_dump(mode="json", exclude={"profile", *study.params.overruled_keys})
    values |= {"cache": str(folders.cache), "data": str(folders.data or "")}
    write_text(work / "params.yml", yaml.safe_dump(values))
    longest_first = sorted(chapters, key=lambda chapter: -len(study.contents.experiments_of([chapter])))
    pages = {
        _notebook(chapter): work / "source" / f"{study.contents.page_of(chapter)}.ipynb"
        for chapter in longest_first
    }
    execute_notebooks(pages, {"profile": str(work / "params.yml")}, kernels)
    for page in pages.values():
        nbformat.write(tidy(_read(page), study), page)


def _keep_chapter(study: Study, chapter: str, html: Path, source: Path) -> bool:
    """Takes the executed notebook from the earlier book, if that has it. Otherwise the page says how to run it."""
    earlier = html / "_sources" / f"{study.contents.page_of(chapter)}.ipynb"
    if earlier.is_file():
        shutil.copyfile(earlier, source / earlier.name)
        return True
    opening = with_book_links(_read(_notebook(chapter)).cells[0].source, study.contents)
    note = f"This build left the chapter out. `instability book --only {chapter}` runs it."
    write_text(source / f"{study.contents.page_of(chapter)}.md", f"{opening}\n\n**{note}**\n")
    return False


def _notebook(chapter: str) -> Path:
    return project_root() / "notebooks" / f"{chapter}.ipynb"


def _read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)


def _run_jupyter_book(work: Path, advice: str) -> None:
    print("Building the pages", file=sys.stderr)
    script = f"{RARE_COLLECTIONS}; from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-c", script, "build", "source"]
    command += ["--path-output", ".", "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    environment = os.environ | {"NO_COLOR": "1"}
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(
            f"Jupyter Book failed:\n{done.stderr.split('Traceback')[0].strip() or done.stderr}{advice}"
        )
