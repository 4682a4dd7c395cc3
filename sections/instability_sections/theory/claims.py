"""Proposition 1 as a claim."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from instability.stats.resampling import Estimate
from instability.stats.verdicts import Claim
from instability.study.sampled import published_study
from instability.study.study import Study
from instability_sections.theory.analysis import theory_checks

# The simulation of Proposition 1 may be off the formula by this share.
_PROPOSITION_TOLERANCE = 0.1


def proposition_claim(checks: pd.DataFrame) -> Claim:
    """All cells share their draws of labels, so the interval is over the draws."""
    moved = checks[checks["closed_form"] > 0]
    ratio = Estimate(np.nan)
    if len(moved):
        draws = np.mean(list(moved["gaps"] / moved["closed_form"]), axis=0)
        margin = 1.96 * draws.std() / np.sqrt(len(draws))
        ratio = Estimate(draws.mean(), draws.mean() - margin, draws.mean() + margin)
    return Claim(
        "Eigenspace instability is the expected disagreement of linear regressions",
        f"simulation ÷ formula, within ±{_PROPOSITION_TOLERANCE:g} of 1",
        ratio,
        (1 - _PROPOSITION_TOLERANCE, 1 + _PROPOSITION_TOLERANCE),
        "a theorem",
    )


def proposition_by_run(study: Study, runs: Iterable[str]) -> dict[str, Claim]:
    """The claim in `study` and, under a second name if there is one, in the published run."""
    studies = [study, published_study(study)]
    return {name: proposition_claim(theory_checks(each)) for name, each in zip(runs, studies, strict=False)}
