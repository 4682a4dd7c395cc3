"""Opens text as people save it: compressed or not, UTF-8, UTF-16 or cp1252, with any line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from instability.errors import InputError

_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKED_ENCODINGS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_NOT_TEXT = {b"PK\x03\x04": "a zip archive or a spreadsheet", b"%PDF": "a PDF", b"PAR1": "a Parquet file"}


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.start + 1].decode("cp1252", "replace"), error.start + 1


# Benchmark files mix UTF-8 and cp1252, even within one line.
codecs.register_error("cp1252-fallback", _as_cp1252)


def wide_encoding(start: bytes) -> str:
    """UTF-16 or UTF-32, if the content starts with its byte order mark; else an empty string."""
    return next((name for marks, name in _MARKED_ENCODINGS.items() if start.startswith(marks)), "")


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The content of `path`, unpacked if it is gz, bz2 or xz. Read errors become `InputError`s."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            for signature, unpack in _DECOMPRESSORS.items():
                if re.match(signature, stream.peek(10)):
                    stream = stack.enter_context(unpack(stream))
                    break
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """The text of `path`. Only LF, CRLF and CR end a line, and each reads as LF."""
    with open_bytes(path) as stream:
        start = stream.peek(512)[:512]
        encoding = wide_encoding(start)
        kind = next((name for mark, name in _NOT_TEXT.items() if start.startswith(mark)), None)
        if not encoding and (kind or b"\0" in start):
            kind = kind or "a binary file, or UTF-16 with no byte order mark"
            raise InputError(f"{path} is not text: it looks like {kind}. Save it as UTF-8 text.")
        yield io.TextIOWrapper(stream, encoding or "utf-8-sig", "replace" if encoding else "cp1252-fallback")


def read_text(path: Path) -> str:
    with open_text(path) as stream:
        return stream.read()


def split_lines(text: str) -> list[str]:
    """The lines that are not blank, stripped. `str.splitlines` would also cut at U+0085 and its like."""
    return [stripped for line in text.split("\n") if (stripped := line.strip())]


def unquoted(cell: str) -> str:
    """A TSV cell. Many such files do not quote, so only a cell that is quoted as a whole counts as that."""
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell
