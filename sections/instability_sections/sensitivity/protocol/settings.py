"""When does dimension buy stability? The word experiment on a small grid, with one thing changed at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from instability.jobs.stages import Job
from instability.jobs.store import Artifact
from instability.study.contents import Measurement, grid
from instability_sections.sensitivity.params import SensitivityParams
from instability_sections.words.protocol.embeddings import WordJobs, paired
from instability_sections.words.protocol.sentences import MAJORITY, SentenceJobs, summarize_task, task_jobs

# An embedding's job, from its dimension and seed.
Trained = Callable[[int, int], Job]


def _measurements(
    words: WordJobs[SensitivityParams], variant: str, setting: Any = "none", old: Trained | None = None
) -> Iterator[Measurement]:
    """One setting's grid. `old` replaces the old embeddings."""
    params, jobs = words.params, SentenceJobs(words)
    algorithm = params.sensitivity_algorithm
    shared = {"section": "sensitivity", "variant": variant, "setting": setting, "algorithm": algorithm}
    for keys in grid(
        seed=params.sensitivity_seeds, dim=params.sensitivity_dims, bits=params.sensitivity_bits
    ):
        seed, dim, bits = keys.values()
        pair = paired(
            old(dim, seed) if old else words.old(algorithm, dim, seed), words.new(algorithm, dim, seed), bits
        )
        for task in jobs.tasks:
            yield Measurement(jobs.linear(pair, algorithm, task, seed), shared | keys | {"task": task})
    yield Measurement(
        words.scale, shared | {"dim": 0, "bits": 32, "seed": params.sensitivity_seeds[0]}, _size_rows
    )


def _size_rows(scale: Artifact) -> list[dict]:
    return [{"metric": name, "value": value} for name, value in scale["sizes"].items()]


def _settings(params: SensitivityParams) -> Iterator[Iterator[Measurement]]:
    algorithm, base = params.sensitivity_algorithm, WordJobs.on_share(params, params.sensitivity_share)

    def changed(**changes: Any) -> WordJobs:
        return WordJobs(base.params.model_copy(update=changes))

    def trained(corpus: Job, seed_gap: int = 0) -> Trained:
        return lambda dim, seed: base.embedding(corpus, algorithm, dim, seed + seed_gap)

    yield _measurements(base, "base")
    for share in params.sensitivity_shares:
        yield _measurements(WordJobs.on_share(params, share), "corpus", share)
    for factor in params.sensitivity_rates:
        rate = factor * getattr(params, f"{algorithm}_rate")
        yield _measurements(changed(**{f"{algorithm}_rate": rate}), "rate", rate)
    own_epochs = getattr(params, f"{algorithm}_epochs")
    for epochs in sorted({max(round(factor * own_epochs), 1) for factor in params.sensitivity_epochs}):
        yield _measurements(changed(**{f"{algorithm}_epochs": epochs}), "epochs", epochs)
    for change in params.sensitivity_changes:
        most = base.corpus(base.new_text, 0, base.params.corpus_share * (1 - change))
        yield _measurements(base, "change", change, trained(most))
    yield _measurements(base, "change", "seed", trained(base.new_corpus, max(params.sensitivity_seeds) + 1))
    other = "best" if params.linear_keep == "last" else "last"
    yield _measurements(changed(linear_keep=other), "keep", other)


def plan(params: SensitivityParams) -> list[Measurement]:
    if not params.sensitivity_seeds:
        return []
    majorities = [
        Measurement(summarize_task(task=job), MAJORITY | {"section": "sensitivity", "task": name})
        for name, job in task_jobs(params, params.tasks).items()
    ]
    return [measurement for setting in _settings(params) for measurement in setting] + majorities
