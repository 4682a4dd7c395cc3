"""Appendix E of the paper: the main experiment, with one thing changed at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from instability.data.splits import HELD_OUT
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.scores import percent
from instability.study.contents import Measurement, grid
from instability.study.tuning import rate_of, trial_score, tuned_rate
from instability_sections.robustness.params import RobustnessParams
from instability_sections.words.protocol.embeddings import WordJobs, paired, quantized_pair
from instability_sections.words.protocol.entities import EntityJobs
from instability_sections.words.protocol.floor import floor_dims, floor_measurement, floor_seeds, other_seed
from instability_sections.words.protocol.sentences import (
    SentenceJobs,
    compared,
    rough_dim,
    sentences_of,
    sentences_seen,
)


def _classify(
    vectors: np.ndarray, task: Artifact, rate: float, seed: int, settings: dict, device: str
) -> np.ndarray:
    from instability_sections.robustness.models import train_classifier

    return train_classifier(
        vectors, sentences_of(task), task["labels"], task["splits"], seed, device, rate=rate, **settings
    )


def _classifier_cost(job: Job) -> Cost:
    is_cnn, dim = job.arguments["settings"]["kind"] == "cnn", rough_dim(job)
    return Cost(sentences_seen(job) * (1.2e-4 + dim * 2e-6 if is_cnn else 3e-5 + dim * 6e-7))


def _classifier_card_seconds(job: Job) -> float:
    settings = job.arguments["settings"]
    return sentences_seen(job) / settings["batch"] * (0.014 if settings["kind"] == "cnn" else 0.003)


@stage("classifier trial", version=1, card_seconds=_classifier_card_seconds, cost=_classifier_cost)
def try_classifier(
    work: Work, embedding: Artifact, task: Artifact, rate: float, seed: int, settings: dict
) -> Output:
    vectors, valid = embedding["vectors"][task["rows"]], task["splits"] == HELD_OUT["valid"]
    return trial_score(
        lambda: percent(
            (_classify(vectors, task, rate, seed, settings, work.device) == task["labels"])[valid]
        )
    )


@stage("classifiers", version=1, card_seconds=_classifier_card_seconds, cost=_classifier_cost)
def train_classifier_pair(
    work: Work, pair: dict[str, Any], task: Artifact, rate: Artifact | float, seed: int, settings: dict
) -> Output:
    old, new = (
        _classify(side, task, rate_of(rate), seed, settings, work.device)
        for side in quantized_pair(pair, task["rows"])
    )
    return compared(old, new, task)


def _check(job: Job, variant: str, **keys: Any) -> Measurement:
    return Measurement(job, {"section": "robustness", "variant": variant, **keys})


def _reduced_grid(params: RobustnessParams) -> Iterator[dict[str, Any]]:
    return grid(
        algorithm=params.robust_algorithms,
        seed=params.robust_seeds,
        dim=params.robust_dims,
        bits=params.robust_bits,
    )


def _fasttext(params: RobustnessParams) -> Iterator[Measurement]:
    jobs = SentenceJobs(WordJobs.on_share(params, params.robust_fasttext_share))
    for keys in grid(
        algorithm=("fasttext",), seed=params.robust_seeds, dim=params.robust_dims, bits=params.bits
    ):
        for task in jobs.tasks:
            yield _check(
                jobs.linear(jobs.words.pair(**keys), "fasttext", task, keys["seed"]),
                "fasttext",
                task=task,
                **keys,
            )


def _classifiers(jobs: SentenceJobs[RobustnessParams], kind: str) -> Iterator[Measurement]:
    """`kind` is "cnn" or "finetune"."""
    params, name = jobs.params, next(iter(jobs.tasks))
    settings: dict[str, Any] = params.starting_with(f"{kind}_") | {"kind": kind}
    rates, settings["most_sentences"] = settings.pop("rates"), settings.pop("sentences")
    shared = {"task": jobs.tokens(name), "settings": settings}

    for keys in _reduced_grid(params):

        def trial(rate: float, seed: int, algorithm: str = keys["algorithm"]) -> Job:
            embedding = jobs.words.old(algorithm, params.tuning_dim, seed)
            return try_classifier(embedding=embedding, rate=rate, seed=seed, **shared)

        rate = tuned_rate(rates, params.tuning_seeds, trial)
        job = train_classifier_pair(pair=jobs.words.pair(**keys), rate=rate, seed=keys["seed"], **shared)
        yield _check(job, kind, task=name, **keys)


def _crf(params: RobustnessParams) -> Iterator[Measurement]:
    """Left out when the run has no NER."""
    changed = params.model_copy(update={"ner_rates": params.crf_rates, "ner_sentences": params.crf_sentences})
    jobs = EntityJobs(changed, crf=params.arguments(crf_per_token="crf_per_token"))
    for keys in _reduced_grid(params) if params.ner_algorithms else ():
        yield _check(
            jobs.taggers(jobs.rate(keys["algorithm"]), **keys), "crf", task=jobs.params.ner_name, **keys
        )


def _randomness(jobs: SentenceJobs[RobustnessParams]) -> Iterator[Measurement]:
    """Table 13: each source alone, at full precision and at the dimension where rates are chosen."""
    params = jobs.params
    for keys in grid(
        algorithm=params.algorithms, seed=params.seeds, dim=(params.tuning_dim,), task=tuple(jobs.tasks)
    ):
        algorithm, seed, dim, task = keys.values()
        old, other = jobs.words.old(algorithm, dim, seed), other_seed(params, seed)
        sources = {
            "initial_weights": (paired(old, old, 32), (other, seed)),
            "sampling_order": (paired(old, old, 32), (seed, other)),
            "embedding_data": (jobs.words.pair(algorithm, dim, 32, seed), (seed, seed)),
        }
        for variant, (pair, seeds) in sources.items():
            yield _check(jobs.linear(pair, algorithm, task, seed, new_seeds=seeds), variant, bits=32, **keys)
        if dim not in floor_dims(params) and seed in floor_seeds(
            params
        ):  # otherwise the floor's own plan holds it
            yield floor_measurement(jobs, **keys)


def _different_seeds(jobs: SentenceJobs[RobustnessParams]) -> Iterator[Measurement]:
    params, task = jobs.params, next(iter(jobs.tasks))
    for keys in grid(
        algorithm=params.algorithms, seed=params.seeds, dim=floor_dims(params), bits=params.bits
    ):
        other = other_seed(params, keys["seed"])
        job = jobs.linear(
            jobs.words.pair(**keys), keys["algorithm"], task, keys["seed"], new_seeds=(other, other)
        )
        yield _check(job, "different_seeds", task=task, **keys)


def _learning_rates(jobs: SentenceJobs[RobustnessParams]) -> Iterator[Measurement]:
    params = jobs.params
    for keys in grid(algorithm=params.algorithms, seed=params.seeds, dim=(params.tuning_dim,), bits=(32,)):
        for varied in grid(task=tuple(jobs.tasks), rate=params.linear_rates):
            job = jobs.linear(jobs.words.pair(**keys), keys["algorithm"], seed=keys["seed"], **varied)
            yield _check(job, "learning_rate", task=varied["task"], setting=varied["rate"], **keys)


def plan(params: RobustnessParams) -> list[Measurement]:
    jobs = SentenceJobs(WordJobs(params))
    return [
        *_fasttext(params),
        *_classifiers(jobs, "cnn"),
        *_classifiers(jobs, "finetune"),
        *_crf(params),
        *_randomness(jobs),
        *_different_seeds(jobs),
        *_learning_rates(jobs),
    ]
