"""The sentence tasks: a bag-of-words model on each side of every cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Generic

import numpy as np

from instability.data.sentences import is_built_in, read_task, task_name, task_sources
from instability.data.sources import Source
from instability.data.splits import HELD_OUT, TEST, TRAIN, VALID
from instability.data.tokens import tokenize
from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, planned_once, stage
from instability.jobs.store import Artifact
from instability.models.bags import Sentences, look_up
from instability.models.linear import Examples, Training, fit_compiled
from instability.models.rates import Search, search_rate
from instability.models.scores import held_out_rows, percent
from instability.plugins import Plugin
from instability.study.contents import Measurement
from instability.study.fields import Own
from instability.study.tuning import rate_of
from instability_sections.words.data.treebank import TREES, read_phrase_task, trees_source
from instability_sections.words.params import W, WordParams
from instability_sections.words.protocol import own
from instability_sections.words.protocol.embeddings import WordJobs, quantized_pair

# The keys of the rows of a model that needs no embedding.
MAJORITY = {
    "section": "words",
    "variant": "majority",
    "algorithm": "majority",
    "dim": 0,
    "bits": 32,
    "seed": 0,
}
USUAL_SENTENCES, USUAL_WIDTH, _PHRASES = 9000, 384, 67_349
_TRAINING_SETTINGS = ("epochs", "batch", "keep", "order")


def _loading_cost(job: Job) -> Cost:
    return Cost(0.6, 2e6, _PHRASES if job.sources[0].name.startswith("sst/") else USUAL_SENTENCES)


def look_up_cost(job: Job) -> Cost:
    return job.arguments["task"].cost


def rough_dim(job: Job) -> int:
    """A published encoder's width is not known until it is loaded."""
    return job.settings.get("dim", USUAL_WIDTH)


def sentences_seen(job: Job) -> float:
    """By a job that trains one network, or a pair."""
    settings, models = job.arguments["settings"], 1 + ("pair" in job.arguments)
    return models * settings["epochs"] * (settings.get("most_sentences") or job.arguments["task"].cost.items)


def linear_seconds(task: Job, epochs: int, dim: int) -> float:
    return (epochs + 15) * (3e-4 + dim * 4e-6) * task.cost.items / USUAL_SENTENCES


def search_cost(job: Job) -> Cost:
    search = job.arguments["search"]
    a_model = linear_seconds(job.arguments["task"], search["epochs"], rough_dim(job))
    return Cost(len(search["rates"]) * search["search_runs"] * a_model)


def linear_pair_cost(job: Job) -> Cost:
    return Cost(2 * linear_seconds(job.arguments["task"], job.arguments["epochs"], rough_dim(job)))


@stage("task", version=1, only_reads=True, cost=_loading_cost)
def load_task(
    work: Work, task: str, files: list[Source], split_seed: int, columns: tuple[str, str]
) -> Output:
    if files[0].name == TREES:
        return vars(read_phrase_task(files, split_seed))
    return vars(read_task(task, files, split_seed, *columns))


@stage("task summary", version=1)
def summarize_task(work: Work, task: Artifact) -> Output:
    """What always guessing the commonest class scores, and the held-out labels. It holds no text."""
    labels, splits = task["labels"], task["splits"]
    is_common = labels == np.bincount(labels[splits == TRAIN]).argmax()
    rows = [
        {"split": name, "metric": "quality_new", "value": percent(is_common[splits == split])}
        for name, split in HELD_OUT.items()
    ]
    return {
        "rows": rows,
        "classes": task["classes"],
        **{name: labels[splits == split] for name, split in HELD_OUT.items()},
    }


@stage("task tokens", version=1, cost=look_up_cost)
def look_up_task(
    work: Work, task: Artifact, vocabulary: Artifact, lowercase: bool, unknown: str = "dropped"
) -> Output:
    sentences = known_words(
        (tokenize(text, lowercase) for text in task["texts"]), vocabulary, unknown == "random"
    )
    return asdict(sentences) | {"labels": task["labels"], "splits": task["splits"]}


def known_words(
    texts: Iterable[Sequence[str]], vocabulary: Artifact, keep_unknown: bool = False
) -> Sentences:
    sentences = look_up(texts, vocabulary["words"], keep_unknown)
    if not len(sentences.rows):
        raise InputError("no word of the task is in the corpus's vocabulary")
    return sentences


def sentences_of(task: Artifact) -> Sentences:
    return Sentences(task["rows"], task["tokens"], task["starts"], task.get("strangers", 0))


def rate_for_task(features: dict[int, np.ndarray], task: Artifact, search: dict) -> Output:
    return search_rate(features, task["labels"], task["splits"], Search(**search))


@stage("linear rate", version=1, cost=search_cost)
def tune_linear(
    work: Work, embeddings: list[Artifact], seeds: list[int], task: Artifact, search: dict
) -> Output:
    sentences = sentences_of(task)
    features = {
        seed: sentences.means(e["vectors"][sentences.rows]) for seed, e in zip(seeds, embeddings, strict=True)
    }
    return rate_for_task(features, task, search)


def linear_training(params: WordParams, search: Job) -> dict[str, Any]:
    """The arguments that `training_of` reads. `search` is used only if there are rates to choose from."""
    rate = search if len(params.linear_rates) > 1 else params.linear_rates[0]
    return {"rate": rate} | params.arguments(**{name: f"linear_{name}" for name in _TRAINING_SETTINGS})


def training_of(call: Mapping[str, Any], task: Artifact, seeds: Sequence[int]) -> tuple[Examples, Training]:
    """The `seeds` are for the first weights and for the order."""
    settings = {name: call[name] for name in _TRAINING_SETTINGS if name in call}
    training = Training(rate_of(call["rate"]), init_seed=seeds[0], order_seed=seeds[1], **settings)
    return Examples.of(task["labels"], task["splits"], watch_validation=training.keep == "best"), training


def predictions(
    features: Iterable[np.ndarray], task: Artifact, call: Mapping[str, Any], seeds: Sequence[int]
) -> list[np.ndarray]:
    """What a model on each of `features` predicts. It holds one matrix at a time."""
    examples, training = training_of(call, task, seeds)
    return [fit_compiled(matrix, examples, training).predict(matrix) for matrix in features]


def compared(old: np.ndarray, new: np.ndarray, task: Artifact) -> Output:
    """The table rows of two models, and their predictions on the test split and on the validation split."""
    test, valid = task["splits"] == TEST, task["splits"] == VALID
    rows = held_out_rows(old, new, task["labels"], task["splits"])
    return {
        "rows": rows,
        "old": old[test],
        "new": new[test],
        "old_valid": old[valid],
        "new_valid": new[valid],
    }


@stage("linear models", version=1, batch_over=("pair",), cost=linear_pair_cost)
def train_linear_pair(device: str, calls: list[dict[str, Any]]) -> list[Output]:
    first = calls[0]
    task, sentences = first["task"], sentences_of(first["task"])

    def side(index: int, seeds: Sequence[int]) -> list[np.ndarray]:
        features = (sentences.means(quantized_pair(call["pair"], sentences.rows)[index]) for call in calls)
        return predictions(features, task, first, seeds)

    return [
        compared(*both, task)
        for both in zip(side(0, first["old_seeds"]), side(1, first["new_seeds"]), strict=True)
    ]


@stage(
    "own models",
    version=1,
    cost=lambda job: Cost(4 * linear_seconds(job.arguments["task"], 100, rough_dim(job))),
)
def train_own_pair(work: Work, pair: dict[str, Any], task: Artifact, seed: int, model: Plugin) -> Output:
    sentences = sentences_of(task)
    old, new = (
        own.predicted(model, sentences.means(side), task["labels"], task["splits"], seed)
        for side in quantized_pair(pair, sentences.rows)
    )
    return compared(old, new, task)


@dataclass(frozen=True)
class SentenceJobs(Generic[W]):
    words: WordJobs[W]

    @property
    def params(self) -> W:
        return self.words.params

    @cached_property
    def tasks(self) -> dict[str, Job]:
        return task_jobs(self.params, self.params.tasks)

    @planned_once
    def tokens(self, task: str) -> Job:
        settings = self.params.arguments(lowercase="lowercase", unknown="unknown_words")
        return look_up_task(task=self.tasks[task], vocabulary=self.words.vocabulary, **settings)

    @planned_once
    def training(self, algorithm: str, task: str) -> dict[str, Any]:
        params = self.params
        search = tune_linear(
            embeddings=[self.words.old(algorithm, params.tuning_dim, seed) for seed in params.tuning_seeds],
            seeds=params.tuning_seeds,
            task=self.tokens(task),
            search=params.starting_with("linear_"),
        )
        return linear_training(params, search)

    def linear(self, pair: dict[str, Any], algorithm: str, task: str, seed: int, **changes: Any) -> Job:
        """`changes` replace arguments, such as `rate` or `new_seeds`."""
        shared = {"task": self.tokens(task), "old_seeds": (seed, seed), "new_seeds": (seed, seed)}
        return train_linear_pair(pair=pair, **shared | self.training(algorithm, task) | changes)

    def models(self, pair: dict[str, Any], algorithm: str, task: str, seed: int) -> Job:
        """The run's `model` on each side of the pair."""
        if isinstance(model := self.params.model, Own):
            return train_own_pair(pair=pair, task=self.tokens(task), seed=seed, model=model.plugin)
        return self.linear(pair, algorithm, task, seed)


def task_jobs(params: WordParams, tasks: Sequence[str]) -> dict[str, Job]:
    """The job that loads each task, by the name that it has in the table."""
    jobs: dict[str, Job] = {}
    for task in tasks:
        name = task_name(task)
        if name in jobs or name in ("none", "conll", ""):
            raise InputError(
                f"The task {task} would be called {name!r} in the table, which is taken. Rename its file."
            )
        files = task_sources(task, params.task_source, params.folders)
        if task == "sst2" and params.sst2_phrases:
            files[0] = trees_source(params.folders)
        columns = ("", "") if is_built_in(task) else (params.text_column, params.label_column)
        jobs[name] = load_task(task=name, files=files, split_seed=params.split_seed, columns=columns)
    return jobs


def plan(params: WordParams) -> list[Measurement]:
    jobs = SentenceJobs(WordJobs(params))
    return [
        Measurement(
            jobs.models(jobs.words.pair(**keys), keys["algorithm"], task, keys["seed"]),
            {"section": "words", "task": task, **keys},
        )
        for keys in jobs.words.cells()
        for task in jobs.tasks
    ] + [Measurement(summarize_task(task=job), MAJORITY | {"task": task}) for task, job in jobs.tasks.items()]
