"""Opens files as people save them: compressed or not, in any common encoding, with any line ends."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from instability.errors import InputError

# By content, since smart_open and pandas go by a file's name.
_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WIDE_MARK = rb"\xff\xfe|(\0\0)?\xfe\xff"
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive or a spreadsheet",
    rb"%PDF": "a PDF",
    rb"PAR1\x15": "a Parquet file",
    rb"(?s)(?!%b).{0,511}\0" % _WIDE_MARK: "a binary file, or UTF-16 with no byte order mark",
}
_BLOCK, _SAMPLED_BLOCKS = 2**16, 16
# With a few accents to go on, chardet takes Western text for Baltic, Greek or Thai, and is less sure than this.
_LEAST_CONFIDENCE = 0.08


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_BLOCK), b"")


def encoding_of(content: Iterable[bytes]) -> str:
    """UTF-8 if the first line beyond ASCII is: for one stray byte, chardet would garble a whole corpus."""
    sample = b"".join(islice((block for block in content if not block.isascii()), _SAMPLED_BLOCKS))
    lines = [line for line in sample.split(b"\n") if not line.isascii()]
    if not lines or not re.search("[\udc80-\udcff]", lines[0].decode(errors="surrogateescape")[: 2 * _BLOCK]):
        return "utf-8-sig"
    import chardet

    words = re.sub(rb"[-+\d.e,;\s]{12,}", b" ", b"\n".join(lines))  # a vector's numbers would drown its word
    words = sample[:4] if re.match(_WIDE_MARK, sample) else words
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(words, encoding_era=era, prefer_superset=True, compat_names=False)
    return found["encoding"] if found["encoding"] and found["confidence"] >= _LEAST_CONFIDENCE else "cp1252"


def not_text(start: bytes) -> str | None:
    """What a file that starts so looks like, if it is not text."""
    return next((kind for mark, kind in _NOT_TEXT.items() if re.match(mark, start)), None)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The content of `path`, unpacked if it is gz, bz2 or xz. Read errors become `InputError`s."""
    try:
        with path.open("rb") as file:
            unpack = next((u for mark, u in _DECOMPRESSORS.items() if re.match(mark, file.peek(10))), None)
            yield unpack(file) if unpack else file
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read()


def text_stream(stream: IO[bytes], name: str, encoding: str = "", **options: Any) -> IO[str]:
    """The text of a stream that can seek. `options` are those of `open`. Only LF, CRLF and CR end a line."""
    if kind := not_text(stream.read(512)):
        raise InputError(f"{name} is not text: it looks like {kind}. Save it as UTF-8 text.")
    stream.seek(0)
    encoding = encoding or encoding_of(blocks(stream))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, **options)


def text_of(content: bytes, name: str, encoding: str = "", newline: str | None = None) -> str:
    try:
        return text_stream(io.BytesIO(content), name, encoding, newline=newline).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: the text is cut, or changes its encoding. Save it as UTF-8."
        ) from None


def read_text(path: Path, encoding: str = "") -> str:
    return text_of(read_bytes(path), str(path), encoding)
