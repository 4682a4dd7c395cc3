"""BERT: a pair pre-trained on the two corpora, frozen, with its last layer's output quantized."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from instability.data.corpora import corpus_source, token_lines
from instability.data.models import encoder_source
from instability.data.sources import Source
from instability.data.splits import HELD_OUT, TRAIN
from instability.data.tokens import tokenize
from instability.machine.device import to_device, to_numpy
from instability.models.scores import percent
from instability.pipeline.jobs import Job, Output, Work, stage
from instability.pipeline.store import Artifact
from instability.quantization import best_clips, quantize
from instability.sections import Measurement, folders_of, grid
from instability.sections.corpus import TOKENS_FILE
from instability.sections.embeddings import WordJobs
from instability.sections.fields import (
    ADDED,
    AS_LIST,
    PATHS,
    Count,
    Counts,
    Group,
    Natural,
    Positive,
    Precisions,
    Probability,
    Rates,
    Seeds,
    Share,
)
from instability.sections.sentences import compared, linear_training, predictions, rate_for_task, task_jobs
from instability.sections.tuning import rate_of, tuned_rate

if TYPE_CHECKING:
    from instability.sections.params import Params

_IDS_FILE = "ids.int32"
_CLIP_SENTENCES = 500


class BertParams(Group):
    """BERT"""

    bert_widths: Counts = (16, 32, 64)
    """Widths of the transformer's layers, and so of its output."""
    bert_bits: Precisions = (1, 2, 4, 8, 16, 32)
    """Bits an entry of the last layer's output."""
    bert_seeds: Seeds = (0,)
    """Each seed pre-trains its own pair."""
    bert_corpus_share: Share = 1
    """The share of the corpus pair that pre-training draws from."""
    bert_layers: Count = 3
    """Transformer layers."""
    bert_attention: Annotated[Literal["plain", "local"], ADDED] = "plain"
    """`local` has four heads or more, and favours near pieces, as ALiBi does. A small network learns sooner with it."""
    bert_pieces: Annotated[Count, Field(ge=50)] = 2000
    """The size of the WordPiece vocabulary, which is learnt from the old corpus and shared by the pair."""
    bert_length: Annotated[Count, Field(ge=4)] = 48
    """Pieces in a training window. A longer sentence of a task is cut."""
    bert_batch: Count = 16
    """Windows a step."""
    bert_steps: Count = 600
    """Pre-training steps."""
    bert_masked: Share = 0.15
    """The share of each window that is hidden."""
    bert_dropout: Probability = 0
    """Dropout during pre-training."""
    bert_rates: Rates = (0.003,)
    """AdamW's peak learning rates to choose from, by held-out loss. A single rate skips the search."""
    bert_tuning_width: Count = 32
    """The width at which the pre-training rate and the linear model's rate are chosen."""
    bert_start: Annotated[str, PATHS] = ""
    """A published BERT to cut and pre-train further, with its own pieces: `owner/name@revision` or a folder."""
    bert_settling_corpus: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """The text on which a cut network settles before the pair branches from it. An empty list takes the old text."""
    bert_settled_fall: Positive = 0.1
    """A cut network has settled when `bert_steps` more steps lower its held-out loss by less than this."""
    bert_settling_rounds: Natural = 12
    """The most rounds of `bert_steps` that settling may take."""
    bert_swap: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """An old and a new pretrained encoder, each a hub name or a folder. An empty list leaves the swap out."""

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if len(self.bert_swap) not in (0, 2):
            raise ValueError(
                f"bert_swap must name two encoders, the old and the new, not {len(self.bert_swap)}"
            )
        if self.bert_start and self.bert_attention != "plain":
            raise ValueError("bert_attention must be plain with bert_start, whose weights were trained so")
        return self


@stage("wordpieces", version=1)
def learn_wordpieces(work: Work, corpus: Artifact, size: int) -> Output:
    from instability.models.wordpiece import learn_pieces

    return {
        "pieces": learn_pieces(map(" ".join, token_lines(corpus.path(TOKENS_FILE))), corpus["counts"], size)
    }


@stage("published pieces", version=1)
def read_pieces(work: Work, model: Source) -> Output:
    from instability.models.published_bert import published_pieces

    pieces, uncased = published_pieces(model.fetch()[0])
    return {"pieces": pieces, "uncased": uncased}


@stage("piece ids", version=1)
def encode_corpus(work: Work, corpus: Artifact, pieces: Artifact) -> Output:
    from instability.models.wordpiece import piece_encoder

    encode = piece_encoder(pieces["pieces"], pieces.get("uncased", None))
    with (work.folder / _IDS_FILE).open("wb") as out:
        for line in token_lines(corpus.path(TOKENS_FILE)):
            out.write(np.array(encode(line), np.int32).tobytes())
    return {"pieces": len(pieces["pieces"])}


@stage("task pieces", version=1)
def encode_task(work: Work, task: Artifact, pieces: Artifact, lowercase: bool, length: int) -> Output:
    from instability.models.wordpiece import CLS, SEP, piece_encoder

    encode = piece_encoder(pieces["pieces"], pieces.get("uncased", None))
    sentences = [[CLS, *encode(tokenize(text, lowercase))[: length - 2], SEP] for text in task["texts"]]
    return {"sentences": sentences, "labels": task["labels"], "splits": task["splits"]}


def _reading(text: Artifact, settings: dict[str, Any]) -> tuple[np.ndarray, Any]:
    """The text's pieces, and how batches are drawn from them."""
    from instability.models.bert import Masking

    masking = Masking(settings["batch"], settings["length"], settings["masked"], text["pieces"])
    return np.memmap(text.path(_IDS_FILE), np.int32, "r"), masking


def _weights(model: Any) -> Output:
    return {name: to_numpy(tensor) for name, tensor in model.state_dict().items()}


def _with_weights(model: Any, stored: Artifact, device: str) -> Any:
    model.load_state_dict({name: to_device(stored[name], device) for name in model.state_dict()})
    return model


@stage("settled bert", version=1, on_gpu=True)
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
    from instability.models.bert import settle
    from instability.models.published_bert import cut_bert

    sizes = {key: settings[key] for key in ("layers", "length", "dropout")}
    network, shape = cut_bert(model.fetch()[0], dim, **sizes, device=work.device)
    losses = settle(network, *_reading(text, settings), steps, rate_of(rate), fall, rounds, work.device)
    return _weights(network) | {"shape": shape, "losses": losses, "score": -losses[-1]}


@stage("bert", version=1, on_gpu=True)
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
    from instability.models.bert import held_out_loss, new_bert, pretrain, start_from_frequencies

    ids, masking = _reading(text, settings)
    shape = {"pieces": text["pieces"], "width": dim} | {
        key: settings[key] for key in ("layers", "length", "dropout", "attention") if key in settings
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
    from instability.models.bert import new_bert

    return _with_weights(new_bert(**bert["shape"], seed=0, device=device).bert, bert, device)


def _clips(model: Any, task: Artifact, precisions: Sequence[int], device: str) -> dict[int, float]:
    from instability.models.encoder import token_states

    sentences, train = task["sentences"], np.flatnonzero(task["splits"] == TRAIN)
    sample = [sentences[i] for i in np.random.default_rng(0).permutation(train)[:_CLIP_SENTENCES]]
    states = np.concatenate([batch.ravel() for _, batch in token_states(model, sample, device)])
    return dict(zip(precisions, best_clips(states, precisions), strict=True))


def _means(model: Any, task: Artifact, clips: dict[int, float], device: str) -> list[np.ndarray]:
    """For each precision, every sentence's mean over its quantized token vectors."""
    from instability.models.encoder import token_states

    sentences = task["sentences"]
    features = np.empty((len(clips), len(sentences), model.config.hidden_size), np.float32)
    for members, states in token_states(model, sentences, device):
        for slot, (bits, clip) in enumerate(clips.items()):
            features[slot, members] = (
                quantize(states.reshape(len(members), -1), bits, clip).reshape(states.shape).mean(1)
            )
    return list(features)


@stage("bert linear rate", version=1, on_gpu=True)
def tune_on_bert(work: Work, berts: list[Artifact], seeds: list[int], task: Artifact, search: dict) -> Output:
    features = [_means(_frozen(bert, work.device), task, {32: 0}, work.device)[0] for bert in berts]
    return rate_for_task(dict(zip(seeds, features, strict=True)), task, search)


@stage("bert linear models", version=1, on_gpu=True, batch_over=("bits",))
def train_on_pair(device: str, calls: list[dict[str, Any]]) -> list[Output]:
    """A batch is one pair and one task at several precisions, so each network runs once."""
    first, task = calls[0], calls[0]["task"]
    models = [_frozen(first[side], device) for side in ("old", "new")]
    clips = _clips(models[0], task, [call["bits"] for call in calls], device)
    old, new = (predictions(_means(m, task, clips, device), task, first, [first["seed"]] * 2) for m in models)
    return [compared(*both, task) for both in zip(old, new, strict=True)]


@stage("bert baselines", version=1, on_gpu=True)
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
    params: Params

    @cached_property
    def words(self) -> WordJobs:
        return WordJobs.on_share(self.params, self.params.bert_corpus_share)

    @cached_property
    def published(self) -> Source:
        return encoder_source(self.params.bert_start, folders_of(self.params))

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
        jobs = task_jobs(self.params, self.params.tasks)
        return {name: encode_task(task=task, **settings) for name, task in jobs.items()}

    @cached_property
    def settings(self) -> dict[str, Any]:
        names = ("layers", "length", "dropout", "batch", "masked", "attention")
        return self.params.arguments(**{name: f"bert_{name}" for name in names})

    @cached_property
    def rate(self) -> Job | float:
        params, old, width = self.params, self.words.old_corpus, self.params.bert_tuning_width
        if params.bert_start:
            return tuned_rate(params.bert_rates, [0], lambda rate, _: self.settled(width, rate, rounds=1))
        return tuned_rate(
            params.bert_rates, params.tuning_seeds, lambda rate, seed: self.bert(old, width, seed, rate)
        )

    def settled(self, dim: int, rate: Job | float, rounds: int) -> Job:
        params, corpus = self.params, self.words.old_corpus
        if params.bert_settling_corpus:
            text = corpus_source(params.bert_settling_corpus, folders_of(params), "bert_settling_corpus")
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
        params, rate = self.params, rate or self.rate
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


def plan(params: Params) -> list[Measurement]:
    jobs, shared = BertJobs(params), {"section": "bert", "algorithm": "bert", "bits": 32}
    pairs = {"seed": params.bert_seeds, "dim": params.bert_widths}
    tasks = pairs | {"task": tuple(jobs.tasks)}
    return [
        *(Measurement(jobs.losses(**keys), shared | keys) for keys in grid(**pairs)),
        *(Measurement(jobs.baselines(**keys), shared | keys) for keys in grid(**tasks)),
        *(Measurement(jobs.linear(**keys), shared | keys) for keys in grid(**tasks, bits=params.bert_bits)),
    ]
