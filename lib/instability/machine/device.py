"""Where tensors live. torch is imported only when a GPU may be there."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from instability.errors import InputError

# The time to load torch and open a card, and a margin: the guesses of `card_seconds` come from a fast card.
_OPENING_SECONDS, _MARGIN = 5, 1.5


class CardError(InputError):
    """A fault of the GPU and not of the work, which the CPU may still do."""


def check_device(name: str) -> None:
    """Refuses a device that is not there. "auto" always is, and looking for its card takes seconds."""
    if name != "auto":
        resolve_device(name)


def resolve_device(name: str, turn: int = 0) -> str:
    """ "cpu", or a card that `name` ("auto", "cpu", "cuda" or "cuda:N") means here. Each `turn` takes the next."""
    return next(working_cards(name, turn), "cpu")


def working_cards(name: str, turn: int = 0) -> Iterator[str]:
    """The GPUs that `name` allows and that run a kernel. Each is opened only when its turn comes."""
    if name == "cpu" or (name == "auto" and not _has_nvidia_driver()):
        return
    if not re.fullmatch(r"auto|cuda(:\d+)?", name):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    # cuBLAS reads this once, when it starts, and repeats its results only with it.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    import torch

    count, complaint = _card_count()
    cards = [f"cuda:{(turn + step) % count}" for step in range(count)]
    cards = [card for card in cards if ":" not in name or card == name]
    yield from (card for card in cards if not _fault_of(card))
    if all(map(_fault_of, cards)):
        cause = _fault_of(cards[0]) if cards else f"it finds {count} CUDA devices. {complaint}".strip()
        cause = f"torch {torch.__version__} cannot use it: {cause}"
        if name != "auto":
            raise CardError(f"device {name!r} is not there, or {cause} Set device to auto or cpu.")
        _say_once(f"Working on the CPU. There is an NVIDIA driver, but {cause}")


def allowed_on_a_card(card_seconds: float) -> float:
    return _OPENING_SECONDS + _MARGIN * card_seconds


def device_for(name: str, core_seconds: float, card_seconds: float, card_bytes: float = 0) -> str:
    """Where one piece of work runs. It takes `core_seconds` on one core, or `card_seconds` on a card.

    "auto" gives a card only if that should beat all the cores, and has `card_bytes` free.
    """
    if name != "auto":
        return resolve_device(name)
    if core_seconds / (os.cpu_count() or 1) <= allowed_on_a_card(card_seconds):
        return "cpu"
    roomy = (c for c in working_cards(name) if sys.modules["torch"].cuda.mem_get_info(c)[0] >= card_bytes)
    return next(roomy, "cpu")


@cache
def _say_once(note: str) -> None:
    print(note, file=sys.stderr)


@cache
def _card_count() -> tuple[int, str]:
    """With torch's complaint. Its own count is positive even with a driver that is too old."""
    import torch

    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return count, "".join(" ".join(str(complaint.message).split()) for complaint in complaints[:1])


@cache
def _fault_of(card: str) -> str:
    """torch calls a card available even if this build has no kernels for it, or its memory is full."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(2, 2, device=card)
            (square @ square).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0].rstrip(".") + "."
    return ""


def _has_nvidia_driver() -> bool:
    return Path("/proc/driver/nvidia").exists() or shutil.which("nvidia-smi") is not None


def make_torch_repeatable(seed: int = 0) -> None:
    """Call before torch trains anything: one thread, deterministic kernels, and a seeded generator."""
    import torch

    torch.set_num_threads(1)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.allow_tf32 = False
    torch.set_float32_matmul_precision("highest")
    torch.manual_seed(seed)


@contextmanager
def working_on(device: str) -> Iterator[None]:
    """For a worker's job. torch would open card 0 too, and keep the job's memory from the other workers."""
    if device == "cpu":
        yield
        return
    import torch

    torch.cuda.set_device(device)
    try:
        yield
    finally:
        with suppress(RuntimeError):  # a card's fault is raised again by each later call
            torch.cuda.empty_cache()


@contextmanager
def full_float32(device: str | None) -> Iterator[None]:
    """Products keep all their bits, though the caller has asked torch for TF32, bfloat16 or autocast."""
    if device is None:
        yield
        return
    import torch

    backends = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]  # type: ignore[attr-defined]
    callers = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.autocast(torch.device(device).type, enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, callers, strict=True):
            backend.fp32_precision = precision


def gpu_of(*values: Any) -> str | None:
    """The device of the first CUDA tensor among `values`."""
    return next((str(value.device) for value in values if getattr(value, "is_cuda", False)), None)


def to_device(array: Any, device: str | None) -> Any:
    """`array` as a tensor on `device`; None keeps it in NumPy."""
    if device is None:
        return to_numpy(array)
    import torch

    return array.to(device) if isinstance(array, torch.Tensor) else torch.tensor(array, device=device)


def to_numpy(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.detach().cpu().numpy()


def array_library(values: Any) -> Any:
    """NumPy for an array and torch for a tensor, for the functions that both spell alike."""
    return np if isinstance(values, np.ndarray) else sys.modules["torch"]
