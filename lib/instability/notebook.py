"""What a notebook calls: its validated parameters as a study, and the tables that need the store."""

import ast
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from instability.analysis.cells import CELL, outcomes, with_distances
from instability.analysis.examples import block_names, with_counts, without_each_block
from instability.analysis.tuned import tuned_settings, with_tuned
from instability.data.sources import Download
from instability.errors import InputError
from instability.figures.prose import counted, plain, say
from instability.measures import MEASURES
from instability.params import Params, load_params
from instability.pipeline.parts import committed_keys, committed_table
from instability.sections import CHAPTERS, grid, plan_of
from instability.sections.bert import BertJobs
from instability.sections.compare import CompareParams
from instability.sections.sentences import flipped_sentences, task_jobs
from instability.study import Study
from instability.table import KEYS, make_table

# The notebooks' own parameters cell starts with this, and so does the cell that papermill injects.
_PARAMETERS_MARK = "# Parameters"
# Parameters that change how an experiment's results are read, and none of its jobs.
_READ_WITH = {"sentences": ("fit_below",), "measures": ("alpha", "k", "alphas", "ks")}
_READ_WITH["sensitivity"] = ("fit_below",)
_READ_WITH["compare"] = (*CompareParams.model_fields, "alpha", "k", "measure_words")
_ALSO_CALLED = {"dims": ("_widths", "_dim"), "seeds": ("_seed",)}
THIS_RUN, REFERENCE_RUN = "This run", "Reference run"


def _parameter_names(namespace: dict[str, Any]) -> list[str]:
    """papermill only warns of a name that it does not know, so the names are read from the cells' source."""
    names: list[str] = []
    for source in reversed(namespace.get("In", [])):
        if source.startswith(_PARAMETERS_MARK):
            names = _assigned_names(source) + names
            if not source.startswith(f"{_PARAMETERS_MARK}\n"):
                break  # the notebook's own cell; anything before it is from an earlier run
    if not names:
        raise InputError(
            f"Run the parameters cell first. Its first line must start with {_PARAMETERS_MARK!r}."
        )
    return list(dict.fromkeys(names))


def _assigned_names(source: str) -> list[str]:
    names = []
    for line in ast.parse(source).body:
        if not isinstance(line, ast.Assign | ast.AugAssign | ast.AnnAssign) or line.value is None:
            if isinstance(line, ast.Import | ast.ImportFrom):
                continue
            typed = ast.unparse(line).splitlines()[0]
            raise InputError(f"`{typed}` sets nothing. In the parameters cell, write `name = value`.")
        targets = line.targets if isinstance(line, ast.Assign) else [line.target]
        names += [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return names


def given_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """What the latest parameters cells assigned, misspelt names included. None means "not set"."""
    return {name: namespace[name] for name in _parameter_names(namespace) if namespace[name] is not None}


def unused_parameters(study: Study, chapter: str) -> list[str]:
    """The parameters that differ from the profile's, and change nothing in `chapter`."""
    experiments, profile = CHAPTERS[chapter], load_params(study.params.profile)
    read = {name for experiment in experiments for name in _READ_WITH.get(experiment, ())}

    def plan(params: Params) -> list[str]:
        return [cell.job.key for experiment in experiments for cell in plan_of(experiment, params)]

    changed = [name for name in profile.differences(study.params) if name not in read]
    ours = changed and plan(study.params)
    return [n for n in changed if plan(study.params.model_copy(update={n: getattr(profile, n)})) == ours]


def open_study(namespace: dict[str, Any], chapter: str | None = None) -> Study:
    """The study that a notebook's parameters cell describes; pass `globals()`.

    With the `chapter`'s name, it shows the values in use, and speaks up about one that would change nothing.
    """
    names, given = _parameter_names(namespace), given_parameters(namespace)
    study = Study(load_params(overrides=given))
    if chapter is None:
        return study
    notes = []
    # A whole params file, as papermill's -f passes it, is meant for every chapter.
    for name in [] if "params_version" in given else unused_parameters(study, chapter):
        meant = [other for other in names if other.endswith((f"_{name}", *_ALSO_CALLED.get(name, ())))]
        note = f"{name} changes nothing in this chapter." + (f" Set {meant[0]} instead." if meant else "")
        if meant and meant[0] not in given:
            raise InputError(note)
        notes += [f"**{plain(note)}**"] * (name in given)
    values = study.params.model_dump(mode="json", exclude={"profile", "params_version"})
    values = {name: values[name] for name in names if name in values}
    listing = "; ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
    say("\n\n".join([plain(f"This is {study.label}{': ' * bool(values)}{listing}."), *notes]), passing=True)
    return study


def agree(ours: Any, expected: Any, tolerance: float = 1e-6) -> None:
    """Stops the notebook unless a chapter's own lines give what the library gives."""
    np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)
    print(f"They agree: the largest difference is {np.max(np.abs(np.subtract(ours, expected))):.1g}.")


@dataclass(frozen=True)
class Run:
    """A run's parameters, and its table of some experiments."""

    params: Params
    table: pd.DataFrame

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


def measured_cells(study: Study, split: str = "test") -> pd.DataFrame:
    return Run(study.params, study.table("sentences", "measures")).measured(split)


def explorable_cells(study: Study) -> pd.DataFrame:
    """`measured_cells`, with the arrays from which any α and any k follow."""
    cells = measured_cells(study)
    arrays = [
        {**cell.keys, **{name: artifact[name] for name in ("residuals", "strengths", "knn_curve")}}
        for cell, artifact in study.results("measures")
    ]
    return cells.merge(pd.DataFrame(arrays), on=CELL)


def theory_checks(study: Study) -> pd.DataFrame:
    rows = []
    for cell, artifact in study.results("theory"):
        gaps = artifact["gaps"]
        estimate = {"gaps": gaps, "simulated": gaps.mean(), "error": gaps.std() / len(gaps) ** 0.5}
        rows.append({**cell.keys, **artifact["summary"], **estimate})
    return pd.DataFrame(rows)


def first_flips(study: Study) -> tuple[pd.DataFrame | None, dict[str, Any]]:
    """Flipped sentences of the first task and algorithm in the cell with the most memory, and that cell's keys.

    The committed parts hold no task's text, so a run that only reads them has no sentences to show.
    """
    cells = study.plan("sentences")
    first = cells[0].keys
    cell = [c for c in cells if all(c.keys[key] == first[key] for key in ("task", "algorithm", "seed"))][-1]
    task = task_jobs(study.params, study.params.tasks)[first["task"]]
    needs_network = any(isinstance(source, Download) and not source.is_at_hand() for source in task.sources)
    if needs_network and not study.store.artifact(task.key).is_intact() and cell.job.key in committed_keys():
        return None, cell.keys
    return flipped_sentences(study.result(task), study.result(cell.job)), cell.keys


def bert_curves(study: Study) -> pd.DataFrame:
    """Each pre-training's loss, with one row a round."""
    jobs, params = BertJobs(study.params), study.params
    rows = [
        {**keys, "side": side, "step": step, "loss": loss}
        for keys in grid(dim=params.bert_widths, seed=params.bert_seeds)
        for side in ("old", "new")
        for step, loss in study.result(jobs.losses(**keys))[side]
    ]
    return pd.DataFrame(rows)


def new_tokens(run: Run, study: Study) -> int:
    """The size of a run's new corpus. It goes through `study`'s cache, even for the reference run."""
    return Study(run.params.model_copy(update={"cache": study.params.cache})).sizes["new_tokens"]


def stored_reference(study: Study, experiment: str) -> Study | None:
    """The reference run, through `study`'s cache, if all of that experiment is stored with the project."""
    reference = Study(load_params("reference", {"cache": study.params.cache}))
    return reference if {each.job.key for each in reference.plan(experiment)} <= committed_keys() else None


def _block_rows(study: Study, experiment: str) -> pd.DataFrame:
    """Disagreement without each block of test examples, for the cells whose predictions are stored."""
    rows, shares = list[dict](), list[np.ndarray]()
    for each, artifact in study.results(experiment):
        if "flips" not in artifact and "old" not in artifact:
            continue
        tested = [
            row
            for row in each.rows(artifact)
            if (row["metric"], row.get("split")) == ("disagreement", "test")
        ]
        if tested:
            # A job of many pairs keeps their `flips`, and a job of one pair its predictions.
            flips = artifact["flips"] if "flips" in artifact else [artifact["old"] != artifact["new"]]
            rows += [each.keys | row for row in tested]
            shares += map(without_each_block, flips)
    blocks = make_table(rows, source=study.params.name).drop(columns="metric")
    blocks = blocks.merge(pd.DataFrame({"metric": block_names()}), "cross")
    return blocks.assign(value=np.ravel(shares))


def sampled_table(study: Study, *experiments: str) -> pd.DataFrame:
    """`study.table`, with the rows by which intervals cover the choice of test examples."""
    return pd.concat(
        [with_counts(study.table(*experiments)), *(_block_rows(study, name) for name in experiments)],
        ignore_index=True,
    )


def beside_reference(study: Study, *experiments: str) -> tuple[dict[str, Run], str]:
    """Those experiments in this run and, if that is another, in the reference run; and a caption's words on it.

    Both are read at this run's α, k and `fit_below`, so that one caption is true of both.
    """
    params, stored = study.params, load_params("reference")
    runs = {THIS_RUN: Run(params, sampled_table(study, *experiments))}
    shared = {name: getattr(params, name) for name in ("alpha", "k", "fit_below", "cache")}
    reference = stored.model_copy(update=shared)
    if not reference.differences(params):
        return runs, ""
    table = committed_table(*experiments)
    if "measures" in experiments and (params.alpha not in stored.alphas or params.k not in stored.ks):
        if params.k > stored.largest_k:
            return runs, f" The reference run is left out: it ranks only {stored.largest_k:,} neighbours."
        measured = Study(reference).table("measures")
        table = pd.concat([table, measured], ignore_index=True).drop_duplicates(KEYS)
    blocks = [_block_rows(held, name) for name in experiments if (held := stored_reference(study, name))]
    table = pd.concat([with_counts(table), *blocks], ignore_index=True)
    note = (
        f" The reference run is ours too, and is stored with the project: {reference.corpus_label}, "
        f"{reference.vocabulary:,} words, {counted(len(reference.seeds), 'seed')}."
    )
    return runs | {REFERENCE_RUN: Run(reference, table)}, note
