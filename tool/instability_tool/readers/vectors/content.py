"""Finds and unpacks the files of vectors, within limits. Memory follows the bytes found, never a header's claim."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from instability.data.sources import files_below
from instability.data.text import blocks
from instability.errors import InputError

MOST_DIMENSIONS = 2**16
LONGEST_LINE = 2**22
MOST_UNPACKED_BYTES = 2**37
# Real vectors shrink 2 to 30 times. Up to the allowance, a file may expand as it likes.
MOST_EXPANSION, EXPANSION_ALLOWANCE = 200, 2**25


def check_dimension(dim: int, where: str) -> None:
    if not 1 <= dim <= MOST_DIMENSIONS:
        raise InputError(f"{where}: the dimension is {dim:,}, and must be from 1 to {MOST_DIMENSIONS:,}.")


def check_unpacked(size: int, packed_size: int, name: str) -> None:
    limit = min(max(EXPANSION_ALLOWANCE, MOST_EXPANSION * packed_size), MOST_UNPACKED_BYTES)
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than {limit / 2**20:,.0f} MiB, the limit for a file of its size. "
            "If you trust it, unpack it yourself."
        )


@contextmanager
def plain_file(stream: IO[bytes], path: Path, name: str) -> Iterator[Path]:
    """`path`, or a temporary copy of `stream` if that unpacks it or is a pipe. Libraries need to seek."""
    is_plain = isinstance(stream, io.BufferedReader)
    if is_plain and path.is_file():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        with (Path(folder) / "unpacked").open("wb") as copy:
            for block in blocks(stream):
                copy.write(block)
                if not is_plain:
                    check_unpacked(copy.tell(), path.stat().st_size, name)
        yield Path(folder) / "unpacked"


def table_parts(folder: Path) -> list[Path]:
    """The Parquet or Arrow files in a folder and below it, less Spark's and Hugging Face's own."""
    parts = [path for path in files_below(folder) if path.suffix in (".parquet", ".arrow")]
    shown = [p for p in parts if not re.search(r"(^|/)(_|cache-)", p.relative_to(folder).as_posix())]
    # part-2 comes before part-10.
    return sorted(
        shown, key=lambda path: [re.sub(r"\d+", lambda n: n[0].zfill(30), name) for name in path.parts]
    )
