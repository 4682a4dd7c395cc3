"""Scores each size for stability and for quality, and sorts them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.alignment import Frame
from instability.data.splits import TEST, TRAIN, VALID
from instability.errors import InputError
from instability.measures.eigenspace import prepare_anchors
from instability.measures.knn import overlap_between
from instability.measures.pair import Matrix, Pair
from instability.quantization import quantize
from instability_tool.distances import QUERIES, SEED, SIGNIFICANT, five_measures
from instability_tool.sides import Side
from instability_tool.sizes import Size

if TYPE_CHECKING:
    from instability_tool.probes import Probe

# A size is faithful from this share of the best fidelity.
LEAST_FIDELITY_SHARE = 0.75
# One that is not must be shown to lose no more than this many points of accuracy.
MOST_ACCURACY_LOSS = 3
Candidates = dict[Size, dict[str, Any]]


def with_measures(
    sizes: Sequence[Size], widest: Sequence[Side], words: list[str], alpha: float, k: int, with_fidelity: bool
) -> Candidates:
    """Each size's measures, with the `widest` pair as the anchors. With no `words` there are none."""
    candidates: Candidates = {
        size: {
            "dim": size.dim,
            "bits": size.bits,
            "memory": size.dim * size.bits,
            "measures": {},
            "task": None,
        }
        for size in sizes
    }
    if not words:
        return candidates
    full = [side.of(words) for side in widest]
    anchors, newest = prepare_anchors(full), Matrix(full[1], widest[1].name)

    @lru_cache(2)  # a dimension's precisions come in a row
    def framed(side: Side, frame: Frame) -> np.ndarray:
        return frame(side.of(words))

    def rounded(size: Size, age: str) -> np.ndarray:
        side, frame, clip = size.side(age)
        if size.stored:
            return size.rounded(age, side.rows(words))
        return quantize(framed(side, frame), size.bits, clip)

    for size, candidate in candidates.items():
        pair = Pair(rounded(size, "old"), rounded(size, "new"))
        candidate["measures"] = five_measures(pair, anchors, alpha, k)
        if with_fidelity:
            candidate["fidelity"] = 100 * float(overlap_between(newest, pair.y, k, QUERIES, SEED)[-1])
    return candidates


def _faithful(candidates: Candidates) -> set[Size]:
    least = LEAST_FIDELITY_SHARE * max(candidate["fidelity"] for candidate in candidates.values())
    return {size for size, candidate in candidates.items() if candidate["fidelity"] >= least}


def ranked_by_measure(candidates: Candidates) -> Candidates:
    faithful = _faithful(candidates)

    def place(size: Size) -> tuple:
        found = candidates[size]
        return found["measures"]["eigenspace_instability"], -found["fidelity"], found["memory"]

    return {size: candidates[size] | {"poor": size not in faithful} for size in sorted(candidates, key=place)}


def ranked_by_task(candidates: Candidates, probe: "Probe") -> Candidates:
    """The order and "poor" come from the validation split, and the scores that are shown from the test split."""
    from instability_tool.probes import paired_p, share

    rates, validation, test = {}, {}, {}
    for size in candidates:
        rates[size], validation[size], test[size] = _predictions(probe, size)
    flips = {size: old != new for size, (old, new) in validation.items()}
    right = {size: new == probe.labels_of(VALID) for size, (_, new) in validation.items()}
    order = sorted(candidates, key=lambda size: (flips[size].sum(), -right[size].sum(), size.dim * size.bits))
    sound = _sound(candidates, {size: new for size, (_, new) in validation.items()}, probe)
    first_flips = np.not_equal(*test[order[0]])
    return {
        size: candidates[size]
        | {
            "task": {**probe.scores(*test[size]), "p": paired_p(np.not_equal(*test[size]), first_flips)},
            "validation": {"disagreement": share(flips[size]), "accuracy": share(right[size])},
            "rate": rates[size],
            "poor": size not in sound,
        }
        for size in order
    }


def _sound(candidates: Candidates, answers: dict[Size, np.ndarray], probe: "Probe") -> set[Size]:
    """A model that guesses never disagrees, and on few examples none is clearly worse. So a size needs evidence."""
    from instability_tool.probes import paired_gain, paired_p

    labels = probe.labels_of(VALID)
    right = {size: answers[size] == labels for size in candidates}
    guessed = labels == np.bincount(probe.labels_of(TRAIN)).argmax()
    learnt = {size for size in candidates if np.ptp(answers[size]) and right[size].sum() > guessed.sum()}
    clearly = {size for size in learnt if paired_p(right[size], guessed) < SIGNIFICANT}
    # The standard is picked without the labels, since the most accurate of many is partly lucky.
    standard = right[max(candidates, key=lambda size: candidates[size]["fidelity"])]
    most_right, faithful = max(right.values(), key=np.sum), _faithful(candidates)
    return {
        size
        for size in clearly or learnt
        if paired_p(right[size], most_right) >= SIGNIFICANT
        and (
            size in faithful
            or (size in clearly and paired_gain(right[size], standard)["low"] > -MOST_ACCURACY_LOSS)
        )
    }


def _predictions(probe: "Probe", size: Size) -> tuple[float | None, list[np.ndarray], list[np.ndarray]]:
    """The size's own learning rate, and both models' answers on the validation split and on the test split."""
    model, rates, validation, test = None, [], [], []
    for age in ("old", "new"):
        side = size.side(age)[0]
        bags = probe.bags(side)
        if not len(bags.rows):
            raise InputError(f"No word or id of the task is in {side.name}.")
        features = bags.means(size.rounded(age, bags.rows))
        model = probe.model.fit(features, probe.task, model)
        rates.append(model.rate)
        validation.append(probe.predict(model, features, VALID))
        test.append(probe.predict(model, features, TEST))
    return rates[0], validation, test
