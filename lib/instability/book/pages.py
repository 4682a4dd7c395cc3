"""An executed notebook becomes the book's download. Sphinx is given that, and copies it to `_sources`."""

import re
from typing import Any

from instability.book.parameter_cell import with_values
from instability.study.contents import Contents
from instability.study.study import Study

# A notebook's links are paths in the checkout, so that JupyterLab opens them.
_LINK = re.compile(r"\[([^\[\]]+)\]\((?:\.\./book/([\w./-]+)|([\w-]+)\.ipynb)(#[\w-]+)?\)")


def with_book_links(markdown: str, contents: Contents) -> str:
    def link(match: re.Match) -> str:
        text, file, chapter, anchor = match.groups("")
        if file == "bibliography.md" and anchor:
            return f"{{cite:{'t' if '(' in text else 'alp'}}}`{anchor[1:]}`"
        return f"[{text}]({file}{anchor})" if file else f"[{text}]({contents.page_of(chapter)})"

    return _LINK.sub(link, markdown)


def tidy(notebook: Any, study: Study) -> Any:
    """The download: it holds the run's values and no path of this machine, and runs as it is."""
    del notebook.metadata["papermill"]
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            cell.metadata["prose"] = with_book_links(cell.source, study.contents)
            cell.source = _unlinked(cell.source)
        elif "parameters" in tags:
            cell.source = with_values(cell.source, study)
        else:
            cell.outputs = [output for output in cell.outputs if not _is_passing(output)]
            if "hide-cell" in tags:  # JupyterLab's two names for a folded output
                cell.metadata["collapsed"] = cell.metadata["jupyter"]["outputs_hidden"] = True
    return notebook


def _unlinked(markdown: str) -> str:
    """A downloaded notebook is alone in its folder."""
    return _LINK.sub(r"\1", markdown)


def _is_passing(output: Any) -> bool:
    """Progress bars, and the list of values that the parameters cell now shows. A real warning fails the build."""
    if output.get("metadata", {}).get("passing"):
        return True
    lines = re.split(r"[\r\n]+", output.get("text", ""))
    return output.get("name") == "stderr" and all(
        line.startswith(("Training", "Encoding with", "Searching")) for line in lines if line.strip()
    )
