"""Swapping one pretrained sentence encoder for another, with the stored sentence vectors quantized."""

from typing import Any

from instability import alignment
from instability.data.models import encoder_source
from instability.data.sources import Source
from instability.data.splits import TRAIN
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.machine.device import make_torch_repeatable
from instability.quantization import best_clip, quantize
from instability.study.contents import Measurement, grid
from instability.study.fields import RunParams
from instability_sections.bert.params import BertParams
from instability_sections.words.protocol.sentences import (
    compared,
    linear_pair_cost,
    linear_training,
    predictions,
    rate_for_task,
    search_cost,
    task_jobs,
)


@stage("sentence vectors", version=2, card_seconds=lambda job: 7, cost=Cost(70, 1.6e7))
def encode_texts(work: Work, encoder: Source, task: Artifact) -> Output:
    from instability.models.encoder import Encoder

    make_torch_repeatable()
    return {"vectors": Encoder(encoder.fetch()[0], work.device).encode(task["texts"])}


def sentence_vectors(params: RunParams, encoder: str, task: Job) -> Job:
    """`task` is any job with "texts"."""
    return encode_texts(encoder=encoder_source(encoder, params.folders), task=task)


@stage("encoder linear rate", version=1, cost=search_cost)
def tune_on_vectors(work: Work, old: Artifact, seeds: list[int], task: Artifact, search: dict) -> Output:
    return rate_for_task(dict.fromkeys(seeds, old["vectors"]), task, search)


@stage("encoder linear models", version=1, cost=linear_pair_cost)
def train_on_swap(
    work: Work, old: Artifact, new: Artifact, task: Artifact, bits: int, seed: int, **training: Any
) -> Output:
    """The rotation and the clip value come from the training sentences alone."""
    x, y, train = old["vectors"], new["vectors"], task["splits"] == TRAIN
    clip = best_clip(x[train], bits)
    sides = [
        quantize(side, bits, clip)
        for side in (x, y, alignment.rotate(y, alignment.rotation(y[train], x[train])))
    ]
    before, *after = (predictions([side], task, training, (seed, seed))[0] for side in sides)
    rows = [
        row | {"variant": variant, "dim": x.shape[1]}
        for variant, predicted in zip(("swap", "swap_aligned"), after, strict=True)
        for row in compared(before, predicted, task)["rows"]
    ]
    return {"rows": rows}


def plan(params: BertParams) -> list[Measurement]:
    found = []
    for name, task in task_jobs(params, params.tasks if params.bert_swap else ()).items():
        old, new = (sentence_vectors(params, encoder, task) for encoder in params.bert_swap)
        search = tune_on_vectors(
            old=old, seeds=params.tuning_seeds, task=task, search=params.starting_with("linear_")
        )
        for keys in grid(seed=params.bert_seeds, bits=params.bert_bits):
            job = train_on_swap(old=old, new=new, task=task, **keys, **linear_training(params, search))
            found.append(Measurement(job, {"section": "bert", "algorithm": "bert", "task": name, **keys}))
    return found
