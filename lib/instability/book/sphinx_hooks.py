"""A Sphinx extension that reads each notebook as a page, gives it only the scripts that it needs, and a download."""

import json
import re
from pathlib import Path
from typing import Any

import nbformat

from instability.plot.formats import PLOTLY_TYPE, STYLE_BLOCK

# thebe is unused, and the theme declares it twice, which is an error in the console. Outputs hold the other two.
_UNWANTED = ("thebe", "_static/controls.js", "_static/live.js")
# A term is bold where it is explained. As an entry of the index, it leads a search there.
_TERM = re.compile(r"(?<!\w)\*\*(\w[\w @-]{0,30}\w)\*\*")


def _as_page(notebook: Any) -> Any:
    """Links and terms become the book's own, and outputs use the book's one style sheet."""
    for place, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags", [])
        if "prose" in cell.metadata:
            prose = _TERM.sub(r"**{index}`!\1`**", cell.metadata["prose"])
            notebook.cells[place] = nbformat.v4.new_markdown_cell(prose)
        elif "parameters" in tags or "hide-cell" in tags:
            what = "the parameters" if "parameters" in tags else "the answer"
            cell.metadata["mystnb"] = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if "lab_only" not in output.get("metadata", {})]
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            data.pop(PLOTLY_TYPE, None)
            if "text/html" in data:
                data["text/html"] = STYLE_BLOCK.sub("", data["text/html"])
    return notebook


def _read_chapter(app: Any, page: str, source: list[str]) -> None:
    if str(app.env.doc2path(page)).endswith(".ipynb"):
        source[0] = nbformat.writes(_as_page(nbformat.reads(source[0], as_version=4)))


def _choose_scripts(app: Any, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    kept: dict[str, Any] = {}
    unwanted = _UNWANTED if "plotly-graph-div" in context.get("body", "") else (*_UNWANTED, "plotly.min.js")
    for script in context["script_files"]:
        text = f"{script.filename} {script.attributes.get('body', '')}".lower()
        is_stray_mathjax = "tex-svg-full" in text and not script.attributes.keys() & {"defer", "async"}
        if not is_stray_mathjax and not any(word in text for word in unwanted):
            kept.setdefault(text, script)
    context["script_files"] = list(kept.values())


def _write_downloads(app: Any, error: Exception | None) -> None:
    """A page that was opened from disk may load a script, and no other file. See book/_static/download.js."""
    for page in () if error else app.env.found_docs:
        source = Path(app.outdir, "_sources", app.env.doc2path(page, base=False))
        text = json.dumps(source.read_text(encoding="utf-8"))
        source.with_name(f"{source.name}.js").write_text(f"saveSource({text});", encoding="utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", _read_chapter)
    app.connect("html-page-context", _choose_scripts, priority=900)
    app.connect("build-finished", _write_downloads)
    return {"parallel_read_safe": True}
