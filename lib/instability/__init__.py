"""Measure how much a retrained embedding will change the models built on it.

The names in `__all__` are the public interface. Importing them loads NumPy and nothing heavier.
"""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from instability.adapter import Adapter, fit_adapter, load_adapter
from instability.alignment import align
from instability.embedding import Embedding
from instability.errors import InputError
from instability.measures.displacement import semantic_displacement
from instability.measures.eigenspace import eigenspace_instability
from instability.measures.knn import knn_overlap
from instability.measures.overlap import eigenspace_overlap
from instability.measures.pip import pip_loss
from instability.quantization import best_clip, quantize

if TYPE_CHECKING:
    from instability_sections.study import WholeStudy
    from instability_tool.choice import choose
    from instability_tool.comparison import compare
    from instability_tool.loading import load
    from instability_tool.release.making import release
    from instability_tool.saving import save

# The tool imports this package, so its names are loaded when they are first used.
_TOOL_MODULES = {
    "choose": "choice",
    "compare": "comparison",
    "load": "loading",
    "release": "release.making",
    "save": "saving",
}

__all__ = [
    "Adapter",
    "Embedding",
    "InputError",
    "align",
    "best_clip",
    "choose",
    "compare",
    "eigenspace_instability",
    "eigenspace_overlap",
    "fit_adapter",
    "knn_overlap",
    "load",
    "load_adapter",
    "open_study",
    "pip_loss",
    "quantize",
    "release",
    "save",
    "semantic_displacement",
]


def __getattr__(name: str) -> Any:
    if name not in _TOOL_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"instability_tool.{_TOOL_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def open_study(profile: "str | PathLike[str]" = "quick", **parameters: Any) -> "WholeStudy":
    """The study of a profile ("quick", "reference", "paper") or of a params file, with any `parameters` changed.

    It trains nothing yet. Ask it for a `pair` of embeddings, two models' `predictions`, the `score` of a measure,
    or an experiment's `table`.
    """
    from instability_sections.contents import load_params
    from instability_sections.study import WholeStudy

    return WholeStudy(load_params(str(profile), parameters))
