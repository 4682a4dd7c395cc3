"""What a notebook calls: its parameters as a study, and its run beside the stored one."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from instability.jobs.parts import committed_table
from instability.measures import MEASURES
from instability.plot.page import Html
from instability.plot.prose import counted, say
from instability.stats.cells import CELL, outcomes
from instability.stats.examples import with_counts
from instability.study.kernel import watch_kernel
from instability.study.notebook import for_chapter, given_parameters, show_parameters
from instability.study.sampled import block_rows, sampled_table, stored_reference
from instability.study.study import Study
from instability.table import KEYS
from instability_sections.contents import load_params
from instability_sections.measures.analysis.distances import with_distances
from instability_sections.measures.analysis.tuning import tuned_settings, with_tuned
from instability_sections.study import WholeStudy
from instability_sections.words.analysis.inside import corpus_sizes

THIS_RUN, REFERENCE_RUN = "This run", "Published run"


def open_study(namespace: dict[str, Any], chapter: str | None = None) -> WholeStudy:
    """The study that a notebook's parameters cell describes; pass `globals()`. A `chapter` shows the values in use."""
    watch_kernel(namespace)
    study = WholeStudy(load_params(overrides=given_parameters(namespace)))
    if chapter:
        study = for_chapter(study, chapter)
        show_parameters(study, namespace, chapter)
    return study


def is_published(study: WholeStudy) -> bool:
    return not load_params("reference").differences(study.params)


def whose_run(study: WholeStudy) -> Html:
    """The one place where a page says what its text and its figures are about."""
    note = "The text and the figures are of our published run, the reference profile."
    if not is_published(study):
        note = f"The text is about our published run, the reference profile. The figures show {study.label}."
    return Html(f'<p class="ins-run">{escape(note)}</p>', note)


@dataclass(frozen=True)
class Run:
    """A run's parameters, and its table of some experiments."""

    params: Any
    table: pd.DataFrame

    def sentences(self, split: str = "test") -> pd.DataFrame:
        """One row a cell and sentence task."""
        return outcomes(self.table[~self._is_tagging], split)

    def measured(self, split: str = "test") -> pd.DataFrame:
        """One row a cell and sentence task, with the five measures at the run's α and k."""
        return with_distances(self.table[~self._is_tagging], split, self.params.alpha, self.params.k)

    @property
    def stops(self) -> dict[str, tuple[float, ...]]:
        return {"eigenspace_instability": self.params.alphas, "knn_overlap": self.params.ks}

    @cached_property
    def tuned(self) -> dict[str, float]:
        """The α and the k, among `stops`, that validation data prefers."""
        return tuned_settings(self.table[~self._is_tagging], self.stops)

    def with_tuned(self) -> pd.DataFrame:
        """`measured`, with a column for each of the two at its `tuned` setting."""
        return with_tuned(self.measured(), self.table, self.tuned)

    @property
    def entities(self) -> pd.DataFrame:
        return outcomes(self.table[self._is_tagging])

    def measured_entities(self) -> pd.DataFrame:
        """`measured`, for those of the taggers' cells that the word experiment has measured."""
        measures = self.table[self.table["metric"].isin(MEASURES)]
        tagged = self.table[self._is_tagging].merge(measures[CELL].drop_duplicates())
        if tagged.empty:
            return tagged
        return with_distances(pd.concat([tagged, measures]), "test", self.params.alpha, self.params.k)

    @property
    def _is_tagging(self) -> pd.Series:
        return self.table["task"].isin([self.params.ner_name] if self.params.ner_algorithms else [])


def new_tokens(run: Run, study: WholeStudy) -> int:
    """The size of a run's new corpus. It goes through `study`'s cache, even for the reference run."""
    return corpus_sizes(WholeStudy(run.params.model_copy(update={"cache": study.params.cache})))["new_tokens"]


class Runs(dict[str, Run]):
    """Runs under the heads of their columns: a reader's own, if there is one, and then the published run."""

    @property
    def own(self) -> Run:
        return next(iter(self.values()))

    def having(self, parameter: str) -> tuple[Run, str]:
        """The run to draw for an experiment that `parameter` turns on, and what its caption must add."""
        if getattr(self.own.params, parameter):
            return self.own, ""
        return self[REFERENCE_RUN], f"From the published run: to train it here, set {parameter}."


def runs_of(study: WholeStudy, *experiments: str) -> Runs:
    """Both runs are read at this run's α, k and `fit_below`, so that one caption is true of both."""
    params, stored = study.params, load_params("reference")
    name = REFERENCE_RUN if is_published(study) else THIS_RUN
    runs = Runs({name: Run(params, sampled_table(study, *experiments))})
    shared = {name: getattr(params, name) for name in ("alpha", "k", "fit_below", "cache")}
    reference = stored.model_copy(update=shared)
    if not reference.differences(params):
        return runs
    table = committed_table(*map(study.contents.part_of, experiments))
    if "measures" in experiments and (params.alpha not in stored.alphas or params.k not in stored.ks):
        if params.k > stored.largest_k:
            say(f"The published run is left out: it ranks only {stored.largest_k:,} neighbours.")
            return runs
        measured = WholeStudy(reference).table("measures")
        table = pd.concat([table, measured], ignore_index=True).drop_duplicates(KEYS)
    blocks = [block_rows(held, name) for name in experiments if (held := stored_reference(study, name))]
    runs[REFERENCE_RUN] = Run(reference, pd.concat([with_counts(table), *blocks], ignore_index=True))
    return runs


def studies_of(study: WholeStudy, experiment: str) -> dict[str, Study]:
    """As `runs_of`, for findings that are in the jobs' reports and not in the table."""
    if is_published(study):
        return {REFERENCE_RUN: study}
    stored = stored_reference(study, experiment)
    return {THIS_RUN: study} | ({REFERENCE_RUN: stored} if stored else {})


def beside_reference(study: WholeStudy, *experiments: str) -> tuple[dict[str, Run], str]:
    """Those experiments in this run and, if that is another, in the reference run; and a caption's words on it.

    Both are read at this run's α, k and `fit_below`, so that one caption is true of both.
    """
    params, stored = study.params, load_params("reference")
    runs = {THIS_RUN: Run(params, sampled_table(study, *experiments))}
    shared = {name: getattr(params, name) for name in ("alpha", "k", "fit_below", "cache")}
    reference = stored.model_copy(update=shared)
    if not reference.differences(params):
        return runs, ""
    table = committed_table(*map(study.contents.part_of, experiments))
    if "measures" in experiments and (params.alpha not in stored.alphas or params.k not in stored.ks):
        if params.k > stored.largest_k:
            return runs, f" The reference run is left out: it ranks only {stored.largest_k:,} neighbours."
        measured = WholeStudy(reference).table("measures")
        table = pd.concat([table, measured], ignore_index=True).drop_duplicates(KEYS)
    blocks = [block_rows(held, name) for name in experiments if (held := stored_reference(study, name))]
    table = pd.concat([with_counts(table), *blocks], ignore_index=True)
    note = (
        f" The reference run is ours too, and is stored with the project: {reference.corpus_label}, "
        f"{reference.vocabulary:,} words, {counted(len(reference.seeds), 'seed')}."
    )
    if params.own_steps:
        note += f" It has the built-in {' and '.join(params.own_steps)}."
    return runs | {REFERENCE_RUN: Run(reference, table)}, note
