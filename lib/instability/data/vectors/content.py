"""A file's unpacked bytes, and the limits on them. Memory follows the bytes found, never a header's claim."""

import codecs
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from instability.data.text import wide_encoding
from instability.errors import InputError

MOST_DIMENSIONS = 2**16
LONGEST_LINE = 2**22
MOST_UNPACKED_BYTES = 2**37
# Real vectors shrink 2 to 30 times. Up to the allowance, a file may expand as it likes.
MOST_EXPANSION, EXPANSION_ALLOWANCE = 200, 2**25
_BLOCK = 2**20
# A line's number, and its bytes.
Line = tuple[int, bytes]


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


class Content:
    """Can be read once. `head` is its start, for telling the format."""

    def __init__(self, stream: IO[bytes], path: Path, name: str, packed_size: int) -> None:
        self.path, self.name, self._stream, self._packed_size = path, name, stream, packed_size
        self._is_plain = isinstance(stream, io.BufferedReader)
        self.head = stream.read(_BLOCK)
        self.wide_encoding = wide_encoding(self.head)

    def blocks(self) -> Iterator[bytes]:
        block, size = self.head, 0
        while block:
            size += len(block)
            if not self._is_plain:
                check_unpacked(size, self._packed_size, self.name)
            yield block
            block = self._stream.read(_BLOCK)

    def whole(self) -> bytearray:
        content = bytearray()
        for block in self.blocks():
            content += block
        return content

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """For the libraries that need to seek."""
        if self._is_plain and self.path.is_file():
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            with (Path(folder) / "unpacked").open("wb") as copy:
                copy.writelines(self.blocks())
            yield Path(folder) / "unpacked"

    def lines(self) -> Iterator[Line]:
        """Numbered lines, but for some blank ones. A CR ends a line only in a file that has no LF."""
        blocks = self.blocks()
        if self.wide_encoding:
            blocks = (text.encode() for text in codecs.iterdecode(blocks, self.wide_encoding, "replace"))
        end, rest, number = b"", b"", 1
        for block in blocks:
            if not end:
                block = block.removeprefix(codecs.BOM_UTF8)
                end = b"\r" if b"\r" in block and b"\n" not in block.rstrip() else b"\n"
            block = rest + block
            if block.isspace():
                number, rest = number + block.count(end), block[block.rfind(end) + 1 :][:_BLOCK]
                continue
            lines = block.split(end)
            if len(lines[0]) > LONGEST_LINE:
                raise InputError(
                    f"{self.name}, line {number}: the line is longer than the limit of {LONGEST_LINE:,} bytes."
                )
            rest = lines.pop()
            for line in lines:
                yield number, line.rstrip(b"\r")
                number += 1
        if rest := rest.rstrip(b"\r\n\x1a"):
            yield number, rest
