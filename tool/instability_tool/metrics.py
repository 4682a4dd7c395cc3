"""The metrics that a threshold can be set on. Every one grows with the change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from instability.errors import InputError, closest_name
from instability.measures import MEASURES


@dataclass(frozen=True)
class Metric:
    """`family` is the part of the report that it comes from, and `case` the measure or the line there."""

    family: str
    case: str
    quantity: str

    @property
    def is_of_an_overlap(self) -> bool:
        return self.case.endswith("_overlap") or self.quantity in ("misses", "overlap_loss")

    @property
    def sees_only_angles(self) -> bool:
        return self.family == "frozen" or self.case in ("knn_overlap", "semantic_displacement")


def _family(family: str, cases: Sequence[str], quantities: Sequence[str]) -> dict[str, Metric]:
    return {f"{case}_{quantity}": Metric(family, case, quantity) for case in cases for quantity in quantities}


_DISTANCES = {name.replace("_overlap", "_distance"): name for name in MEASURES}
_FROZEN = ("frozen", "aligned", "adapted")
METRICS = {
    **{metric: Metric("measures", name, "value") for metric, name in _DISTANCES.items()},
    **{f"{metric}_ratio": Metric("measures", name, "ratio") for metric, name in _DISTANCES.items()},
    **_family("frozen", _FROZEN, ("flips", "misses")),
    **_family("task", (*_FROZEN, "retrained"), ("disagreement", "negative_flips", "accuracy_loss")),
    **_family("search", ("new", "mixed", "adapted"), ("overlap_loss", "ndcg_loss", "recall_loss")),
    **_family("words", ("removed",), ("words",)),
}


def parse_thresholds(settings: Sequence[str]) -> dict[str, float]:
    """From `METRIC=VALUE`. Of two limits on one metric, the lower holds."""
    thresholds: dict[str, float] = {}
    for setting in settings:
        name, _, text = (part.strip() for part in setting.partition("="))
        try:
            limit = float(text)
        except ValueError:
            limit = math.nan
        if not 0 <= limit < math.inf:
            raise InputError(f"--fail-above takes METRIC=VALUE with a number of at least 0, not {setting!r}.")
        thresholds[name] = min(limit, thresholds.get(name, limit))
    return thresholds


def check_thresholds(thresholds: Any, has_task: bool, has_reseed: bool, has_queries: bool) -> None:
    """Refuses, before any work, a threshold that could not be judged."""
    if not isinstance(thresholds, Mapping) or not all(
        isinstance(limit, Real) and 0 <= float(limit) < math.inf for limit in thresholds.values()
    ):
        raise InputError("fail_above must be a dict from metrics to numbers of at least 0.")
    for name, limit in thresholds.items():
        if name in MEASURES and name not in METRICS:
            distance = name.replace("_overlap", "_distance")
            raise InputError(f"A high {name} is stable. Set a threshold on {distance}, which is 1 − {name}.")
        if name not in METRICS:
            raise InputError(
                f"There is no metric {name!r}. The nearest is {closest_name(name, METRICS)!r}; "
                f"all: {', '.join(METRICS)}."
            )
        metric = METRICS[name]
        if metric.family == "task" and not has_task:
            raise InputError(f"{name} needs --task.")
        if metric.quantity == "ratio" and not has_reseed:
            raise InputError(f"{name} needs --reseed.")
        if metric.family == "search" and not has_queries:
            raise InputError(f"{name} needs --queries.")
        if metric.family == "search" and limit >= 1:
            raise InputError(f"{name} is a share from 0 to 1, so it could never be above {limit:g}.")
