"""Knowledge graphs: TransE on most of the training triples and on all, quantized, with no alignment."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.data.sources import Source, Wheel
from instability.data.splits import HELD_OUT
from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.scores import as_rows, pair_scores
from instability.quantization import best_clip, quantize
from instability.study.contents import Measurement, grid, no_rows
from instability.study.tuning import rate_of, tuned_rate
from instability_sections.kge.data import graph_sources, read_graph, rough_size
from instability_sections.kge.params import GraphParams

if TYPE_CHECKING:
    from instability_sections.kge.models.transe import TransE


_TRAINING_SETTINGS = ("margin", "batches", "epochs", "check_every", "patience", "draws")
_CARD_SECONDS_A_RANK = 7e-5


def _ranking_seconds(job: Job, triples: float) -> float:
    return triples * rough_size(job.arguments["graph"].sources)[1] * (job.settings["dim"] + 10) * 1e-10


def _training_cost(job: Job) -> Cost:
    (triples, entities), settings = rough_size(job.arguments["graph"].sources), job.arguments["settings"]
    a_check = _ranking_seconds(job, job.arguments["check_triples"] or triples / 10)
    an_epoch = triples * (1e-7 + job.settings["dim"] * 1e-9) + a_check / settings["check_every"]
    return Cost(settings["epochs"] * an_epoch, 4 * entities * job.settings["dim"])


def _tasks_cost(job: Job) -> Cost:
    return Cost(0.05 + 2 * _ranking_seconds(job, rough_size(job.arguments["graph"].sources)[0] / 10))


def _training_card_seconds(job: Job) -> float:
    """The host draws each epoch's triples, and launches each batch's kernels."""
    triples, settings = rough_size(job.arguments["graph"].sources)[0], job.arguments["settings"]
    a_check = (job.arguments["check_triples"] or triples / 10) * _CARD_SECONDS_A_RANK
    return settings["epochs"] * (
        triples * 2e-7 + settings["batches"] * 3e-4 + a_check / settings["check_every"]
    )


def _tasks_card_seconds(job: Job) -> float:
    return 2 * rough_size(job.arguments["graph"].sources)[0] / 10 * _CARD_SECONDS_A_RANK


@stage("graph", version=1, only_reads=True)
def load_graph(work: Work, name: str, files: list[Source], split_seed: int) -> Output:
    graph = read_graph(name, files, split_seed)
    if graph.entities < 2:
        raise InputError("the graph needs at least two entities")
    sizes = {
        "entities": graph.entities,
        "relations": graph.relations,
        "train": len(graph.train),
        "test": len(graph.test),
    }
    known = np.r_[graph.train, graph.valid, graph.test]
    return {"train": graph.train, "valid": graph.valid, "test": graph.test, "known": known, "sizes": sizes}


def _sample(triples: np.ndarray, count: int, seed: int) -> np.ndarray:
    return triples[np.sort(np.random.default_rng(seed).permutation(len(triples))[:count])]


def _checked(graph: Artifact, count: int, seed: int) -> np.ndarray:
    """The validation triples that are ranked; a count of 0 is all."""
    return _sample(graph["valid"], count or len(graph["valid"]), seed)


@stage("transe", version=2, card_seconds=_training_card_seconds, cost=_training_cost)
def train_graph(
    work: Work,
    graph: Artifact,
    fraction: float,
    dim: int,
    seed: int,
    rate: Artifact | float,
    check_triples: int,
    sample_seed: int,
    settings: dict[str, Any],
) -> Output:
    from instability_sections.kge.models.links import rank_triples
    from instability_sections.kge.models.transe import initial_model, sgd_steps, train_transe

    sizes, known = graph["sizes"], graph["known"]
    triples = _sample(graph["train"], max(round(fraction * sizes["train"]), 1), sample_seed)
    checked = _checked(graph, check_triples, sample_seed)
    start = initial_model(sizes["entities"], sizes["relations"], dim, seed)
    steps = sgd_steps(
        triples,
        sizes["entities"],
        seed,
        rate_of(rate),
        settings["margin"],
        settings["batches"],
        settings["draws"],
        work.gpu,
    )

    def mean_rank(model: TransE) -> float:
        return float(rank_triples(model.normalised(), checked, known, work.gpu).filtered.mean())

    stopping = (settings[name] for name in ("epochs", "check_every", "patience"))
    model, ranks = train_transe(start, steps, mean_rank, *stopping)
    return {**vars(model), "checks": ranks, "score": -min(ranks)}


@stage("graph tasks", version=2, card_seconds=_tasks_card_seconds, cost=_tasks_cost)
def evaluate_graph(
    work: Work,
    old: Artifact,
    new: Artifact,
    graph: Artifact,
    bits: int,
    rank_change: int,
    check_triples: int,
    sample_seed: int,
    false_triplets: str,
) -> Output:
    from instability_sections.kge.models.links import rank_scores, rank_triples
    from instability_sections.kge.models.transe import TransE

    clips = {name: best_clip(old[name], bits) for name in ("entities", "relations")}
    models = [
        TransE(*(quantize(side[name], bits, clip) for name, clip in clips.items())).normalised()
        for side in (old, new)
    ]
    rows = _triplet_rows(models, graph, sample_seed, false_triplets)
    for split, triples in (("valid", _checked(graph, check_triples, sample_seed)), ("test", graph["test"])):
        before, after = (rank_triples(model, triples, graph["known"], work.gpu) for model in models)
        rows += as_rows(rank_scores(before.raw, after.raw, rank_change), task="link_raw", split=split)
        rows += as_rows(
            rank_scores(before.filtered, after.filtered, rank_change), task="link_filtered", split=split
        )
    return {"rows": rows}


def _triplet_rows(models: list[TransE], graph: Artifact, seed: int, rule: str) -> list[dict]:
    from instability_sections.kge.models.triplets import relation_thresholds, with_negatives

    sizes, random = graph["sizes"], np.random.default_rng([seed, 6])
    examples = {
        split: with_negatives(graph[split], graph["known"], sizes["entities"], random, rule)
        for split in HELD_OUT
    }
    valid, valid_truth = examples["valid"]
    old_thresholds, new_thresholds = (
        relation_thresholds(m.distances(valid), valid, valid_truth, sizes["relations"]) for m in models
    )
    rows = []
    for split, (triples, truth) in examples.items():
        before, after = (model.distances(triples) for model in models)
        for task, thresholds in (("triplet_shared", old_thresholds), ("triplet_own", new_thresholds)):
            scores = pair_scores(
                before <= old_thresholds[triples[:, 1]], after <= thresholds[triples[:, 1]], truth
            )
            rows += as_rows(scores, task=task, split=split)
    return rows


@stage("graph summary", version=1)
def summarize_graph(work: Work, graph: Artifact, rate: Artifact | float) -> Output:
    return {"summary": graph["sizes"] | {"rate": rate_of(rate)}}


@dataclass(frozen=True)
class GraphJobs:
    params: GraphParams

    @cached_property
    def graph(self) -> Job:
        files = graph_sources(self.params.kge_graph, self.params.folders)
        name = self.params.kge_graph if isinstance(files[0], Wheel) else ""
        return load_graph(name=name, files=files, split_seed=self.params.split_seed)

    @cached_property
    def rate(self) -> Job | float:
        params = self.params
        return tuned_rate(
            params.kge_rates,
            params.tuning_seeds,
            lambda rate, seed: self.model(params.kge_fraction, params.kge_tuning_dim, seed, rate),
        )

    @cached_property
    def summary(self) -> Job:
        return summarize_graph(graph=self.graph, rate=self.rate)

    def model(self, fraction: float, dim: int, seed: int, rate: Job | float) -> Job:
        params = self.params
        return train_graph(
            graph=self.graph,
            fraction=fraction,
            dim=dim,
            seed=seed,
            rate=rate,
            check_triples=params.kge_check_triples,
            sample_seed=params.split_seed,
            settings=params.arguments(**{name: f"kge_{name}" for name in _TRAINING_SETTINGS}),
        )

    def tasks(self, dim: int, bits: int, seed: int, rate: Job | float | None = None) -> Job:
        params = self.params
        old, new = (
            self.model(fraction, dim, seed, rate or self.rate) for fraction in (params.kge_fraction, 1)
        )
        return evaluate_graph(
            old=old,
            new=new,
            graph=self.graph,
            bits=bits,
            rank_change=params.kge_rank_change,
            check_triples=params.kge_check_triples,
            sample_seed=params.split_seed,
            false_triplets=params.kge_false_triplets,
        )


def plan(params: GraphParams) -> list[Measurement]:
    jobs = GraphJobs(params)
    return [Measurement(jobs.summary, rows=no_rows)] + [
        Measurement(jobs.tasks(**keys), {"section": "kge", "algorithm": "transe", **keys})
        for keys in grid(seed=params.kge_seeds, dim=params.kge_dims, bits=params.kge_bits)
    ]
