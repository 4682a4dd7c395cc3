"""The search experiment's table, and what it says about memory and the measures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from instability.measures import MEASURES
from instability.stats.resampling import Estimate
from instability.study.study import Study
from instability.table import select
from instability_sections.measures.analysis.selection import CRITERIA, score_criteria
from instability_sections.search.params import SearchParams


def search_cells(table: pd.DataFrame, recipe: str) -> pd.DataFrame:
    """One row a collection (`task`), new encoder (`variant`) and size. Each measure is turned into a distance."""
    rows = select(table, section="search", setting=recipe)
    wide = rows.pivot(index=["task", "variant", "seed", "dim", "bits"], columns="metric", values="value")
    cells = wide.reset_index().rename_axis(columns=None)
    distances = {name: measure.as_distance(cells[name]) for name, measure in MEASURES.items()}
    return cells.assign(memory=cells["dim"] * cells["bits"], **distances)


def slope_over_queries(kept: Mapping[tuple[int, int], np.ndarray]) -> Estimate:
    """The points by which the changed results grow when memory doubles, from the kept shares at each (dim, bits).

    Every size answers the same queries, so each query has a slope of its own, and the interval is Student's t of those.
    """
    doublings = np.log2([dim * bits for dim, bits in kept])
    if np.ptp(doublings) == 0:
        return Estimate(np.nan)
    slopes = np.polyfit(doublings, 100 * (1 - np.array(list(kept.values()), float)), 1)[0]
    margin = stats.t.ppf(0.975, len(slopes) - 1) * stats.sem(slopes)
    return Estimate(*(float(slopes.mean() + sign * margin) for sign in (0, -1, 1)))


def criteria_on_search(cells: pd.DataFrame) -> pd.DataFrame:
    """Each criterion's Spearman correlation with the changed results, and its gap to the oracle: means over swaps."""
    swaps = cells.assign(disagreement=cells["results_changed"], algorithm=cells["variant"])
    scores = score_criteria(swaps, [name for name in CRITERIA if name != "high_precision"])
    return scores.groupby("criterion", sort=False)[["spearman", "oracle_gap"]].mean()


@dataclass(frozen=True)
class Swap:
    """One new encoder on one collection. `kept[recipe][dim, bits]` is the share of each query's results that stay."""

    collection: str
    encoder: str
    comparison: dict[str, Any]
    choice: dict[str, Any]
    adapted_from_a_tenth: dict[str, float]
    kept: dict[str, dict[tuple[int, int], np.ndarray]]

    @property
    def ndcgs(self) -> dict[str, dict[str, float]]:
        """With its interval, for each way to run a query at full size."""
        ways = {way: found["ndcg"] for way, found in self.comparison["search"].items() if found}
        return ways | {"tenth": self.adapted_from_a_tenth}

    def share_of_old(self, way: str) -> float:
        """The percent of the old encoder's nDCG."""
        return 100 * self.ndcgs[way]["value"] / (self.ndcgs["old"]["value"] or np.nan)

    @property
    def changed(self) -> float:
        """The percent of the top results that re-indexing changes."""
        return 100 * (1 - self.comparison["search"]["new"]["overlap"])

    def pick(self, rescored: bool) -> dict[str, Any]:
        """The best size of that kind."""
        return next(size for size in self.choice["candidates"] if bool(size["rescore"]) == rescored)

    def share_of_full(self, rescored: bool) -> float:
        """The percent of the full size's nDCG that the `pick` has."""
        full = self.choice["queries"]["full_size"]["value"] or np.nan
        return 100 * self.pick(rescored)["search"]["ndcg"]["value"] / full


def swaps_of(study: Study[SearchParams]) -> list[Swap]:
    swaps = []
    for measurement, result in study.results("search"):
        keys = measurement.keys
        if "setting" not in keys:
            reports = {name: result[name] for name in ("comparison", "choice", "adapted_from_a_tenth")}
            swaps.append(Swap(keys["task"], keys["variant"], kept={}, **reports))
        else:
            swaps[-1].kept[keys["setting"]] = dict(
                zip(map(tuple, result["sizes"]), result["kept"], strict=True)
            )
    return swaps
