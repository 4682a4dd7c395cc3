"""The check's results as tables."""

from collections.abc import Sequence

import pandas as pd

from instability.study.study import Study
from instability_sections.theory.params import TheoryParams


def theory_checks(study: Study[TheoryParams]) -> pd.DataFrame:
    rows = []
    for cell, artifact in study.results("theory"):
        gaps = artifact["gaps"]
        estimate = {"gaps": gaps, "simulated": gaps.mean(), "error": gaps.std() / len(gaps) ** 0.5}
        rows.append({**cell.keys, **artifact["summary"], **estimate})
    return pd.DataFrame(rows)


def ridge_ratios(checks: pd.DataFrame, ridges: Sequence[float]) -> pd.DataFrame:
    rows = checks.assign(ridge=[list(ridges)] * len(checks)).explode(["ridge", "ridge_gaps"])
    rows = rows.astype({"ridge": float, "ridge_gaps": float})
    return rows.assign(ratio=rows["ridge_gaps"] / rows["closed_form"])
