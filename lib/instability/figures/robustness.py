"""Figures and tables of the robustness checks."""

from collections import Counter
from functools import partial

import pandas as pd

from instability.analysis.cells import outcomes
from instability.analysis.fits import doubling_slope
from instability.figures.page import Html, figure, table
from instability.figures.panels import lines
from instability.figures.prose import trend
from instability.figures.style import looks, name_of
from instability.figures.tradeoff import SPREAD, line_figure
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


def checks_figure(checks: dict[str, pd.DataFrame], origin: str) -> Html:
    """Each check on the task and the algorithm that it shares with the most others."""
    styles, panels = looks("bits", pd.concat(checks.values())["bits"]), {}
    uses = Counter(value for cells in checks.values() for value in {*cells["task"], *cells["algorithm"]})
    for variant, cells in checks.items():
        first = {key: max(cells[key].unique(), key=uses.__getitem__) for key in ("algorithm", "task")}
        title = f"{CHECKS[variant]}\n{', '.join(name_of(v) for v in first.values() if v != variant)}"
        panels[title] = partial(
            lines, cells=select(cells, **first), x="memory", y="disagreement", hue="bits", looks=styles
        )
    caption = f"Disagreement on the test split against memory, with one thing changed in each panel. {SPREAD} {origin}"
    return figure(panels, caption, "Line chart of disagreement against bits a word.", styles.values())


def checks_table(checks: dict[str, pd.DataFrame], origin: str) -> Html:
    rows = {}
    for variant, cells in checks.items():
        slope = doubling_slope(cells, "memory")
        rows[CHECKS[variant]] = {
            "Tasks": ", ".join(map(name_of, cells["task"].unique())),
            "Pairs": str(len(cells.groupby(["algorithm", "dim", "seed"]))),
            "Quality (%)": cells["quality_new"].mean(),
            "Slope": f"{slope:.2f}".replace(" ", "\u00a0"),
            "Disagreement": trend(slope, unclear="inconclusive", untested="too few pairs"),
        }
    caption = (
        "Points of disagreement a doubling of memory, over all of a check's cells. The tradeoff chapter's fit "
        "leaves out large memories, so its slope differs from the first row's. A 95% interval, and so a verdict, "
        f"needs six embedding pairs or more. Quality is accuracy, or F1 for the tagger. {origin}"
    )
    return table(pd.DataFrame(rows).T, caption, digits=1)


def source_means(results: pd.DataFrame, dim: int) -> pd.DataFrame:
    """Mean disagreement: a row for each source of randomness, and a column for each task and algorithm."""
    rows = select(results, variant=SOURCES, dim=dim, split="test", metric="disagreement")
    return rows.pivot_table("value", "variant", ["task", "algorithm"]).loc[list(SOURCES)]


def sources_table(means: pd.DataFrame, paper: pd.DataFrame, dim: int, origin: str) -> Html:
    shown = means.T.groupby("algorithm").mean().T.rename(columns=name_of)
    shown["Mean"], shown["The paper"] = means.mean(axis=1), paper.groupby("variant")["value"].mean()
    caption = (
        f"Disagreement (%) from each source alone, at dimension {dim} and full precision: means over tasks and seeds. "
        f"{origin} The paper's mean is over its Table 13: CBOW and MC at dimension 400, on four tasks."
    )
    return table(shown.rename(index=name_of), caption, digits=1)


def rate_cells(results: pd.DataFrame) -> pd.DataFrame:
    cells = outcomes(results, "test", "robustness", "learning_rate", by=("setting",))
    return cells.assign(rate=cells["setting"].astype(float))


def rate_figure(cells: pd.DataFrame, y: str, origin: str) -> Html:
    caption = f"The linear model at dimension {cells['dim'].iloc[0]}, 32 bits. {SPREAD} {origin}"
    return line_figure(cells, "rate", y, "algorithm", caption, rate="Learning rate")
