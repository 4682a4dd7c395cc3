"""The five measures, each with its direction and invariances. Tests check every declaration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from instability.measures.displacement import displacement_of, semantic_displacement
from instability.measures.eigenspace import Anchors, eigenspace_instability, residuals
from instability.measures.knn import knn_overlap, overlap_curve
from instability.measures.overlap import eigenspace_overlap, overlap_of
from instability.measures.pair import Pair
from instability.measures.pip import pip_loss, pip_of


@dataclass(frozen=True)
class Measure:
    function: Callable[..., float]
    label: str
    higher_is_stable: bool
    # What may be done to one embedding without changing the value: rotation, scale, or any invertible map.
    blind_to: tuple[str, ...]

    @property
    def distance_label(self) -> str:
        return f"1 − {self.label}" if self.higher_is_stable else self.label

    @property
    def in_a_sentence(self) -> str:
        return self.label.lower() if self.label[1:].islower() else self.label

    def as_distance(self, value: Any) -> Any:
        """`value` turned so that 0 is stable and more is less stable."""
        return 1 - value if self.higher_is_stable else value


MEASURES = {
    measure.function.__name__: measure
    for measure in (
        Measure(eigenspace_instability, "Eigenspace instability", False, ("rotation", "scale", "linear map")),
        Measure(knn_overlap, "k-NN overlap", True, ("rotation", "scale")),
        Measure(semantic_displacement, "Semantic displacement", False, ("rotation", "scale")),
        Measure(pip_loss, "PIP loss", False, ("rotation",)),
        Measure(eigenspace_overlap, "Eigenspace overlap", True, ("rotation", "scale", "linear map")),
    )
}


def measure_all(
    pair: Pair, anchors: Anchors, largest_k: int, queries: int, seed: int
) -> dict[str, np.ndarray]:
    """All five measures in one pass. `residuals` and `strengths` give any α, `knn_curve` any k."""
    return {
        "residuals": residuals(pair, anchors),
        "strengths": anchors.strengths,
        "knn_curve": overlap_curve(pair, largest_k, queries, seed),
        "semantic_displacement": np.array(displacement_of(pair)),
        "pip_loss": np.array(pip_of(pair)),
        "eigenspace_overlap": np.array(overlap_of(pair)),
    }
