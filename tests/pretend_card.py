"""A GPU for machines with none: the CPU does the arithmetic, and CUDA's rules on mixing devices are enforced.

A tensor is on the card if its storage has a tag. It knows nothing of CUDA's speed, rounding, memory or missing kernels.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# These take their indices from the host too.
_INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")
_ATTRIBUTES = {"device": torch.device("cuda", 0), "is_cuda": True, "is_cpu": False}


class WrongDevice(BaseException):
    """No `Exception`, so that no fallback in the code under test can hide it."""


def _tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _is_on_card(tensor):
    return getattr(tensor.untyped_storage(), "on_card", False)


def _kind(value):
    """ "cuda" or "cpu" for what names a device."""
    name = str(value).partition(":")[0] if isinstance(value, str | torch.device) else None
    return name if name in ("cuda", "cpu") else None


class _Kernels(TorchDispatchMode):
    """Sees each kernel, also those of a backward pass."""

    def __init__(self):
        super().__init__()
        self.launched = 0
        # torch's own functions make their scratch tensors where their arguments are.
        self.is_within_card_call = False

    def __torch_dispatch__(self, kernel, types, arguments=(), keywords=None):
        name, given = kernel.overloadpacket.__name__, _tensors((arguments, keywords))
        uses_card = any(map(_is_on_card, given)) if given else self.is_within_card_call
        if name == "copy_" or not uses_card:
            return kernel(*arguments, **keywords or {})
        bound = _tensors((arguments[0], arguments[2:])) if name in _INDEXING else given
        if any(tensor.ndim and not _is_on_card(tensor) for tensor in bound):
            raise WrongDevice(f"{name} got tensors from the card and from the host")
        self.launched += 1
        result = kernel(*arguments, **keywords or {})
        for tensor in _tensors(result):
            tensor.untyped_storage().on_card = True
        return result


class _Calls(TorchFunctionMode):
    """Sees what Python asks for, and gives torch the CPU wherever that names the card."""

    def __init__(self, kernels):
        super().__init__()
        self.kernels = kernels

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, keywords = getattr(function, "__name__", ""), keywords or {}
        has_card = any(map(_is_on_card, _tensors((arguments, keywords))))
        if has_card and name == "__get__" and function.__self__.__name__ in _ATTRIBUTES:
            return _ATTRIBUTES[function.__self__.__name__]
        if has_card and name in ("numpy", "__array__"):
            raise WrongDevice("NumPy got a tensor from the card")
        wanted = "cpu" if name == "cpu" else _kind(keywords.get("device"))
        if wanted and "device" in keywords:
            keywords = keywords | {"device": "cpu"}
        elif name == "to" and arguments[1:] and (wanted := _kind(arguments[1])):
            arguments = (arguments[0], "cpu", *arguments[2:])
        self.kernels.is_within_card_call = has_card
        try:
            result = function(*arguments, **keywords)
        finally:
            self.kernels.is_within_card_call = False
        if wanted and isinstance(result, torch.Tensor) and _is_on_card(result) != (wanted == "cuda"):
            result = result.clone()
            result.untyped_storage().on_card = wanted == "cuda"
        return result


@contextmanager
def pretend_card():
    """Within it, "cuda" is there. What it yields counts the kernels `launched` on the card."""
    kernels = _Kernels()
    with _Calls(kernels), kernels:
        yield kernels
