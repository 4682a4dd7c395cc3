"""The files that a command is asked to write. None replaces an input, or has another format's ending."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from instability.errors import InputError
from instability.machine.files import replacing
from instability_tool.readers.vectors import file_and_part, is_path
from instability_tool.readers.vectors.names import PACKED_IDS
from instability_tool.sides import Side

_VECTOR_FILES = ("old.npz", "new.npz", "old-queries.npz", "new-queries.npz")
_FORMATS = re.compile(
    r"\.(arrow|bz2|csv|faiss|feather|fvecs|gz|h5|hdf5|html|json|jsonl|kv|npy|npz|parquet|pickle|pkl|pth?"
    r"|safetensors|tsv|txt|vec|xlsx?|xz|zip|zst)"
)


def check_ending(path: Any, option: str, *own: str) -> None:
    """`own` are the endings that suit what `option` writes. One that names no format is the user's affair."""
    ending = "" if path is None else Path(path).suffix.lower()
    if _FORMATS.fullmatch(ending) and ending not in own:
        raise InputError(
            f"{option} writes a {own[0]} file, which a reader of {ending} could not open. "
            f"Name it {Path(path).with_suffix(own[0]).name}."
        )


def vector_files(folder: Any) -> list[Path]:
    if folder is not None and Path(folder).is_file():
        raise InputError(f"{folder} is a file. --write-vectors takes a folder.")
    return [] if folder is None else [Path(folder) / name for name in _VECTOR_FILES]


def write_sides(folder: Any, sides: Sequence[Side]) -> None:
    """`sides` are the old and the new embedding, and perhaps their queries. The folder never mixes two runs."""
    paths = vector_files(folder)
    with ExitStack() as stack:  # none takes its place until all are written
        for path, side in zip(paths, sides, strict=False):
            with stack.enter_context(replacing(path)).open("wb") as file:
                np.savez(file, **_arrays(side))
        for path in paths[len(sides) :]:
            path.unlink(missing_ok=True)


def _arrays(side: Side) -> dict[str, Any]:
    ids = json.dumps(side.words[: side.saved_rows], ensure_ascii=False).encode(errors="backslashreplace")
    return {"vectors": side.vectors[: side.saved_rows]} | ({PACKED_IDS: np.bytes_(ids)} if side.named else {})


def _paths(inputs: Sequence[Any]) -> Iterator[Path]:
    for given in inputs:
        if is_path(given):
            yield file_and_part(given)[0]
        elif isinstance(given, list | tuple):  # of files, or of texts, which may be too long for a name
            names = (os.fspath(entry).partition("::")[0] for entry in given if is_path(entry))
            yield from map(Path, filter(os.path.exists, names))


def check_outputs(outputs: Sequence[Any], inputs: Sequence[Any]) -> None:
    paths = [Path(output) for output in outputs if output is not None]
    taken = list(_paths(inputs)) if paths else []
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device. Name a file to write.")
        for other in taken:
            is_linked = path.exists() and other.exists() and path.samefile(other)
            if (
                is_linked
                or path.resolve() == other.resolve()
                or (path.exists() and other.resolve() in path.resolve().parents)
            ):
                raise InputError(
                    f"{path} is an input or another output, and is not replaced. Name another file."
                )
        taken.append(path)
