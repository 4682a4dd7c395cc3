"""The five measures of every cell. What is stored gives any α and any k with no new work."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, in_order, stage
from instability.jobs.store import Artifact
from instability.machine.device import to_numpy
from instability.measures import MEASURES, measure_all
from instability.measures.eigenspace import Anchors, prepare_anchors, weighted_residual
from instability.measures.pair import Pair
from instability.study.contents import Measurement
from instability_sections.measures.params import MeasureParams
from instability_sections.words.protocol.corpus import choose_vocabulary
from instability_sections.words.protocol.embeddings import WordJobs, quantized_pair


def _require_enough_words(measures: list[Job], results: Callable[[list[Job]], list[Artifact]]) -> None:
    """Stops a run before it trains embeddings that would have too few words to measure."""
    needed = in_order(measures)
    limits = {
        "largest_k, and all of ks,": max(each.arguments["largest_k"] for each in measures),
        "anchor_dim, and all of dims,": max(each.arguments.get("dim", 0) for each in needed),
    }
    for vocabulary in results([job for job in needed if job.stage is choose_vocabulary]):
        words = vocabulary["sizes"]["words"]
        if over := [keys for keys, size in limits.items() if size >= words]:
            raise InputError(
                f"The corpora share only {words:,} words that occur often enough. "
                f"Set {' and '.join(over)} below that, or lower min_count."
            )


def _anchors_cost(job: Job) -> Cost:
    words, dim = job.arguments["words"], job.settings["dim"]
    return Cost(words * dim**2 * 2e-10, 16 * words * dim)


def _measures_cost(job: Job) -> Cost:
    given = job.arguments
    dim, width = job.settings["dim"], given["anchors"].settings["dim"]
    return Cost(given["words"] * (2e-5 + dim * (given["queries"] + 2 * width + 2 * dim) * 1e-10), 5e4)


def _card_seconds(job: Job) -> float:
    """The host quantizes and converts the matrices, factors the small products, and ranks each short list."""
    return job.arguments.get("queries", 0) * 2e-4 + job.arguments["words"] * job.settings["dim"] * 6e-8


@stage("anchors", version=1, card_seconds=_card_seconds, cost=_anchors_cost)
def decompose_anchors(work: Work, old: Artifact, new: Artifact, words: int) -> Output:
    anchors = prepare_anchors((old["vectors"][:words], new["vectors"][:words]), work.gpu)
    return {"directions": to_numpy(anchors.directions), "strengths": anchors.strengths}


@stage("measures", version=1, card_seconds=_card_seconds, precheck=_require_enough_words, cost=_measures_cost)
def measure_pair(
    work: Work, pair: dict[str, Any], anchors: Artifact, words: int, largest_k: int, queries: int, seed: int
) -> Output:
    x, y = quantized_pair(pair, slice(words))
    if largest_k >= len(x):
        raise InputError(f"the corpora share only {len(x):,} words; set largest_k, and all of ks, below that")
    prepared = Anchors(anchors["directions"], anchors["strengths"])
    return measure_all(Pair(x, y, work.gpu), prepared, largest_k, queries, seed)


def measure_rows(artifact: Artifact, alphas: Iterable[float], ks: Iterable[int]) -> list[dict]:
    residuals, strengths, curve = artifact["residuals"], artifact["strengths"], artifact["knn_curve"]
    swept: dict[str, dict] = {
        "eigenspace_instability": {alpha: weighted_residual(residuals, strengths, alpha) for alpha in alphas},
        "knn_overlap": {k: curve[k - 1] for k in ks},
    }
    return [
        {"metric": name, "setting": setting, "value": float(value)}
        for name in MEASURES
        for setting, value in (swept[name] if name in swept else {"none": artifact[name]}).items()
    ]


def measure_job(jobs: WordJobs[MeasureParams], algorithm: str, dim: int, bits: int, seed: int) -> Job:
    params = jobs.params
    width = params.anchor_dim
    anchors = decompose_anchors(
        old=jobs.old(algorithm, width, seed), new=jobs.new(algorithm, width, seed), words=params.measure_words
    )
    return measure_pair(
        pair=jobs.pair(algorithm, dim, bits, seed),
        anchors=anchors,
        words=params.measure_words,
        largest_k=params.largest_k,
        queries=params.knn_queries,
        seed=seed,
    )


def plan(params: MeasureParams) -> list[Measurement]:
    jobs = WordJobs(params)
    rows = partial(
        measure_rows, alphas=sorted({*params.alphas, params.alpha}), ks=sorted({*params.ks, params.k})
    )
    return [
        Measurement(measure_job(jobs, **keys), {"section": "words", **keys}, rows) for keys in jobs.cells()
    ]
