"""Scores each dimension and precision for stability and for quality, and sorts them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.alignment import rotate
from instability.errors import InputError
from instability.measures.eigenspace import prepare_anchors
from instability.measures.knn import overlap_curve
from instability.measures.pair import Pair
from instability.practice.distances import QUERIES, SEED, SIGNIFICANT, five_measures
from instability.practice.inputs import Side
from instability.practice.sizes import Sized
from instability.quantization import quantize

if TYPE_CHECKING:
    from instability.practice.probes import Probe

PRECISIONS = (1, 2, 4, 8, 16, 32)
# With no task, a size is of poor quality if its fidelity is below this share of the best.
LEAST_FIDELITY_SHARE = 0.75


def rank_sizes(
    sizes: Sequence[Sized],
    widest: Sequence[Side],
    words: list[str],
    budget: int,
    also: tuple[int, int] | None,
    probe: "Probe | None",
    alpha: float,
    k: int,
) -> list[dict[str, Any]]:
    """The most stable first. The `widest` pair gives the anchors, and `also` is one more (dimension, bits)."""
    full = [side.of(words) for side in widest]
    anchors, candidates, predictions = prepare_anchors(full), [], []
    for sized in sizes:
        precisions = {bits for bits in PRECISIONS if bits * sized.dim <= budget}
        precisions |= {also[1]} if also and also[0] == sized.dim else set()
        x = rotate(sized.shared.old.of(words), sized.to_old)
        y = rotate(sized.shared.new.of(words), sized.to_new)
        for bits, clip in sized.clips(sorted(precisions)).items():
            rounded = quantize(y, bits, clip)
            candidates.append(
                {
                    "dim": sized.dim,
                    "bits": bits,
                    "memory": sized.dim * bits,
                    "measures": five_measures(Pair(quantize(x, bits, clip), rounded), anchors, alpha, k),
                    "fidelity": 100 * float(overlap_curve(Pair(full[1], rounded), k, QUERIES, SEED)[-1]),
                    "task": None,
                }
            )
            if probe:
                predictions.append(_predictions(probe, sized, bits, clip))
    return _by_task(candidates, predictions, probe) if probe else _by_measure(candidates)


def _by_measure(candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    least = LEAST_FIDELITY_SHARE * max(candidate["fidelity"] for candidate in candidates)
    return sorted(
        (candidate | {"poor": candidate["fidelity"] < least} for candidate in candidates),
        key=lambda c: (c["measures"]["eigenspace_instability"], -c["fidelity"], c["memory"]),
    )


def _by_task(
    candidates: list[dict], predictions: list[list[np.ndarray]], probe: "Probe"
) -> list[dict[str, Any]]:
    from instability.practice.probes import paired_p

    flips = [old != new for old, new in predictions]
    right = [new == probe.labels for _, new in predictions]
    order = sorted(
        range(len(flips)), key=lambda i: (flips[i].sum(), -right[i].sum(), candidates[i]["memory"])
    )
    most_right = max(right, key=np.sum)
    return [
        candidates[i]
        | {
            "task": {**probe.scores(*predictions[i]), "p": paired_p(flips[i], flips[order[0]])},
            "poor": paired_p(right[i], most_right) < SIGNIFICANT,
        }
        for i in order
    ]


def _predictions(probe: "Probe", sized: Sized, bits: int, clip: float) -> list[np.ndarray]:
    predictions = []
    for side, by in ((sized.shared.old, sized.to_old), (sized.shared.new, sized.to_new)):
        bags = probe.bags(side)
        if not len(bags.rows):
            raise InputError(f"No word or id of the task is in {side.name}.")
        vectors = quantize(rotate(side.vectors[bags.rows], by), bits, clip)
        predictions.append(probe.retrained(bags.means(vectors)))
    return predictions
