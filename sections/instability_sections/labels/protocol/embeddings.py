"""Real sentence embeddings, cut to lower and lower rank, on classification and similarity."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from instability.data.sources import Source
from instability.data.tokens import tokenize
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.stats.fits import spearman
from instability.study.contents import Measurement
from instability_sections.bert.protocol.swap import sentence_vectors
from instability_sections.labels.data.similarity import pairs_source, read_scored_pairs
from instability_sections.labels.models.low_rank import principal_components
from instability_sections.labels.models.matrix import cosines
from instability_sections.labels.models.senteval import evaluate, rough_seconds
from instability_sections.labels.params import LabelParams
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import USUAL_SENTENCES, USUAL_WIDTH, known_words, task_jobs


def _cutting_cost(job: Job) -> Cost:
    task, folds, ranks = job.arguments["task"], job.arguments["folds"], (*job.arguments["ranks"], USUAL_WIDTH)
    return Cost(sum(rough_seconds(task, USUAL_SENTENCES, rank, folds) for rank in ranks))


@stage("sentence pairs", version=1, only_reads=True)
def load_pairs(work: Work, file: Source) -> Output:
    texts, scores = read_scored_pairs(file.fetch()[0])
    return {"texts": texts, "scores": scores}


@stage("sentence means", version=1, cost=lambda job: Cost(0.5, 4 * USUAL_SENTENCES * job.settings["dim"]))
def average_sentences(
    work: Work, embedding: Artifact, vocabulary: Artifact, task: Artifact, lowercase: bool
) -> Output:
    sentences = known_words((tokenize(text, lowercase) for text in task["texts"]), vocabulary)
    return {"vectors": sentences.means(embedding["vectors"][sentences.rows])}


def _cuts(scores: np.ndarray, ranks: list[int]) -> Iterator[dict[str, Any]]:
    """Each rank up to the full width, and the percent of the variance that it keeps."""
    width, variances = scores.shape[1], np.square(scores).sum(axis=0)
    for rank in [*(rank for rank in ranks if rank < width), width]:
        yield {"dim": rank, "variance_kept": 100 * variances[:rank].sum() / variances.sum()}


@stage("cut classifiers", version=1, cost=_cutting_cost)
def classify_cuts(
    work: Work, task: str, sentences: Artifact, vectors: Artifact, ranks: list[int], folds: int, seed: int
) -> Output:
    _, scores, _ = principal_components(vectors["vectors"])
    labels, splits = sentences["labels"], sentences["splits"]
    return {
        "scores": [
            cut | evaluate(task, scores[:, : cut["dim"]], labels, splits, folds, seed)
            for cut in _cuts(scores, ranks)
        ]
    }


@stage("cut similarity", version=1)
def compare_cuts(work: Work, pairs: Artifact, vectors: Artifact, ranks: list[int]) -> Output:
    mean, scores, axes = principal_components(vectors["vectors"])
    # A sentence with no known word has no cosine, and rounding must not give it one.
    known = vectors["vectors"].any(axis=1, keepdims=True)

    def agreement(rank: int) -> float:
        rebuilt = known * (mean + scores[:, :rank] @ axes[:rank])
        return 100 * spearman(cosines(rebuilt[::2], rebuilt[1::2]), pairs["scores"])

    return {"scores": [cut | {"similarity_spearman": agreement(cut["dim"])} for cut in _cuts(scores, ranks)]}


def _rows(artifact: Artifact) -> list[dict]:
    return [
        {"dim": record["dim"], "metric": metric, "value": value}
        for record in artifact["scores"]
        for metric, value in record.items()
        if metric not in ("dim", "tested")
    ]


def _embedded(params: LabelParams, task: Job) -> Iterator[tuple[str, Job]]:
    """Each embedding's name, and the job that embeds the task's texts with it."""
    words, algorithm, dim = WordJobs(params), params.algorithms[0], params.labels_word_dim
    embedding = words.old(algorithm, dim, params.seeds[0])
    means = average_sentences(
        embedding=embedding, vocabulary=words.vocabulary, task=task, lowercase=params.lowercase
    )
    yield algorithm, means
    if params.labels_encoder:
        yield "encoder", sentence_vectors(params, params.labels_encoder, task)


def plan(params: LabelParams) -> list[Measurement]:
    ranks, folds, seed = params.labels_real_ranks, params.labels_folds, params.labels_seed
    shared = {"section": "labels", "variant": "real", "bits": 32, "seed": seed, "split": "test"}
    found = []
    for task, sentences in task_jobs(params, params.labels_real_tasks).items():
        for name, vectors in _embedded(params, sentences):
            job = classify_cuts(
                task=task, sentences=sentences, vectors=vectors, ranks=ranks, folds=folds, seed=seed
            )
            found.append(Measurement(job, shared | {"algorithm": name, "task": task}, _rows))
    if params.labels_similarity:
        pairs = load_pairs(file=pairs_source(params.labels_similarity, params.folders))
        task = "stsb" if params.labels_similarity == "stsb" else "sentence pairs"
        for name, vectors in _embedded(params, pairs):
            job = compare_cuts(pairs=pairs, vectors=vectors, ranks=ranks)
            found.append(Measurement(job, shared | {"algorithm": name, "task": task}, _rows))
    return found
