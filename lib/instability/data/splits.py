"""The training, validation and test splits, and the files that hold them."""

import re
from pathlib import Path

from instability.data.sources import Folders, Source, UserText
from instability.errors import InputError

TRAIN, VALID, TEST = range(3)
HELD_OUT = {"valid": VALID, "test": TEST}
SPLITS = ("train", "valid", "test")
# What files call them.
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("valid", "validation", "val", "dev"), VALID),
    **dict.fromkeys(("test", "testing"), TEST),
}


def split_files(folder: Path, folders: Folders, key: str, built_in: str) -> list[Source]:
    """The train, valid and test files of `folder`, known by the words in their names."""
    if not folder.is_dir():
        raise InputError(f"{key} must be {built_in} or a folder, and {folder} is not a folder.")
    names = SPLIT_NAMES | {"testa": 1, "testb": 2}
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    sources: list[Source] = []
    for split, split_name in enumerate(SPLITS):
        matching = [p for p in files if split in map(names.get, re.findall("[a-z]+", p.name.lower()))]
        if len(matching) != 1:
            found = ", ".join(path.name for path in matching) or "none"
            raise InputError(f"{folder} must hold one file with {split_name!r} in its name; found: {found}.")
        sources.append(UserText(matching, folders))
    return sources
