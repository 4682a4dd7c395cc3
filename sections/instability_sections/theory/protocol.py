"""Proposition 1 on trained embeddings: the closed form, the dense formula, and real models."""

from typing import Any

import numpy as np

from instability.data.splits import TRAIN
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.measures.eigenspace import eigenspace_instability, prepare_anchors
from instability.models.linear import Examples, Training, fit_compiled
from instability.models.scores import percent
from instability.study.contents import Measurement, grid, no_rows
from instability_sections.theory.models import dense_covariance, dense_instability, draw_labels, squared_gaps
from instability_sections.theory.params import TheoryParams
from instability_sections.words.protocol.embeddings import WordJobs, quantized_pair


def _labels_cost(job: Job) -> Cost:
    words = job.arguments["words"]
    return Cost(words**3 * 4e-10, 8 * words * (words + job.arguments["draws"]))


def _card_seconds(job: Job) -> float:
    """The host reads or writes the n × n covariance, and fits the classifiers."""
    words = job.arguments.get("prepared", job).arguments["words"]
    return words**2 * 2e-8 + job.arguments.get("classifiers", 0) * words * 2e-5


@stage("theory labels", version=1, card_seconds=_card_seconds, cost=_labels_cost)
def prepare_labels(
    work: Work, old: Artifact, new: Artifact, words: int, alpha: float, draws: int, seed: int
) -> Output:
    anchors = old["vectors"][:words], new["vectors"][:words]
    labels = draw_labels(**vars(prepare_anchors(anchors)), alpha=alpha, draws=draws, seed=seed)
    return {
        "anchors": np.stack(anchors),
        "labels": labels,
        "covariance": dense_covariance(anchors, alpha, work.gpu),
        "alpha": alpha,
    }


@stage(
    "theory check",
    version=1,
    card_seconds=_card_seconds,
    cost=lambda job: Cost(job.arguments["prepared"].cost.seconds / 2),
)
def check_proposition(
    work: Work,
    pair: dict[str, Any],
    prepared: Artifact,
    ridges: list[float],
    classifiers: int,
    training: dict[str, Any],
) -> Output:
    labels = prepared["labels"]
    x, y = quantized_pair(pair, slice(len(labels)))
    top = np.linalg.norm(x.astype(np.float64), 2) ** 2

    def flipped(column: np.ndarray) -> float:
        classes = (column > np.median(column)).astype(int)
        examples = Examples.of(classes, np.full_like(classes, TRAIN))
        old, new = (fit_compiled(side, examples, Training(**training)) for side in (x, y))
        return percent(old.predict(x) != new.predict(y))

    summary = {
        "closed_form": eigenspace_instability(x, y, tuple(prepared["anchors"]), prepared["alpha"]),
        "dense": dense_instability(x, y, prepared["covariance"], work.gpu),
        "ridge_gaps": [float(squared_gaps(x, y, labels, ridge * top, work.gpu).mean()) for ridge in ridges],
        "flipped": float(np.mean([flipped(column) for column in labels.T[:classifiers]])),
    }
    return {"summary": summary, "gaps": squared_gaps(x, y, labels, device=work.gpu)}


def plan(params: TheoryParams) -> list[Measurement]:
    """The first algorithm and seed, at every dimension."""
    jobs, algorithm, seed, words = (
        WordJobs(params),
        params.algorithms[0],
        params.seeds[0],
        params.theory_words,
    )
    prepared = prepare_labels(
        old=jobs.old(algorithm, params.anchor_dim, seed),
        new=jobs.new(algorithm, params.anchor_dim, seed),
        words=words,
        alpha=params.alpha,
        draws=params.theory_draws,
        seed=seed,
    )
    training = {"init_seed": seed, "order_seed": seed}
    training |= params.arguments(rate="theory_rate", epochs="linear_epochs", batch="linear_batch")
    return [
        Measurement(
            check_proposition(
                pair=jobs.pair(algorithm, seed=seed, **keys),
                prepared=prepared,
                ridges=params.theory_ridges,
                classifiers=params.theory_classifiers,
                training=training,
            ),
            {"algorithm": algorithm, "seed": seed, **keys},
            no_rows,
        )
        for keys in grid(dim=params.dims, bits=params.theory_bits)
    ]
