"""What the new embedding does to a user's task, down to the examples and the classes that flip."""

from typing import Any

import numpy as np

from instability.alignment import rotate
from instability.data.splits import TRAIN
from instability.models.scores import percent
from instability.remedies import distillation_targets
from instability_tool.classifiers import TaskWithModel
from instability_tool.probes import Probe, paired_gain, paired_p, share
from instability_tool.sides import Shared, Side

_CASES = ("frozen", "aligned", "adapted", "retrained", "distilled", "averaged")


def _is_aligned_to_retrain(shared: Shared) -> bool:
    """As in the paper, unless that would cost the new vectors dimensions, or their quantization."""
    return shared.old.dim == shared.new.dim and not shared.new.is_quantized


class Successors:
    """A model of the task on the old vectors, and the answers of those that could follow it."""

    def __init__(self, task: TaskWithModel, shared: Shared, notes: list[str]) -> None:
        self.probe = Probe(task, [shared.old, shared.new], notes)
        self._old_features = self.probe.features(shared.old)
        self.old = self.probe.predict(self.probe.original, self._old_features)

    def _features(self, shared: Shared, case: str) -> np.ndarray:
        features = self.probe.features(shared.new)
        if case == "aligned" or (case == "retrained" and _is_aligned_to_retrain(shared)):
            return rotate(features, shared.rotation)
        if case == "adapted":  # an example with no word on the new side stays at zero
            return shared.adapter(features) * features.any(axis=1, keepdims=True)
        return features

    def answers(self, shared: Shared, case: str) -> np.ndarray:
        """Of the old model on the new vectors, or of the "retrained" one."""
        features = self._features(shared, case)
        model = self.probe.fit(features) if case == "retrained" else self.probe.original
        return self.probe.predict(model, features)

    def _trained(self, shared: Shared) -> dict[str, np.ndarray]:
        """The retrained model's answers, and those of the two remedies where the model allows them."""
        probe, old, features = self.probe, self.probe.original, self._features(shared, "retrained")
        new = probe.fit(features)
        answers = {"retrained": probe.predict(new, features)}
        if old.probabilities and new.probabilities:
            taught = old.probabilities(probe.rows(self._old_features, TRAIN))
            targets = distillation_targets(probe.labels_of(TRAIN), taught)
            if distilled := probe.model.fit_like(new, features, probe.task, targets):
                answers["distilled"] = probe.predict(distilled, features)
            both = old.probabilities(probe.rows(self._old_features)) + new.probabilities(probe.rows(features))
            answers["averaged"] = both.argmax(axis=1)
        return answers

    def _scores(self, new: np.ndarray) -> dict[str, Any]:
        was_right, is_right = self.old == self.probe.labels, new == self.probe.labels
        return self.probe.scores(self.old, new) | {
            "accuracy_change": paired_gain(is_right, was_right),
            "fixed": int(np.sum(is_right & ~was_right)),
            "broken": int(np.sum(was_right & ~is_right)),
        }

    def effects(self, shared: Shared, reseed: Side | None, notes: list[str]) -> dict[str, Any]:
        probe, old = self.probe, self.old
        predicted = {case: self.answers(shared, case) for case in shared.frozen_cases} | self._trained(shared)
        reseeded = None if reseed is None else self.answers(Shared(shared.old, reseed), "retrained")
        effects: dict[str, Any] = probe.facts(probe.original.rate) | {
            "old_accuracy": share(old == probe.labels),
            "retrained_on_aligned": _is_aligned_to_retrain(shared),
            **{case: self._scores(predicted[case]) if case in predicted else None for case in _CASES},
            "reseed": None if reseeded is None else self._scores(reseeded),
            "reseed_p": None
            if reseeded is None
            else paired_p(old != predicted["retrained"], old != reseeded),
            "examples": _flipped_examples(probe, old, predicted),
            "classes": _classes(probe, old, predicted),
        }
        if effects["old_accuracy"]["low"] <= effects["majority_accuracy"]:
            notes.append(
                "The old model is not clearly better than always guessing one label, so its flips say little."
            )
        return effects


def _flipped_examples(
    probe: Probe, old: np.ndarray, predicted: dict[str, np.ndarray]
) -> list[dict[str, str]]:
    """The test examples that flip in any case, with each model's answer."""
    answers, classes = {"label": probe.labels, "old": old, **predicted}, probe.task.classes
    return [
        {"text": probe.texts[row], **{name: classes[labels[row]] for name, labels in answers.items()}}
        for row in np.flatnonzero(np.any([labels != old for labels in predicted.values()], axis=0))
    ]


def _classes(probe: Probe, old: np.ndarray, predicted: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    """By true label, with the most flips after retraining first."""
    found: list[dict[str, Any]] = []
    for label in np.unique(probe.labels):
        own = probe.labels == label
        cases = {
            case: {"flips": int(np.sum(labels[own] != old[own])), "accuracy": percent(labels[own] == label)}
            for case, labels in predicted.items()
        }
        facts = {
            "label": probe.task.classes[label],
            "examples": int(own.sum()),
            "old_accuracy": percent(old[own] == label),
        }
        found.append(facts | cases)
    return sorted(found, key=lambda entry: -entry["retrained"]["flips"])
