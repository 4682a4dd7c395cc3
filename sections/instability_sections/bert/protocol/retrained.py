"""Published language models that were retrained on changed data, frozen, with a layer's token vectors quantized."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from instability.data.models import encoder_source
from instability.data.sources import Source
from instability.data.splits import TRAIN, VALID
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.rates import Search, curve_score, search_rate
from instability.quantization import best_clips, quantize
from instability.study.contents import Measurement, grid
from instability_sections.bert.params import RetrainedParams, model_name
from instability_sections.words.protocol.sentences import (
    MAJORITY,
    compared,
    linear_pair_cost,
    linear_training,
    predictions,
    rate_for_task,
    search_cost,
    summarize_task,
    task_jobs,
)

# The table's variants: the token vectors as they are, as in the paper, and less their mean.
VARIANTS = {"retrained": False, "retrained_centred": True}
_CLIP_SENTENCES = 500


def _training_sample(task: Artifact, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(np.flatnonzero(task["splits"] == TRAIN))[:count]


def _states(
    model: Source, task: Artifact, rows: np.ndarray, device: str, layer: int | None = None
) -> Iterator[tuple]:
    from instability_sections.bert.models.layers import layer_states

    texts = task["texts"]
    return layer_states(model.fetch()[0], [texts[row] for row in rows], device, layer)


@stage("layer choice", version=1, card_seconds=lambda job: 40, cost=Cost(120))
def choose_layer(work: Work, model: Source, task: Artifact, sentences: int, search: dict) -> Output:
    """The layer whose centred sentence means give the best validation accuracy."""
    rows = np.r_[_training_sample(task, sentences), np.flatnonzero(task["splits"] == VALID)]
    batches = [
        (members, np.mean(layers, axis=2)) for members, layers in _states(model, task, rows, work.device)
    ]
    rows = rows[np.concatenate([members for members, _ in batches])]
    labels, splits, settings, scores = task["labels"][rows], task["splits"][rows], Search(**search), []
    for means in np.concatenate([means for _, means in batches], axis=1):
        found = search_rate({0: means - means[splits == TRAIN].mean(axis=0)}, labels, splits, settings)
        scores.append(
            100 + np.mean([curve_score(c, settings) or 0 for c in dict(found["errors"])[found["rate"]]])
        )
    keys = {"dim": means.shape[1], "split": "valid", "metric": "quality_old"}
    found_rows = [keys | {"setting": layer, "value": float(score)} for layer, score in enumerate(scores, 1)]
    return {"layer": int(np.argmax(scores)) + 1, "rows": found_rows}


@stage("token statistics", version=1, card_seconds=lambda job: 5, cost=Cost(15))
def sample_tokens(work: Work, model: Source, task: Artifact, layer: Artifact, bits: list[int]) -> Output:
    """The mean token vector of some training sentences, and their clip values with and without it."""
    batches = _states(model, task, _training_sample(task, _CLIP_SENTENCES), work.device, layer["layer"])
    tokens = np.concatenate([states.reshape(-1, states.shape[2]) for _, (states,) in batches])
    mean = tokens.mean(axis=0, dtype=np.float64).astype(np.float32)
    clips = {variant: best_clips(tokens - centred * mean, bits) for variant, centred in VARIANTS.items()}
    share = 100 * float(np.sum(mean**2) / np.sum(tokens**2, axis=1).mean())
    row = {"dim": len(mean), "metric": "common_mean", "setting": layer["layer"], "value": share}
    return {"mean": mean, "clips": clips, "rows": [row]}


@stage("token means", version=1, card_seconds=lambda job: 30, cost=Cost(240, 3e8))
def average_tokens(
    work: Work, model: Source, task: Artifact, layer: Artifact, own: Artifact, old: Artifact, bits: list[int]
) -> Output:
    """Each sentence's mean quantized token vector, with the model's `own` mean and the `old` one's clip values."""
    rows, mean, clips = np.arange(len(task["labels"])), own["mean"], old["clips"]
    features = {f"{v} {b}": np.empty((len(rows), len(mean)), np.float32) for v in VARIANTS for b in bits}
    for members, (states,) in _states(model, task, rows, work.device, layer["layer"]):
        for variant, centred in VARIANTS.items():
            tokens = (states - centred * mean).reshape(len(members), -1)
            for precision, clip in zip(bits, clips[variant], strict=True):
                features[f"{variant} {precision}"][members] = (
                    quantize(tokens, precision, clip).reshape(states.shape).mean(1)
                )
    return features


@stage("retrained linear rate", version=1, cost=search_cost)
def tune_on_means(work: Work, old: Artifact, features: str, task: Artifact, search: dict) -> Output:
    return rate_for_task({0: old[features]}, task, search)


@stage("retrained linear models", version=1, cost=linear_pair_cost)
def train_on_means(
    work: Work, old: Artifact, new: Artifact, features: str, task: Artifact, seed: int, **training: Any
) -> Output:
    before, after = predictions([old[features], new[features]], task, training, (seed, seed))
    return {"rows": [row | {"dim": old[features].shape[1]} for row in compared(before, after, task)["rows"]]}


def _pair_plan(
    params: RetrainedParams, names: tuple[str, str], task: Job, keys: dict[str, Any]
) -> Iterator[Measurement]:
    """As in the paper's experiment on BERT, the two models are not aligned."""
    models, bits = [encoder_source(name, params.folders) for name in names], params.bert_bits
    search = params.starting_with("linear_")
    layer = choose_layer(
        model=models[0], task=task, sentences=params.retrained_layer_sentences, search=search
    )
    samples = [sample_tokens(model=model, task=task, layer=layer, bits=bits) for model in models]
    old, new = (
        average_tokens(model=model, task=task, layer=layer, own=own, old=samples[0], bits=bits)
        for model, own in zip(models, samples, strict=True)
    )
    for job in (layer, samples[0]):
        yield Measurement(
            job, keys | {"variant": "retrained_layers", "bits": 32, "seed": params.retrained_seeds[0]}
        )
    for varied in grid(variant=tuple(VARIANTS), seed=params.retrained_seeds, bits=bits):
        variant, seed, precision = varied.values()
        rate = tune_on_means(old=old, features=f"{variant} {bits[-1]}", task=task, search=search)
        job = train_on_means(
            old=old,
            new=new,
            features=f"{variant} {precision}",
            task=task,
            seed=seed,
            **linear_training(params, rate),
        )
        yield Measurement(job, keys | varied)


def plan(params: RetrainedParams) -> list[Measurement]:
    params = params.model_copy(
        update={"linear_keep": params.retrained_keep, "linear_order": params.retrained_order}
    )
    pairs, found = list(zip(params.retrained_models[::2], params.retrained_models[1::2], strict=True)), []
    for name, task in task_jobs(params, params.retrained_tasks or params.tasks).items() if pairs else ():
        keys = {"section": "bert", "task": name}
        found.append(Measurement(summarize_task(task=task), MAJORITY | keys))
        for pair in pairs:
            found += _pair_plan(params, pair, task, keys | {"algorithm": model_name(pair[0])})
    return found
