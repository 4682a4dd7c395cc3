"""The rule for gates: a threshold passes only if it was able to fail."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from instability.errors import InputError
from instability_tool.comparison_text import large_means
from instability_tool.distances import is_blind
from instability_tool.evidence import Evidence, Finding
from instability_tool.metrics import METRICS, Metric
from instability_tool.sides import Shared

# With a larger share of the words or the queries unseen, what was measured is another embedding.
_MOST_UNSEEN = 0.2
_LEAST_KNOWN_OF_A_TASK = 0.5
# Lengths that change by less than this share, beyond a common factor, are kept.
_LEAST_STRETCH = 0.05


def judge_thresholds(evidence: Evidence, thresholds: Mapping[str, float]) -> list[dict[str, Any]]:
    """For each, whether it is `crossed`, or else `void`, with the cause as its `warning`."""
    return [
        {"metric": name, "limit": float(limit)}
        | _verdict(evidence, METRICS[name], float(limit), allows_removal="removed_words" in thresholds)
        for name, limit in thresholds.items()
    ]


def _verdict(evidence: Evidence, metric: Metric, limit: float, allows_removal: bool) -> dict[str, Any]:
    verdict = {
        "value": None,
        "unrelated": None,
        "where": "",
        "crossed": False,
        "void": False,
        "warning": None,
    }
    if metric.family == "words":
        removed = len(evidence.report["words"]["removed"])
        return verdict | {"value": removed, "crossed": removed > limit}
    try:
        findings = evidence.findings(metric)
    except InputError as cause:
        warning = f"It is not defined here, because {str(cause).rstrip('.')}."
        return verdict | {"void": True, "warning": warning}
    worst = max(findings, key=lambda finding: finding.value)
    if worst.value > limit:
        return verdict | vars(worst) | {"crossed": True}
    doubts = chain(
        _parts_unseen(evidence, metric, worst, limit, allows_removal),
        _no_power(evidence.report, metric, findings, limit),
        _lengths_unseen(evidence, metric),
    )
    doubt = next(doubts, None)
    return verdict | vars(worst) | {"void": doubt is not None, "warning": doubt}


def _parts_unseen(
    evidence: Evidence, metric: Metric, found: Finding, limit: float, allows_removal: bool
) -> Iterator[str]:
    """What a metric leaves out is taken to be unrelated. A task and a new index feel a removed word themselves."""
    shared, queries = evidence.shared, evidence.queries
    old, count, rows = len(shared.old.words), len(shared.words), f"{shared.old.noun}s"
    # Each gap has its share, whether the metric leaves it out, and its cause.
    gaps = []
    if not allows_removal and (metric.family != "search" or metric.case == "new"):
        cause = (
            f"{shared.new.name} lacks {old - count:,} of the {old:,} {rows} of {shared.old.name}. "
            "If that is meant, also set a threshold on removed_words."
        )
        gaps.append((1 - count / old, metric.family in ("measures", "frozen"), cause))
    if metric.family == "measures":
        lacking = count - len(evidence.measurable)
        gaps.append(
            (lacking / count, True, f"The anchors or the new seed lack {lacking:,} of the shared {rows}.")
        )
    if metric.case == "semantic_displacement":
        zeroed = sum(int(np.sum(x.any(axis=1) != y.any(axis=1))) for x, y in shared.blocks())
        gaps.append((zeroed / count, True, f"It leaves out {zeroed:,} {rows} that are zero on one side."))
    if metric.family == "search" and queries:
        asked = len(queries.ids) + queries.left_out
        cause = f"The new side lacks {queries.left_out:,} of the {asked:,} queries."
        gaps.append((queries.left_out / asked, True, cause))
    left_out = min(sum(share for share, is_left_out, _ in gaps if is_left_out), 1)
    at_worst = found.value + left_out * (found.unrelated - found.value)
    if gaps and (max(gaps)[0] > _MOST_UNSEEN or at_worst > limit):
        yield max(gaps)[2]
    known = evidence.successors.probe.known_share if evidence.successors else 1
    if metric.family == "task" and known < _LEAST_KNOWN_OF_A_TASK:
        yield f"Only {known:.0%} of the task's words or ids have a vector."


def _no_power(
    report: Mapping[str, Any], metric: Metric, findings: list[Finding], limit: float
) -> Iterator[str]:
    why = large_means(report)
    if (
        metric.family == "task"
        and report["task"]["old_accuracy"]["low"] <= report["task"]["majority_accuracy"]
    ):
        why = "The old model is not clearly better than always guessing one label."
    for found in findings:
        unrelated = f"{found.unrelated:.3g} {found.where}".strip()
        if is_blind(found.value, found.unrelated, metric.is_of_an_overlap):
            yield f"It cannot tell this pair from unrelated vectors, which give {unrelated}. {why}".strip()
        elif found.unrelated <= limit:
            yield f"Unrelated vectors, at {unrelated}, would pass too: set a lower limit. {why}".strip()
    if report["measures"] and all(found["blind"] for found in report["measures"].values()):
        yield "No measure can tell this pair from unrelated vectors."


def _lengths_unseen(evidence: Evidence, metric: Metric) -> Iterator[str]:
    old, new = evidence.shared.old, evidence.shared.new
    if not metric.sees_only_angles or all(side.score == "cosine" for side in (old, new)):
        return
    stretch = _stretch(evidence.shared)
    turn = np.mean(np.arccos(1 - evidence.frozen.distances("aligned")))
    if stretch > _LEAST_STRETCH and (stretch > turn or old.has_uneven_lengths != new.has_uneven_lengths):
        yield (
            f"It sees only angles, and the vectors' lengths changed unevenly, by about {stretch:.0%}. If you serve by "
            "cosine, give --score cosine. If not, set a threshold on search, a task or pip_loss."
        )


def _stretch(shared: Shared) -> float:
    """How much a vector's length changes, on average and in logarithms, beyond a common factor."""
    lengths = np.hstack([[np.linalg.norm(side, axis=1) for side in pair] for pair in shared.blocks()])
    old, new = np.log(lengths[:, lengths.all(axis=0)])
    return float(np.mean(np.abs(new - old - np.median(new - old)))) if len(old) else 0.0
