"""The robustness checks, the sources of randomness and the learning rates, from the results table."""

import pandas as pd

from instability.stats.cells import CELL, outcomes
from instability.stats.resampling import weighted_sum
from instability.table import select

CHECKS = {
    "base": "Main experiment",
    "fasttext": "fastText",
    "cnn": "CNN",
    "crf": "BiLSTM-CRF",
    "different_seeds": "Different seeds",
    "finetune": "Fine-tuning",
}
# The same checks, as they end the sentence "The tradeoff survives …".
CHANGES = {
    "fasttext": "fastText embeddings",
    "cnn": "a CNN classifier",
    "crf": "a BiLSTM-CRF tagger",
    "different_seeds": "different seeds within a pair",
    "finetune": "fine-tuning the embedding",
}
SOURCES = ("initial_weights", "sampling_order", "embedding_data", "embedding_seed")


def check_cells(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The cells of each check that the run holds."""
    sections = {variant: "words" if variant == "base" else "robustness" for variant in CHECKS}
    found = {variant: outcomes(results, "test", section, variant) for variant, section in sections.items()}
    return {variant: cells for variant, cells in found.items() if len(cells)}


def source_means(results: pd.DataFrame, dim: int) -> pd.DataFrame:
    """Mean disagreement: a row for each source of randomness, and a column for each task and algorithm."""
    rows = select(results, variant=SOURCES, dim=dim, split="test", metric="disagreement")
    return rows.pivot_table("value", "variant", ["task", "algorithm"]).loc[list(SOURCES)]


def rate_cells(results: pd.DataFrame) -> pd.DataFrame:
    cells = outcomes(results, "test", "robustness", "learning_rate", by=("setting",))
    return cells.assign(rate=cells["setting"].astype(float))


def seed_beside_text(cells: pd.DataFrame, floors: pd.DataFrame) -> pd.DataFrame:
    """By algorithm, the disagreement from a new `seed` and from new `text`, and the first's `excess` as an Estimate.

    Both are over the cells that the noise floor has.
    """
    keys = ["task", *CELL]
    shared = floors[keys].merge(cells[keys])
    both = pd.concat([floors.merge(shared).assign(sign=1), cells.merge(shared).assign(sign=-1)])

    def summary(own: pd.DataFrame) -> dict[str, object]:
        signs, means = own["sign"].to_numpy(), own.groupby("sign")["disagreement"].mean()
        excess = weighted_sum(own, lambda rows: 2 * signs[rows] / len(rows), "disagreement")
        return {"seed": means[1], "text": means[-1], "excess": excess}

    return pd.DataFrame({algorithm: summary(own) for algorithm, own in both.groupby("algorithm")}).T
