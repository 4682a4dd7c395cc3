"""What a gate goes by: a metric over the whole embedding, beside what unrelated vectors give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.errors import InputError
from instability.measures import MEASURES
from instability_tool.distances import SEED, marked_measures
from instability_tool.frozen import Frozen
from instability_tool.metrics import Metric
from instability_tool.search.cases import search_effects
from instability_tool.search.queries import Queries
from instability_tool.search.rules import Scoring, score_name
from instability_tool.sides import Shared, Side

if TYPE_CHECKING:
    from instability_tool.task_effects import Successors

# A task's scores vary much from one shuffle to the next, so the least of several counts.
_TASK_SHUFFLES = 3
_OTHER_DIMENSIONS = "the dimensions differ"


@dataclass(frozen=True)
class Finding:
    """`where` tells a metric's findings apart, if it has several."""

    value: float
    unrelated: float
    where: str = ""


@dataclass
class Evidence:
    """A `report` and what it was made from. What the report lacks is computed when a threshold asks for it."""

    report: Mapping[str, Any]
    frozen: Frozen
    reseed: Side | None
    anchors: list[Side]
    measured_words: list[str]
    successors: "Successors | None"
    queries: Queries | None
    scorings: list[Scoring]
    device: str | None

    @property
    def shared(self) -> Shared:
        return self.frozen.shared

    @cached_property
    def measurable(self) -> list[str]:
        """The shared words that the anchors and the new seed have too."""
        others = [side for side in (self.reseed, *self.anchors) if side]
        return [word for word in self.shared.words if all(word in side.index for side in others)]

    def findings(self, metric: Metric) -> list[Finding]:
        """Raises an `InputError` with the cause, if the metric is not defined here."""
        families = {
            "measures": self._measure,
            "frozen": self._frozen,
            "task": self._task,
            "search": self._search,
        }
        return families[metric.family](metric)

    @property
    def _on_the_sample(self) -> str:
        return f"on a sample of all the {self.shared.old.noun}s"

    def _sample(self, words: list[str]) -> list[str]:
        """As many of `words` as were measured, drawn from all of them. None, if none was left out."""
        if not 0 < len(self.measured_words) < len(words):
            return []
        rows = np.random.default_rng(SEED).choice(len(words), len(self.measured_words), replace=False)
        return [words[row] for row in np.sort(rows)]

    @cached_property
    def _sampled_measures(self) -> dict[str, dict[str, Any]]:
        if not (words := self._sample(self.measurable)):
            return {}
        alpha, k = (self.report["settings"][key] for key in ("alpha", "k"))
        return marked_measures(self.shared.old, self.shared.new, self.reseed, self.anchors, words, alpha, k)

    def _measure(self, metric: Metric) -> list[Finding]:
        if not self.measured_words:
            raise InputError("there are too few documents")
        distance, findings = MEASURES[metric.case].as_distance, []
        for where, measures in (("", self.report["measures"]), (self._on_the_sample, self._sampled_measures)):
            if found := measures.get(metric.case):
                if metric.quantity == "ratio" and found["ratio"] is None:
                    raise InputError("the noise floor is zero")
                unit = distance(found["reseed"]) if metric.quantity == "ratio" else 1
                findings.append(
                    Finding(distance(found["value"]) / unit, distance(found["unrelated"]) / unit, where)
                )
        return findings

    @cached_property
    def _shuffled(self) -> list[Shared]:
        return [self.shared.shuffled(seed) for seed in range(_TASK_SHUFFLES if self.successors else 1)]

    @cached_property
    def _unrelated_frozen(self) -> Frozen:
        return Frozen(self._shuffled[0], self.frozen.k)

    def _frozen(self, metric: Metric) -> list[Finding]:
        case, unrelated = metric.case, self._unrelated_frozen
        if (found := self.report[case]) is None:
            raise InputError(_OTHER_DIMENSIONS)
        if metric.quantity == "flips":
            return [Finding(found["flips"], unrelated.flips(case))]
        first = self.measured_words or self.shared.words
        findings = [Finding(100 - found["recall"], 100 - unrelated.recalls([case], first)[case])]
        if words := self._sample(self.shared.words):
            value, control = (100 - each.recalls([case], words)[case] for each in (self.frozen, unrelated))
            findings.append(Finding(value, control, self._on_the_sample))
        return findings

    def _task(self, metric: Metric) -> list[Finding]:
        task, models = self.report["task"], self.successors
        if models is None or task[metric.case] is None:
            raise InputError(_OTHER_DIMENSIONS)

        def value(scores: Mapping[str, Any]) -> float:
            if metric.quantity == "accuracy_loss":
                return task["old_accuracy"]["value"] - scores["accuracy"]["value"]
            return scores[metric.quantity]["value"]

        controls = (
            models.probe.scores(models.old, models.answers(pair, metric.case)) for pair in self._shuffled
        )
        return [Finding(value(task[metric.case]), min(map(value, controls)))]

    def _search(self, metric: Metric) -> list[Finding]:
        """By the worse of the scores that are in doubt."""
        if self.queries is None or self.report["search"][metric.case] is None:
            raise InputError(_OTHER_DIMENSIONS)
        if metric.quantity != "overlap_loss" and not self.queries.qrels:
            raise InputError("it needs --qrels")

        def value(search: Mapping[str, Any]) -> float:
            if metric.quantity == "overlap_loss":
                return 1 - search[metric.case]["overlap"]
            return 0 - search[metric.case][metric.quantity.replace("_loss", "_change")]["value"]

        # Each query gets the new vector of another, as each document does.
        old, new = self.queries.sides
        order = np.random.default_rng(SEED).permutation(len(new.words))
        dealt = new.vectors[np.roll(order, 1)[np.argsort(order)]]
        unrelated = self._shuffled[0], replace(self.queries, sides=[old, replace(new, vectors=dealt)])
        findings = []
        for key, scoring in zip(("search", "search_by_dot"), self.scorings, strict=False):
            control, _ = search_effects(
                *unrelated, self.shared.adapter, scoring, self.frozen.k, self.device, [metric.case]
            )
            where = f"by {score_name(scoring)}" if len(self.scorings) > 1 else ""
            findings.append(Finding(value(self.report[key]), value(control), where))
        worse = max(findings, key=lambda finding: finding.value)
        return [replace(worse, unrelated=max(finding.unrelated for finding in findings))]
