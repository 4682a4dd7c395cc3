"""The corpus, the grid, the trainers and the tasks of the word experiments."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import model_validator

from instability.data.sentences import task_name
from instability.errors import InputError
from instability.models.rates import Search
from instability.study.fields import (
    ADDED,
    AS_LIST,
    CODE,
    DISTINCT,
    NOT_EMPTY,
    PATHS,
    Count,
    Counts,
    Group,
    Names,
    Natural,
    NonNegative,
    Positive,
    Precisions,
    Probability,
    Rates,
    RunParams,
    Seed,
    Seeds,
    Share,
    TuningParams,
    built_in_or_own,
    switched_on,
    written,
)
from instability_sections.words.data.wikipedia import SNAPSHOT_NAMES

# The table and the figures have their own use for these names.
_TAKEN = ("majority", "none", "paper", "encoder")
_Algorithm = Annotated[str, built_in_or_own("cbow", "glove", "mc", "fasttext", taken=_TAKEN)]
Algorithms = Annotated[tuple[_Algorithm, ...], AS_LIST, DISTINCT, CODE]
_CORPUS_LABELS = {"imdb": "IMDB reviews"} | {
    name: f"Wikipedia {name.split('-')[1]}" for name in SNAPSHOT_NAMES
}


class CorpusParams(RunParams):
    """Corpus"""

    corpus: Annotated[Names, PATHS] = ("imdb",)
    """The new text: `imdb`, [a Wikipedia snapshot](data.md) such as `wikipedia-2018`, or files and folders."""
    old_corpus: Annotated[tuple[str, ...], AS_LIST, DISTINCT, PATHS] = ()
    """The old text, if it is a snapshot of its own."""
    old_fraction: Share = 0.95
    """With no `old_corpus`, the old text is this share of the documents of `corpus`."""
    corpus_share: Share = 1.0
    """The share of the documents that is used at all, on both sides. Naming another `corpus` resets it to 1."""
    corpus_seed: Seed = 0
    """Decides which documents those shares hold."""
    lowercase: bool = True
    """Lower-case the corpus and the tasks."""
    vocabulary: Count = 10_000
    """The most words that get a vector."""
    min_count: Count = 5
    """A word must occur this often in each corpus."""

    linked_keys: ClassVar[frozenset[str]] = frozenset(
        {"corpus", "old_corpus", "old_fraction", "corpus_share"}
    )

    @classmethod
    def overlaid(cls, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
        if layer.get("old_corpus") and "old_fraction" in layer:
            raise InputError(
                "Set old_corpus (two snapshots) or old_fraction (one corpus and a share of it), not both."
            )
        # The old snapshot and the share of the profile beneath belong to its own corpus, not to a new one.
        if "old_fraction" in layer:
            base = base | {"old_corpus": ()}
        if "corpus" in layer and layer["corpus"] != base.get("corpus"):
            base = base | {"old_corpus": (), "corpus_share": 1}
        return super().overlaid(base, layer)

    @property
    def overruled_keys(self) -> set[str]:
        return {"old_fraction"} if self.old_corpus else set()

    @property
    def corpus_label(self) -> str:
        old, new = (
            ", ".join(_CORPUS_LABELS.get(name, Path(name).name) for name in names)
            for names in (self.old_corpus, self.corpus)
        )
        return f"{old} against {new}" if old else f"{new}, {100 * self.old_fraction:g}% against 100%"


class GridParams(Group):
    """Grid"""

    algorithms: Annotated[Algorithms, NOT_EMPTY] = ("cbow", "glove", "mc")
    """Any of `cbow`, `glove`, `mc` and `fasttext`, and [your own](own-code.md) as `FILE.py:NAME`."""
    dims: Counts = (25, 50, 100, 200)
    """Embedding dimensions."""
    bits: Precisions = (1, 2, 4, 8, 16, 32)
    """Bits an entry: 1 to 16, or 32 for no quantization."""
    quantizer: Annotated[str, built_in_or_own("uniform"), CODE] = "uniform"
    """What rounds a pair below 32 bits: `uniform`, or [your own](own-code.md) as `FILE.py:NAME`."""
    seeds: Seeds = (0, 1)
    """Each seed trains its own embeddings and downstream models."""
    fit_below: Count = 1000
    """The linear-log fits use cells with less memory than this, in bits a word."""


class TrainerParams(Group):
    """Embedding algorithms"""

    window: Count = 15
    """Context words on each side, for CBOW, GloVe and MC."""
    draws: Annotated[Literal["plain", "keyed"], ADDED] = "plain"
    """With `keyed`, CBOW, GloVe and MC take each random draw from a hash of the words it concerns. fastText cannot."""
    cbow_trainer: Annotated[Literal["gensim", "own"], ADDED] = "gensim"
    """`own` is this project's faster kernel, which `keyed` draws always use."""
    cbow_epochs: Count = 3
    """Passes over the corpus."""
    cbow_rate: Positive = 0.1
    """The first learning rate; it falls linearly."""
    cbow_negatives: Count = 5
    """Negative samples a word."""
    cbow_sample: Probability = 1e-4
    """The frequency above which words are subsampled; 0 keeps all."""
    fasttext_window: Count = 5
    """Context words on each side for fastText, whose cost grows with them."""
    fasttext_epochs: Count = 1
    """Passes over the corpus."""
    fasttext_rate: Positive = 0.05
    """The first learning rate; it falls linearly."""
    fasttext_negatives: Count = 5
    """Negative samples a word."""
    fasttext_sample: Probability = 1e-4
    """The frequency above which words are subsampled; 0 keeps all."""
    fasttext_min_n: Count = 3
    """The shortest character n-gram."""
    fasttext_max_n: Count = 6
    """The longest character n-gram."""
    fasttext_buckets: Count = 100_000
    """Rows of the n-gram table, which takes 4 × buckets × dimension bytes."""
    glove_epochs: Count = 6
    """Passes over the co-occurrence counts."""
    glove_rate: Positive = 0.3
    """AdaGrad's learning rate."""
    glove_adagrad: Annotated[Literal["textbook", "stanford"], ADDED] = "textbook"
    """`stanford` sums the squares of gradient × rate, as GloVe's own program does: a small step hardly decays."""
    glove_x_max: Positive = 10
    """The count at which an entry gets full weight."""
    glove_alpha: NonNegative = 0.75
    """The exponent of the weighting function."""
    glove_floor: NonNegative = 1.0
    """Distance-weighted counts below this are left out."""
    mc_epochs: Count = 12
    """The most passes over the positive PMI entries."""
    mc_rate: Positive = 0.01
    """The first learning rate, on the mean squared error of a batch."""
    mc_batch: Count = 1
    """Entries a step."""
    mc_decay_epochs: Count = 4
    """The rate is divided by 1 + ⌊epoch / this⌋."""
    mc_tolerance: NonNegative = 1e-4
    """Training stops once the mean squared error is at most this."""
    mc_floor: NonNegative = 0
    """Distance-weighted counts below this are left out."""

    @model_validator(mode="after")
    def _ngrams_in_order(self) -> Self:
        if self.fasttext_min_n > self.fasttext_max_n:
            raise ValueError(f"fasttext_min_n must be at most fasttext_max_n, which is {self.fasttext_max_n}")
        return self


class TaskParams(TuningParams):
    """Sentence tasks"""

    tasks: Annotated[Names, PATHS] = ("mr", "quotes_plots")
    """`sst2`, `mr`, `subj`, `mpqa`, `quotes_plots`, `sst5`, `cr`, `trec`, or files of labelled sentences."""
    model: Annotated[str, built_in_or_own("linear"), CODE] = "linear"
    """What classifies a sentence's mean vector: `linear`, or [your own](own-code.md) as `FILE.py:NAME`."""
    task_source: Literal["index", "original"] = "index"
    """Where MR and CoNLL come from: wheels on the package index (8,530 of MR's sentences), or the paper's files."""
    sst2_phrases: bool = False
    """Train SST-2 on the 67,349 labelled phrases of its sentences, as the paper's code does."""
    unknown_words: Annotated[Literal["dropped", "random"], ADDED] = "dropped"
    """A word with no vector is `dropped`, or gets a fixed `random` one within ±0.25, as in the paper's code."""
    text_column: str = ""
    """The column of a task file that holds the text, if its name is not a usual one."""
    label_column: str = ""
    """The column that holds the label, likewise."""
    tuning_dim: Count = 100
    """Learning rates are chosen on the old, full-precision embedding of this dimension."""
    linear_rates: Rates = Search.rates
    """Adam's learning rates to choose from. A single rate skips the search."""
    linear_search_runs: Count = Search.search_runs
    """Models at each rate in that search, at least one for each of `tuning_seeds`."""
    linear_epochs: Count = Search.epochs
    """Passes over the training sentences."""
    linear_batch: Count = Search.batch
    """Sentences a step."""
    linear_unstable_rise: Positive = Search.unstable_rise
    """A rate is discarded if its validation error ever rises by this much from one epoch to the next."""
    linear_rise_unit: Literal["percent", "points"] = Search.rise_unit
    """Whether that rise is in `points`, or in `percent` of the earlier error. The paper does not say."""
    linear_keep: Annotated[Literal["last", "best"], ADDED] = Search.keep
    """Keep the `last` epoch's model, or the `best` on validation data, as the paper's code does."""
    linear_order: Annotated[Literal["reshuffled", "fixed"], ADDED] = Search.order
    """The order of batches is `reshuffled` for each epoch, or `fixed` for all, as in the paper's code."""


class WordParams(TaskParams, TrainerParams, GridParams, CorpusParams):
    """All that every experiment on word embeddings uses."""

    @model_validator(mode="after")
    def _a_name_means_one_trainer(self) -> Self:
        meant: dict[str, str] = {}
        for name in (name for key, names in self if key.endswith("algorithms") for name in names):
            if meant.setdefault(name, written(name)) != written(name):
                raise ValueError(
                    f"{meant[name]} and {written(name)} would both be called {name!r}. Rename one"
                )
        return self


W = TypeVar("W", bound=WordParams, covariant=True)


class NerParams(WordParams):
    """Named entities"""

    ner_task: Annotated[str, PATHS] = "conll"
    """`conll`, or a folder with train, valid and test files in its format."""
    ner_algorithms: Algorithms = ("cbow",)
    """The algorithms of the NER grid. An empty list leaves NER out."""
    ner_dims: Counts = (25, 100)
    """The dimensions of the NER grid."""
    ner_bits: Precisions = (1, 32)
    """The precisions of the NER grid."""
    ner_seeds: Seeds = (0,)
    """The seeds of the NER grid."""
    ner_sentences: Natural = 4000
    """Training sentences, drawn with `split_seed`; 0 uses all."""
    ner_tags: Annotated[Literal["bio", "bioes"], ADDED] = "bio"
    """The tags that are predicted and compared. The paper's code uses `bioes`."""
    ner_optimizer: Literal["sgd", "adam"] = "adam"
    """The paper uses plain SGD."""
    ner_rates: Rates = (0.003, 0.01)
    """Learning rates to choose from, by validation F1. A single rate skips the search."""
    ner_epochs: Count = 3
    """The most passes over the training sentences."""
    ner_batch: Count = 32
    """Sentences a step."""
    ner_hidden: Count = 32
    """LSTM units in each direction."""
    ner_layers: Count = 1
    """LSTM layers."""
    ner_word_dropout: Probability = 0.05
    """The chance that a word's vector is zeroed."""
    ner_locked_dropout: Probability = 0.1
    """Dropout with one mask a sentence, before and after the LSTM."""
    ner_patience: Natural = 3
    """Epochs with no better validation F1 that pass before the rate is cut."""
    ner_anneal: Share = 0.5
    """The factor that cuts the rate."""
    ner_min_rate: NonNegative = 1e-4
    """Training stops when the rate falls below this."""
    ner_clip_norm: Positive = 5
    """The largest gradient norm."""

    @property
    def ner_name(self) -> str:
        """What the table calls the tagging task."""
        return Path(self.ner_task).name

    @model_validator(mode="after")
    def _tasks_have_names_of_their_own(self) -> Self:
        if self.ner_algorithms and self.ner_name in map(task_name, self.tasks):
            raise ValueError(
                f"A sentence task and ner_task would both be called {self.ner_name!r} in the table. Rename one"
            )
        return self

    @classmethod
    def overlaid(cls, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
        return super().overlaid(switched_on(base, layer, "ner_algorithms", "ner_", "crf_"), layer)


class FloorParams(WordParams):
    """Noise floor"""

    floor_dims: Annotated[tuple[Count, ...], AS_LIST] = ()
    """The noise floor and the check with different seeds keep to these of `dims`; if there are none, they use all."""
    floor_seed_gap: Natural = 0
    """Seed s is set against seed s + this. 0 takes the run's next seed, which is free, but pairs then overlap."""

    @model_validator(mode="after")
    def _partners_are_new(self) -> Self:
        seeds = self.seeds
        if self.floor_seed_gap and any(seed + self.floor_seed_gap in seeds for seed in seeds):
            raise ValueError(
                f"floor_seed_gap must lead past all of seeds, as {max(seeds) - min(seeds) + 1} does, or be 0"
            )
        return self
