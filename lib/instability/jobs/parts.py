"""The committed parts of the reference run, under results/reference.

A part is a folder with its rows (table.csv), how they were made (part.json), and the results of its last
jobs (jobs.tar.xz). Those are found by key, so they serve only a run with the very same parameters.
"""

import io
import json
import lzma
import tarfile
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from instability import table
from instability.errors import InputError
from instability.jobs.runner import missing_jobs
from instability.jobs.stages import Job
from instability.jobs.store import Store
from instability.machine.files import replacing, write_text
from instability.machine.layout import project_root

FORMAT_VERSION = 1


def parts_folder() -> Path:
    return project_root() / "results" / "reference"


@lru_cache(maxsize=512)
def _record(content: bytes) -> dict[str, Any]:
    return json.loads(content)


def committed(folder: Path | None = None) -> dict[Path, dict[str, Any]]:
    """Each part's folder and record."""
    return {
        path.parent: _record(path.read_bytes())
        for path in sorted((folder or parts_folder()).glob("*/part.json"))
    }


def save(part: Path, jobs: list[Job], rows: pd.DataFrame, record: dict[str, Any], store: Store) -> None:
    keys = sorted({job.key for job in jobs})
    with replacing(part / "jobs.tar.xz") as temporary, tarfile.open(temporary, "w:xz") as archive:
        for key in keys:
            for path in sorted(store.artifact(key).folder.iterdir()):
                member = tarfile.TarInfo(f"{key}/{path.name}")
                member.size = path.stat().st_size
                with path.open("rb") as content:
                    archive.addfile(member, content)
    write_text(part / "table.csv", table.to_csv(rows))
    # Written last: a part counts only once this is there.
    write_text(
        part / "part.json",
        json.dumps({"format_version": FORMAT_VERSION, **record, "jobs": keys}, indent=1) + "\n",
    )


def committed_keys(folder: Path | None = None) -> set[str]:
    return {key for record in committed(folder).values() for key in record["jobs"]}


def restore(targets: Iterable[Job], store: Store, folder: Path | None = None) -> None:
    """Copies into the store the committed results that `targets` need: their own, or else their inputs'."""
    held = {part: set(record["jobs"]) for part, record in committed(folder).items()}
    wanted = {job.key for job in missing_jobs(targets, store, set().union(*held.values()))}
    needed = {part: keys & wanted for part, keys in held.items() if keys & wanted}
    if needed:
        # One claim for all: thousands of locks and folders would take longer than the unpacking.
        with store.claim("restoring") as drafts:
            for part, keys in needed.items():
                _unpack(part / "jobs.tar.xz", keys, drafts, store)


def _unpack(path: Path, keys: set[str], drafts: Path, store: Store) -> None:
    for key in keys:
        (drafts / key).mkdir(exist_ok=True)
    try:
        with tarfile.open(fileobj=io.BytesIO(lzma.decompress(path.read_bytes()))) as archive:
            for member in archive:
                key, _, name = member.name.partition("/")
                if key in keys and "/" not in name and (content := archive.extractfile(member)):
                    (drafts / key / name).write_bytes(content.read())
    except (tarfile.TarError, lzma.LZMAError) as error:
        raise InputError(f"{path} is damaged ({error}). Check it out again, or delete its folder.") from None
    for key in keys:
        store.adopt(key, drafts / key)


def committed_table(*starts: str) -> pd.DataFrame:
    """The rows of the committed parts whose names start so."""
    found = [part for part in committed() if part.name.split("-")[0] in starts]
    return pd.concat(
        [table.make_table([]), *(table.read_csv(part / "table.csv") for part in found)], ignore_index=True
    )
