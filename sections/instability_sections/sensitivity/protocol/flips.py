"""Where do flips come from? The text, the embedding's seed, the classifier, its seed and the precision, crossed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from instability.data.splits import HELD_OUT, TEST, TRAIN
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.scores import percent
from instability.study.contents import Measurement, grid
from instability_sections.measures.protocol import measure_job, measure_rows
from instability_sections.sensitivity.models import converged_predictions
from instability_sections.sensitivity.params import FlipParams
from instability_sections.words.protocol.embeddings import WordJobs, paired, quantized_pair
from instability_sections.words.protocol.sentences import (
    SentenceJobs,
    linear_seconds,
    predictions,
    sentences_of,
)

# The classifiers, in the table's `setting` column. The logistic ones are named by their C.
ADAM, RESEEDED_ADAM = "adam", "adam_reseeded"


def _crossing_cost(job: Job) -> Cost:
    given, dim = job.arguments, job.settings["dim"]
    adam = 2 * linear_seconds(given["task"], given["training"]["epochs"], dim)
    logistic = len(given["logistic_c"]) * given["task"].cost.items * dim * (dim + 200) * 2e-10
    return Cost(5 * len(given["pairs"]["text"]) * (adam + logistic))


@stage("flip sources", version=1, cost=_crossing_cost)
def cross_sources(
    work: Work,
    pairs: dict[str, list[dict[str, Any]]],
    task: Artifact,
    seeds: tuple[int, int],
    logistic_c: list[float],
    training: dict[str, Any],
) -> Output:
    """`pairs` has each source's pair at every precision. `flips` has a row for each disagreement on the test split."""
    sentences, labels, splits = sentences_of(task), task["labels"], task["splits"]
    rows, flips = list[dict](), list[np.ndarray]()

    def answers(vectors: np.ndarray) -> dict[str, np.ndarray]:
        features = sentences.means(vectors)
        adam = [predictions([features], task, training, (seed, seed))[0] for seed in seeds]
        logistic = converged_predictions(features, labels, splits == TRAIN, logistic_c)
        names = [ADAM, RESEEDED_ADAM, *(f"logistic_{c:g}" for c in logistic_c)]
        return dict(zip(names, adam + logistic, strict=True))

    def record(old: np.ndarray, new: np.ndarray, **keys: Any) -> None:
        flips.append((old != new)[splits == TEST])
        for name, split in HELD_OUT.items():
            for metric, flags in (("disagreement", old != new), ("quality_new", new == labels)):
                rows.append(
                    keys | {"split": name, "metric": metric, "value": percent(flags[splits == split])}
                )

    firsts: dict[tuple, dict[str, np.ndarray]] = {}  # two sources share their old side
    for source, precisions in pairs.items():
        for pair in precisions:
            (old, new), bits = quantized_pair(pair, sentences.rows), pair["bits"]
            if (pair["old"], bits) not in firsts:
                firsts[pair["old"], bits] = answers(old)
            before, after = firsts[pair["old"], bits], answers(new)
            for name in after:
                first = before[ADAM if name == RESEEDED_ADAM else name]
                record(first, after[name], variant=source, setting=name, bits=bits)
            if source == "text":
                record(
                    before[ADAM], before[RESEEDED_ADAM], variant="neither", setting=RESEEDED_ADAM, bits=bits
                )
    return {"rows": rows, "flips": np.array(flips)}


def _measurements(params: FlipParams, name: str) -> Iterator[Measurement]:
    algorithm, changes = name.removeprefix("tuned_"), dict[str, Any](anchor_dim=params.flips_dims[-1])
    if name == "tuned_glove":
        tuned = params.starting_with("flips_glove_") | {"adagrad": "textbook"}
        changes |= {f"glove_{setting}": value for setting, value in tuned.items()}
    words = WordJobs.on_share(params.model_copy(update=changes), params.flips_share)
    jobs, distances = SentenceJobs(words), partial(measure_rows, alphas=[params.alpha], ks=[params.k])
    for seed, dim in (keys.values() for keys in grid(seed=params.flips_seeds, dim=params.flips_dims)):
        partner = seed + params.flips_seeds[-1] + 1
        old, new = words.old(algorithm, dim, seed), words.new(algorithm, dim, seed)
        reseeded = words.new(algorithm, dim, partner)
        sources = {"text": (old, new), "seed": (new, reseeded), "both": (old, reseeded)}
        pairs = {key: [paired(*sides, bits) for bits in params.flips_bits] for key, sides in sources.items()}
        keys = {"section": "flips", "algorithm": name, "dim": dim, "seed": seed}
        for task in jobs.tasks:
            job = cross_sources(
                pairs=pairs,
                task=jobs.tokens(task),
                seeds=(seed, partner),
                logistic_c=params.flips_logistic_c,
                training=jobs.training(algorithm, task),
            )
            yield Measurement(job, keys | {"task": task})
        for bits in params.flips_bits:
            job = measure_job(words, algorithm, dim, bits, seed)
            yield Measurement(job, keys | {"variant": "text", "bits": bits}, distances)


def plan(params: FlipParams) -> list[Measurement]:
    return [each for name in params.flips_algorithms for each in _measurements(params, name)]
