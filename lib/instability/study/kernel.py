"""What a notebook's set-up leaves in its kernel, to make Run All safe in JupyterLab."""

import ast
import re
from types import ModuleType
from typing import Any

from IPython.core.error import InputRejected
from IPython.display import Javascript, display

from instability.errors import InputError
from instability.plot.page import Html
from instability.study.notebook import is_parameters_cell

_SET_UP = re.compile(r"\bopen_study\(\s*globals\(\)")
# Run All scrolls to the last cell, away from an error in the first ones.
_SHOW_ERROR = 'setTimeout(() => element.scrollIntoView({ block: "center" }), 300)'


class StaleError(InputError, InputRejected):
    """A cell would use what an earlier set-up made."""


class Watch(ast.NodeTransformer):
    """Run All can carry on past a failed cell. So a cell that uses the old run is refused, until a set-up succeeds."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.source = ""
        self.parameters: set[str] = set()
        self.parameters_error: BaseException | None = None
        self.stale: set[str] = set()
        self.cause = ""

    def before(self, cell: Any) -> None:
        self.source = cell.raw_cell
        request = getattr(self.shell, "parent_header", {})  # a terminal has none
        # JupyterLab sends a cell's tags with its code, and unfolds whatever the cell then shows.
        if "hide-cell" in request.get("metadata", {}).get("tags", []):
            fold = '<details class="ins-fold ins-answer"><summary>The answer</summary></details>'
            display(Html(fold, "The answer:"))

    def after(self, result: Any) -> None:
        source, error = result.info.raw_cell, result.error_before_exec or result.error_in_exec
        if _SET_UP.search(source) and not error:
            self.stale = set()
        elif _SET_UP.search(source):
            self._expire("set-up", error)
        elif is_parameters_cell(source):
            self.parameters, self.parameters_error = set(re.findall(r"(?m)^\w+", source)), error
            self._expire("parameters", error)

    def _expire(self, cell: str, error: BaseException | None) -> None:
        names = {name for name, value in self.shell.user_ns.items() if not isinstance(value, ModuleType)}
        self.stale = names - self.shell.user_ns_hidden.keys() - self.parameters
        self.cause = "The parameters cell has run since the set-up cell. Run all cells."
        if error:
            self.cause = _failure(cell, error)
            display(Javascript(_SHOW_ERROR))

    def visit_Module(self, tree: ast.Module) -> ast.Module:
        used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        if used & self.stale and not (_SET_UP.search(self.source) or is_parameters_cell(self.source)):
            raise StaleError(self.cause)
        return tree


def _failure(cell: str, error: BaseException) -> str:
    if isinstance(error, StaleError):
        return str(error)
    return f"The {cell} cell failed. Mend it, and run all cells.\n{type(error).__name__}: {error}"


def watch_kernel(namespace: dict[str, Any]) -> None:
    """The set-up's first step. It stops if the parameters cell failed, since some values would be old ones."""
    if "get_ipython" not in namespace:
        return
    shell = namespace["get_ipython"]()
    watch = next((found for found in shell.ast_transformers if isinstance(found, Watch)), None)
    if watch is None:
        shell.ast_transformers.append(watch := Watch(shell))
        shell.events.register("pre_run_cell", watch.before)
        shell.events.register("post_run_cell", watch.after)
        if shell.last_execution_result:
            watch.after(shell.last_execution_result)
    if watch.parameters_error:
        raise StaleError(_failure("parameters", watch.parameters_error))
