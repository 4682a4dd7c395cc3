"""Turns a user's texts into vectors with the encoder that they name, and keeps each vector for the next run."""

import hashlib
import json
import os
import re
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.data.models import HubModel, ModelFolder, is_hub_name, model_settings
from instability.data.sources import Folders
from instability.data.vectors import file_and_part, is_path
from instability.data.vectors.content import table_parts
from instability.errors import InputError
from instability.machine.device import resolve_device
from instability.practice.progress import progress_bar

if TYPE_CHECKING:
    from instability.models.encoder import Encoder

CACHE_VERSION = 1
# An interrupted run loses no more than this many texts.
_TEXTS_AT_ONCE = 256


def is_encoder(source: Any) -> bool:
    """A folder without the parts of a table, or `owner/name` where that is not plainly a mistyped file."""
    if not is_path(source):
        return False
    path = file_and_part(source)[0]
    if path.exists():
        return path.is_dir() and ((path / "config.json").exists() or not table_parts(path))
    return is_hub_name(os.fspath(source)) and not re.fullmatch(r"\.[a-z]+2?", path.suffix)


def require_texts(source: Any, texts: Any) -> None:
    if not texts:
        found = "is a folder" if Path(source).is_dir() else "is not a file"
        raise InputError(f"{source} {found}. If it is an encoder, give it sentences to encode with --texts.")


class CachedEncoder:
    """The model is loaded only for texts that these weights have not encoded before, with this prompt."""

    def __init__(self, source: Any, device: str = "auto") -> None:
        if not sys.stderr.isatty():  # in a log or a notebook, the hub's progress bars pass for warnings
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        self.name, self._device, folders = os.fspath(source), device, Folders.of()
        self._folder = Path(source).expanduser()
        if self._folder.is_dir():
            weights = ModelFolder(self._folder, folders).identity
        else:
            self._folder = HubModel(self.name).fetch()[0]
            weights = self._folder.name  # the hub names a snapshot by its commit
        self._path = folders.cache / f"encoded-v{CACHE_VERSION}" / f"{weights}.sqlite"

    @property
    def similarity(self) -> str:
        """The model's own `similarity_fn_name`: "cosine", "dot", "euclidean" or "manhattan"."""
        named = model_settings(self._folder).get("similarity_fn_name")
        return named if named in ("dot", "euclidean", "manhattan") else "cosine"

    @cached_property
    def _model(self) -> "Encoder":
        from instability.models.encoder import Encoder

        return Encoder(self._folder, resolve_device(self._device), self.name)

    def encode(self, texts: Sequence[str], role: str | None, prompt: str | None) -> np.ndarray:
        if not isinstance(prompt, str | None):
            raise InputError(f"A prompt must be text, not {prompt!r}.")
        keys = {text: hashlib.sha256(json.dumps([role, prompt, text]).encode()).digest() for text in texts}
        found = self._recalled(keys)
        # Texts of like length share a batch, so that little of it is padding.
        lacking = sorted((text for text in keys if text not in found), key=len, reverse=True)
        with progress_bar(len(lacking), f"Encoding with {Path(self.name).name}", " texts") as bar:
            for start in range(0, len(lacking), _TEXTS_AT_ONCE):
                part = lacking[start : start + _TEXTS_AT_ONCE]
                vectors = self._model.encode(part, role, prompt).astype("<f4")
                if not np.isfinite(vectors).all():
                    raise InputError(f"{self.name} gives vectors that hold NaN or infinity.")
                found |= zip(part, vectors, strict=True)
                self._remember([(keys[text], found[text].tobytes()) for text in part])
                bar.update(len(part))
        return np.stack([found[text] for text in texts])

    def _recalled(self, keys: dict[str, bytes]) -> dict[str, np.ndarray]:
        found = {}
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._path, timeout=60)) as cache:
            for text, key in keys.items():
                if row := cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                    found[text] = np.frombuffer(row[0], "<f4")
        return found

    def _remember(self, entries: list[tuple[bytes, bytes]]) -> None:
        with suppress(sqlite3.Error, OSError):  # a cache that cannot be written costs only time
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as cache, cache:
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", entries)
