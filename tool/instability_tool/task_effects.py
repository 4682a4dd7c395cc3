"""What the new embedding does to a user's task, down to the examples and the classes that flip."""

from typing import Any

import numpy as np

from instability.alignment import rotate
from instability.data.sentences import Task
from instability.models.scores import percent
from instability_tool.probes import Probe, paired_p, share
from instability_tool.sides import Shared, Side

_CASES = ("frozen", "aligned", "adapted", "retrained")


class Successors:
    """A model of the task on the old vectors, and the answers of those that could follow it."""

    def __init__(self, task: Task, shared: Shared, notes: list[str]) -> None:
        self.probe, self.classes = Probe(task, [shared.old, shared.new], notes), task.classes
        features = self.probe.features(shared.old)
        self._model = self.probe.fit(features)
        self.old = self.probe.predict(self._model, features)

    def answers(self, shared: Shared, case: str) -> np.ndarray:
        features = self.probe.features(shared.new)
        # As in the paper, a new model trains on aligned vectors, unless that would cost them dimensions.
        if case == "aligned" or (case == "retrained" and shared.old.dim == shared.new.dim):
            features = rotate(features, shared.rotation)
        elif case == "adapted":  # an example with no word on the new side stays at zero
            features = shared.adapter(features) * features.any(axis=1, keepdims=True)
        return (
            self.probe.retrained(features)
            if case == "retrained"
            else self.probe.predict(self._model, features)
        )

    def effects(self, shared: Shared, reseed: Side | None, notes: list[str]) -> dict[str, Any]:
        probe, old = self.probe, self.old
        cases = _CASES if shared.old.dim == shared.new.dim else _CASES[1:]
        predicted = {case: self.answers(shared, case) for case in cases}
        effects: dict[str, Any] = probe.facts() | {
            "old_accuracy": share(old == probe.labels),
            **{case: probe.scores(old, predicted[case]) if case in cases else None for case in _CASES},
            "reseed": None,
            "reseed_p": None,
            "examples": _flipped_examples(probe, self.classes, old, predicted),
            "classes": _classes(probe, self.classes, old, predicted),
        }
        if reseed:
            reseeded = self.answers(Shared(shared.old, reseed), "retrained")
            effects |= {
                "reseed": probe.scores(old, reseeded),
                "reseed_p": paired_p(old != predicted["retrained"], old != reseeded),
            }
        if effects["old_accuracy"]["low"] <= effects["majority_accuracy"]:
            notes.append(
                "The old model is not clearly better than always guessing one label, so its flips say little."
            )
        return effects


def _flipped_examples(
    probe: Probe, classes: list[str], old: np.ndarray, predicted: dict[str, np.ndarray]
) -> list[dict[str, str]]:
    """The test examples that flip in any case, with each model's answer."""
    answers = {"label": probe.labels, "old": old, **predicted}
    return [
        {"text": probe.texts[row], **{name: classes[labels[row]] for name, labels in answers.items()}}
        for row in np.flatnonzero(np.any([labels != old for labels in predicted.values()], axis=0))
    ]


def _classes(
    probe: Probe, classes: list[str], old: np.ndarray, predicted: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    """By true label, with the most flips after retraining first."""
    found: list[dict[str, Any]] = []
    for label in np.unique(probe.labels):
        own = probe.labels == label
        cases = {
            case: {"flips": int(np.sum(labels[own] != old[own])), "accuracy": percent(labels[own] == label)}
            for case, labels in predicted.items()
        }
        facts = {
            "label": classes[label],
            "examples": int(own.sum()),
            "old_accuracy": percent(old[own] == label),
        }
        found.append(facts | cases)
    return sorted(found, key=lambda entry: -entry["retrained"]["flips"])
