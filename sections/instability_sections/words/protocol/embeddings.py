"""From a corpus pair to aligned, quantized embeddings: the jobs that the word experiments share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from instability import alignment
from instability.data.corpora import token_lines
from instability.data.sources import Source
from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, planned_once, stage
from instability.jobs.store import Artifact
from instability.plugins import Plugin
from instability.quantization import FULL_PRECISION, best_clips, quantize
from instability.study.contents import grid
from instability.study.fields import Own
from instability.study.tuning import rate_of
from instability_sections.words.data.corpus import corpus_source
from instability_sections.words.params import W, WordParams
from instability_sections.words.protocol import own
from instability_sections.words.protocol.corpus import (
    TOKENS_FILE,
    choose_vocabulary,
    prepare_corpus,
    record_scale,
)

P = TypeVar("P", bound=WordParams)
_SERVED_FILE = "pair.parquet"


def _counting_cost(job: Job) -> Cost:
    tokens, words = job.arguments["corpus"].cost.items, job.arguments["vocabulary"].arguments["size"]
    pairs = min(45 * tokens**0.78, words**2 / 2)
    return Cost(tokens * 3e-7, pairs * 8, pairs)


def _training_cost(job: Job) -> Cost:
    algorithm, dim, settings, text = (
        job.arguments[name] for name in ("algorithm", "dim", "settings", "text")
    )
    if job.plugins:
        an_item = 3e-6
    elif algorithm in ("glove", "mc"):
        an_item = (6e-8 + dim * 1.8e-9 if algorithm == "glove" else 2e-8 + dim * 5e-10) / (
            1 + 6 * settings["floor"]
        )
    elif settings.get("trainer") == "own":
        an_item = 2e-7 + dim * 1.3e-9
    else:
        an_item = (8e-7 + dim * 3.5e-9) * (1 if algorithm == "cbow" else settings["window"] / 2)
    numbers = (2 if algorithm == "cbow" else 1) * job.arguments["vocabulary"].arguments["size"] * dim
    return Cost(text.cost.items * an_item * settings.get("epochs", 1), 4 * numbers)


@stage("cooccurrence", version=1, cost=_counting_cost)
def count_pairs(work: Work, corpus: Artifact, vocabulary: Artifact, window: int) -> Output:
    from instability_sections.words.models.cooccurrence import count_cooccurrences

    upper = count_cooccurrences(token_lines(corpus.path(TOKENS_FILE)), vocabulary["words"], window)
    return {"values": upper.data.astype(np.float32), "columns": upper.indices, "starts": upper.indptr}


def stored_counts(counts: Artifact) -> sparse.csr_array:
    size = len(counts["starts"]) - 1
    return sparse.csr_array(
        (counts["values"].astype(np.float64), counts["columns"], counts["starts"]), (size, size)
    )


@stage("embedding", version=1, cost=_training_cost)
def train_embedding(
    work: Work,
    algorithm: str,
    dim: int,
    seed: int,
    settings: dict[str, Any],
    text: Artifact,
    vocabulary: Artifact,
    start: Artifact | None,
) -> Output:
    """`text` is a corpus, or its counts for GloVe and MC. CBOW and MC can go on from the embedding `start`."""
    if "function" in settings:
        return {
            "vectors": own.trained(
                settings["function"], text.path(TOKENS_FILE), vocabulary["words"], dim, seed
            )
        }
    settings = settings | {"rate": rate_of(settings["rate"])}
    keyed, our_kernel = settings.pop("draws", None) == "keyed", settings.pop("trainer", None) == "own"
    if algorithm in ("glove", "mc"):
        from instability.models.draws import word_keys
        from instability_sections.words.models.factorize import train_glove, train_mc

        settings["keys"] = word_keys(vocabulary["words"], seed) if keyed else None
        if algorithm == "glove":
            output = {"vectors": train_glove(stored_counts(text), dim, seed, **settings)}
        else:
            output = {
                "vectors": train_mc(
                    stored_counts(text), dim, seed, start=start["vectors"] if start else None, **settings
                )
            }
    else:
        from instability.models import cbow, word2vec

        corpus = word2vec.Corpus.of(text.path(TOKENS_FILE), text["counts"], vocabulary["words"])
        if algorithm == "fasttext":
            output = {"vectors": word2vec.train_fasttext(corpus, dim, seed, **settings)}
        else:
            state = (start["vectors"], start["outputs"]) if start else None
            if our_kernel:
                vectors, outputs = cbow.train_compiled_cbow(corpus, dim, seed, state, keyed=keyed, **settings)
            else:
                vectors, outputs = word2vec.train_cbow(corpus, dim, seed, state, **settings)
            output = {"vectors": vectors, "outputs": outputs}
    if not np.isfinite(output["vectors"]).all():
        raise InputError(f"training diverged; lower {algorithm}_rate")
    return output


@stage(
    "rotation",
    version=1,
    cost=lambda job: Cost(job.inputs[0].cost.disk_bytes * 1e-8, 8 * job.settings["dim"] ** 2),
)
def find_rotation(work: Work, old: Artifact, new: Artifact) -> Output:
    return {"rotation": alignment.rotation(new["vectors"], to=old["vectors"])}


@stage("clip", version=1, batch_over=("bits",), cost=lambda job: Cost(job.inputs[0].cost.disk_bytes * 2e-9))
def find_clip(device: str, calls: list[dict[str, Any]]) -> list[Output]:
    """A batch is one embedding at several precisions."""
    return [
        {"clip": clip}
        for clip in best_clips(calls[0]["embedding"]["vectors"], [call["bits"] for call in calls])
    ]


def paired(old: Job, new: Job, bits: int) -> dict[str, Any]:
    """The paper's protocol, as an argument that `quantized_pair` reads. Quantized matrices are never stored."""
    rotation, clip = find_rotation(old=old, new=new), find_clip(embedding=old, bits=bits)
    return {"old": old, "new": new, "rotation": rotation, "clip": clip, "bits": bits}


def _serving_cost(job: Job) -> Cost:
    size = job.inputs[0].cost.disk_bytes
    return Cost(size * 1e-7, size * job.arguments["bits"] / 16)


@stage("own quantizer", version=1, cost=_serving_cost)
def serve_pair(
    work: Work, old: Artifact, new: Artifact, rotation: Artifact, bits: int, quantizer: Plugin
) -> Output:
    """A reader's quantizer sees every row, and may be slow. Parquet keeps a matrix of few values in few bits."""
    aligned = alignment.rotate(new["vectors"], rotation["rotation"])
    x, y = own.quantized(quantizer, old["vectors"], aligned, bits)
    parquet.write_table(pa.table({"old": x.ravel(), "new": y.ravel()}), work.folder / _SERVED_FILE)
    return {"shape": x.shape}


def quantized_pair(pair: Mapping[str, Any], rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    """Those rows of the old embedding and of the aligned new one, as served. Ours share the old one's clip value."""
    if served := pair.get("served"):
        sides = parquet.ParquetFile(served.path(_SERVED_FILE)).read(use_threads=False).columns
        x, y = (side.to_numpy().reshape(served["shape"])[rows].copy() for side in sides)
        return x, y
    new = alignment.rotate(pair["new"]["vectors"][rows], pair["rotation"]["rotation"])
    bits, clip = pair["bits"], pair["clip"]["clip"]
    return quantize(pair["old"]["vectors"][rows], bits, clip), quantize(new, bits, clip)


@dataclass(frozen=True)
class WordJobs(Generic[W]):
    """Makes the jobs for the corpus pair of `params`, on the words that both share or on `own_vocabulary`."""

    params: W
    own_vocabulary: Job | None = None

    @staticmethod
    def on_share(params: P, share: float) -> "WordJobs[P]":
        """The jobs for a share of the documents that `params` uses."""
        return WordJobs(params.model_copy(update={"corpus_share": params.corpus_share * share}))

    @cached_property
    def new_text(self) -> Source:
        return corpus_source(self.params.corpus, self.params.folders)

    @cached_property
    def old_text(self) -> Source:
        names = self.params.old_corpus
        return corpus_source(names, self.params.folders, "old_corpus") if names else self.new_text

    @cached_property
    def old_corpus(self) -> Job:
        share = 1 if self.params.old_corpus else self.params.old_fraction
        return self.corpus(self.old_text, 0, self.params.corpus_share * share)

    @cached_property
    def new_corpus(self) -> Job:
        return self.corpus(self.new_text, 0, self.params.corpus_share)

    @cached_property
    def vocabulary(self) -> Job:
        size, least = self.params.vocabulary, self.params.min_count
        shared = choose_vocabulary(old=self.old_corpus, new=self.new_corpus, size=size, min_count=least)
        return self.own_vocabulary or shared

    @cached_property
    def scale(self) -> Job:
        return record_scale(vocabulary=self.vocabulary)

    def corpus(self, text: Source, start: float, stop: float) -> Job:
        """The documents of `text` whose fixed random place lies in [start, stop)."""
        seed, lowercase = self.params.corpus_seed, self.params.lowercase
        return prepare_corpus(text=text, places=(start, stop), seed=seed, lowercase=lowercase)

    def embedding(
        self, corpus: Job, algorithm: str, dim: int, seed: int, start: Job | None = None, **changes: Any
    ) -> Job:
        """`changes` replace settings of the algorithm, such as `epochs`."""
        shared = {"dim": dim, "seed": seed, "vocabulary": self.vocabulary, "start": start}
        if isinstance(algorithm, Own):
            settings: dict[str, Any] = {"function": algorithm.plugin}
            return train_embedding(algorithm=str(algorithm), settings=settings, text=corpus, **shared)
        settings = self.params.starting_with(f"{algorithm}_") | changes
        if self.params.draws == "keyed" and algorithm != "fasttext":
            settings |= {"draws": "keyed"} | ({"trainer": "own"} if algorithm == "cbow" else {})
        if algorithm in ("glove", "mc"):
            text = count_pairs(corpus=corpus, vocabulary=self.vocabulary, window=self.params.window)
        else:
            text, settings = corpus, {"window": self.params.window} | settings
        return train_embedding(algorithm=algorithm, settings=settings, text=text, **shared)

    @planned_once
    def old(self, algorithm: str, dim: int, seed: int) -> Job:
        return self.embedding(self.old_corpus, algorithm, dim, seed)

    @planned_once
    def new(self, algorithm: str, dim: int, seed: int) -> Job:
        return self.embedding(self.new_corpus, algorithm, dim, seed)

    @planned_once
    def pair(self, algorithm: str, dim: int, bits: int, seed: int) -> dict[str, Any]:
        old, new = self.old(algorithm, dim, seed), self.new(algorithm, dim, seed)
        quantizer = self.params.quantizer
        if not isinstance(quantizer, Own) or bits == FULL_PRECISION:
            return paired(old, new, bits)
        pair = {"old": old, "new": new, "rotation": find_rotation(old=old, new=new), "bits": bits}
        return pair | {"served": serve_pair(**pair, quantizer=quantizer.plugin)}

    def cells(self) -> Iterator[dict[str, Any]]:
        """The keys of every cell of the main grid."""
        return grid(
            algorithm=self.params.algorithms,
            seed=self.params.seeds,
            dim=self.params.dims,
            bits=self.params.bits,
        )
