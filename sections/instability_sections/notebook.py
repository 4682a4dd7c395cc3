"""What a notebook calls: its parameters as a study, and its run beside the stored one."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from instability.measures import MEASURES
from instability.plot.page import Html
from instability.plot.prose import say
from instability.stats.cells import CELL, outcomes
from instability.study.kernel import watch_kernel
from instability.study.notebook import for_chapter, given_parameters, show_parameters
from instability.study.sampled import published_study, sampled_table
from instability.study.study import Study
from instability_sections.contents import load_params
from instability_sections.measures.analysis.distances import with_distances
from instability_sections.measures.analysis.tuning import tuned_settings, with_tuned
from instability_sections.study import WholeStudy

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
        note = f"The text is about our published run. Figures show {study.label}, unless they say otherwise."
    if study.params.own_steps:
        note += f" The published run has the built-in {' and '.join(study.params.own_steps)}."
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


class Runs(dict[str, Run]):
    """Runs under the heads of their columns: a reader's own, if there is one, and then the published run."""

    @property
    def own(self) -> Run:
        return next(iter(self.values()))

    def having(self, parameter: str) -> tuple[Run, str]:
        """The run to draw for an experiment that `parameter` turns on, and what its caption must add."""
        if getattr(self.own.params, parameter):
            return self.own, ""
        return self[REFERENCE_RUN], f"This is the published run, since {parameter} is empty in this one."


def runs_of(study: WholeStudy, *experiments: str) -> Runs:
    """Both runs are read at this run's α, k and `fit_below`, so that one caption is true of both."""
    params, stored = study.params, load_params("reference")
    name = REFERENCE_RUN if is_published(study) else THIS_RUN
    runs = Runs({name: Run(params, sampled_table(study, *experiments))})
    shared = {name: getattr(params, name) for name in ("alpha", "k", "fit_below", "cache")}
    reference = stored.model_copy(update=shared)
    if not reference.differences(params):
        return runs
    if "measures" in experiments and params.k > stored.largest_k:
        say(f"The published run is left out: it ranks only {stored.largest_k:,} neighbours.")
        return runs
    # Another α or k is read off the stored measures. It would train any other experiment anew.
    published = {"measures": WholeStudy(reference)}
    tables = [sampled_table(published.get(name) or published_study(study), name) for name in experiments]
    runs[REFERENCE_RUN] = Run(reference, pd.concat(tables, ignore_index=True))
    return runs


def studies_of(study: WholeStudy) -> dict[str, Study]:
    """As `runs_of`, for findings that are in the jobs' reports and not in the table."""
    if is_published(study):
        return {REFERENCE_RUN: study}
    return {THIS_RUN: study, REFERENCE_RUN: published_study(study)}
