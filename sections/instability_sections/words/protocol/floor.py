"""The noise floor: the same corpus, and another embedding seed."""

from instability.study.contents import Measurement, grid
from instability_sections.words.params import FloorParams
from instability_sections.words.protocol.embeddings import WordJobs, paired
from instability_sections.words.protocol.sentences import SentenceJobs


def other_seed(params: FloorParams, seed: int) -> int:
    """The next seed of the run, whose embeddings exist anyway; a run with one seed needs one more."""
    seeds = params.seeds
    return seeds[(seeds.index(seed) + 1) % len(seeds)] if len(seeds) > 1 and seed in seeds else seed + 1


def floor_dims(params: FloorParams) -> tuple[int, ...]:
    return tuple(dim for dim in params.dims if dim in params.floor_dims) or params.dims


def floor_seeds(params: FloorParams) -> tuple[int, ...]:
    """Two seeds that are set against each other make one pair, not two."""
    return params.seeds[:1] if len(params.seeds) == 2 and not params.floor_seed_gap else params.seeds


def floor_measurement(
    jobs: SentenceJobs[FloorParams], algorithm: str, dim: int, seed: int, task: str
) -> Measurement:
    partner = (
        seed + jobs.params.floor_seed_gap if jobs.params.floor_seed_gap else other_seed(jobs.params, seed)
    )
    pair = paired(jobs.words.old(algorithm, dim, seed), jobs.words.old(algorithm, dim, partner), 32)
    keys = {"algorithm": algorithm, "dim": dim, "bits": 32, "seed": seed, "task": task}
    return Measurement(
        jobs.models(pair, algorithm, task, seed),
        {"section": "robustness", "variant": "embedding_seed", **keys},
    )


def plan(params: FloorParams) -> list[Measurement]:
    jobs = SentenceJobs(WordJobs(params))
    everywhere = grid(
        algorithm=params.algorithms, seed=floor_seeds(params), dim=floor_dims(params), task=tuple(jobs.tasks)
    )
    return [floor_measurement(jobs, **keys) for keys in everywhere]
