"""Each cell's disagreement beside the five measures, and beside a reader's own."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from instability.data.splits import HELD_OUT
from instability.errors import InputError
from instability.measures import MEASURES
from instability.stats.cells import CELL, outcomes
from instability.study.study import Study
from instability.table import NONE, select, setting_label
from instability_sections.measures.analysis.selection import CRITERIA
from instability_sections.measures.params import MeasureParams
from instability_sections.words.analysis.inside import jobs_in, matrices, one_of
from instability_sections.words.protocol.embeddings import WordJobs


def explorable_cells(study: Study[MeasureParams]) -> pd.DataFrame:
    """The measured cells, with the arrays from which any α and any k follow."""
    cells = with_own_measures(study, "test", {})
    arrays = [
        {**cell.keys, **{name: artifact[name] for name in ("residuals", "strengths", "knn_curve")}}
        for cell, artifact in study.results("measures")
    ]
    return cells.merge(pd.DataFrame(arrays), on=CELL)


Distance = Callable[[np.ndarray, np.ndarray], float]


def with_own_measures(
    study: Study[MeasureParams], split: str, measures: Mapping[str, Distance]
) -> pd.DataFrame:
    one_of(split, list(HELD_OUT), "split")
    for name, measure in measures.items():
        if not callable(measure):
            raise InputError(f"{name} must be a function of two matrices, not {measure!r}.")
    params, jobs = study.params, WordJobs(study.params)
    pairs = [(cell, jobs.pair(**cell)) for cell in jobs.cells()] if measures else []
    study.run(
        [
            *(each.job for each in study.plan("sentences", "measures")),
            *(j for _, p in pairs for j in jobs_in(p)),
        ]
    )
    cells = with_distances(study.table("sentences", "measures"), split, params.alpha, params.k)
    for name in measures.keys() & {*cells, *CRITERIA}:
        raise InputError(f"The name {name!r} is taken by a column or a criterion. Give your measure another.")
    rows = []
    for cell, planned in pairs:
        x, y = matrices(study, planned, slice(params.measure_words))
        # Copies, so that a measure which centres in place cannot change what the next one gets.
        rows.append(
            cell
            | {name: _number(measure(x.copy(), y.copy()), name, cell) for name, measure in measures.items()}
        )
    return cells.merge(pd.DataFrame(rows), on=CELL) if rows else cells


def _number(value: Any, name: str, cell: dict[str, Any]) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, RuntimeError):
        number = np.nan
    if not np.isfinite(number):
        where = ", ".join(f"{key}={setting}" for key, setting in cell.items())
        raise InputError(f"{name} must return one finite number, but for {where} it gave {repr(value)[:80]}.")
    return number


def with_distances(table: pd.DataFrame, split: str = "test", alpha: float = 3, k: int = 5) -> pd.DataFrame:
    """`outcomes`, and a column for each measure, turned so that more means less stable.

    `ceiling` is the disagreement on the other held-out split, where the table has it.
    """
    cells, other = outcomes(table, split), outcomes(table, "valid" if split == "test" else "test")
    if len(other):
        ceiling = other[["task", *CELL, "disagreement"]].rename(columns={"disagreement": "ceiling"})
        cells = cells.merge(ceiling, "left")
    for name, setting in (
        dict.fromkeys(MEASURES, NONE) | {"eigenspace_instability": alpha, "knn_overlap": k}
    ).items():
        cells[name] = distances(table, cells, name, setting)
    return cells


def distances(table: pd.DataFrame, cells: pd.DataFrame, measure: str, setting: float | str) -> pd.Series:
    """One measure at one setting, for each row of `cells`."""
    rows = select(table, section="words", variant="base", metric=measure, setting=setting_label(setting))
    values = cells[CELL].merge(rows, how="left", on=CELL)["value"].set_axis(cells.index)
    if values.isna().any():
        raise InputError(
            f"the table has no {measure} at {setting} for {cells[values.isna()].iloc[0][CELL].to_dict()}"
        )
    return MEASURES[measure].as_distance(values)
