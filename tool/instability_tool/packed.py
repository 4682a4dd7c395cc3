"""The packed format: a safetensors file with `bits` bits an entry. The guide's embeddings page specifies it."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from instability.alignment import Frame, Recipe
from instability.errors import InputError
from instability.machine.files import replacing
from instability.quantization import FULL_PRECISION, checked_bits, decode

FORMAT, VERSION = "instability-packed", 2
_TENSORS = {1: ("codes", "words", "rotation"), 2: ("codes", "words", "rotation", "centre")}
_ROWS_AT_ONCE = 2**12


@dataclass(frozen=True)
class Packed:
    """`codes` (n, d) index the levels, or are float32 at 32 bits. `frame` took the source to their space."""

    words: list[str]
    codes: np.ndarray
    bits: int
    clip: float
    frame: Frame

    def vectors(self) -> np.ndarray:
        return self.codes if self.bits == FULL_PRECISION else decode(self.codes, self.bits, self.clip)


def _pack(codes: np.ndarray, bits: int) -> np.ndarray:
    if bits == FULL_PRECISION:
        return np.ascontiguousarray(codes, "<f4").view(np.uint8)
    digits = (codes[:, :, None] >> np.arange(bits, dtype=np.uint8)) & 1
    return np.packbits(digits.reshape(len(codes), -1), axis=1, bitorder="little")


def _unpack(rows: np.ndarray, dim: int, bits: int) -> np.ndarray:
    if bits == FULL_PRECISION:
        return rows.view("<f4")
    digits = np.unpackbits(rows, axis=1, count=dim * bits, bitorder="little").reshape(len(rows), dim, bits)
    return digits @ (1 << np.arange(bits)).astype(np.uint8 if bits <= 8 else np.uint16)


def _parts(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)


def _checksum(facts: dict, tensors: dict[str, np.ndarray]) -> int:
    """Version 1 covered only the tensors' bytes."""
    header = json.dumps({key: value for key, value in facts.items() if key != "crc32"}, sort_keys=True)
    checksum = zlib.crc32(header.encode()) if facts["version"] > 1 else 0
    for name in _TENSORS[facts["version"]]:
        checksum = zlib.crc32(tensors[name].data, checksum)
    return checksum


def write_packed(path: Path, packed: Packed) -> None:
    tensors = {
        "codes": np.concatenate([_pack(part, packed.bits) for part in _parts(packed.codes)]),
        "words": np.frombuffer(json.dumps(packed.words, separators=(",", ":")).encode(), np.uint8),
        "rotation": np.ascontiguousarray(packed.frame.rotation, "<f4"),
        "centre": np.ascontiguousarray(packed.frame.centre, "<f4"),
    }
    facts = {"version": VERSION, "dim": packed.codes.shape[1], "bits": packed.bits, "clip": packed.clip}
    facts |= asdict(packed.frame.recipe)
    # One key, because safetensors orders several at random, and equal releases should be equal files.
    content = save(tensors, {FORMAT: json.dumps(facts | {"crc32": _checksum(facts, tensors)})})
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def read_packed(path: Path, name: str) -> Packed:
    if not path.is_file():
        raise InputError(f"{name} is not a file.")
    try:
        with safe_open(path, "np") as file:
            facts = json.loads((file.metadata() or {})[FORMAT])
            version = facts["version"]
            if version <= VERSION:
                return _decoded(facts, {key: file.get_tensor(key) for key in _TENSORS[version]})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is damaged, or was not written by `instability choose`: {error}") from None
    raise InputError(f"{name} is in version {version} of the packed format, which needs a newer instability.")


def _decoded(facts: dict, tensors: dict[str, np.ndarray]) -> Packed:
    if _checksum(facts, tensors) != facts["crc32"]:
        raise ValueError("its checksum is wrong")
    dim, bits, clip = facts["dim"], checked_bits(facts["bits"]), float(facts["clip"])
    words, codes, rotation = json.loads(tensors["words"].tobytes()), tensors["codes"], tensors["rotation"]
    centre = tensors.get("centre", np.zeros(len(rotation), np.float32))
    if (
        codes.shape != (len(words), -(-dim * bits // 8))
        or rotation.shape != (*centre.shape, dim)
        or (codes.dtype, rotation.dtype, centre.dtype) != (np.uint8, np.float32, np.float32)
        or not 0 <= clip < np.inf
    ):
        raise ValueError("its header disagrees with its content")
    codes = np.concatenate([_unpack(part, dim, bits) for part in _parts(codes)])
    recipe = Recipe(**{key: facts.get(key, False) for key in asdict(Recipe())})
    return Packed([str(word) for word in words], codes, bits, clip, Frame(rotation, centre, recipe))
