"""A claim about a number, and the rule that turns its intervals, in all and by subgroup, into a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from instability.stats.resampling import Estimate

NEGATIVE, POSITIVE = (-np.inf, 0.0), (0.0, np.inf)
HOLDS, FAILS, UNDECIDED, UNTESTED = "holds", "does not hold", "inconclusive", "not tested"
IN_PART = {HOLDS: "holds in part", FAILS: "fails in part"}
# The `algorithm` column also names the pretrained model, where there is one.
FACTORS = ("task", "algorithm")
# The factor of one algorithm on one task, which is a column of the paper's tables.
PAIR = "pair"


@dataclass(frozen=True)
class Subgroup:
    """A claim's quantity on the cells whose `factor` has this `level`, and on all the others."""

    factor: str
    level: Any
    alone: Estimate
    without: Estimate


def subgroups(
    cells: pd.DataFrame, estimate: Callable[[pd.DataFrame], Estimate], factors: Sequence[str] = FACTORS
) -> tuple[Subgroup, ...]:
    """One for each level of each factor that has several. Each algorithm on each task is taken alone, too."""
    varied = [factor for factor in factors if cells[factor].nunique() > 1]
    pairs = cells.groupby(["algorithm", "task"]) if {*FACTORS} <= {*varied} else ()
    return (
        *(
            Subgroup(factor, level, estimate(own), estimate(cells[cells[factor] != level]))
            for factor in varied
            for level, own in cells.groupby(factor)
        ),
        *(Subgroup(PAIR, level, estimate(own), Estimate(np.nan)) for level, own in pairs),
    )


@dataclass(frozen=True)
class Claim:
    """A claim says that `estimate` lies strictly within `region`. `printed` is the paper's value, or its words.

    `quantity` names the number, and any cut behind it. `untested` says why the experiment cannot speak to the
    claim, if it cannot.
    """

    statement: str
    quantity: str
    estimate: Estimate
    region: tuple[float, float]
    printed: float | str = ""
    untested: str = ""
    subgroups: tuple[Subgroup, ...] = ()

    def unless(self, fault: str) -> "Claim":
        """This claim, not tested if there is a `fault`."""
        return replace(self, untested=self.untested or fault)

    def reading(self, estimate: Estimate) -> str:
        """What one interval says: it lies within the region, or outside it, or neither."""
        low, high = self.region
        if low < estimate.low and estimate.high < high:
            return HOLDS
        if estimate.high < low or high < estimate.low:
            return FAILS
        return UNDECIDED

    def where(self, reading: str) -> list[Subgroup]:
        """The subgroups that give that reading on their own. Pairs are many, and count only against the whole."""
        opposes = self.reading(self.estimate) not in (reading, UNDECIDED)
        counted = [group for group in self.subgroups if opposes or group.factor != PAIR]
        return [group for group in counted if self.reading(group.alone) == reading]

    @property
    def rests_on(self) -> list[Subgroup]:
        """The subgroups without which a clear reading of the whole is lost."""
        whole = self.reading(self.estimate)
        defined = [group for group in self.subgroups if not np.isnan(group.without.value)]
        return [group for group in defined if whole not in (UNDECIDED, self.reading(group.without))]

    @property
    def verdict(self) -> str:
        """A clear reading of the whole stands if it rests on no one subgroup, and none reads the other way."""
        if self.untested:
            return UNTESTED
        whole = self.reading(self.estimate)
        if whole == UNDECIDED:
            return whole
        opposed = self.where(FAILS if whole == HOLDS else HOLDS)
        return IN_PART[whole] if self.rests_on or opposed else whole

    @property
    def differs_in_size(self) -> bool:
        """Whether the printed value lies outside the interval. An exact value has none."""
        if self.untested or isinstance(self.printed, str) or self.estimate.low == self.estimate.high:
            return False
        return self.printed < self.estimate.low or self.estimate.high < self.printed


def judged(
    statement: str,
    quantity: str,
    cells: pd.DataFrame,
    estimate: Callable[[pd.DataFrame], Estimate],
    region: tuple[float, float],
    printed: float | str = "",
    factors: Sequence[str] = FACTORS,
) -> Claim:
    """The claim that `estimate(cells)` lies within `region`, put to each subgroup of `factors` too."""
    groups = subgroups(cells, estimate, factors)
    return Claim(statement, quantity, estimate(cells), region, printed, subgroups=groups)
