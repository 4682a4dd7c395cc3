"""Models of a user's task on any vectors, and how two such models differ, with intervals."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy.stats import binomtest

from instability.data.sentences import Task
from instability.data.splits import TEST, TRAIN, VALID
from instability.data.tokens import tokenize
from instability.errors import InputError
from instability.models.bags import Sentences, look_up
from instability.models.scores import percent
from instability_tool.classifiers import Classifier, TaskWithModel
from instability_tool.sides import Side

_TURKISH_CAPITALS = str.maketrans("İI", "iı")
# Up to this share, examples of which only the punctuation is known hardly move a score, and stay.
_MOST_WORDLESS = 0.05


def share(flags: np.ndarray) -> dict[str, float]:
    """A percentage and its 95% Wilson interval."""
    low, high = binomtest(int(flags.sum()), flags.size).proportion_ci(method="wilson")
    return {"value": percent(flags), "low": 100 * float(low), "high": 100 * float(high)}


def paired_p(first: np.ndarray, second: np.ndarray) -> float:
    """McNemar's exact test that two sets of flags on the same examples are equally common."""
    differing = int(np.sum(first != second))
    return float(binomtest(int(np.sum(first & ~second)), differing).pvalue) if differing else 1.0


def paired_gain(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """How many points commoner the first flags are, with Agresti and Min's 95% interval."""
    wins, losses, count = np.sum(first & ~second), np.sum(second & ~first), len(first) + 2
    gain, half = wins - losses, 1.96 * np.sqrt(wins + losses + 1 - (wins - losses) ** 2 / count)
    low, high = np.clip(100 * np.array([gain - half, gain + half]) / count, -100, 100).tolist()
    return {"value": float(100 * gain / len(first)), "low": low, "high": high}


def _tokens(text: str, known: set[str]) -> list[str]:
    """An id, or a sentence that an encoder has seen, is one token. Other text is a bag of ids and words."""
    if text in known:
        return [text]
    pieces = ([piece] if piece in known else tokenize(piece, False) for piece in text.split())
    return [_known_spelling(token, known) for piece in pieces for token in piece]


def _known_spelling(token: str, known: set[str]) -> str:
    if token in known or token.lower() in known:
        return token
    composed = unicodedata.normalize("NFC", token)
    spellings = (composed, composed.lower(), composed.translate(_TURKISH_CAPITALS).lower(), token.casefold())
    return next((spelling for spelling in spellings if spelling in known), token)


def _is_wordless(tokens: list[str], known: set[str]) -> bool:
    """Whether it has words, and none of them is known."""
    words = [token for token in tokens if any(map(str.isalnum, token))]
    return bool(words) and not any(word in known or word.lower() in known for word in words)


class Probe:
    """Every model has the same seeds, so equal vectors give equal models. `labels` and `texts` are the test split's."""

    def __init__(self, task: TaskWithModel, sides: Sequence[Side], notes: list[str]) -> None:
        known = {word for side in sides for word in side.words}
        tokens = [_tokens(text, known) for text in task.texts]
        # An example with no vector at all could only add false agreement.
        found = np.array([sum(t in known or t.lower() in known for t in row) for row in tokens])
        usable, wordless = found > 0, np.array([_is_wordless(row, known) for row in tokens])
        if np.sum(usable & wordless) > _MOST_WORDLESS * usable.sum():
            usable &= ~wordless
        # Of the examples or of their words, whichever is less.
        self.known_share = float(min(usable.mean(), found.sum() / max(sum(map(len, tokens)), 1)))
        self._tokens = [row for row, kept in zip(tokens, usable, strict=True) if kept]
        labels, splits = task.labels[usable], task.splits[usable]
        if usable.all() and len(set(labels[splits == TRAIN])) < 2:
            raise InputError("The task's training split holds one class, so there is nothing to learn.")
        if len(set(splits)) < 3 or len(set(labels[splits == TRAIN])) < 2:
            raise InputError(
                f"A word or id with a vector is in only {usable.sum():,} of the task's {len(usable):,} examples. "
                f"Its first is {task.texts[0][:60]!r}, and the first of {sides[0].name} is {sides[0].words[0][:60]!r}. "
                "Text in a language without spaces must be segmented first."
            )
        if not usable.all():
            notes.append(
                f"The scores leave out {np.sum(~usable):,} of the task's examples, for lack of a known word or id."
            )
        self._bags: dict[Side, Sentences] = {}
        self._first, self.model = sides[0], task.model
        self.task = Task(list(compress(task.texts, usable)), labels, splits, task.classes)
        self.labels, self.texts = self.labels_of(TEST), list(compress(self.task.texts, splits == TEST))

    def labels_of(self, split: int) -> np.ndarray:
        return self.task.labels[self.task.splits == split]

    def bags(self, side: Side) -> Sentences:
        if side not in self._bags:
            self._bags[side] = look_up(self._tokens, side.words)
        return self._bags[side]

    def features(self, side: Side) -> np.ndarray:
        return self.bags(side).means(side.vectors[self.bags(side).rows])

    @cached_property
    def original(self) -> Classifier:
        """The first side's model."""
        return self.model.fit(self.features(self._first), self.task, None)

    def fit(self, features: np.ndarray) -> Classifier:
        """A successor of the original."""
        return self.model.fit(features, self.task, self.original)

    def rows(self, features: np.ndarray, split: int = TEST) -> np.ndarray:
        return features[self.task.splits == split]

    def predict(self, model: Classifier, features: np.ndarray, split: int = TEST) -> np.ndarray:
        return model.predict(self.rows(features, split))

    def scores(self, old: np.ndarray, new: np.ndarray) -> dict[str, dict[str, float]]:
        return {
            "disagreement": share(old != new),
            "negative_flips": share((old == self.labels) & (new != self.labels)),
            "accuracy": share(new == self.labels),
        }

    def facts(self, rate: float | None) -> dict[str, Any]:
        return {
            "test_examples": len(self.labels),
            "validation_examples": len(self.labels_of(VALID)),
            "model": self.model.name,
            "rate": rate,
            "majority_accuracy": percent(self.labels == np.bincount(self.labels).argmax()),
        }
