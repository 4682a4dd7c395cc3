"""Freshness, the choice of each remedy's setting on validation data, and what each then costs."""

import numpy as np
import pandas as pd

from instability.stats.resampling import Estimate, jackknife, mean_of
from instability.table import select

_BLOCKS = 50
BASELINES = ("naive", "paper", "frozen", "control")


def freshness(remedy: np.ndarray, frozen: np.ndarray, fresh: np.ndarray) -> dict[str, float]:
    """The percent of a fresh retraining's gain over the frozen release that `remedy` keeps.

    Each argument scores the same held-out examples, in text order. There is no `freshness` where the gain
    is within two standard errors of zero; neighbouring examples share words, so errors come from blocks.
    """
    gains = np.array([block.mean() for block in np.array_split(fresh - frozen, min(_BLOCKS, len(fresh)))])
    gain, error = np.mean(fresh - frozen), gains.std(ddof=1) / np.sqrt(len(gains))
    scores = {"text_fit": 100 * remedy.mean(), "fresh_gain": 100 * gain, "fresh_gain_error": 100 * error}
    if gain > 2 * error:
        scores["freshness"] = 100 * np.mean(remedy - frozen) / gain
    return {name: float(value) for name, value in scores.items()}


def remedy_means(rows: pd.DataFrame, split: str) -> pd.DataFrame:
    """One row a variant and setting, with each metric's mean over tasks and seeds."""
    means = rows[rows["split"] == split].groupby(["variant", "setting", "metric"], sort=False)["value"].mean()
    wide = means.unstack("metric", sort=False).rename_axis(columns=None).reset_index()
    return wide if "freshness" in wide else wide.assign(freshness=np.nan)


def at_precision(table: pd.DataFrame, bits: int | None) -> pd.DataFrame:
    """The rows at `bits`, or else at the table's lowest precision."""
    return table[table["bits"] == (bits or table["bits"].min())]


def first_update(table: pd.DataFrame, bits: int | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`remedy_means` of every setting on the first update: for the validation split, and for the test split."""
    rows = at_precision(table[~table["setting"].str.startswith("update=")], bits)
    return remedy_means(rows, "valid"), remedy_means(rows, "test")


def choose_settings(valid: pd.DataFrame, accuracy_loss: float, least_freshness: float) -> pd.DataFrame:
    """Each variant's best row of `remedy_means`, the best variant first.

    Rows that keep enough accuracy and freshness are `admissible`, and rank by disagreement. The others rank
    after them: first the fresh enough, by accuracy, and then the stale, by freshness. The control is left out.
    """
    valid = valid[valid["variant"] != "control"]
    accuracy = valid.loc[valid["variant"] == "paper", "quality_new"].iloc[0]
    stale, inaccurate = valid["freshness"] < least_freshness, valid["quality_new"] < accuracy - accuracy_loss
    tier = np.select([stale, inaccurate], [2, 1], 0)
    cost = np.choose(tier, [valid["disagreement"], -valid["quality_new"], -valid["freshness"]])
    ranked = valid.assign(admissible=tier == 0).iloc[np.lexsort((cost, tier))]
    return ranked.drop_duplicates("variant")


def update_cells(results: pd.DataFrame, bits: int | None = None, split: str = "test") -> pd.DataFrame:
    """One row a variant, seed and update, with means over tasks."""
    rows = select(at_precision(results[results["setting"].str.startswith("update=")], bits), split=split)
    rows = rows.assign(update=rows["setting"].str.removeprefix("update=").astype(int))
    return rows.pivot_table("value", ["variant", "seed", "update"], "metric").reset_index()


def margin_over(cells: pd.DataFrame, column: str, variant: str, rival: str) -> Estimate:
    """The mean of `column` for `variant` less that for `rival`, seed by seed."""
    wide = cells.pivot_table(column, "seed", "variant")
    return mean_of((wide[variant] - wide[rival]).rename("margin").reset_index(), "margin")


def _ratio(top: pd.Series, bottom: pd.Series) -> Estimate:
    """The ratio of two means. Both are indexed by seed."""
    if not (bottom > 0).all():
        return Estimate(np.nan)
    return jackknife(top.reset_index(), lambda rows: float(top.iloc[rows].mean() / bottom.iloc[rows].mean()))


def sees_gain(cells: pd.DataFrame) -> bool:
    """Whether retraining beats never updating, at one update of `update_cells`.

    It must in every seed, by two standard errors of the held-out sample, and also in any interval over seeds.
    """
    paper, gain = select(cells, variant="paper"), margin_over(cells, "text_fit", "paper", "frozen")
    return bool((paper["fresh_gain"] > 2 * paper["fresh_gain_error"]).all()) and not gain.low <= 0


def kept_gain(cells: pd.DataFrame, variant: str, score: str = "text_fit") -> Estimate:
    """Freshness in percent at one update of `update_cells`, or NaN where retraining has no clear gain."""
    wide = cells.pivot_table(score, "seed", "variant")
    if not sees_gain(cells) or margin_over(cells, score, "paper", "frozen").low <= 0:
        return Estimate(np.nan)
    return _ratio(100 * (wide[variant] - wide["frozen"]), wide["paper"] - wide["frozen"])


def prices(results: pd.DataFrame, bits: int, accuracy_loss: float, least_freshness: float) -> pd.DataFrame:
    """Each variant at its chosen setting, on the test split, in the rule's order. The costs are Estimates.

    `disagreement` is the mean over the updates. The other costs are at the last update, and `excess` and
    `accuracy` are against the paper's protocol.
    """
    chosen = choose_settings(first_update(results, bits)[0], accuracy_loss, least_freshness)
    cells = update_cells(results, bits)
    last = cells[cells["update"] == cells["update"].max()]
    costs = [
        {
            "disagreement": mean_of(select(cells, variant=variant), "disagreement"),
            "excess": margin_over(last, "disagreement", variant, "paper"),
            "accuracy": margin_over(last, "quality_new", variant, "paper"),
            "freshness": kept_gain(last, variant),
            "known_freshness": kept_gain(last, variant, "known_fit")
            if "known_fit" in last
            else Estimate(np.nan),
        }
        for variant in chosen["variant"]
    ]
    # Built by column, since pandas would take an Estimate apart.
    columns = {name: [row[name] for row in costs] for name in costs[0]}
    return chosen.set_index("variant")[["setting", "admissible"]].assign(**columns)


def winner(results: pd.DataFrame, priced: pd.DataFrame, bits: int) -> str | None:
    """The rule's pick. There is none if no remedy passes it, or if it could not see what the update is worth."""
    passed = [variant for variant in priced.index[priced["admissible"]] if variant not in BASELINES]
    return passed[0] if passed and sees_gain(select(update_cells(results, bits, "valid"), update=1)) else None


def keyed_cells(results: pd.DataFrame) -> pd.DataFrame:
    """One row an algorithm, precision, change, kind of draws and seed. TransE's task is triplet classification."""
    rows = select(results, section="keyed", split="test", metric=["disagreement", "quality_new"])
    rows = rows[(rows["algorithm"] != "transe") | (rows["task"] == "triplet_shared")]
    rows = rows.assign(change=100 * rows["setting"].astype(float))
    return rows.pivot_table(
        "value", ["algorithm", "bits", "change", "variant", "seed"], "metric"
    ).reset_index()


def keyed_effect(cells: pd.DataFrame) -> dict[str, Estimate]:
    """For one algorithm, precision and change: both disagreements, their ratio, and keyed's gain in accuracy."""
    wide = cells.pivot_table("disagreement", "seed", "variant")
    return {name: mean_of(select(cells, variant=name), "disagreement") for name in wide} | {
        "ratio": _ratio(wide["keyed"], wide["plain"]),
        "accuracy": margin_over(cells, "quality_new", "keyed", "plain"),
    }
