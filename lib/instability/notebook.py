"""What a notebook calls: its validated parameters as a study, and the tables that need the store."""

import ast
from typing import Any

import pandas as pd

from instability.analysis.cells import CELL, with_distances
from instability.errors import InputError
from instability.figures.prose import counted, listed
from instability.figures.style import name_of
from instability.params import load_params
from instability.parts import committed_table
from instability.sections import grid
from instability.sections.bert import BertJobs
from instability.sections.sentences import flipped_sentences, task_jobs
from instability.study import Study

# The notebooks' own parameters cell starts with this, and so does the cell that papermill injects.
_PARAMETERS_MARK = "# Parameters"


def given_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """What the latest parameters cells assigned, misspelt names included. None means "not set".

    papermill only warns of a name that it does not know, so the names are read from the cells' source.
    """
    names: list[str] = []
    for source in reversed(namespace.get("In", [])):
        if source.startswith(_PARAMETERS_MARK):
            assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
            names += [
                target.id for node in assignments for target in node.targets if isinstance(target, ast.Name)
            ]
            if not source.startswith(f"{_PARAMETERS_MARK}\n"):
                break  # the notebook's own cell; anything before it is from an earlier run
    if not names:
        raise InputError(
            f"Run the parameters cell first. Its first line must start with {_PARAMETERS_MARK!r}."
        )
    return {name: namespace[name] for name in names if namespace[name] is not None}


def open_study(namespace: dict[str, Any]) -> Study:
    return Study(load_params(overrides=given_parameters(namespace)))


def measured_cells(study: Study, split: str = "test") -> pd.DataFrame:
    """One row a cell and sentence task, with the five measures at the study's α and k."""
    return with_distances(study.table("sentences", "measures"), split, study.params.alpha, study.params.k)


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


def first_flips(study: Study) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Flipped sentences of the first task and algorithm in the cell with the most memory, and that cell's keys."""
    results = study.results("sentences")
    first = results[0][0].keys
    alike = [
        (c, a) for c, a in results if all(c.keys[key] == first[key] for key in ("task", "algorithm", "seed"))
    ]
    cell, models = alike[-1]
    return flipped_sentences(
        study.result(task_jobs(study.params, study.params.tasks)[first["task"]]), models
    ), cell.keys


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


def beside_reference(study: Study, cells: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], str]:
    """This run's cells and, if it is another run, those of the committed reference parts; and the latter's scale."""
    rows = committed_table("words")
    if rows is None or study.params.name == "reference":
        return {"This run": cells}, ""
    params, reference = load_params("reference"), with_distances(rows)
    done = reference.groupby("algorithm")["seed"].nunique()
    held = listed(f"{name_of(algorithm)} with {counted(seeds, 'seed')}" for algorithm, seeds in done.items())
    scale = (
        f" The reference run is ours too, stored with the project: Wikipedia 2015 against 2018, "
        f"{params.vocabulary:,} words, dimensions {params.dims[0]} to {params.dims[-1]}, four tasks, "
        f"α = {params.alpha:g}, k = {params.k}. Its finished parts are {held}."
    )
    return {"This run": cells, "Reference run": reference}, scale
