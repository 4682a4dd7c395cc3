"""A line of releases for the remedies: each one's text and vocabulary, and held-out text that shows what it gained."""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from instability.data.corpora import document_place, token_lines, write_tokens
from instability.data.sources import Source
from instability.data.splits import HELD_OUT
from instability.jobs.stages import Cost, Job, Output, Work, planned_once, stage
from instability.jobs.store import Artifact
from instability.models.word2vec import frequent_words
from instability.study.fields import TuningParams
from instability_sections.kge.params import GraphParams
from instability_sections.remedies.models import make_cloze
from instability_sections.remedies.params import RemedyParams
from instability_sections.words.data.corpus import corpus_lines, corpus_source
from instability_sections.words.params import CorpusParams, TaskParams, TrainerParams
from instability_sections.words.protocol.corpus import TOKENS_FILE, corpus_cost, text_cost
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import SentenceJobs

# Of the text that no release sees, this much of the whole corpus at most goes to each held-out half.
_HELD_OUT_SHARE = 0.15
# A paragraph is new if less than `_NEW_OVERLAP` of its runs of `_RUN_WORDS` words were in its document before.
_RUN_WORDS, _NEW_OVERLAP, _WITHHELD_SHARE = 4, 0.2, 1 / 3
# A word is rising if its frequency has grown by this factor since the first release, or if that release lacks it.
RISE = 1.5
_SHARED_WITH_DATES = ("tasks", "task_source", "text_column", "label_column", "split_seed")


def _cloze_cost(job: Job) -> Cost:
    return Cost(0.3, 48 * job.arguments["most"])


@stage("joined corpus", version=1, cost=lambda job: text_cost(sum(p.cost.items for p in job.inputs)))
def join_corpora(work: Work, parts: list[Artifact]) -> Output:
    with (work.folder / TOKENS_FILE).open("wb") as out:
        for part in parts:
            with part.path(TOKENS_FILE).open("rb") as text:
                shutil.copyfileobj(text, out)
    return {"counts": sum((Counter(part["counts"]) for part in parts), Counter())}


def _runs(paragraph: str) -> set[int]:
    words = paragraph.lower().split()
    return set(map(hash, zip(*(words[start:] for start in range(_RUN_WORDS)), strict=False)))


@stage("dated corpus", version=1, cost=corpus_cost)
def prepare_date(
    work: Work, text: Source, before: Source, places: tuple[float, float], seed: int, lowercase: bool
) -> Output:
    """A corpus less some of its new paragraphs, which go to valid.txt or test.txt by their document."""

    def documents(source: Source) -> dict[str, list[str]]:
        found = defaultdict(list)
        for document, paragraph in corpus_lines(source):
            if places[0] <= document_place(document, seed) < places[1]:
                found[document].append(paragraph)
        return found

    earlier, files = documents(before), {name: list[tuple[str, str]]() for name in ("tokens", *HELD_OUT)}
    for document, paragraphs in documents(text).items():
        known = set[int]().union(*map(_runs, earlier.get(document, ())))
        half = "valid" if document_place(document, seed + 1) < 0.5 else "test"
        for paragraph in paragraphs:
            runs = _runs(paragraph) if document_place(paragraph, seed + 2) < _WITHHELD_SHARE else set()
            is_withheld = len(runs & known) < _NEW_OVERLAP * len(runs)
            files[half if is_withheld else "tokens"].append((document, paragraph))
    counts = {
        name: write_tokens(iter(lines), work.folder / f"{name}.txt", (0, 1), seed, lowercase)
        for name, lines in files.items()
    }
    return {"counts": counts["tokens"]}


@stage("grown vocabulary", version=1)
def grow_vocabulary(work: Work, earlier: Artifact, corpus: Artifact, size: int, min_count: int) -> Output:
    """The `earlier` words in their rows, and then the others among the `size` most frequent of `corpus`."""
    frequent = frequent_words(corpus["counts"], min_count)
    return {"words": list(dict.fromkeys([*earlier["words"], *frequent[:size]]))}


@stage("cloze", version=1, cost=_cloze_cost)
def prepare_cloze(work: Work, corpus: Artifact, vocabulary: Artifact, most: int) -> Output:
    return vars(make_cloze(token_lines(corpus.path(TOKENS_FILE)), vocabulary["words"], most))


@stage("dated cloze", version=1, cost=_cloze_cost)
def prepare_dated_cloze(
    work: Work,
    corpora: list[Artifact],
    vocabularies: list[Artifact],
    split: str,
    targets: str,
    most: int,
) -> Output:
    """The lists hold the first release's and this one's. `targets` is rising, known (and rising) or overall."""
    words = vocabularies[1]["words"]
    first, now = (
        np.array([counts.get(word, 0) for word in words]) / sum(counts.values())
        for counts in (corpus["counts"] for corpus in corpora)
    )
    known, risen = np.arange(len(words)) < len(vocabularies[0]["words"]), now >= RISE * first
    wanted = {"rising": risen | ~known, "known": risen & known, "overall": None}[targets]
    return vars(make_cloze(token_lines(corpora[1].path(f"{split}.txt")), words, most, wanted))


@stage("release sizes", version=1)
def record_release(work: Work, corpus: Artifact, vocabulary: Artifact) -> Output:
    return {"tokens": sum(corpus["counts"].values()), "words": len(vocabulary["words"])}


@dataclass(frozen=True)
class Releases:
    """Release 0 is the first, and each update makes another."""

    given: RemedyParams

    @cached_property
    def params(self) -> RemedyParams:
        """Plain and keyed CBOW use one kernel, so that they differ in their draws alone."""
        given, changes = self.given, dict[str, Any]()
        if given.remedy_dates:
            changes = {
                name: field.default
                for group in (CorpusParams, TrainerParams, TaskParams, TuningParams, GraphParams)
                for name, field in group.own_fields().items()
                if name not in _SHARED_WITH_DATES
            }
            changes |= {
                "corpus": given.remedy_dates[:1],
                "old_fraction": 1,
                "corpus_share": given.remedy_share,
            }
            changes |= {"vocabulary": given.remedy_vocabulary, "tuning_dim": given.remedy_dim}
            changes |= {"cbow_rate": given.remedy_cbow_rate, "cbow_sample": given.remedy_cbow_sample}
        return given.model_copy(
            update=changes | {"cbow_trainer": "own", "draws": "plain", "kge_draws": "plain"}
        )

    @property
    def updates(self) -> int:
        return len(self.given.remedy_dates) - 1 if self.given.remedy_dates else self.given.remedy_updates

    @planned_once
    def words(self, release: int = 0, draws: str = "plain") -> WordJobs:
        """The jobs on a release's vocabulary, which grows if there are dates."""
        params, grown = self.params, None
        if release and params.remedy_dates:
            grown = grow_vocabulary(
                earlier=self.words(release - 1).vocabulary,
                corpus=self.text(release),
                size=params.vocabulary,
                min_count=params.min_count,
            )
        return WordJobs(params.model_copy(update={"draws": draws}), grown)

    @planned_once
    def sentences(self, release: int = 0) -> SentenceJobs:
        return SentenceJobs(self.words(release))

    def first_text(self, share: float = 1) -> Job:
        """That share of the first release's documents."""
        params, words = self.params, self.words()
        first = 1 if params.remedy_dates else params.remedy_share * params.remedy_first_share
        return words.corpus(words.old_text, 0, params.corpus_share * first * share)

    @planned_once
    def text(self, release: int) -> Job:
        """With no dates, the text grows evenly, and any old snapshot's documents are replaced evenly."""
        params, words = self.params, self.words()
        if not release:
            return self.first_text()
        if dates := params.remedy_dates[release - 1 : release + 1]:
            before, text = (corpus_source((date,), params.folders, "remedy_dates") for date in dates)
            return prepare_date(**{**words.new_corpus.arguments, "text": text, "before": before})
        last, progress = params.corpus_share * params.remedy_share, release / self.updates
        first = last * params.remedy_first_share
        end = first + (last - first) * progress
        if not params.old_corpus or progress == 1:
            return words.corpus(words.new_text, 0, end)
        spans = [
            (words.new_text, 0, first * progress),
            (words.old_text, first * progress, first),
            (words.new_text, first, end),
        ]
        return join_corpora(
            parts=[words.corpus(text, start, stop) for text, start, stop in spans if start < stop]
        )

    def sizes(self, release: int) -> Job:
        return record_release(corpus=self.text(release), vocabulary=self.words(release).vocabulary)

    @planned_once
    def held_out(self, release: int) -> dict[str, dict[str, Job]]:
        """Examples that score a release, by the name of the score and then by split. Freshness comes from "text"."""
        params, words = self.params, self.words()
        most = params.remedy_text_examples
        if params.remedy_dates:
            corpora = [self.text(0), self.text(release)]
            vocabularies = [words.vocabulary, self.words(release).vocabulary]
            return {
                name: {
                    split: prepare_dated_cloze(
                        corpora=corpora, vocabularies=vocabularies, split=split, targets=targets, most=most
                    )
                    for split in HELD_OUT
                }
                for name, targets in {"text": "rising", "known": "known", "overall": "overall"}.items()
            }
        width = min((1 - params.remedy_share) / 2, _HELD_OUT_SHARE)
        edges = [params.corpus_share * (params.remedy_share + half * width) for half in range(3)]
        halves = {
            split: words.corpus(words.new_text, *edges[at : at + 2]) for at, split in enumerate(HELD_OUT)
        }
        return {
            "text": {
                split: prepare_cloze(corpus=half, vocabulary=words.vocabulary, most=most)
                for split, half in halves.items()
            }
        }
