"""Freshness, and the choice of each remedy's setting on validation data."""

import numpy as np
import pandas as pd

_BLOCKS = 50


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


def first_update(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`remedy_means` of every setting on the first update: for the validation split, and for the test split."""
    rows = table[~table["setting"].str.startswith("update=")]
    return remedy_means(rows, "valid"), remedy_means(rows, "test")


def choose_settings(valid: pd.DataFrame, accuracy_loss: float, least_freshness: float) -> pd.DataFrame:
    """Each variant's best row of `remedy_means`, the best variant first.

    Rows that keep enough accuracy and freshness are `admissible`, and rank by disagreement. The others rank
    after them: first the fresh enough, by accuracy, and then the stale, by freshness.
    """
    accuracy = valid.loc[valid["variant"] == "paper", "quality_new"].iloc[0]
    stale, inaccurate = valid["freshness"] < least_freshness, valid["quality_new"] < accuracy - accuracy_loss
    tier = np.select([stale, inaccurate], [2, 1], 0)
    cost = np.choose(tier, [valid["disagreement"], -valid["quality_new"], -valid["freshness"]])
    ranked = valid.assign(admissible=tier == 0).iloc[np.lexsort((cost, tier))]
    return ranked.drop_duplicates("variant")


def meeting_target(means: pd.DataFrame, share: float, accuracy_loss: float) -> pd.DataFrame:
    """The remedies with at most `share` of the paper's protocol's disagreement at that cost, by text fit."""
    paper = means[means["variant"] == "paper"].iloc[0]
    meets = (means["disagreement"] <= share * paper["disagreement"]) & (means["variant"] != "frozen")
    meets &= means["quality_new"] >= paper["quality_new"] - accuracy_loss
    return means[meets].sort_values("text_fit", ascending=False, kind="stable")
