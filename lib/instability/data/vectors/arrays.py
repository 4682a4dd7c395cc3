"""NumPy's, safetensors' and gensim's files."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy
from safetensors import SafetensorError, safe_open

from instability.data import packed
from instability.data.vectors.columns import pick_part
from instability.data.vectors.content import Content, check_dimension
from instability.data.vectors.rows import Rows, as_words
from instability.errors import InputError

_ID_NAMES = ("words", "ids", "keys", "vocab", "vocabulary", "tokens", "items", "item_ids", "index_to_key")


def _require_pickle(allowed: bool, name: str, what: str) -> None:
    if not allowed:
        raise InputError(
            f"{name} {what}, and unpickling can run any code. "
            "If you trust the file, pass --allow-pickle (in Python, allow_pickle=True)."
        )


def read_npy(content: Content, allow_pickle: bool) -> np.ndarray:
    start = io.BytesIO(content.head)
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(start)[0] == 1 else npy.read_array_header_2_0
        )
        shape, by_column, dtype = read_header(start)
    except Exception as error:  # NumPy parses the header as Python
        raise InputError(f"{content.name} is a damaged .npy file: {error}") from None
    if dtype.hasobject:
        _require_pickle(allow_pickle, content.name, "holds pickled Python objects")
        return np.load(io.BytesIO(content.whole()), allow_pickle=True)
    if len(shape) == 2:
        check_dimension(shape[1], content.name)
    data = memoryview(content.whole())[start.tell() :]
    if len(data) != math.prod(shape) * dtype.itemsize or min(shape, default=0) < 0 or not dtype.itemsize:
        raise InputError(
            f"{content.name}: the header says {dtype} of shape {shape}, but {len(data):,} bytes follow it."
        )
    return np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")


def rows_of_arrays(shapes: Mapping[str, tuple], get: Any, name: str, part: str) -> Rows:
    """The one matrix among named arrays, and the ids beside it. `get(key)` gives an array."""
    matrix = pick_part([key for key, shape in shapes.items() if len(shape) == 2], part, name, "matrix")
    check_dimension(shapes[matrix][1], name)
    lists = [key for key, shape in shapes.items() if len(shape) == 1]
    fitting = [key for key in lists if shapes[key][0] == shapes[matrix][0]]
    # Under another name only text is taken for ids: numbers may be counts, labels or biases.
    ids = [key for key in lists if key.lower() in _ID_NAMES] or [
        k for k in fitting if get(k).dtype.kind in "USO"
    ]
    notes = [f"the ids are those of the array {ids[0]!r}."] if len(ids) > 1 else []
    return Rows(as_words(get(ids[0]), name, notes) if ids else None, get(matrix), notes)


def read_safetensors(content: Content, part: str) -> Rows:
    try:
        with content.as_file() as path, safe_open(path, "np") as file:
            if packed.FORMAT in (file.metadata() or {}):
                release = packed.read_packed(path, content.name)
                return Rows(release.words, release.vectors())

            def get(key: str) -> np.ndarray:
                if not file.get_slice(key).get_dtype().startswith(("BF16", "F8")):
                    return file.get_tensor(key)
                with safe_open(path, "pt") as tensors:  # NumPy lacks these types
                    return tensors.get_tensor(key).float().numpy()

            shapes = {key: tuple(file.get_slice(key).get_shape()) for key in file.keys()}  # noqa: SIM118
            return rows_of_arrays(shapes, get, content.name, part)
    except SafetensorError as error:
        raise InputError(f"{content.name} is a damaged safetensors file: {error}") from None


def read_gensim(content: Content, allow_pickle: bool) -> Rows:
    _require_pickle(allow_pickle, content.name, "is a pickle, as gensim's own files are")
    from gensim.utils import SaveLoad

    try:
        if content.path.suffix in (".gz", ".bz2"):  # gensim finds its large arrays by this name
            model = SaveLoad.load(str(content.path))
        else:
            with content.as_file() as path:
                model = SaveLoad.load(str(path))
        return rows_of_gensim(model, content.name)
    except Exception as error:  # unpickling raises anything
        raise InputError(f"{content.name} cannot be read as a gensim model or its vectors: {error}") from None


def rows_of_gensim(model: Any, name: str) -> Rows:
    vectors = getattr(model, "wv", model)
    return Rows(
        as_words(vectors.index_to_key, name, []), np.array(vectors.vectors[: len(vectors.index_to_key)])
    )
