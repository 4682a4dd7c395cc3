"""A line of releases: each one's text, vocabulary and trainings, and held-out text that shows what they gained."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from instability.data.corpora import DocumentLines, document_place, token_lines, write_tokens
from instability.data.sources import Source
from instability.data.splits import HELD_OUT
from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, planned_once, stage
from instability.jobs.store import Artifact
from instability.models.word2vec import frequent_words
from instability.study.fields import TuningParams
from instability_sections.kge.params import GraphParams
from instability_sections.remedies.models import make_cloze
from instability_sections.remedies.params import RemedyParams
from instability_sections.remedies.protocol.shipping import other_seed
from instability_sections.words.data.corpus import corpus_lines, corpus_source
from instability_sections.words.params import CorpusParams, TaskParams, TrainerParams
from instability_sections.words.protocol.corpus import TOKENS_FILE, corpus_cost, text_cost
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import SentenceJobs

_PARAGRAPHS_FILE = "paragraphs.txt"
# A paragraph is new if less than `_NEW_OVERLAP` of its runs of `_RUN_WORDS` words were in its document before.
_RUN_WORDS, _NEW_OVERLAP = 4, 0.2
# This share of the new paragraphs is held out, in this many documents at most.
_WITHHELD_SHARE, _WITHHOLDING_DOCUMENTS = 1 / 3, 50_000
# A word is rising if its frequency has grown by this factor since the first release.
_RISE = 1.5
_SHARED_WITH_DATES = ("tasks", "task_source", "text_column", "label_column", "split_seed")


def _save_snapshot(lines: DocumentLines, work: Work) -> Output:
    count = 0
    with (work.folder / _PARAGRAPHS_FILE).open("w", encoding="utf-8", errors="replace") as out:
        for document, paragraph in lines:
            print(document, *paragraph.split(), file=out)
            count += 1
    return {"paragraphs": count}


def _paragraphs(snapshot: Artifact) -> DocumentLines:
    with snapshot.path(_PARAGRAPHS_FILE).open(encoding="utf-8") as stream:
        yield from (line.rstrip().partition(" ")[::2] for line in stream)


@stage("release snapshot", version=1, cost=corpus_cost)
def read_snapshot(work: Work, text: Source, places: tuple[float, float], seed: int) -> Output:
    """A document is named by its place."""
    placed = ((document_place(document, seed), paragraph) for document, paragraph in corpus_lines(text))
    return _save_snapshot(((str(at), line) for at, line in placed if places[0] <= at < places[1]), work)


def _runs(paragraph: str) -> set[int]:
    words = paragraph.lower().split()
    return set(map(hash, zip(*(words[start:] for start in range(_RUN_WORDS)), strict=False)))


@stage("withheld snapshot", version=1, cost=lambda job: job.arguments["snapshot"].cost)
def withhold(work: Work, snapshot: Artifact, before: Artifact, seed: int, lowercase: bool) -> Output:
    """A snapshot less some of its new paragraphs, which go to valid.txt or test.txt by their document."""
    documents = dict.fromkeys(document for document, _ in _paragraphs(snapshot))
    known = {document: set[int]() for document in islice(documents, _WITHHOLDING_DOCUMENTS)}
    for document, paragraph in _paragraphs(before):
        if document in known:
            known[document] |= _runs(paragraph)

    def is_withheld(document: str, paragraph: str) -> bool:
        if document not in known or document_place(paragraph, seed + 2) >= _WITHHELD_SHARE:
            return False
        runs = _runs(paragraph)
        return len(runs & known[document]) < _NEW_OVERLAP * len(runs)

    withheld = dict.fromkeys(line for line in _paragraphs(snapshot) if is_withheld(*line))
    for split, half in zip(HELD_OUT, ((0, 0.5), (0.5, 1)), strict=True):
        write_tokens(iter(withheld), work.folder / f"{split}.txt", half, seed + 1, lowercase)
    return _save_snapshot((line for line in _paragraphs(snapshot) if line not in withheld), work)


@stage("release corpus", version=1, cost=lambda job: text_cost(job.arguments["later"].cost.items))
def mix_snapshots(
    work: Work, earlier: Artifact, later: Artifact, progress: float, seed: int, lowercase: bool
) -> Output:
    """The text on the way between two snapshots: a share `progress` of the documents are as in the `later` one."""

    def taken(snapshot: Artifact, has_turned: bool) -> Iterator[tuple[float, tuple[str, str]]]:
        for number, line in enumerate(_paragraphs(snapshot)):
            if (document_place(line[0], seed + 3) < progress) == has_turned:
                yield number / snapshot["paragraphs"], line

    lines = (line for _, line in heapq.merge(taken(earlier, False), taken(later, True)))
    return {"counts": write_tokens(lines, work.folder / TOKENS_FILE, (0, 1), seed, lowercase)}


@stage("release vocabulary", version=1)
def grow_vocabulary(
    work: Work, earlier: Artifact | None, corpus: Artifact, size: int, min_count: int
) -> Output:
    """The `earlier` words in their rows, and then the others among the `size` most frequent of `corpus`."""
    counts = corpus["counts"]
    words = [*(earlier["words"] if earlier else ()), *frequent_words(counts, min_count)[:size]]
    words = list(dict.fromkeys(words))
    if len(words) < 2:
        raise InputError(f"a release has {len(words)} words that occur {min_count} times; use more text")
    return {"words": words, "counts": np.array([counts.get(word, 0) for word in words])}


@stage("release cloze", version=1, cost=lambda job: Cost(0.3, 48 * job.arguments["most"]))
def prepare_cloze(
    work: Work, text: Artifact, first: Artifact, last: Artifact, split: str, targets: str, most: int
) -> Output:
    """`first` and `last` are vocabularies. The `targets` are all words, or the known ones that rise or do not."""
    known = len(first["counts"])
    before, now = (vocabulary["counts"][:known] for vocabulary in (first, last))
    rising = now / now.sum() >= _RISE * before / before.sum()
    wanted = {"all": np.ones(len(last["counts"])), "rising": rising, "steady": ~rising}[targets]
    lines = token_lines(text.path(f"{split}.txt"))
    return vars(make_cloze(lines, last["words"], most, np.flatnonzero(wanted)))


def settled(given: RemedyParams) -> RemedyParams:
    """The parameters that the remedies train with. Plain and keyed CBOW use one kernel, and differ in draws alone."""
    changes = dict[str, Any]()
    if given.remedy_dates:
        changes = {
            name: field.default
            for group in (CorpusParams, TrainerParams, TaskParams, TuningParams, GraphParams)
            for name, field in group.own_fields().items()
            if name not in _SHARED_WITH_DATES
        }
        changes |= {"corpus": given.remedy_dates[:1], "old_fraction": 1, "corpus_share": given.remedy_share}
        changes |= {"vocabulary": given.remedy_vocabulary, "tuning_dim": given.remedy_dim}
        changes |= {"cbow_rate": given.remedy_cbow_rate, "cbow_sample": given.remedy_cbow_sample}
    return given.model_copy(update=changes | {"cbow_trainer": "own", "draws": "plain", "kge_draws": "plain"})


def snapshot_sources(params: RemedyParams) -> list[tuple[Source, float]]:
    """Each snapshot's text, and the share of its documents that is used. `params` are `settled`."""
    if params.remedy_dates:
        texts = (corpus_source((date,), params.folders, "remedy_dates") for date in params.remedy_dates)
        return [(text, params.remedy_share) for text in texts]
    words, share = WordJobs(params), params.corpus_share * params.remedy_share
    return [(words.old_text, share * params.remedy_first_share), (words.new_text, share)]


def evenly(updates: int) -> tuple[Fraction, ...]:
    """The moments of a line of releases. 0 is the first snapshot's, and 1 the last one's."""
    return tuple(Fraction(update, updates) for update in range(updates + 1))


@dataclass(frozen=True)
class Releases:
    """The jobs of a release at any moment of two lines: one at each snapshot, and one in `remedy_updates` steps."""

    params: RemedyParams

    @cached_property
    def snapshots(self) -> list[Job]:
        seed = self.params.corpus_seed
        *earlier, last = (
            read_snapshot(text=text, places=(0, share), seed=seed)
            for text, share in snapshot_sources(self.params)
        )
        return [*earlier, withhold(snapshot=last, before=earlier[-1], **self._reading)]

    @cached_property
    def lines(self) -> dict[str, tuple[Fraction, ...]]:
        return {"dates": evenly(len(self.snapshots) - 1), "steps": evenly(self.params.remedy_updates)}

    @property
    def _reading(self) -> dict[str, Any]:
        return {"seed": self.params.corpus_seed, "lowercase": self.params.lowercase}

    @planned_once
    def text(self, moment: Fraction) -> Job:
        passed, progress = divmod(moment * (len(self.snapshots) - 1), 1)
        earlier, later = self.snapshots[passed], self.snapshots[passed + (progress > 0)]
        return mix_snapshots(earlier=earlier, later=later, progress=float(progress), **self._reading)

    @planned_once
    def vocabulary(self, moment: Fraction) -> Job:
        """It grows through the moments of both lines, so that they share their trainings."""
        before = [other for line in self.lines.values() for other in line if other < moment]
        return grow_vocabulary(
            earlier=self.vocabulary(max(before)) if before else None,
            corpus=self.text(moment),
            **self.params.arguments(size="vocabulary", min_count="min_count"),
        )

    @planned_once
    def words(self, moment: Fraction, draws: str = "plain") -> WordJobs:
        return WordJobs(self.params.model_copy(update={"draws": draws}), self.vocabulary(moment))

    @planned_once
    def sentences(self, moment: Fraction) -> SentenceJobs:
        return SentenceJobs(self.words(moment))

    @cached_property
    def tuned(self) -> SentenceJobs:
        """The tasks, whose learning rates every release shares."""
        return SentenceJobs(WordJobs(self.params))

    @planned_once
    def trainings(
        self, line: tuple[Fraction, ...], algorithm: str, seed: int, kind: str = "plain", warm: float = 0
    ) -> list[Job]:
        """An embedding for each moment. After the first, a `warm` start goes on from the one before, at that rate.

        `kind` is plain or keyed; reseeded, which has other seeds; or control, which also never gets new text.
        """
        params, found = self.params, list[Job]()
        for number, moment in enumerate(line):
            changes: dict[str, Any] = {"seed": seed}
            if kind in ("reseeded", "control"):
                changes["seed"] = other_seed(seed, number)
            if number and warm:
                changes |= {"start": found[-1], "epochs": params.remedy_warm_epochs, "rate": warm}
            seen = line[0] if kind == "control" else moment
            words = self.words(seen, "keyed" if kind == "keyed" else "plain")
            found.append(words.embedding(self.text(seen), algorithm, params.remedy_dim, **changes))
        return found

    @cached_property
    def held_out(self) -> dict[str, dict[str, Job]]:
        """Examples that score the last release, by their targets and then by split."""
        ends = {"first": self.vocabulary(Fraction(0)), "last": self.vocabulary(Fraction(1))}
        shared = {"text": self.snapshots[-1], "most": self.params.remedy_text_examples, **ends}
        return {
            targets: {split: prepare_cloze(split=split, targets=targets, **shared) for split in HELD_OUT}
            for targets in ("all", "rising", "steady")
        }
