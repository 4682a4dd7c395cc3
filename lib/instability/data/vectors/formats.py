"""Tells a file's format from its content, and looks inside zip archives."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from instability.data.text import open_bytes, read_text
from instability.data.vectors import arrays
from instability.data.vectors.binary import is_binary, read_binary
from instability.data.vectors.columns import pick_part
from instability.data.vectors.content import Content, check_unpacked
from instability.data.vectors.lines import read_lines
from instability.data.vectors.rows import Rows, as_words, decode_words
from instability.errors import InputError

_NPY = b"\x93NUMPY"
_BESIDE_THE_DATA = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e|notice|meta\.json)[^/]*)|.*/"
)
_UNSUPPORTED = {
    rb"\xba\x16\x4f\x2f": "a fastText model. Use its .vec file",
    rb"(?s).{257}ustar": "a tar archive. Unpack it",
    rb"\x89HDF": "an HDF5 file. Save the vectors as .npy",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it",
    rb"PK\x03\x04|\x1f\x8b": "an archive within an archive. Unpack it",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file that it stands for",
    rb'\s*(\[\s*)?\{\s*"': "JSON. Save the vectors as CSV, Parquet or .npy",
}
_UNSUPPORTED_ARCHIVES = {
    "workbook.xml": "a spreadsheet. Save it as CSV",
    "data.pkl": "a PyTorch checkpoint. Save the matrix as safetensors or .npy",
}


@contextmanager
def _opened(path: Path) -> Iterator[Content]:
    with open_bytes(path) as stream:
        yield Content(stream, path, str(path), path.stat().st_size)


def read_file(path: Path, part: str, allow_pickle: bool) -> Rows:
    """`part` picks one of several members, arrays or columns."""
    with _opened(path) as content:
        if content.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return _read_zip(content, part, allow_pickle)
        return _read(content, part, allow_pickle)


def _read(content: Content, part: str, allow_pickle: bool) -> Rows:
    head = content.head
    if head.startswith(b"PAR1\x15"):
        from instability.data.vectors.parquet import read_parquet

        return read_parquet(content, part)
    if head[5:9] == b"\0\0\0{":
        return arrays.read_safetensors(content, part)
    if head.startswith(_NPY):
        return Rows(None, arrays.read_npy(content, allow_pickle))
    if re.match(rb"\x80[\x02-\x05]", head):
        return arrays.read_gensim(content, allow_pickle)
    if is_binary(head):
        return read_binary(content)
    for signature, kind in _UNSUPPORTED.items():
        if re.match(signature, head):
            raise InputError(f"{content.name} is {kind}.")
    if head[:64].count(0) > 2 and not content.wide_encoding:
        raise InputError(
            f"{content.name} is in no known format of embeddings: it is binary, or UTF-16 with no byte order mark."
        )
    return read_lines(content, part)


def _read_zip(content: Content, part: str, allow_pickle: bool) -> Rows:
    name = content.name
    try:
        with content.as_file() as path, zipfile.ZipFile(path) as archive:
            size = path.stat().st_size
            check_unpacked(sum(member.file_size for member in archive.infolist()), size, name)
            members = [member for member in archive.namelist() if not _BESIDE_THE_DATA.fullmatch(member)]
            for member in members:
                if kind := _UNSUPPORTED_ARCHIVES.get(PurePosixPath(member).name):
                    raise InputError(f"{name} is {kind}.")

            def opened(member: str) -> Content:
                return Content(archive.open(member), path, f"{name}::{member}", size)

            if members and all(member.endswith(".npy") for member in members):
                found = {m.removesuffix(".npy"): arrays.read_npy(opened(m), allow_pickle) for m in members}
                return arrays.rows_of_arrays(
                    {key: a.shape for key, a in found.items()}, found.get, name, part
                )
            return _read(opened(pick_part(members, part, name, "file")), "", allow_pickle)
    except (zipfile.BadZipFile, RuntimeError) as error:  # the latter for a password or an unknown method
        raise InputError(f"{name} is a zip archive that cannot be read: {error}") from None


def read_word_list(path: Path, allow_pickle: bool, notes: list[str]) -> list[str]:
    """One word a line, a .npy array, a JSON list, or a JSON object from words to rows."""
    with _opened(path) as content:
        if content.head.startswith(_NPY):
            return as_words(arrays.read_npy(content, allow_pickle).ravel(), str(path), notes)
        if not re.match(rb'\s*(\{\s*"[^\n]*"\s*:|\[\s*("[^\n]*"|\d+)\s*,)', content.head):
            lines = [line for _, line in content.lines()]
            while lines and not lines[-1]:
                lines.pop()
            return decode_words(lines, notes)
    try:
        listed = json.loads(read_text(path))
        if isinstance(listed, dict) and sorted(listed.values()) != list(range(len(listed))):
            raise ValueError("its values are not the rows 0, 1, 2 and so on")
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is not a JSON list of words, or an object from words to rows: {error}"
        ) from None
    return as_words(
        sorted(listed, key=listed.__getitem__) if isinstance(listed, dict) else listed, str(path), notes
    )
