"""Remedies on words: what each release flips in the sentence tasks, and how much of the new text it has learnt."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import softmax

from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.linear import fit_compiled
from instability.models.scores import held_out_rows
from instability.quantization import FULL_PRECISION
from instability.remedies import distillation_targets
from instability.study.contents import Measurement
from instability_sections.remedies.models import Cloze, planted_progress, with_swaps
from instability_sections.remedies.params import RemedyParams
from instability_sections.remedies.protocol.releases import Releases, settled
from instability_sections.remedies.protocol.shipping import Remedy, blends, releases_of, rounded
from instability_sections.words.protocol.sentences import linear_seconds, rough_dim, sentences_of, training_of


def _cost(job: Job) -> Cost:
    training, dim = job.arguments["training"], rough_dim(job)
    tasks = ((name, task) for name, line in job.arguments["tasks"].items() for task in line)
    return Cost(sum(0.03 + linear_seconds(task, training[name]["epochs"], dim) for name, task in tasks))


@stage("remedy", version=4, cost=_cost)
def follow_updates(
    work: Work,
    remedy: Remedy,
    trained: list[Artifact],
    reseeded: list[Artifact],
    vocabularies: list[Artifact],
    held_out: dict[str, dict[str, Artifact]],
    tasks: dict[str, list[Artifact]],
    training: dict[str, dict[str, Any]],
    seed: int,
    bits: int,
) -> Output:
    """The rows of each update. The lists have an entry for each release."""
    counts = [vocabulary["counts"] for vocabulary in vocabularies]

    def served(*lines: list[np.ndarray]) -> list[np.ndarray]:
        first, second = ([[vectors] for vectors in line] for line in lines)
        return list(rounded(remedy, [words for (words,) in releases_of(remedy, first, counts, second)], bits))

    vectors, others = ([each["vectors"] for each in line] for line in (trained, reseeded))
    releases = served(vectors, others)
    rows = list(_text_rows(releases, held_out))
    for name, line in tasks.items():
        rows += [row | {"task": name} for row in _task_rows(remedy, releases, line, training[name], seed)]
    if remedy.name != "warm":  # only from scratch do swapped words give swapped rows
        known = len(vectors[0])
        planted = served(vectors[:1] + with_swaps(vectors[1:], known), with_swaps(others, known))
        rows += [
            {"update": n, "metric": "planted", "value": planted_progress(planted[n], releases[n], known)}
            for n in range(1, len(releases))
        ]
    return {"rows": [remedy.keys(row.pop("update")) | row for row in rows]}


def _text_rows(releases: list[np.ndarray], held_out: dict[str, dict[str, Artifact]]) -> Iterator[dict]:
    for targets, halves in held_out.items():
        for split, half in halves.items():
            cloze = Cloze(half["contexts"], half["words"], half["rivals"])
            for update, release in enumerate(releases[1:], 1) if len(cloze.words) else ():
                fit = 100 * float(cloze.wins(release).mean())
                yield {"update": update, "task": targets, "split": split, "metric": "text_fit", "value": fit}


def _task_rows(
    remedy: Remedy, releases: list[np.ndarray], line: list[Artifact], settings: dict[str, Any], seed: int
) -> Iterator[dict]:
    """A model on each release, against the one before."""
    examples, training = training_of(settings, line[0], (seed, seed))
    labels, splits, logits = line[0]["labels"], line[0]["splits"], list[np.ndarray]()
    for update, release in enumerate(releases):
        if update and remedy.weight:
            targets = distillation_targets(labels, softmax(logits[-1], axis=1), remedy.weight)
            examples = replace(examples, targets=targets)
        sentences = sentences_of(line[update])
        features = sentences.means(release[sentences.rows])
        logits.append(fit_compiled(features, examples, training).logits(features))
        if update:
            for row in held_out_rows(logits[-2].argmax(1), logits[-1].argmax(1), labels, splits):
                if row["metric"] != "quality_old":
                    yield row | {"update": update}


def remedies_of(params: RemedyParams, bits: int) -> list[Remedy]:
    """All that is tried for `remedy_algorithm`, from snapshot to snapshot."""
    rate = getattr(settled(params), f"{params.remedy_algorithm}_rate")
    warm = [Remedy("warm", rate=round(share * rate, 12)) for share in params.remedy_warm_rates]
    remedies = [*blends(params.blend_gains), Remedy("keyed"), *warm]
    if bits == FULL_PRECISION:
        remedies += [Remedy("distill", weight=weight) for weight in params.remedy_distill_weights]
        return [*remedies, Remedy("reseed"), *(Remedy("control", gain) for gain in params.blend_gains)]
    remedies = [remedy for remedy in remedies if remedy.name not in ("uniform", "frozen")]
    sticky = [replace(remedy, margin=margin) for margin in params.remedy_margins for remedy in remedies]
    return [Remedy("naive"), Remedy("frozen"), *remedies, *sticky]


def follow(
    releases: Releases, line: tuple[Fraction, ...], remedy: Remedy, algorithm: str, seed: int, bits: int
) -> Job:
    tuned = releases.tuned
    known = [line[0] if remedy.name in ("frozen", "control") else moment for moment in line]
    kind = remedy.name if remedy.name in ("keyed", "control") else "plain"
    return follow_updates(
        remedy=remedy,
        trained=releases.trainings(line, algorithm, seed, kind, remedy.rate),
        reseeded=releases.trainings(line, algorithm, seed, "reseeded")[1:] if remedy.name == "reseed" else [],
        vocabularies=[releases.vocabulary(moment) for moment in known],
        held_out=releases.held_out,
        tasks={name: [releases.sentences(moment).tokens(name) for moment in known] for name in tuned.tasks},
        training={name: tuned.training(algorithm, name) for name in tuned.tasks},
        seed=seed,
        bits=bits,
    )


def plan(params: RemedyParams) -> list[Measurement]:
    """The section "remedies" has a release for each snapshot, and "releases" goes the same way in small steps."""
    releases, main = Releases(settled(params)), str(params.remedy_algorithm)
    dates, steps, simple = releases.lines["dates"], releases.lines["steps"], blends(params.blend_gains)
    trials = [("remedies", dates, main, bits, remedies_of(params, bits)) for bits in params.remedy_precisions]
    trials += [("remedies", dates, a, FULL_PRECISION, simple) for a in params.blend_algorithms if a != main]
    trials += [("releases", steps, main, FULL_PRECISION, simple)]
    return [
        Measurement(
            follow(releases, line, remedy, algorithm, seed, bits),
            {
                "section": section,
                "algorithm": algorithm,
                "dim": params.remedy_dim,
                "bits": bits,
                "seed": seed,
            },
        )
        for section, line, algorithm, bits, remedies in trials
        for seed in params.remedy_seeds
        for remedy in remedies
    ]
