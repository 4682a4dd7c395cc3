"""Tables and figures that compare the measures as predictors and as selection rules.

A criterion is any column of the cells, so a reader's own measure goes wherever a list of criteria does.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from instability.measures import MEASURES
from instability.plot.names import name_of
from instability.plot.page import Html, figure, table
from instability.plot.panels import lines, log_axis, points
from instability.plot.prose import counted, number, plain
from instability.plot.style import BLUE, GREY, ORANGE, Look, looks, size_label
from instability.table import select
from instability_sections.measures.analysis.selection import (
    BASELINES,
    CEILING,
    criterion_label,
    score_criteria,
)
from instability_sections.measures.analysis.tuning import TUNED
from instability_sections.measures.analysis.views import mean_scores

WITH_MEMORY = (*MEASURES, "memory_alone", "precision_alone")
WITH_PRECISIONS = (*MEASURES, "high_precision", "low_precision")
PAPER_SCALE = "The paper: five tasks and three algorithms on Wikipedia, 4.5 billion tokens."
_MEASURE, _RULE = Look("measure", BLUE, glyph="■"), Look("rule that needs no embedding", GREY, glyph="■")
_CEILING = Look("needs labels and two trained models", ORANGE, glyph="■")


def in_a_sentence(criterion: str) -> str:
    """Markdown."""
    names = {name: measure.in_a_sentence for name, measure in MEASURES.items()}
    names |= {tuned: f"tuned {names[measure]}" for measure, tuned in TUNED.items()}
    return plain(names.get(criterion) or BASELINES.get(criterion, "").lower() or criterion)


def changes_table(x: np.ndarray, changes: Mapping[str, np.ndarray]) -> Html:
    values = {
        name: {m.distance_label: m.as_distance(m.function(x, y)) for m in MEASURES.values()}
        for name, y in changes.items()
    }
    caption = f"Synthetic toy: a random {len(x)} × {x.shape[1]} matrix against changed copies of it; 0.00 is no change."
    return table(pd.DataFrame(values), caption)


def score_table(scores: pd.DataFrame, score: str, criteria: Sequence[str], caption: str) -> Html:
    """One row for each task and algorithm."""
    wide = scores.pivot(index=["task", "algorithm"], columns="criterion", values=score)[list(criteria)].round(
        2
    )
    wide = wide.rename(columns=name_of).set_axis([",\u00a0".join(map(name_of, keys)) for keys in wide.index])
    rivals = wide.mask(np.broadcast_to(wide.columns == name_of(CEILING), wide.shape))
    best = rivals.max(axis=1) if score == "spearman" else rivals.min(axis=1)
    return table(wide, f"{caption} A row's best is in bold.", bold=rivals.eq(best, axis=0))


def beside_paper(
    runs: dict[str, pd.DataFrame], paper: pd.DataFrame, score: str, criteria: Sequence[str], caption: str
) -> Html:
    """Means over tasks and algorithms, for the cells of each of our runs and for the paper's printed tables."""
    columns = {
        run: mean_scores(
            score_criteria(cells, [c for c in criteria if c in {*cells, *BASELINES}]), score, criteria
        )
        for run, cells in runs.items()
    }
    columns["Printed in the paper"] = mean_scores(paper[paper["score"] == score], "value", criteria)
    return table(pd.DataFrame(columns).rename(index=name_of), f"{caption} {PAPER_SCALE}")


def taggers_beside_paper(
    cells: pd.DataFrame, paper: pd.DataFrame, score: str, criteria: Sequence[str], caption: str
) -> Html | None:
    """The CoNLL columns of one of the paper's Tables 1 to 3. `cells` are the taggers', with the measures."""
    if cells.empty:
        return None
    ours = score_criteria(cells, criteria).pivot(index="criterion", columns="algorithm", values=score)
    ours = ours.loc[list(criteria)]
    theirs = select(paper, task="conll", score=score).pivot(
        index="criterion", columns="algorithm", values="value"
    )
    small = (
        theirs.reindex_like(ours).map(lambda value: f"paper: {number(value)}", na_action="ignore").fillna("")
    )
    ours, small = (frame.rename(index=name_of, columns=name_of) for frame in (ours, small))
    sizes = counted(len(cells.groupby(["dim", "bits"])), "size")
    task = name_of(cells["task"].iloc[0])
    return table(ours, f"{caption} Our taggers have {sizes} on {task}, and the paper's have 36.", small=small)


def score_bars(
    scores: pd.DataFrame, score: str, criteria: Sequence[str], label: str, origin: str
) -> Html | None:
    """None where the grid gives no such score."""
    scored = scores.dropna(subset=score)
    kinds = {
        name: _RULE if name in BASELINES else _CEILING if name == CEILING else _MEASURE for name in criteria
    }
    kinds = {name: look for name, look in kinds.items() if name in set(scored["criterion"])}
    if not kinds:
        return None
    values = {
        criterion_label(name): scored.loc[scored["criterion"] == name, score].to_numpy() for name in kinds
    }
    return figure(
        {"": partial(_bars, values=values, colours=[look.colour for look in kinds.values()], label=label)},
        f"Bars are means, and each dot is one task and algorithm. {origin}",
        f"Bar chart of {label} for each rule.",
        dict.fromkeys(kinds.values()),
        wide=True,
    )


def scatter_figure(cells: pd.DataFrame, origin: str, criteria: Sequence[str] = tuple(MEASURES)) -> Html:
    """Each of `criteria`, and memory, against disagreement, for the first task and algorithm."""
    task, algorithm = cells.iloc[0][["task", "algorithm"]]
    shown = cells[(cells["task"] == task) & (cells["algorithm"] == algorithm)]
    styles = looks("bits", shown["bits"])
    draw = partial(points, cells=shown, y="disagreement", hue="bits", looks=styles, sized_by="dim")
    panels: dict[str, Any] = {
        MEASURES[name].label if name in MEASURES else name: partial(draw, x=name) for name in criteria
    }

    def memory(axes: Any) -> None:
        draw(axes, x="memory")
        log_axis(axes.xaxis, shown["memory"])

    return figure(
        panels | {"Memory alone": memory},
        f"{name_of(algorithm)} on {name_of(task)}, test split; a point is a cell and a seed, "
        f"and a larger point has more dimensions. {origin}",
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
        return f"{size_label(dim, bits)}: {disagreement:.1f}%"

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
    name = MEASURES[criterion].in_a_sentence if criterion in MEASURES else criterion_label(criterion)
    caption = f"The worst choices at equal memory by {name}, with each cell's disagreement. {origin}"
    return table(pd.DataFrame(rows), caption, digits=1, index=False)


def _bars(axes: Any, values: Mapping[str, Sequence[float]], colours: Sequence[str], label: str) -> None:
    """A horizontal bar for the mean of each named group of values, with a dot for each value."""
    for position, (group, colour) in enumerate(zip(values.values(), colours, strict=True)):
        axes.barh(position, np.mean(group), color=colour, alpha=0.75, linewidth=0)
        axes.plot(group, np.full(len(group), position), ".", color="#222222", markersize=3.5)
    axes.set_yticks(range(len(values)), list(values))
    axes.yaxis.grid(False)
    axes.invert_yaxis()
    axes.set_xlabel(label)
