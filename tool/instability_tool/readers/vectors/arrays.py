"""Vectors in Python's objects, and in the files that hold them: NumPy, safetensors, JSON and pickles."""

import json
import math
import pickle
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from safetensors import SafetensorError, safe_open

from instability.data.frames import as_field, is_split_frame, json_frame, json_records
from instability.data.messages import option, pick_part, refusing, some
from instability.data.text import blocks
from instability.embedding import Embedding, as_array, as_matrix
from instability.errors import InputError
from instability_tool import packed
from instability_tool.readers.vectors.content import check_dimension
from instability_tool.readers.vectors.names import ID_NAME, PACKED_IDS
from instability_tool.readers.vectors.rows import Request, Rows, as_words


def rows_of_object(source: Any, request: Request, unit: str = "row") -> Rows:
    """The vectors are a copy."""
    name = request.name
    if hasattr(getattr(source, "wv", source), "index_to_key"):
        return _rows_of_gensim(source, request)
    if isinstance(source, Embedding):
        return Rows(as_words(source.words, name, []), np.array(as_matrix(source.vectors, name)))
    source = source.to_pandas() if hasattr(source, "to_pandas") else source
    if hasattr(source, "iloc"):
        return _rows_of_frame(source.to_frame("vector") if source.ndim == 1 else source, request, unit)
    if _is_json_table(source):
        return _rows_of_frame(json_frame(source, name), request, unit)
    if not isinstance(source, Mapping):
        return Rows(None, np.array(as_matrix(source, name)))
    arrays = {}
    for key, value in source.items():
        with refusing(
            f"{name}: the rows of {key!r} differ in length, or are not numbers", ValueError, TypeError
        ):
            arrays[key] = as_array(value).view()
        arrays[key].flags.writeable = False  # so that `checked` copies it
    return rows_of_arrays({key: array.shape for key, array in arrays.items()}, arrays.__getitem__, request)


def _is_json_table(source: Any) -> bool:
    if not isinstance(source, Mapping):
        return json_records(source) is not None
    is_nested = bool(source) and all(isinstance(value, Mapping) for value in source.values())
    # Beside a matrix, as Chroma gives one, a list of objects is only metadata.
    has_matrix = any(
        getattr(v, "ndim", None) == 2 or (isinstance(v, list) and v and isinstance(v[0], list))
        for v in source.values()
    )
    return is_nested or is_split_frame(source) or (not has_matrix and json_records(source) is not None)


def _rows_of_frame(frame: Any, request: Request, unit: str) -> Rows:
    from instability_tool.readers.vectors.tabular import rows_of_frame

    return rows_of_frame(frame, request, unit)


def rows_of_arrays(shapes: Mapping[Any, tuple], get: Callable[[Any], np.ndarray], request: Request) -> Rows:
    """One matrix and the ids beside it, or a vector for each word, or a table's columns."""
    name, notes = request.name, list[str]()
    matrices = [key for key, shape in shapes.items() if len(shape) == 2]
    if len(shapes) > bool(matrices) and all(shapes[key][0] == 1 for key in matrices) and not request.part:
        return _rows_of_vectors({key: get(key) for key in shapes}, request)
    matrix = pick_part(matrices, request.vector_column or request.part, name, "matrix")
    count, dim = shapes[matrix]
    check_dimension(dim, name)
    lists = [key for key, shape in shapes.items() if len(shape) == 1]
    if request.id_column:
        ids = pick_part(lists, request.id_column, name, "array of ids")
    else:
        fitting = {key: get(key) for key in lists if count and shapes[key] == (count,)}
        ids = _id_array(fitting, [key for key in lists if ID_NAME.fullmatch(str(key))], name, notes)
    return Rows(None if ids is None else as_words(get(ids), name, notes), get(matrix), notes)


def rows_of_npz(arrays: dict[str, np.ndarray], request: Request) -> Rows:
    if arrays.keys() != {"vectors", PACKED_IDS}:
        return rows_of_arrays({key: a.shape for key, a in arrays.items()}, arrays.__getitem__, request)
    with refusing(f"{request.name}: {PACKED_IDS} is not a JSON list of ids"):
        ids = list.copy(json.loads(arrays[PACKED_IDS].item()))
    return Rows(as_words(ids, request.name, []), arrays["vectors"])


def _id_array(fitting: Mapping[Any, np.ndarray], named: list[Any], name: str, notes: list[str]) -> Any:
    """Under another name than an id's, only text is taken for ids: numbers may be counts, labels or biases."""
    plain = {key: array for key, array in fitting.items() if not isinstance(array[0], dict | None)}
    keys = [key for key, array in plain.items() if key in named or array.dtype.kind not in "fb"]
    ids = next(iter(named), None)
    if any(key in named or fitting[key].dtype.kind in "USO" for key in keys):
        from instability_tool.readers.vectors.columns import Column, pick_ids

        fields = [list(map(as_field, fitting[key].tolist())) for key in keys]
        columns = [Column(str(key), texts[:100]) for key, texts in zip(keys, fields, strict=True)]
        ids = keys[pick_ids(columns, dict(enumerate(fields)), name) or 0] if len(keys) > 1 else keys[0]
    if unused := [str(key) for key in keys if key != ids]:
        taken = "no ids were taken from" if ids is None else f"the ids are those of the array {ids!r}, not"
        notes.append(f"{taken} {some(unused)}. To choose, give {option('id_column')}.")
    return ids


def _rows_of_vectors(arrays: Mapping[Any, np.ndarray], request: Request) -> Rows:
    """A vector for each word, unless one of the arrays is plainly a column of ids."""
    name, has_reals = request.name, any(array.dtype.kind == "f" for array in arrays.values())
    for key, array in arrays.items():
        is_named, is_long = ID_NAME.fullmatch(str(key)), array.size >= len(arrays)
        is_text = array.dtype.kind == "U" and not all("." in text for text in array.flat)
        is_count = has_reals and array.dtype.kind in "iu" and array.min() >= 0
        is_serial = is_count and (is_named or array.max() > 100)
        if key == request.id_column or ((is_text or is_serial) and (is_named or is_long)):
            return _rows_of_frame(json_frame(arrays, name), request, "row")
    dim, vectors = next(iter(arrays.values())).size, []
    for key, array in arrays.items():
        with refusing(f"{name} holds no matrix, and {key!r} is not a vector of {dim} numbers"):
            vectors.append((array if array.dtype.kind in "biuf" else array.astype(float)).reshape(dim))
    if not any(array.ndim for array in arrays.values()):
        raise InputError(f"{name} holds single values, not vectors.")
    return Rows(as_words(arrays, name, []), np.stack(vectors))


def _rows_of_gensim(model: Any, request: Request) -> Rows:
    """A Doc2Vec model stands for its documents."""
    held = {key: getattr(model, key) for key in ("dv", "wv") if hasattr(model, key)} or {"wv": model}
    wanted, notes = request.vector_column or request.part, []
    vectors = held[pick_part(list(held), wanted or next(iter(held)), request.name, "set of vectors")]
    if len(held) > 1 and not wanted:
        notes.append(f"these are its documents. For its words, set {option('vector_column')} to wv.")
    words = as_words(vectors.index_to_key, request.name, notes)
    return Rows(words, np.array(vectors.vectors[: len(words)]), notes)


def _unpickling(request: Request, what: str) -> AbstractContextManager:
    if not request.allow_pickle:
        raise InputError(
            f"{request.name} {what}, and unpickling can run any code. If you trust the file, "
            "pass --allow-pickle (in Python, allow_pickle=True). Or save it as .npy, Parquet or safetensors."
        )
    return refusing(f"{request.name} cannot be unpickled")


def read_npy(stream: IO[bytes], request: Request) -> np.ndarray:
    name = request.name
    with refusing(f"{name} is a damaged .npy file"):
        read_header = getattr(npy, f"read_array_header_{min(npy.read_magic(stream)[0], 2)}_0")
        shape, by_column, dtype = read_header(stream)
    if dtype.hasobject:
        with _unpickling(request, "holds pickled Python objects"):
            return pickle.load(stream)
    if len(shape) == 2:
        check_dimension(shape[1], name)
    data = bytearray()
    for block in blocks(stream):
        data += block
    if len(data) != math.prod(shape) * dtype.itemsize or min(shape, default=0) < 0 or not dtype.itemsize:
        raise InputError(
            f"{name}: the header says {dtype} of shape {shape}, but {len(data):,} bytes follow it."
        )
    return np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")


def read_safetensors(path: Path, request: Request) -> Rows:
    def get(key: str) -> np.ndarray:
        if not file.get_slice(key).get_dtype().startswith(("BF16", "F8")):
            return file.get_tensor(key)
        with safe_open(path, "pt") as tensors:  # NumPy lacks these types
            return as_array(tensors.get_tensor(key))

    damaged = refusing(f"{request.name} is a damaged safetensors file", SafetensorError)
    with damaged, safe_open(path, "np") as file:
        if packed.FORMAT in (file.metadata() or {}):
            release = packed.read_packed(path, request.name)
            return Rows(release.words, release.vectors())
        shapes = {key: tuple(file.get_slice(key).get_shape()) for key in file.keys()}  # noqa: SIM118
        return rows_of_arrays(shapes, get, request)


def read_pickle(path: Path, request: Request) -> Rows:
    with _unpickling(request, "is a pickle, as gensim's own files are"):
        from gensim.utils import SaveLoad, unpickle

        content = unpickle(str(path))
        if isinstance(content, SaveLoad):  # its large arrays are in files beside it
            content = type(content).load(str(path))
    return rows_of_object(content, request)


def read_checkpoint(path: Path, request: Request) -> Rows:
    with _unpickling(request, "is a PyTorch checkpoint, which is a pickle"):
        import torch

        content = torch.load(path, "cpu", weights_only=True)
    return rows_of_object(content, request)
