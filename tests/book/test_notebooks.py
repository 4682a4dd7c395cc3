"""The form of a chapter, and what its parameters cell does with what is typed."""

import dis
import re
import runpy
import shlex
from importlib.metadata import version

import nbformat
import numpy as np
import pytest
import yaml

from instability.book.pages import with_book_links
from instability.book.parameter_cell import with_values
from instability.book.parameter_page import typed
from instability.errors import InputError
from instability.study import notebook
from instability_sections.contents import CONTENTS, load_params
from instability_sections.measures.analysis.selection import score_criteria
from instability_sections.notebook import REFERENCE_RUN, open_study, runs_of
from instability_sections.study import WholeStudy
from places import ROOT
from running import run_notebooks

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
HIDING = {"hide-input", "remove-input", "hide-cell"}
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells_of(path):
    return nbformat.read(path, 4).cells


def parameters_cell(chapter):
    cells = cells_of(ROOT / "notebooks" / f"{chapter}.ipynb")
    return next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))


def after_running(*sources):
    """A kernel's names once it has run those cells."""
    namespace = {"In": list(sources)}
    for source in sources:
        exec(source, namespace)
    return namespace


@each_notebook
def test_a_notebook_reads_in_plain_jupyterlab(path):
    sources = (ROOT / "book" / "references.bib").read_text()
    for cell in cells_of(path):
        assert not cell.get("outputs")
        assert not re.search(r"\{(cite|doc|ref)\b|:::", cell.source), cell.source
        is_hidden = bool(HIDING & set(cell.metadata.get("tags", [])))
        assert is_hidden == cell.metadata.get("jupyter", {}).get("source_hidden", False), cell.source
        for file, anchor in re.findall(r"\w\W?\]\((?!http)([\w./-]+)#?([\w-]*)\)", cell.source):
            assert (path.parent / file).is_file() and not file.endswith(".bib"), file
            assert not file.endswith("bibliography.md") or f"{{{anchor}," in sources, anchor


@each_notebook
def test_no_later_cell_overwrites_a_parameter(path):
    """Else running the set-up cell again would change the run."""
    offered = set(after_running(parameters_cell(path.stem))) - {"In", "__builtins__"}
    for cell in cells_of(path):
        if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", []):
            code = compile(cell.source, path.name, "exec")
            assert not offered & {i.argval for i in dis.get_instructions(code) if i.opname == "STORE_NAME"}


def test_a_check_stops_at_a_difference():
    with pytest.raises(AssertionError):
        notebook.agree(np.ones(3), [1, 1, 1.001])


def test_the_checkouts_bibliography_is_current():
    page = runpy.run_path(ROOT / "results" / "bibliography.py")["bibliography_page"]()
    stored = (ROOT / "book" / "bibliography.md").read_text(encoding="utf-8")
    assert stored == page, "run: python results/bibliography.py"


def test_links_become_the_books_own():
    text = "[a](scorecard.ipynb) [b](../book/guide/data.md) [Kim (2014)](../book/bibliography.md#kim2014)"
    assert with_book_links(text, CONTENTS) == "[a](index) [b](guide/data.md) {cite:t}`kim2014`"


@pytest.mark.parametrize(
    "line", ["alpha = 2", "alpha: float = 2", "alpha, k = 2, 5", "x = None; alpha = x or 2"]
)
def test_every_kind_of_assignment_applies(line):
    namespace = after_running(f"# Parameters.\nprofile = 'quick'\n{line}")
    assert open_study(namespace).params.alpha == 2


@pytest.mark.parametrize(
    "start", ["# Mine\n# Parameters.", "\n# Parameters.", "import os\nos.getcwd()\n# Parameters.", "'Notes'"]
)
def test_whatever_starts_the_parameters_cell_its_new_names_count(start):
    earlier, cell = parameters_cell("measures"), f"{start}\nprofile = 'quick'\n"
    assert open_study(after_running(earlier, f"{cell}kge_margin = 3")).params.kge_margin == 3
    with pytest.raises(InputError, match="no parameter 'alpah'"):
        open_study(after_running(earlier, f"{cell}alpah = 1"))


def test_a_later_cell_that_speaks_of_parameters_is_not_the_parameters_cell():
    namespace = after_running("# Parameters.\nalpha = 2", "size = 3\n# Parameters of my plot\ncolour = 1")
    assert notebook.given_parameters(namespace) == {"alpha": 2}


@pytest.mark.parametrize("line", ["alpha: 2", "alpha == 2"])
def test_a_line_that_sets_nothing_is_refused(line):
    with pytest.raises(InputError, match=f"`{line}` sets nothing"):
        open_study(after_running(f"{parameters_cell('measures')}\n{line}"), "measures")


@pytest.mark.parametrize(
    ("chapter", "line", "meant"),
    [
        ("kge", "dims = '10,20'", "kge_dims"),
        ("kge", "seeds = 0", "kge_seeds"),
        ("bert", "dims = 8", "bert_widths"),
    ],
)
def test_another_chapters_parameter_is_refused_with_this_ones_name(chapter, line, meant):
    with pytest.raises(InputError, match=f"Set {meant} instead"):
        open_study(after_running(parameters_cell(chapter), f"# Parameters\n{line}"), chapter)


def test_a_parameter_with_no_effect_is_named_but_a_whole_params_file_is_not(monkeypatch):
    said = []
    monkeypatch.setattr(notebook, "say", lambda text, passing: said.append(text))
    for lines in ("alpha = 2\nkge_margin = 3", "params_version = 1\ndims = 10"):
        open_study(after_running(parameters_cell("kge"), f"# Parameters\n{lines}"), "kge")
    assert [re.findall(r"(\S+) changes nothing", text) for text in said] == [["**alpha"], []]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"alpha": 2, "kge_dims": "10,20"},
        {"old_fraction": 0.9},
        {"corpus": "wikipedia-2015", "corpus_share": 0.5},
    ],
)
@pytest.mark.parametrize("profile", ["quick", "reference"])
def test_a_downloads_parameters_cell_repeats_the_run(profile, changes):
    params = load_params(profile, changes)
    source = with_values(parameters_cell("measures"), WholeStudy(params))
    assert f"dims = {list(params.dims)}" in source and f"instability {version('instability')}." in source
    assert not open_study(after_running(source)).params.differences(params)


@each_notebook
def test_every_chapters_download_repeats_the_default_run(path):
    params = load_params("quick")
    source = with_values(parameters_cell(path.stem), WholeStudy(params))
    assert not open_study(after_running(source)).params.differences(params)


@pytest.mark.parametrize("profile", ["quick", "reference", "paper"])
def test_a_printed_default_can_be_typed_back(profile):
    params = load_params(profile)
    texts = {key: typed(value) for key, value in params}
    del texts["old_fraction" if params.old_corpus else "old_corpus"]
    for read in (yaml.safe_load, lambda text: "".join(shlex.split(text))):
        assert load_params(profile, {key: read(text) for key, text in texts.items()}) == params


@pytest.mark.parametrize("changes", [{"alpha": 2, "k": 10}, {"alpha": 1.37, "k": 7}])
def test_the_reference_column_is_at_this_runs_settings(tiny_study, changes):
    runs = runs_of(tiny_study(**changes), "sentences", "measures")
    expected = WholeStudy(load_params("reference", changes)).measured()
    shown, expected = (score_criteria(cells) for cells in (runs[REFERENCE_RUN].measured(), expected))
    assert shown["spearman"].tolist() == pytest.approx(expected["spearman"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize(
    "grid", [{"dims": "4"}, {"dims": "4", "bits": "1"}], ids=["one dimension", "one cell"]
)
def test_a_grid_with_no_equal_memories_says_so(tiny, tmp_path, grid):
    targets = {
        ROOT / "notebooks" / f"{name}.ipynb": tmp_path / f"{name}.ipynb" for name in ("measures", "selection")
    }
    run_notebooks(targets, {"profile": str(tiny), **grid}, kernels=1)
    outputs = [
        output for path in targets.values() for cell in cells_of(path) for output in cell.get("outputs", [])
    ]
    shown = " ".join(output.get("data", {}).get("text/html", "") for output in outputs)
    text = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", shown, flags=re.DOTALL)
    assert "have equal memory" in text
    assert not re.search(r"not defined|\bnan\b", text)
