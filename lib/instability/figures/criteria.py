"""Tables and figures that compare the measures as predictors and as selection rules."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.analysis.selection import BASELINES, CRITERIA, score_criteria
from instability.figures.page import Html, figure, table
from instability.figures.panels import bars, lines, log_axis, points
from instability.figures.style import BLUE, GREY, Look, bits_label, looks, name_of
from instability.measures import MEASURES

WITH_MEMORY = (*MEASURES, "memory_alone")
WITH_PRECISIONS = (*MEASURES, "high_precision", "low_precision")
PAPER_SCALE = "The paper: five tasks and three algorithms on Wikipedia, 4.5 billion tokens."


def blind_spots() -> Html:
    """Synthetic: each measure between a random matrix and changed copies of it."""
    random = np.random.default_rng(0)
    x, other = random.standard_normal((2, 500, 10))
    changes = {
        "Rotated": x @ np.linalg.qr(random.standard_normal((10, 10)))[0],
        "Doubled": 2 * x,
        "Stretched": x * np.geomspace(0.2, 5, 10),
        "Rows rescaled": x * random.uniform(0.2, 5, (500, 1)),
        "10% noise": x + 0.1 * other,
        "Unrelated": other,
    }
    values = {
        name: {m.distance_label: m.as_distance(m.function(x, y)) for m in MEASURES.values()}
        for name, y in changes.items()
    }
    caption = "Synthetic toy: a random 500 × 10 matrix against changed copies of it; 0.00 is no change."
    return table(pd.DataFrame(values), caption)


def score_table(scores: pd.DataFrame, score: str, criteria: Sequence[str], caption: str) -> Html:
    """One row for each task and algorithm."""
    wide = scores.pivot(index=["task", "algorithm"], columns="criterion", values=score)[list(criteria)].round(
        2
    )
    wide = wide.rename(columns=name_of).set_axis([",\u00a0".join(map(name_of, keys)) for keys in wide.index])
    best = wide.max(axis=1) if score == "spearman" else wide.min(axis=1)
    return table(wide, f"{caption} A row's best is in bold.", bold=wide.eq(best, axis=0))


def mean_scores(scores: pd.DataFrame, score: str, criteria: Sequence[str]) -> pd.Series:
    return scores.groupby("criterion")[score].mean().reindex(list(criteria))


def beside_paper(
    runs: dict[str, pd.DataFrame], paper: pd.DataFrame, score: str, criteria: Sequence[str], caption: str
) -> Html:
    """Means over tasks and algorithms, for the cells of each of our runs and for the paper's printed tables."""
    columns = {run: mean_scores(score_criteria(cells), score, criteria) for run, cells in runs.items()}
    columns["Printed in the paper"] = mean_scores(paper[paper["score"] == score], "value", criteria)
    return table(pd.DataFrame(columns).rename(index=name_of), f"{caption} {PAPER_SCALE}")


def score_bars(scores: pd.DataFrame, score: str, criteria: Sequence[str], label: str, origin: str) -> Html:
    values = {CRITERIA[name]: scores.loc[scores["criterion"] == name, score].to_numpy() for name in criteria}
    colours = [GREY if name in BASELINES else BLUE for name in criteria]
    return figure(
        {"": partial(bars, values=values, colours=colours, label=label)},
        f"Bars are means, and each dot is one task and algorithm. {origin}",
        f"Bar chart of {label} for each rule.",
        [Look("measure", BLUE, glyph="■"), Look("rule that needs no embedding", GREY, glyph="■")],
        wide=True,
    )


def scatter_figure(cells: pd.DataFrame, origin: str) -> Html:
    """Each measure against disagreement, for the first task and algorithm."""
    task, algorithm = cells.iloc[0][["task", "algorithm"]]
    shown = cells[(cells["task"] == task) & (cells["algorithm"] == algorithm)]
    styles = looks("bits", shown["bits"])
    draw = partial(points, cells=shown, y="disagreement", hue="bits", looks=styles)
    panels: dict[str, Any] = {measure.label: partial(draw, x=name) for name, measure in MEASURES.items()}

    def memory(axes: Any) -> None:
        draw(axes, x="memory")
        log_axis(axes.xaxis, shown["memory"])

    return figure(
        panels | {"Memory alone": memory},
        f"{name_of(algorithm)} on {name_of(task)}, test split; a point is a cell and a seed. {origin}",
        "Scatter plot of disagreement against the measure.",
        styles.values(),
    )


def sweep_figure(sweeps: dict[str, pd.DataFrame], paper: pd.DataFrame, origin: str) -> Html:
    """`sweeps` holds the scores of eigenspace instability over α, and of the k-NN measure over k."""
    styles = looks("algorithm", sweeps["knn_overlap"]["algorithm"]) | {
        "paper": Look("printed in the paper", GREY)
    }
    panels = {}
    for measure, symbol in (("eigenspace_instability", "α"), ("knn_overlap", "k")):
        both = pd.concat([sweeps[measure], paper[paper["measure"] == measure].assign(algorithm="paper")])
        panels[MEASURES[measure].label] = partial(
            lines,
            cells=both,
            x="setting",
            y="spearman",
            hue="algorithm",
            looks=styles,
            log_x=symbol == "k",
            labels={"setting": symbol},
        )
    return figure(
        panels,
        f"Correlation with disagreement on the validation split; bars span the tasks. {origin} "
        "The paper's curve is its Table 8, a mean over five tasks with CBOW and MC.",
        "Line chart of the Spearman correlation against the measure's setting.",
        styles.values(),
    )


def misses_table(misses: pd.DataFrame, criterion: str, origin: str, most: int = 5) -> Html:
    def cell(dim: int, bits: int, disagreement: float) -> str:
        return f"{dim} × {bits_label(bits)}: {disagreement:.1f}%"

    rows = [
        {
            "Where": f"{name_of(miss.task)}, {name_of(miss.algorithm)}, seed {miss.seed}",
            "Bits a word": f"{miss.memory:,}",
            "Chosen": cell(miss.dim, miss.bits, miss.disagreement),
            "Oracle": cell(miss.best_dim, miss.best_bits, miss.best_disagreement),
            "Gap (points)": miss.gap,
        }
        for miss in misses.head(most).itertuples()
    ]
    name = MEASURES[criterion].in_a_sentence
    caption = f"The worst choices at equal memory by {name}, with each cell's disagreement. {origin}"
    return table(pd.DataFrame(rows), caption, digits=1, index=False)
