"""Classifiers on embeddings that were built from the answer: section 5 of the paper."""

from functools import partial

import numpy as np

from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.study.contents import Measurement, grid
from instability_sections.labels.data.class_counts import scaled_labels
from instability_sections.labels.models.low_rank import blocked_svd, blocked_svd_bytes
from instability_sections.labels.models.matrix import task_blocks
from instability_sections.labels.models.senteval import evaluate, rough_seconds
from instability_sections.labels.params import LabelParams

_MOST_BYTES = 8e9


def _factoring_cost(job: Job) -> Cost:
    given, (rows, columns), rank = job.arguments, job.arguments["shape"], job.arguments["rank"]
    sentences = len(scaled_labels(given["task"], given["scale"])[0])
    return Cost((given["steps"] + 1) * rows * columns * (5e-9 + rank * 5e-11), 4 * sentences * rank)


def _classifier_cost(job: Job) -> Cost:
    given = job.arguments
    sentences = len(scaled_labels(given["task"], given["scale"])[0])
    return Cost(rough_seconds(given["task"], sentences, given["dim"], given["folds"]))


@stage("label factors", version=1, cost=_factoring_cost)
def factor_labels(
    work: Work,
    task: str,
    scale: float,
    shape: tuple[int, int],
    density: float,
    rank: int,
    steps: int,
    seed: int,
) -> Output:
    labels, _ = scaled_labels(task, scale)
    blocks = partial(task_blocks, labels, *shape, density, seed)
    return {"vectors": blocked_svd(blocks, shape[0], rank, steps, seed)[: len(labels)]}


@stage("label classifier", version=1, cost=_classifier_cost)
def classify_labels(
    work: Work,
    task: str,
    scale: float,
    factors: Artifact | None,
    density: float,
    dim: int,
    folds: int,
    seed: int,
) -> Output:
    """The features are the first `dim` of the `factors`, or without them a binary matrix of that width."""
    labels, splits = scaled_labels(task, scale)
    if factors is None:
        features = np.hstack(list(task_blocks(labels, len(labels), dim, density, seed)))
    else:
        features = factors["vectors"][:, :dim]
    return {"scores": [evaluate(task, features, labels, splits, folds, seed) | {"sentences": len(labels)}]}


def _rows(artifact: Artifact) -> list[dict]:
    return [{"metric": metric, "value": artifact["scores"][0][metric]} for metric in ("accuracy", "majority")]


def _factors(params: LabelParams, task: str, sentences: int, density: float) -> Job:
    """One SVD at the largest rank serves the smaller ones."""
    rows, columns = params.labels_scaled_shape()
    # SST-2 has a few more sentences than the paper's round number of rows.
    rows = max(rows, sentences)
    rank, steps = params.labels_scaled_dim(max(params.labels_svd_dims)), params.labels_svd_steps
    if (needed := blocked_svd_bytes(rows, rank)) > _MOST_BYTES:
        raise InputError(
            f"An SVD of rank {rank:,} on {rows:,} rows needs about {needed / 1e9:.1f} GB, and the limit is "
            f"{_MOST_BYTES / 1e9:g} GB. Lower labels_svd_dims or labels_scale."
        )
    return factor_labels(
        task=task,
        scale=params.labels_scale,
        shape=(rows, columns),
        density=density,
        rank=rank,
        steps=steps,
        seed=params.labels_seed,
    )


def plan(params: LabelParams) -> list[Measurement]:
    scale, folds, seed = params.labels_scale, params.labels_folds, params.labels_seed
    found = []
    for keys in grid(task=params.labels_tasks, density=params.labels_densities):
        sentences = len(scaled_labels(keys["task"], scale)[0])
        for algorithm, bits, full_dims, factors in (
            ("binary", 1, params.labels_binary_dims, None),
            ("svd", 32, params.labels_svd_dims, _factors(params, sentences=sentences, **keys)),
        ):
            for full_dim in full_dims:
                dim = params.labels_scaled_dim(full_dim)
                job = classify_labels(scale=scale, factors=factors, dim=dim, folds=folds, seed=seed, **keys)
                shared = {"section": "labels", "variant": f"full_dim_{full_dim}", "full_dim": full_dim}
                shared |= {"algorithm": algorithm, "dim": dim, "bits": bits, "seed": seed}
                shared |= {"split": "test", "setting": keys["density"], **keys}
                found.append(Measurement(job, shared, _rows))
    return found
