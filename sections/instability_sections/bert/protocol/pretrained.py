"""BERT: a pair pre-trained on the two corpora, frozen, with its last layer's output quantized."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from instability.data.corpora import token_lines
from instability.data.models import encoder_source
from instability.data.sources import Source
from instability.data.splits import HELD_OUT, TRAIN
from instability.data.tokens import tokenize
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.machine.device import to_device, to_numpy
from instability.models.scores import percent
from instability.quantization import best_clips, quantize
from instability.study.contents import Measurement, grid
from instability.study.tuning import rate_of, tuned_rate
from instability_sections.bert.params import BertParams
from instability_sections.words.data.corpus import corpus_source
from instability_sections.words.protocol.corpus import TOKENS_FILE
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import (
    compared,
    linear_pair_cost,
    linear_training,
    look_up_cost,
    predictions,
    rate_for_task,
    search_cost,
    task_jobs,
)

_IDS_FILE = "ids.int32"
_CLIP_SENTENCES, _PIECES_A_TASK = 500, 3e5


def _cutting_cost(job: Job) -> Cost:
    """Its items are the pieces of the vocabulary."""
    tokens = job.arguments["corpus"].cost.items
    return Cost(tokens * 6e-7, tokens * 3, job.arguments.get("size") or job.arguments["pieces"].cost.items)


def _forward_seconds(network: Job, pieces: float) -> float:
    dim = network.arguments["dim"]
    return pieces * network.arguments["settings"]["layers"] * (1e-6 + dim * 2e-8 + dim * dim * 2.5e-10)


def _steps(job: Job) -> float:
    return job.arguments["steps"] * (job.arguments.get("rounds", 1) + 1) / 2


def _training_cost(job: Job) -> Cost:
    settings, dim, pieces = job.arguments["settings"], job.arguments["dim"], job.arguments["text"].cost.items
    seconds = 6 * _forward_seconds(job, _steps(job) * settings["batch"] * settings["length"]) + 1
    return Cost(seconds, 4 * dim * (pieces + 12 * dim * settings["layers"]))


def _encoding_cost(job: Job) -> Cost:
    """A pair's two passes are shared by its precisions, of which there are usually six."""
    passes = 2 / 6 if job.stage.batch_over else len(job.arguments.get("berts", [job]))
    return Cost(passes * _forward_seconds(job.inputs[0], _PIECES_A_TASK) + _encoding_card_seconds(job))


def _training_card_seconds(job: Job) -> float:
    return 1 + _steps(job) * job.arguments["settings"]["layers"] * 0.015


def _encoding_card_seconds(job: Job) -> float:
    """The host quantizes the token vectors, and fits the linear models."""
    fitting = search_cost(job) if "search" in job.arguments else linear_pair_cost(job)
    return fitting.seconds + 2 * _PIECES_A_TASK * job.settings["dim"] * 1e-8


@stage("wordpieces", version=1, cost=_cutting_cost)
def learn_wordpieces(work: Work, corpus: Artifact, size: int) -> Output:
    from instability_sections.bert.models.wordpiece import learn_pieces

    return {
        "pieces": learn_pieces(map(" ".join, token_lines(corpus.path(TOKENS_FILE))), corpus["counts"], size)
    }


@stage("published pieces", version=1, cost=Cost(items=30_522))
def read_pieces(work: Work, model: Source) -> Output:
    from instability_sections.bert.models.published import published_pieces

    pieces, uncased = published_pieces(model.fetch()[0])
    return {"pieces": pieces, "uncased": uncased}


@stage("piece ids", version=1, cost=_cutting_cost)
def encode_corpus(work: Work, corpus: Artifact, pieces: Artifact) -> Output:
    from instability_sections.bert.models.wordpiece import piece_encoder

    encode = piece_encoder(pieces["pieces"], pieces.get("uncased", None))
    with (work.folder / _IDS_FILE).open("wb") as out:
        for line in token_lines(corpus.path(TOKENS_FILE)):
            out.write(np.array(encode(line), np.int32).tobytes())
    return {"pieces": len(pieces["pieces"])}


@stage("task pieces", version=1, cost=look_up_cost)
def encode_task(work: Work, task: Artifact, pieces: Artifact, lowercase: bool, length: int) -> Output:
    from instability_sections.bert.models.wordpiece import CLS, SEP, piece_encoder

    encode = piece_encoder(pieces["pieces"], pieces.get("uncased", None))
    sentences = [[CLS, *encode(tokenize(text, lowercase))[: length - 2], SEP] for text in task["texts"]]
    return {"sentences": sentences, "labels": task["labels"], "splits": task["splits"]}


def _reading(text: Artifact, settings: dict[str, Any]) -> tuple[np.ndarray, Any]:
    """The text's pieces, and how batches are drawn from them."""
    from instability_sections.bert.models.network import Masking

    masking = Masking(settings["batch"], settings["length"], settings["masked"], text["pieces"])
    return np.memmap(text.path(_IDS_FILE), np.int32, "r"), masking


def _weights(model: Any) -> Output:
    return {name: to_numpy(tensor) for name, tensor in model.state_dict().items()}


def _with_weights(model: Any, stored: Artifact, device: str) -> Any:
    model.load_state_dict({name: to_device(stored[name], device) for name in model.state_dict()})
    return model


@stage("settled bert", version=1, card_seconds=_training_card_seconds, cost=_training_cost)
def settle_bert(
    work: Work,
    model: Source,
    text: Artifact,
    dim: int,
    rate: Artifact | float,
    steps: int,
    fall: float,
    rounds: int,
    settings: dict[str, Any],
) -> Output:
    """Cutting hurts a narrow network most. Settling leaves each width with about as little still to learn."""
    from instability_sections.bert.models.network import settle
    from instability_sections.bert.models.published import cut_bert

    sizes = {key: settings[key] for key in ("layers", "length", "dropout", "bfloat16") if key in settings}
    network, shape = cut_bert(model.fetch()[0], dim, **sizes, device=work.device)
    losses = settle(network, *_reading(text, settings), steps, rate_of(rate), fall, rounds, work.device)
    return _weights(network) | {"shape": shape, "losses": losses, "score": -losses[-1]}


@stage("bert", version=1, card_seconds=_training_card_seconds, cost=_training_cost)
def pretrain_bert(
    work: Work,
    text: Artifact,
    dim: int,
    seed: int,
    rate: Artifact | float,
    steps: int,
    settings: dict[str, Any],
    start: Artifact | None = None,
) -> Output:
    """With no steps and no `start`, this is the untrained network."""
    from instability_sections.bert.models.network import (
        held_out_loss,
        new_bert,
        pretrain,
        start_from_frequencies,
    )

    ids, masking = _reading(text, settings)
    shape = {"pieces": text["pieces"], "width": dim} | {
        key: settings[key]
        for key in ("layers", "length", "dropout", "attention", "bfloat16")
        if key in settings
    }
    shape = start["shape"] if start else shape
    model, before = new_bert(**shape, seed=seed, device=work.device), {}
    if start:
        loss = held_out_loss(_with_weights(model, start, work.device), ids, masking, work.device)
        before = {"first_loss": loss, "settling": start["losses"]}
    else:
        start_from_frequencies(model, ids, masking, work.device)
    curve, loss = pretrain(
        model, ids, masking, steps, rate_of(rate), seed, work.device, checkpoint=work.scratch / "state.pt"
    )
    return _weights(model.bert) | before | {"shape": shape, "curve": curve, "score": -loss}


@stage("bert losses", version=1)
def record_losses(work: Work, old: Artifact, new: Artifact, untrained: Artifact) -> Output:
    """The curves alone, apart from the weights."""
    sides = {"old": old, "new": new, "untrained": untrained}
    rows = [{"metric": f"held_out_loss_{side}", "value": -bert["score"]} for side, bert in sides.items()]
    if "settling" in old:
        for side, bert in (("old", old), ("new", new)):
            rows.append({"metric": f"held_out_fall_{side}", "value": bert["first_loss"] + bert["score"]})
        for count, loss in enumerate(old["settling"]):
            rows.append({"metric": "settling_loss", "setting": count, "value": loss})
    return {"rows": rows, "old": old["curve"], "new": new["curve"]}


def _frozen(bert: Artifact, device: str) -> Any:
    from instability_sections.bert.models.network import new_bert

    return _with_weights(new_bert(**bert["shape"], seed=0, device=device).bert, bert, device)


def _clips(model: Any, task: Artifact, precisions: Sequence[int], device: str) -> dict[int, float]:
    from instability_sections.bert.models.states import token_states

    sentences, train = task["sentences"], np.flatnonzero(task["splits"] == TRAIN)
    sample = [sentences[i] for i in np.random.default_rng(0).permutation(train)[:_CLIP_SENTENCES]]
    states = np.concatenate([batch.ravel() for _, batch in token_states(model, sample, device)])
    return dict(zip(precisions, best_clips(states, precisions), strict=True))


def _means(model: Any, task: Artifact, clips: dict[int, float], device: str) -> list[np.ndarray]:
    """For each precision, every sentence's mean over its quantized token vectors."""
    from instability_sections.bert.models.states import token_states

    sentences = task["sentences"]
    features = np.empty((len(clips), len(sentences), model.config.hidden_size), np.float32)
    for members, states in token_states(model, sentences, device):
        for slot, (bits, clip) in enumerate(clips.items()):
            features[slot, members] = (
                quantize(states.reshape(len(members), -1), bits, clip).reshape(states.shape).mean(1)
            )
    return list(features)


@stage("bert linear rate", version=1, card_seconds=_encoding_card_seconds, cost=_encoding_cost)
def tune_on_bert(work: Work, berts: list[Artifact], seeds: list[int], task: Artifact, search: dict) -> Output:
    features = [_means(_frozen(bert, work.device), task, {32: 0}, work.device)[0] for bert in berts]
    return rate_for_task(dict(zip(seeds, features, strict=True)), task, search)


@stage(
    "bert linear models",
    version=1,
    card_seconds=_encoding_card_seconds,
    batch_over=("bits",),
    cost=_encoding_cost,
)
def train_on_pair(device: str, calls: list[dict[str, Any]]) -> list[Output]:
    """A batch is one pair and one task at several precisions, so each network runs once."""
    first, task = calls[0], calls[0]["task"]
    models = [_frozen(first[side], device) for side in ("old", "new")]
    clips = _clips(models[0], task, [call["bits"] for call in calls], device)
    old, new = (predictions(_means(m, task, clips, device), task, first, [first["seed"]] * 2) for m in models)
    return [compared(*both, task) for both in zip(old, new, strict=True)]


@stage("bert baselines", version=1, card_seconds=_encoding_card_seconds, cost=_encoding_cost)
def score_baselines(work: Work, untrained: Artifact, task: Artifact, seed: int, search: dict) -> Output:
    """The untrained network gets a learning-rate search of its own, so that it is no straw man."""
    features = _means(_frozen(untrained, work.device), task, {32: 0}, work.device)
    rate = rate_for_task({seed: features[0]}, task, search)["rate"]
    labels, splits = task["labels"], task["splits"]
    guesses = {
        "untrained": predictions(features, task, search | {"rate": rate}, (seed, seed))[0],
        "majority": np.bincount(labels[splits == TRAIN]).argmax(),
    }
    rows = [
        {
            "variant": variant,
            "split": name,
            "metric": "quality_new",
            "value": percent((guess == labels)[splits == split]),
        }
        for variant, guess in guesses.items()
        for name, split in HELD_OUT.items()
    ]
    return {"rows": rows}


@dataclass(frozen=True)
class BertJobs:
    params: BertParams

    @cached_property
    def words(self) -> WordJobs:
        return WordJobs.on_share(self.params, self.params.bert_corpus_share)

    @cached_property
    def published(self) -> Source:
        return encoder_source(self.params.bert_start, self.params.folders)

    @cached_property
    def pieces(self) -> Job:
        if self.params.bert_start:
            return read_pieces(model=self.published)
        return learn_wordpieces(corpus=self.words.old_corpus, size=self.params.bert_pieces)

    @cached_property
    def tasks(self) -> dict[str, Job]:
        settings = {
            "pieces": self.pieces,
            "lowercase": self.params.lowercase,
            "length": self.params.bert_length,
        }
        jobs = task_jobs(self.params, self.params.bert_tasks or self.params.tasks)
        return {name: encode_task(task=task, **settings) for name, task in jobs.items()}

    @cached_property
    def settings(self) -> dict[str, Any]:
        names = ("layers", "length", "dropout", "batch", "masked", "attention", "bfloat16")
        return self.params.arguments(**{name: f"bert_{name}" for name in names})

    def rate(self, dim: int) -> Job | float:
        """A cut network has its own: a rate that mends a narrow one undoes what a wide one has kept."""
        params, old, width = self.params, self.words.old_corpus, self.params.bert_tuning_width
        if params.bert_start:
            return tuned_rate(params.bert_rates, [0], lambda rate, _: self.settled(dim, rate, rounds=1))
        return tuned_rate(
            params.bert_rates, params.tuning_seeds, lambda rate, seed: self.bert(old, width, seed, rate)
        )

    def settled(self, dim: int, rate: Job | float, rounds: int) -> Job:
        params, corpus = self.params, self.words.old_corpus
        if params.bert_settling_corpus:
            text = corpus_source(params.bert_settling_corpus, params.folders, "bert_settling_corpus")
            corpus = self.words.corpus(text, 0, self.words.params.corpus_share)
        return settle_bert(
            model=self.published,
            text=encode_corpus(corpus=corpus, pieces=self.pieces),
            dim=dim,
            rate=rate,
            steps=params.bert_steps,
            fall=params.bert_settled_fall,
            rounds=rounds,
            settings=self.settings,
        )

    def bert(self, corpus: Job, dim: int, seed: int, rate: Job | float | None = None) -> Job:
        params, rate = self.params, rate or self.rate(dim)
        start = {"start": self.settled(dim, rate, params.bert_settling_rounds)} if params.bert_start else {}
        return self._network(corpus, dim=dim, seed=seed, rate=rate, steps=params.bert_steps, **start)

    def _network(self, corpus: Job, **arguments: Any) -> Job:
        text = encode_corpus(corpus=corpus, pieces=self.pieces)
        return pretrain_bert(text=text, settings=self.settings, **arguments)

    def pair(self, dim: int, seed: int) -> dict[str, Job]:
        return {
            "old": self.bert(self.words.old_corpus, dim, seed),
            "new": self.bert(self.words.new_corpus, dim, seed),
        }

    def untrained(self, dim: int, seed: int) -> Job:
        return self._network(self.words.old_corpus, dim=dim, seed=seed, rate=1, steps=0)

    def losses(self, dim: int, seed: int) -> Job:
        return record_losses(**self.pair(dim, seed), untrained=self.untrained(dim, seed))

    def linear(self, task: str, dim: int, bits: int, seed: int) -> Job:
        params, width = self.params, self.params.bert_tuning_width
        berts = [self.bert(self.words.old_corpus, width, tuning_seed) for tuning_seed in params.tuning_seeds]
        search = tune_on_bert(
            berts=berts,
            seeds=params.tuning_seeds,
            task=self.tasks[task],
            search=params.starting_with("linear_"),
        )
        training = linear_training(params, search)
        return train_on_pair(**self.pair(dim, seed), task=self.tasks[task], bits=bits, seed=seed, **training)

    def baselines(self, task: str, dim: int, seed: int) -> Job:
        untrained = self.untrained(dim, seed)
        return score_baselines(
            untrained=untrained, task=self.tasks[task], seed=seed, search=self.params.starting_with("linear_")
        )


def plan(params: BertParams) -> list[Measurement]:
    if not params.bert_seeds:
        return []
    jobs, shared = BertJobs(params), {"section": "bert", "algorithm": "bert", "bits": 32}
    pairs = {"seed": params.bert_seeds, "dim": params.bert_widths}
    tasks = pairs | {"task": tuple(jobs.tasks)}
    return [
        *(Measurement(jobs.losses(**keys), shared | keys) for keys in grid(**pairs)),
        *(Measurement(jobs.baselines(**keys), shared | keys) for keys in grid(**tasks)),
        *(Measurement(jobs.linear(**keys), shared | keys) for keys in grid(**tasks, bits=params.bert_bits)),
    ]
