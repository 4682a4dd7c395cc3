"""`--fail-above METRIC=VALUE`: thresholds on a comparison. Every metric here grows with the change."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from instability.errors import InputError, nearest
from instability.measures import MEASURES

_DISTANCES = {name.replace("_overlap", "_distance"): name for name in MEASURES}
# Where each metric is in the report. The two overlaps and the recalls are turned into distances.
_PLACES = {
    **{metric: ("measures", name, "value") for metric, name in _DISTANCES.items()},
    **{f"{metric}_ratio": ("measures", name, "ratio") for metric, name in _DISTANCES.items()},
    **{f"{case}_flips": (case, "flips") for case in ("frozen", "aligned")},
    **{f"{case}_misses": (case, "recall") for case in ("frozen", "aligned")},
    **{
        f"{case}_{score}": ("task", case, score, "value")
        for case in ("frozen", "aligned", "retrained")
        for score in ("disagreement", "negative_flips")
    },
    "removed_words": ("words", "removed"),
}


def parse_thresholds(settings: Sequence[str], has_task: bool, has_reseed: bool) -> list[tuple[str, float]]:
    thresholds = []
    for setting in settings:
        metric, _, text = (part.strip() for part in setting.partition("="))
        if metric in MEASURES and metric not in _PLACES:
            distance = metric.replace("_overlap", "_distance")
            raise InputError(
                f"A high {metric} is stable. Set a threshold on {distance}, which is 1 − {metric}."
            )
        if metric not in _PLACES:
            raise InputError(
                f"There is no metric {metric!r}. The nearest is {nearest(metric, _PLACES)!r}; "
                f"all: {', '.join(_PLACES)}."
            )
        try:
            limit = float(text)
        except ValueError:
            limit = math.nan
        if not 0 <= limit < math.inf:
            raise InputError(f"--fail-above takes METRIC=VALUE with a number of at least 0, not {setting!r}.")
        if _PLACES[metric][0] == "task" and not has_task:
            raise InputError(f"{metric} needs --task.")
        if _PLACES[metric][-1] == "ratio" and not has_reseed:
            raise InputError(f"{metric} needs --reseed.")
        thresholds.append((metric, limit))
    return thresholds


def _value(report: Mapping[str, Any], metric: str) -> float:
    found: Any = report
    for key in _PLACES[metric]:
        found = found[key]
        if found is None:
            cause = "the noise floor is zero" if key == "ratio" else "the dimensions differ"
            raise InputError(f"{metric} is not defined here, because {cause}.")
    if metric in _DISTANCES:
        return MEASURES[_DISTANCES[metric]].as_distance(found)
    return len(found) if isinstance(found, list) else 100 - found if metric.endswith("_misses") else found


def check_thresholds(
    report: Mapping[str, Any], thresholds: Sequence[tuple[str, float]]
) -> list[dict[str, Any]]:
    found = [(metric, limit, _value(report, metric)) for metric, limit in thresholds]
    return [
        {"metric": m, "limit": limit, "value": value, "crossed": value > limit} for m, limit, value in found
    ]
