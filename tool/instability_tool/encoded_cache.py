"""The file that keeps one encoder's vectors between runs. Whatever is wrong with it costs only time."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

FOLDER, FIRST_FOLDER = "encoded-v2", "encoded-v1"
_CHECKSUM_BYTES = 32
# These come from the machine, or from another run. Any other error means that the file is damaged.
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
# SQLite's message may quote a damaged name, and a damaged size may be too large to allocate.
_ERRORS = (sqlite3.Error, UnicodeDecodeError, MemoryError, OSError)
_FEWEST_CHECKED, _CHECKED_ONE_IN = 64, 32
_ROUNDING = 1e-4


def key_of(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()


def _sealed(key: bytes, value: bytes) -> bytes:
    return hashlib.sha256(key + value).digest() + value


class EncodedCache:
    """Bytes by key. Each entry has a checksum over both, and one that fails it counts as missing."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def recall(self, keys: Mapping[str, bytes]) -> dict[str, bytes]:
        """The intact entries, under the names that `keys` gives them."""
        found = {}
        with self._recovering(), self._opened() as cache:
            for name, key in keys.items():
                row = cache.execute("SELECT CAST(entry AS BLOB) FROM entries WHERE key = ?", [key]).fetchone()
                if row and row[0] and row[0] == _sealed(key, row[0][_CHECKSUM_BYTES:]):
                    found[name] = row[0][_CHECKSUM_BYTES:]
        return found

    def remember(self, entries: Mapping[bytes, bytes]) -> None:
        with self._recovering(), self._opened() as cache, cache:
            rows = ((key, _sealed(key, value)) for key, value in entries.items())
            cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, entry BLOB)")
            yield cache

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """Deletes a damaged file, so that the next entries start a new one."""
        try:
            yield
        except _ERRORS as error:
            is_passing = getattr(error, "sqlite_errorname", "").startswith(_PASSING)
            if not is_passing and os.access(self._path, os.W_OK):
                with suppress(OSError):
                    self._path.unlink()


def from_first_version(
    path: Path, keys: Mapping[str, bytes], encode: Callable[[list[str]], np.ndarray]
) -> dict[str, np.ndarray]:
    """The vectors in a cache of version 1 that today's model bears out, by text. The file stays as it is.

    That version had no checksums, chose other prompts, and missed some changes to a model. So texts from
    all through the file are encoded again. Only if they all agree are others taken, where their lengths fit.
    """
    rows: list[Any] = []
    with suppress(*_ERRORS), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as cache:
        for text, key in keys.items():
            query = "SELECT rowid, CAST(vector AS BLOB) FROM vectors WHERE key = ?"
            rows += [(*row, text) for row in cache.execute(query, [key]) if row[1]]
    if not rows:
        return {}
    stored = {text: value for _, value, text in sorted(rows)}
    count = min(len(stored), max(_FEWEST_CHECKED, len(stored) // _CHECKED_ONE_IN))
    texts = list(stored)
    checked = [texts[row] for row in np.linspace(0, len(texts) - 1, count).round().astype(int)]
    fresh = dict(zip(checked, encode(checked), strict=True))
    lengths = [np.linalg.norm(vector) for vector in fresh.values()]
    least, most = min(lengths) * (1 - _ROUNDING), max(lengths) * (1 + _ROUNDING)
    size = fresh[checked[0]].nbytes
    whole = {text: np.frombuffer(value, "<f4") for text, value in stored.items() if len(value) == size}
    with np.errstate(all="ignore"):
        gaps = (np.linalg.norm(whole.get(text, np.inf) - vector) for text, vector in fresh.items())
        if not all(gap <= _ROUNDING * most for gap in gaps):
            return fresh
        return {text: x for text, x in whole.items() if least <= np.linalg.norm(x) <= most} | fresh
