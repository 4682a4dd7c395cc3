"""The labelled phrases of the Stanford Sentiment Treebank's parse trees."""

import re
from collections.abc import Sequence

from instability.data.catalog import PublicFolder
from instability.data.sentences import POLARITY, Task, benchmark_rows, task_of
from instability.data.sources import Folders, Source
from instability.data.splits import TEST, TRAIN, VALID
from instability.data.text import read_text

TREES = "sst/train.txt"
_NEUTRAL = 2
_TREEBANK = PublicFolder(
    "sst",
    "iron-fe/rntn_on_Spark/c42e0605cdc05ea9526ae4d93ade1d6ced1a562e/trees",
    {"train.txt": "e2f3f41b0b1e6d4dddc0effe3bfc2d27ed8928079aa9a03d652311614fc5feb7"},
    {"train.txt": "train%E5%89%AF%E6%9C%AC.txt"},
)


def trees_source(folders: Folders) -> Source:
    return _TREEBANK.file("train.txt", folders)


def read_phrase_task(sources: Sequence[Source], seed: int) -> Task:
    """SST-2, from the training sentences' trees and the two files of held-out sentences."""
    trees, valid, test = sources
    phrases = binary_phrases(read_text(trees.fetch()[0], "utf_8"))
    train = [(phrase, POLARITY[label], TRAIN) for phrase, label in phrases]
    return task_of(
        "sst2", [*train, *benchmark_rows("sst2", valid, VALID), *benchmark_rows("sst2", test, TEST)], seed
    )


def binary_phrases(trees: str) -> list[tuple[str, int]]:
    """The distinct phrases that are not neutral, of the sentences that are not, with 1 for positive.

    They are in lower case, as SST-2's held-out sentences are.
    """
    phrases: dict[str, int] = {}
    for tree in trees.split("\n"):
        if not tree or int(tree[1]) == _NEUTRAL:
            continue
        words: list[str] = []
        opened: list[tuple[int, int]] = []
        for grade, word in re.findall(r"\((\d)|([^() ]+)|\)", tree.strip()):
            if grade:
                opened.append((int(grade), len(words)))
            elif word:
                words.append(word)
            else:
                sentiment, start = opened.pop()
                if sentiment != _NEUTRAL:
                    phrases.setdefault(" ".join(words[start:]), int(sentiment > _NEUTRAL))
    return [(phrase.lower(), label) for phrase, label in phrases.items()]
