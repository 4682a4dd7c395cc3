"""The shape that the architecture page draws. Imports count wherever they stand, those for typing too."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from instability_sections import contents
from places import ROOT

LIB, SECTIONS, TOOL = "instability", "instability_sections", "instability_tool"
FRONT_DOOR = {LIB, f"{LIB}.cli", f"{LIB}.__main__"}
# In lib/, a module imports from its own package, and from those before it.
ORDER = [
    *("errors", "plugins", "machine", "embedding", "table"),
    *("quantization", "alignment", "blending", "nearest", "measures", "adapter"),
    *("data", "jobs", "models", "remedies", "stats", "plot", "study", "book"),
]
STUDY_ONLY = {"table", "jobs", "stats", "plot", "study", "book"}
# What each of these must do without, though it comes earlier.
KEPT_APART = {
    "jobs": {"embedding", "quantization", "alignment", "measures"},
    "models": {"jobs"},
    "stats": {"jobs"},
    "plot": {"jobs"},
}
SECTION_FILES = {"__init__", "params", "data", "models", "protocol", "analysis", "claims", "figures"}
MODULES = {
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("lib", "sections", "tool")
    for path in (ROOT / folder).rglob("*.py")
}
FOLDERS = [path for path in (ROOT / "sections" / SECTIONS).iterdir() if (path / "__init__.py").exists()]


def imports(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            found |= {
                full if (full := f"{node.module}.{a.name}") in MODULES else node.module for a in node.names
            }
    return found & MODULES.keys()


GRAPH = {name: imports(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def edges(prefix):
    inside = [name for name in GRAPH if f"{name}.".startswith(f"{prefix}.") and name not in FRONT_DOOR]
    assert inside
    return [(name, other) for name in inside for other in GRAPH[name]]


def head(module):
    """The package, and the module or folder in it."""
    return ".".join(module.split(".")[:2])


def test_an_import_is_seen_in_a_function_and_under_type_checking():
    source = "if TYPE_CHECKING:\n from instability import table\ndef f():\n from instability.errors import x"
    assert imports(source) == {"instability.table", "instability.errors"}


def test_no_modules_import_each_other_or_the_front_door():
    TopologicalSorter(GRAPH).prepare()
    assert not [name for name, used in GRAPH.items() if used & FRONT_DOOR and name not in FRONT_DOOR]


def test_a_module_of_the_tool_may_be_imported_before_the_front_door():
    code = f"import {TOOL}.search.index, {LIB} as ins; assert all(getattr(ins, name) for name in dir(ins))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_librarys_imports_go_one_way():
    assert {head(name) for name in GRAPH if name.startswith(f"{LIB}.")} - FRONT_DOOR == {
        f"{LIB}.{p}" for p in ORDER
    }
    for place, package in enumerate(ORDER):
        allowed = {f"{LIB}.{name}" for name in set(ORDER[: place + 1]) - KEPT_APART.get(package, set())}
        assert not [edge for edge in edges(f"{LIB}.{package}") if head(edge[1]) not in allowed]


def test_the_library_names_no_section():
    subjects = re.compile(
        r"\b(kge|transe|fb15k|conll|scorecard|tradeoff|(kge|bert|ner|remedy|labels)_\w+)\b", re.I
    )
    texts = {
        name: MODULES[name].read_text(encoding="utf-8") for name in MODULES if name.startswith(f"{LIB}.")
    }
    assert not {name: found[0] for name, text in texts.items() if (found := subjects.search(text))}


def test_the_tool_knows_nothing_of_the_study():
    barred = {f"{LIB}.{name}" for name in STUDY_ONLY}
    assert not [edge for edge in edges(TOOL) if edge[1].startswith(SECTIONS) or head(edge[1]) in barred]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_section_has_the_usual_files_and_builds_only_on_earlier_ones(folder):
    own = {"live"} if folder.name == "overview" else set()
    assert {path.stem for path in folder.iterdir()} - {"__pycache__"} <= SECTION_FILES | own
    listed = re.findall(r"(\w+)\.SECTION", MODULES[contents.__name__].read_text(encoding="utf-8"))
    allowed = {f"{SECTIONS}.{name}" for name in listed[: listed.index(folder.name) + 1]}
    reached = edges(f"{SECTIONS}.{folder.name}")
    assert not [edge for edge in reached if edge[1].startswith(SECTIONS) and head(edge[1]) not in allowed]
