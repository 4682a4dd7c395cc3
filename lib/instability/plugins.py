"""A reader's own code, named as FILE.py:NAME. What goes wrong in it is told by its file and line."""

import ast
import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from instability.errors import InputError


class PluginError(InputError):
    """A reader's code raised an exception, or gave what cannot be used."""


def names_plugin(text: str) -> bool:
    return text.endswith(".py") or ".py:" in text


@dataclass(frozen=True)
class Plugin:
    """It carries the file's text, so a worker runs what was hashed, even if the file changes meanwhile."""

    path: Path
    name: str
    source: bytes = field(repr=False)
    # The modules beside the file that it imports. The hash covers them too.
    neighbours: tuple[Path, ...]
    sha256: str

    @staticmethod
    def named(text: str) -> "Plugin":
        """Reads the file of FILE.py:NAME, and runs nothing yet."""
        file, _, name = text.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise InputError(f"Name your own code as FILE.py:NAME, as in mine.py:svm, not as {text!r}.")
        path = Path(file).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"There is no file {path}, which {text!r} names.")
        sources = _with_neighbours(path, path.parent, {})
        sha256 = hashlib.sha256(b"\0".join(sources.values())).hexdigest()
        return Plugin(path, name, sources.pop(path), tuple(sources), sha256)

    def __str__(self) -> str:
        return f"{self.path.name}:{self.name}"

    def load(self) -> Any:
        """Runs the file, and gives what it calls NAME. Each load starts afresh, so none depends on an earlier one."""
        with self.blamed():
            defined = vars(self._run())
        if self.name not in defined:
            module = defined["__name__"]
            own = [name for name, value in defined.items() if getattr(value, "__module__", "") == module]
            raise PluginError(
                f"{self.path.name} has no {self.name!r}. It defines: {', '.join(own) or 'nothing'}."
            )
        return defined[self.name]

    def __call__(self, *arguments: Any) -> Any:
        function = self.load()
        with self.blamed():
            return function(*arguments)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Lays any exception at the last line of the file that ran. Use it around calls to what NAME gave, too."""
        try:
            yield
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
            raise self.fault(f"{type(error).__name__}: {error}", lines[-1] if lines else None) from None

    def fault(self, what: str, line: int | None = None) -> PluginError:
        """An error to raise. With no `line`, it points to where NAME is defined."""
        if line is None:
            statements = ast.parse(self.source).body
            line = next((s.lineno for s in reversed(statements) if self.name in _bound_by(s)), 1)
        return PluginError(f"{self}, line {line}: {what}")

    def _run(self) -> ModuleType:
        folder = self.path.parent
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        for path in self.neighbours:
            name = ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
            if getattr(sys.modules.get(name), "__file__", None) == str(path):
                del sys.modules[name]
        module = ModuleType(f"{self.path.stem}_{self.sha256[:12]}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # dataclasses and pickle look a class's module up there
        exec(compile(self.source, str(self.path), "exec"), vars(module))
        return module


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Assign):
        return [ast.unparse(target) for target in statement.targets]
    return [getattr(statement, "name", "")]


def _with_neighbours(path: Path, folder: Path, found: dict[Path, bytes]) -> dict[Path, bytes]:
    """The text of `path`, and of every module and package in `folder` that it imports, directly or not."""
    found[path] = path.read_bytes()
    try:
        nodes = list(ast.walk(ast.parse(found[path])))
    except (SyntaxError, ValueError) as error:
        line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        raise PluginError(f"{path.name}, line {line}: {type(error).__name__}: {cause}") from None
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    for top in (name.partition(".")[0] for name in imported):
        for neighbour in [*folder.glob(f"{top}.py"), *sorted((folder / top).rglob("*.py"))]:
            if neighbour not in found:
                _with_neighbours(neighbour, folder, found)
    return found
