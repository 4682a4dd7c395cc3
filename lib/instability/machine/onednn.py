"""Float32 products by oneDNN, which comes with torch. It uses AVX-512 where BLAS often does not, at twice the speed."""

from collections.abc import Callable
from typing import Any

import numpy as np

Product = Callable[[Any, Any], Any]


def has_onednn() -> bool:
    import torch

    return torch.backends.mkldnn.is_available()


def beats_numpy() -> bool:
    """Without AVX-512 it is the slower of the two, and not worth importing torch for."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"].get("found", ())
    return not {"X86_V4", "AVX512_SKX"}.isdisjoint(extensions) and has_onednn()


def linear(x: Any, weight: Any, bias: Any = None) -> Any:
    """`x @ weight.T + bias`, for tensors on the CPU."""
    import torch

    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T`, for writable float32 arrays."""
    import torch

    return linear(torch.as_tensor(a, device="cpu"), torch.as_tensor(b, device="cpu")).numpy()


def quickest_product(is_large: bool) -> Product:
    """A way to `a @ b.T`. `is_large` says that the work repays importing torch; if not, tensors will do too."""
    return product if is_large and beats_numpy() else lambda a, b: a @ b.T
