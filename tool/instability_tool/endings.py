"""A file is not written under a name that promises another format."""

import re
from pathlib import Path
from typing import Any

from instability.errors import InputError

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
