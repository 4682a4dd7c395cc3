"""What each remedy gains and costs against the paper's protocol, and its setting by validation data."""

import numpy as np
import pandas as pd

from instability.stats.resampling import Estimate, jackknife, mean_of
from instability.table import select
from instability_sections.remedies.params import RemedyParams

# The held-out words on which text fit is scored, and those of them by which a setting is chosen.
TARGETS, _DECIDING = ("rising", "all", "steady"), ("rising", "all")
REMEDY = ["variant", "setting"]


def update_cells(results: pd.DataFrame, section: str, split: str = "test", **keys: object) -> pd.DataFrame:
    """One row an algorithm, remedy, seed and update, with means over tasks. Text fit has a column for each target."""
    rows = select(results, section=section, split=[split, "none"], **{"bits": 32, **keys})
    parts = rows["setting"].str.extract(r"(.*?) ?update=(\d+)")
    metrics = rows["metric"].mask(rows["metric"] == "text_fit", rows["task"])
    rows = rows.assign(setting=parts[0], update=parts[1].astype(int), metric=metrics)
    return rows.pivot_table("value", ["algorithm", *REMEDY, "seed", "update"], "metric").reset_index()


def _mean(by_seed: pd.Series) -> Estimate:
    return mean_of(by_seed.rename("value").reset_index(), "value")


def _ratio(top: pd.Series, bottom: pd.Series) -> Estimate:
    """The ratio of two means, if the lower one is positive in every seed. Both are indexed by seed."""
    if not (bottom > 0).all():
        return Estimate(np.nan)
    return jackknife(top.reset_index(), lambda rows: float(top.iloc[rows].mean() / bottom.iloc[rows].mean()))


def prices(cells: pd.DataFrame) -> pd.DataFrame:
    """Estimates for each remedy in one algorithm's `update_cells`.

    Flips, churn and quality are means over the updates. The rest are at the last: for each target, its freshness,
    which is the percent that a remedy keeps of what retraining gains over never updating.
    """
    means, last = (
        part.groupby([*REMEDY, "seed"]).mean(numeric_only=True)
        for part in (cells, cells[cells["update"] == cells["update"].max()])
    )
    paper, newest, frozen = means.loc["paper", ""], last.loc["paper", ""], last.loc["frozen", ""]

    def price(mean: pd.DataFrame, end: pd.DataFrame) -> dict[str, Estimate]:
        if "churn" in cells:
            lost = _ratio(100 * (paper["precision"] - mean["precision"]), paper["precision"])
            return {"churn": _mean(mean["churn"]), "precision": _mean(mean["precision"]), "lost": lost}
        return {
            "flips": _mean(mean["disagreement"]),
            "accuracy": _mean(mean["quality_new"] - paper["quality_new"]),
            "planted": _mean(end["planted"]),
        } | {t: _ratio(100 * (end[t] - frozen[t]), newest[t] - frozen[t]) for t in TARGETS if t in cells}

    index = means.index.droplevel("seed").unique()
    rows = [price(means.loc[key], last.loc[key]) for key in index]
    # Built by column, since pandas would take an Estimate apart.
    return pd.DataFrame({name: [row[name] for row in rows] for name in rows[0]}, index)


def values_of(priced: pd.DataFrame) -> pd.DataFrame:
    return priced.map(lambda found: found.value)


def choose_settings(valid: pd.DataFrame, accuracy_loss: float, least_freshness: float) -> pd.Series:
    """For each variant in the `values_of` some prices, one setting, and whether it is accurate and fresh enough.

    It is the one with the fewest flips among those that are. If none is, it is the freshest.
    """
    freshness = valid.filter(_DECIDING).min(axis=1)
    passes = ~(freshness < least_freshness) & (valid["accuracy"] >= -accuracy_loss)
    ranked = passes.iloc[np.lexsort((valid["flips"].where(passes, -freshness), ~passes))]
    return ranked[~ranked.index.get_level_values("variant").duplicated()]


def chosen_prices(
    results: pd.DataFrame, params: RemedyParams, algorithm: str, bits: int = 32
) -> pd.DataFrame:
    """The test split's `prices`, at the settings that the validation split chose for `remedy_algorithm`."""
    valid = update_cells(results, "remedies", "valid", algorithm=params.remedy_algorithm, bits=bits)
    passes = choose_settings(
        values_of(prices(valid)), params.remedy_accuracy_loss, params.remedy_least_freshness
    )
    priced = prices(update_cells(results, "remedies", algorithm=algorithm, bits=bits))
    return priced.join(passes.rename("passes"), how="inner").reset_index("setting")


def keyed_cells(results: pd.DataFrame) -> pd.DataFrame:
    """One row an algorithm, precision, change, kind of draws and seed. TransE's task is triplet classification."""
    rows = select(results, section="keyed", split="test", metric=["disagreement", "quality_new"])
    rows = rows[(rows["algorithm"] != "transe") | (rows["task"] == "triplet_shared")]
    rows = rows.assign(change=100 * rows["setting"].astype(float))
    return rows.pivot_table(
        "value", ["algorithm", "bits", "change", "variant", "seed"], "metric"
    ).reset_index()
