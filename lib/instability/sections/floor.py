"""The noise floor: the same corpus, and another embedding seed."""

from instability.params import Params
from instability.sections import Cell, grid
from instability.sections.embeddings import WordJobs, paired
from instability.sections.sentences import SentenceJobs


def other_seed(params: Params, seed: int) -> int:
    """The next seed of the run, whose embeddings exist anyway; a run with one seed needs one more."""
    seeds = params.seeds
    return seeds[(seeds.index(seed) + 1) % len(seeds)] if len(seeds) > 1 and seed in seeds else seed + 1


def floor_dims(params: Params) -> tuple[int, ...]:
    return tuple(dim for dim in params.dims if dim in params.floor_dims) or params.dims


def floor_cell(jobs: SentenceJobs, algorithm: str, dim: int, seed: int, task: str) -> Cell:
    first, second = (jobs.words.old(algorithm, dim, s) for s in (seed, other_seed(jobs.params, seed)))
    keys = {
        "section": "robustness",
        "variant": "embedding_seed",
        "algorithm": algorithm,
        "dim": dim,
        "seed": seed,
    }
    return Cell(
        jobs.linear(paired(first, second, 32), algorithm, task, seed), keys | {"bits": 32, "task": task}
    )


def cells(params: Params) -> list[Cell]:
    jobs = SentenceJobs(WordJobs(params))
    everywhere = grid(
        algorithm=params.algorithms, seed=params.seeds, dim=floor_dims(params), task=tuple(jobs.tasks)
    )
    return [floor_cell(jobs, **keys) for keys in everywhere]
