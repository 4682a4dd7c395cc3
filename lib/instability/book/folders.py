"""The folders under --out. Only what a build wrote is ever replaced or removed."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from instability.errors import InputError

_WORK_PREFIX, _LOCK = "building-", "instability.lock"
# Sphinx names a notebook's figure by its hash.
_FIGURE = re.compile(r"[0-9a-f]{64}\.\w+")


def check_replaceable(html: Path) -> None:
    """Every release of the book has these two files, and links to the second from its first page."""
    index, page = html / "index.html", "guide/parameters.html"
    is_ours = (html / "_static" / "vendor" / "tex-svg-full.js").is_file() and (html / page).is_file()
    if is_ours and (not index.exists() or page.encode() in index.read_bytes()):
        return
    if html.is_file() or (html.exists() and any(html.iterdir())):
        raise InputError(
            f"{html} holds files that are not a built book of this project. Move them, or choose another --out."
        )


@contextmanager
def work_folder(out: Path) -> Iterator[Path]:
    """A folder to build in. Those that killed builds left are removed; a running build holds its lock."""
    for folder in out.glob(f"{_WORK_PREFIX}{'?' * 8}"):
        if (folder / _LOCK).exists() or (folder / "source" / "guide" / "rerunning.md").exists():
            with suppress(Timeout), FileLock(folder / _LOCK, blocking=False):
                shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_WORK_PREFIX, dir=out) as name, FileLock(Path(name) / _LOCK):
        yield Path(name)


def publish(built: Path, html: Path) -> None:
    """Moves a built book into `html`. What a user put beside the earlier one, such as a CNAME file, stays."""
    check_replaceable(html)
    if not html.exists() and not html.is_symlink():
        built.rename(html)
        return
    html = html.resolve()
    sources = [path for path in (html / "_sources").rglob("*") if path.suffix in (".md", ".ipynb")]
    pages = [html / path.relative_to(html / "_sources").with_suffix(".html") for path in sources]
    scripts = [path.with_name(f"{path.name}.js") for path in sources]
    figures = [path for path in html.glob("_images/*") if _FIGURE.fullmatch(path.name)]
    new = {html / path.relative_to(built): path for path in built.rglob("*") if path.is_file()}
    for target, path in new.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)
    for path in {*sources, *pages, *scripts, *figures} - new.keys():
        path.unlink(missing_ok=True)
