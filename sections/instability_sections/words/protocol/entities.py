"""Named-entity recognition: a BiLSTM on each side of every cell of its own, smaller grid."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.data.sources import Source
from instability.data.splits import HELD_OUT, TEST, TRAIN, VALID
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.scores import as_rows, percent
from instability.study.contents import Measurement, grid
from instability.study.tuning import rate_of, trial_score, tuned_rate
from instability_sections.words.data.conll import conll_sources, read_conll
from instability_sections.words.params import NerParams
from instability_sections.words.protocol.embeddings import WordJobs, quantized_pair
from instability_sections.words.protocol.sentences import known_words, rough_dim, sentences_of, sentences_seen

if TYPE_CHECKING:
    from instability_sections.words.models.tagger import TaggedSentences


_NOT_TRAINING_SETTINGS = ("task", "algorithms", "dims", "bits", "seeds", "sentences", "rates", "tags")


def _tagging_cost(job: Job) -> Cost:
    settings, dim = job.arguments["settings"], rough_dim(job)
    weights = dim * dim + 8 * settings["hidden"] * (dim + settings["hidden"]) * settings["layers"]
    return Cost(sentences_seen(job) * (1e-4 + settings["crf"] * 2e-4 + weights * 2e-9))


def _tagging_card_seconds(job: Job) -> float:
    """A step is all launches, whatever its width, and a CRF launches some for each token."""
    settings = job.arguments["settings"]
    return sentences_seen(job) / settings["batch"] * (0.04 if settings["crf"] else 0.014)


@stage("entity tokens", version=1, cost=lambda job: Cost(0.6, 2e6, job.arguments["sentences"] or 14_041))
def load_entities(
    work: Work,
    files: list[Source],
    vocabulary: Artifact,
    lowercase: bool,
    sentences: int,
    split_seed: int,
    scheme: str = "bio",
) -> Output:
    train, valid, test = read_conll(files)
    if sentences:
        train = [
            train[i] for i in np.sort(np.random.default_rng(split_seed).permutation(len(train))[:sentences])
        ]
    tagged = train + valid + test
    if scheme == "bioes":
        from instability_sections.words.models.tagger import as_bioes

        tagged = [(words, as_bioes(tags)) for words, tags in tagged]
    names, tags = np.unique([tag for _, tags in tagged for tag in tags], return_inverse=True)
    texts = ([word.lower() for word in words] if lowercase else words for words, _ in tagged)
    splits = np.repeat([TRAIN, VALID, TEST], [len(train), len(valid), len(test)])
    return asdict(known_words(texts, vocabulary)) | {
        "tags": tags,
        "names": names.tolist(),
        "splits": splits,
    }


def _tagged(task: Artifact) -> TaggedSentences:
    from instability_sections.words.models.tagger import TaggedSentences

    return TaggedSentences(sentences_of(task), task["tags"], task["names"], task["splits"])


@stage("tagger trial", version=1, card_seconds=_tagging_card_seconds, cost=_tagging_cost)
def try_rate(
    work: Work, embedding: Artifact, task: Artifact, rate: float, seed: int, settings: dict
) -> Output:
    from instability_sections.words.models.tagger import train_tagger

    data, vectors = _tagged(task), embedding["vectors"][task["rows"]]
    return trial_score(
        lambda: data.f1(train_tagger(vectors, data, seed, work.device, rate=rate, **settings), VALID)
    )


@stage("taggers", version=1, card_seconds=_tagging_card_seconds, cost=_tagging_cost)
def train_tagger_pair(
    work: Work, pair: dict[str, Any], task: Artifact, rate: Artifact | float, seed: int, settings: dict
) -> Output:
    from instability_sections.words.models.tagger import train_tagger

    data = _tagged(task)
    old, new = (
        train_tagger(vectors, data, seed, work.device, rate=rate_of(rate), **settings)
        for vectors in quantized_pair(pair, task["rows"])
    )
    rows = []
    for name, split in HELD_OUT.items():
        disagreement = percent((old != new)[data.entity_tokens(split)])
        scores = {
            "disagreement": disagreement,
            "quality_old": data.f1(old, split),
            "quality_new": data.f1(new, split),
        }
        rows += as_rows(scores, split=name)
    return {"rows": rows}


@dataclass(frozen=True)
class EntityJobs:
    params: NerParams
    # With a CRF on top, the settings that it adds.
    crf: Mapping[str, Any] | None = None

    @cached_property
    def words(self) -> WordJobs:
        return WordJobs(self.params)

    @cached_property
    def task(self) -> Job:
        params = self.params
        return load_entities(
            files=conll_sources(params.ner_task, params.task_source, params.folders),
            vocabulary=self.words.vocabulary,
            lowercase=params.lowercase,
            sentences=params.ner_sentences,
            split_seed=params.split_seed,
            **params.arguments(scheme="ner_tags"),
        )

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings = self.params.starting_with("ner_")
        return {name: value for name, value in settings.items() if name not in _NOT_TRAINING_SETTINGS} | {
            "crf": self.crf is not None,
            **(self.crf or {}),
        }

    def rate(self, algorithm: str) -> Job | float:
        params = self.params

        def trial(rate: float, seed: int) -> Job:
            embedding = self.words.old(algorithm, params.tuning_dim, seed)
            return try_rate(embedding=embedding, task=self.task, rate=rate, seed=seed, settings=self.settings)

        return tuned_rate(params.ner_rates, params.tuning_seeds, trial)

    def taggers(self, rate: Job | float, algorithm: str, dim: int, bits: int, seed: int) -> Job:
        pair = self.words.pair(algorithm, dim, bits, seed)
        return train_tagger_pair(pair=pair, task=self.task, rate=rate, seed=seed, settings=self.settings)


def plan(params: NerParams) -> list[Measurement]:
    jobs = EntityJobs(params)
    return [
        Measurement(
            jobs.taggers(jobs.rate(keys["algorithm"]), **keys),
            {"section": "words", "task": params.ner_name, **keys},
        )
        for keys in grid(
            algorithm=params.ner_algorithms, seed=params.ner_seeds, dim=params.ner_dims, bits=params.ner_bits
        )
    ]
