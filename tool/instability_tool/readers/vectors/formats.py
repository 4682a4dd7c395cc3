"""Tells a file's format from its content, and looks inside folders and zip archives."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from instability.data import frames
from instability.data.messages import pick_part, refusing, some
from instability.data.tables import sheet_table
from instability.data.text import blocks, not_text, open_bytes
from instability.errors import InputError
from instability_tool.readers.vectors import arrays
from instability_tool.readers.vectors.binary import is_binary, is_fvecs, read_binary, read_fvecs
from instability_tool.readers.vectors.content import check_unpacked, plain_file, table_parts
from instability_tool.readers.vectors.rows import Request, Rows, encoding_of_words

NPY, _ZIP, _PICKLE = b"\x93NUMPY", (b"PK\x03\x04", b"PK\x05\x06"), rb"\x80[\x02-\x05]"
_BESIDE_THE_DATA = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e|notice|meta\.json)[^/]*)|.*/"
)
_UNREAD = {
    rb"\xba\x16\x4f\x2f": "a fastText model. Use its .vec file",
    rb"(?s).{257}ustar": "a tar archive. Unpack it",
    rb"\x89HDF": "an HDF5 file. Save the vectors as .npy",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed with zstd, 7-Zip or RAR. Unpack it",
    rb"PK\x03\x04|\x1f\x8b": "an archive within an archive. Unpack it",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file that it stands for",
    rb"(?s)I[A-Za-z]\w\w..\0\0": "a FAISS index. Save index.reconstruct_n(0, index.ntotal) as .npy",
    rb"PGDMP|SQLite format 3\0|(?s:.{8})DUCK": "a database, or its binary dump. Export the table as CSV or Parquet",
    rb"(?s)(.{0,9000}\n)?(CREATE TABLE [^\n]*\(|INSERT INTO [^\n]*\(|COPY [^\n]* FROM stdin|-- \w+ (database )?dump)": (
        "an SQL dump. Export the table as CSV"
    ),
    rb"\xd0\xcf\x11\xe0": "a spreadsheet in Excel's old format. Save it as .xlsx or CSV",
    rb"GGUF[\1-\3]": "a GGUF model. Save the vectors as .npy",
}


def read_file(path: Path, request: Request) -> Rows:
    if path.is_dir():
        return _read_folder(path, request)
    with open_bytes(path) as stream:
        if path.suffix in (".gz", ".bz2") and re.match(_PICKLE, stream.peek(2)):
            return arrays.read_pickle(path, request)  # gensim finds its large arrays by this name
        with plain_file(stream, path, request.name) as file:
            with file.open("rb") as content:
                is_zip = content.read(4) in _ZIP
            return _read_zip(file, request) if is_zip else _read(file, request)


def _read(path: Path, request: Request) -> Rows:
    name = request.name
    with path.open("rb") as stream:
        head = stream.read(2**20)
        stream.seek(0)
        if head.startswith(frames.COLUMNAR):
            return _read_parts([path], request)
        if head[5:9] == b"\0\0\0{":
            return arrays.read_safetensors(path, request)
        if head.startswith(NPY):
            array = arrays.read_npy(stream, request)
            return (
                arrays.rows_of_object(array.tolist(), request) if array.dtype == object else Rows(None, array)
            )
        if is_fvecs(head):
            return read_fvecs(path, name)
        if re.match(_PICKLE, head):
            return arrays.read_pickle(path, request)
        if is_binary(head):
            return read_binary(stream, head, name)
        for signature, kind in _UNREAD.items():
            if re.match(signature, head):
                raise InputError(f"{name} is {kind}.")
        if kind_of_file := not_text(head[:16]):
            raise InputError(f"{name} is in no known format of embeddings: it looks like {kind_of_file}.")
        encoding = encoding_of_words(blocks(stream))
    with path.open(encoding=encoding, errors="replace") as text:
        if frames.is_json(text.read(2**20)):
            text.seek(0)
            return arrays.rows_of_object(frames.json_content(text, name), request, "record")
    from instability_tool.readers.vectors.spaced import read_text_vectors

    return read_text_vectors(path, encoding, request)


def _read_folder(folder: Path, request: Request) -> Rows:
    if not (parts := table_parts(folder)):
        raise InputError(f"{request.name} is a folder with no Parquet or Arrow files.")
    # The folders of one table's parts differ only in numbers, or in a partition's value.
    places = [str(part.parent.relative_to(folder)) for part in parts]
    if len(tables := {re.sub(r"=[^/]*|\d+", "", place): place for place in places}) > 1:
        raise InputError(
            f"{request.name} holds several tables, in {some(list(tables.values()))}. Give one folder."
        )
    return _read_parts(parts, request)


def _read_parts(paths: list[Path], request: Request) -> Rows:
    import pandas as pd
    import pyarrow.parquet as pq

    parts = []
    for path in paths:
        name = request.name if len(paths) == 1 else str(path)
        with path.open("rb") as stream, refusing(f"{name} is a damaged Parquet file"):
            if stream.peek().startswith(frames.PARQUET):
                file = pq.read_metadata(path)
                groups = map(file.row_group, range(file.num_row_groups))
                entries = sum(
                    group.column(i).num_values for group in groups for i in range(group.num_columns)
                )
                check_unpacked(4 * entries, path.stat().st_size, name)
            parts.append(frames.read_columnar(stream, name))
        if set(parts[-1].columns) != set(parts[0].columns):
            raise InputError(f"{path} is not a part of the same table as {paths[0]}.")
    only_counts = len(parts) > 1 and all(type(p.index) is pd.RangeIndex and not p.index.name for p in parts)
    whole = pd.concat([part for part in parts if len(part)] or parts, ignore_index=only_counts)
    return arrays.rows_of_object(whole, request)


def _read_zip(path: Path, request: Request) -> Rows:
    def within(member: str) -> Request:
        return replace(request, name=f"{name}::{member}", part="")

    name, faults = request.name, (zipfile.BadZipFile, RuntimeError)  # the latter for a password
    with refusing(f"{name} is a zip archive that cannot be read", *faults), zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size, name)
        members = [member for member in archive.namelist() if not _BESIDE_THE_DATA.fullmatch(member)]
        if "xl/workbook.xml" in members:
            from instability_tool.readers.vectors.tabular import rows_of_table, starts_vectors

            table = sheet_table(path.read_bytes(), name, starts_vectors, request.part)
            return rows_of_table(table, replace(request, part=""))
        if any(member.endswith("/data.pkl") for member in members):
            return arrays.read_checkpoint(path, request)
        if "content.xml" in members:
            raise InputError(f"{name} is an OpenDocument spreadsheet. Save it as .xlsx or CSV.")
        if members and all(member.endswith(".npy") for member in members):
            found = {m.removesuffix(".npy"): arrays.read_npy(archive.open(m), within(m)) for m in members}
            return arrays.rows_of_npz(found, request)
        member = pick_part(members, request.part, name, "file")
        with plain_file(archive.open(member), path, name) as file:
            return _read(file, within(member))
