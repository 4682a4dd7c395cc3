"""Finished jobs on disk: one folder a key, written aside and then renamed into place."""

import json
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from instability.data.sources import file_sha256
from instability.errors import InputError
from instability.jobs.stages import Output

FORMAT_VERSION = 1
_MANIFEST = "job.json"
_RECORDED_PACKAGES = ("instability", "numpy", "scipy", "numba", "gensim", "torch", "transformers")


@dataclass(frozen=True, repr=False)
class Artifact:
    """A job's result. `artifact[name]` reads one of its outputs; arrays are read-only."""

    folder: Path

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return json.loads((self.folder / _MANIFEST).read_bytes())

    @property
    def is_from_a_card(self) -> bool:
        return self.manifest["device"] != "cpu"

    def path(self, name: str) -> Path:
        path = self.folder / name
        if path.stat().st_size != self.manifest["files"][name]["bytes"]:
            raise InputError(f"{path} was damaged during the run. Run again, and it will be made anew.")
        return path

    def keys(self) -> list[str]:
        return [Path(name).stem for name in self.manifest["files"] if name.endswith((".npy", ".json"))]

    _ipython_key_completions_ = keys

    def __repr__(self) -> str:
        return f"<result {self.folder.name[:8]}: {', '.join(self.keys()) if self.folder.exists() else 'not made'}>"

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self.manifest["files"] or f"{name}.json" in self.manifest["files"]

    def get(self, name: str, default: Any) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise InputError(f"This result has no {name!r}. It has: {', '.join(self.keys())}.")
        if f"{name}.npy" not in self.manifest["files"]:
            return json.loads(self.path(f"{name}.json").read_bytes())
        # Only large arrays are mapped: each map holds a file open.
        is_large = self.manifest["files"][f"{name}.npy"]["bytes"] > 2**20
        array = np.asarray(np.load(self.path(f"{name}.npy"), mmap_mode="r" if is_large else None))
        array.flags.writeable = False
        return array

    def is_intact(self) -> bool:
        try:
            files = json.loads((self.folder / _MANIFEST).read_bytes())["files"]
            return all(file_sha256(self.folder / name) == facts["sha256"] for name, facts in files.items())
        except (OSError, ValueError, KeyError, TypeError):
            return False


@dataclass(frozen=True)
class Store:
    cache: Path

    @cached_property
    def root(self) -> Path:
        return self.cache / f"store-v{FORMAT_VERSION}"

    def artifact(self, key: str) -> Artifact:
        return Artifact(self.root / f"done/{key}")

    def scratch(self, key: str, device: str) -> Path:
        """A job never resumes from the checkpoint of another kind of device."""
        return self.root / "work" / key / ("scratch" if device == "cpu" else "scratch-cuda")

    def set_aside(self, key: str) -> Path:
        """Takes a result out of the store without deleting it, and returns where it went."""
        kept = self.root / "set-aside" / f"{key}-{uuid.uuid4().hex[:8]}"
        kept.parent.mkdir(exist_ok=True)
        return self.artifact(key).folder.rename(kept)

    @contextmanager
    def claim(self, key: str) -> Iterator[Path]:
        """An empty folder to write the job's result in. It waits while another process holds the key."""
        work = self.root / "work" / key
        work.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / "work" / f"{key}.lock"):
            for abandoned in work.glob("draft-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            draft = work / f"draft-{uuid.uuid4().hex}"
            draft.mkdir(parents=True)
            try:
                yield draft
            finally:
                shutil.rmtree(work if self.artifact(key).folder.exists() else draft, ignore_errors=True)

    def commit(self, key: str, draft: Path, output: Output, record: dict[str, Any]) -> None:
        for name, value in output.items():
            if isinstance(value, np.ndarray):
                np.save(draft / f"{name}.npy", value, allow_pickle=False)
            else:
                (draft / f"{name}.json").write_text(json.dumps(value, allow_nan=False))
        files = {
            p.name: {"bytes": p.stat().st_size, "sha256": file_sha256(p)} for p in sorted(draft.iterdir())
        }
        packages = {name: _version(name) for name in _RECORDED_PACKAGES if name in sys.modules}
        manifest = {"format_version": FORMAT_VERSION, **record, "packages": packages, "files": files}
        (draft / _MANIFEST).write_text(json.dumps(manifest, indent=1))
        self.adopt(key, draft)

    def adopt(self, key: str, draft: Path) -> None:
        """Moves a whole result into place."""
        final = self.artifact(key).folder
        final.parent.mkdir(exist_ok=True)
        if not self.artifact(key).is_intact():  # it can be, on a file system with no locks
            shutil.rmtree(final, ignore_errors=True)
            draft.rename(final)


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "unknown"
