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
from instability.plot.page import Html, captioned, figure, folded, table
from instability.plot.panels import lines, log_axis, points
from instability.plot.prose import counted, number
from instability.plot.style import BLUE, GREY, ORANGE, Look, looks
from instability.table import select
from instability_sections.measures.analysis.selection import (
    BASELINES,
    CEILING,
    criterion_label,
    score_criteria,
)
from instability_sections.measures.analysis.tuning import SYMBOLS
from instability_sections.measures.analysis.views import mean_scores

WITH_MEMORY = (*MEASURES, "memory_alone", "precision_alone")
WITH_PRECISIONS = (*MEASURES, "high_precision", "low_precision")
_MEASURE, _RULE = Look("measure", BLUE, glyph="■"), Look("rule that looks only at the size", GREY, glyph="■")
_CEILING = Look("needs trained classifiers", ORANGE, glyph="■")


def changes_table(x: np.ndarray, changes: Mapping[str, np.ndarray]) -> Html:
    values = {
        name: {m.distance_label: m.as_distance(m.function(x, y)) for m in MEASURES.values()}
        for name, y in changes.items()
    }
    caption = (
        f"Synthetic toy: a random {len(x)} × {x.shape[1]} matrix against changed copies of it. "
        "0.00 means that a measure sees no change."
    )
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


def settings_note(alpha: float, k: int, tuned: Mapping[str, Mapping[str, float]]) -> str:
    """For a caption. `tuned` holds each run's tuned settings."""
    each = (
        f"{' and '.join(f'{SYMBOLS[measure]} = {value:g}' for measure, value in settings.items())} ({run.lower()})"
        for run, settings in tuned.items()
    )
    return f"α = {alpha:g}, k = {k}; tuned on validation sentences, {', and '.join(each)}."


def beside_paper(
    runs: dict[str, pd.DataFrame], released: pd.DataFrame, score: str, criteria: Sequence[str], caption: str
) -> Html:
    """Means over tasks and algorithms, for the cells of each of our runs and for the authors' `released` scores."""
    columns = {
        run: mean_scores(score_criteria(cells, criteria), score, criteria) for run, cells in runs.items()
    }
    columns["The paper"] = mean_scores(released, score, criteria)
    source = "The paper's column is scored from its authors' released measurements, on five tasks."
    return table(pd.DataFrame(columns).rename(index=name_of), f"{caption} {source}")


_TAGGER_TABLES = {
    "spearman": ("Table 1: Spearman correlation with disagreement. Higher is better.", WITH_MEMORY),
    "pairwise_error": ("Table 2: pairwise error. Lower is better.", WITH_MEMORY),
    "oracle_gap": (
        "Table 3: gap to the oracle at equal memory, in points. Lower is better.",
        WITH_PRECISIONS,
    ),
}


def taggers_beside_paper(cells: pd.DataFrame, paper: pd.DataFrame, note: str) -> Html | None:
    """The CoNLL columns of the paper's Tables 1 to 3, folded. `cells` are the taggers', with the measures."""
    if cells.empty:
        return None
    scores, tables = score_criteria(cells), []
    for score, (caption, criteria) in _TAGGER_TABLES.items():
        ours = scores.pivot(index="criterion", columns="algorithm", values=score).loc[list(criteria)]
        theirs = select(paper, task="conll", score=score)
        small = theirs.pivot(index="criterion", columns="algorithm", values="value").reindex_like(ours)
        small = small.map(lambda value: f"paper: {number(value)}", na_action="ignore").fillna("")
        ours, small = (frame.rename(index=name_of, columns=name_of) for frame in (ours, small))
        tables.append(table(ours, caption, small=small).markup)
    quality = cells.groupby(["dim", "bits"])["quality_new"].mean()
    about = (
        f"Our taggers have {counted(len(quality), 'size')} on {name_of(cells['task'].iloc[0])}, and the paper's "
        f"have 36. The best of ours has an F1 score of {quality.max():.0f} out of 100. {note}"
    )
    return folded("Named entities: the paper's Tables 1 to 3", captioned("".join(tables), about))


def score_bars(scores: pd.DataFrame, score: str, criteria: Sequence[str], label: str) -> Html | None:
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
        "Each dot is one task and algorithm. The bars, and the numbers beside them, are means.",
        f"Bar chart of {label} for each rule.",
        dict.fromkeys(kinds.values()),
        wide=True,
    )


def scatter_figure(cells: pd.DataFrame, criteria: Sequence[str] = tuple(MEASURES)) -> Html:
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
        f"{name_of(algorithm)} on {name_of(task)}, on test sentences. Each mark is one pair of embeddings, "
        "and a larger one has more dimensions.",
        "Scatter plot of disagreement against the measure.",
        styles.values(),
    )


def sweep_figure(sweeps: Mapping[str, pd.DataFrame], paper: pd.DataFrame) -> Html:
    """`sweeps` holds the scores of eigenspace instability over α, and of the k-NN measure over k."""
    styles = {"ours": Look("ours", BLUE, "o", glyph="●"), "paper": Look("the paper", ORANGE, "s", glyph="■")}
    panels = {}
    for measure, symbol in SYMBOLS.items():
        ours = sweeps[measure].groupby("setting", as_index=False)["spearman"].mean()
        both = pd.concat(
            [ours.assign(whose="ours"), paper[paper["measure"] == measure].assign(whose="paper")]
        )
        panels[MEASURES[measure].label] = partial(
            lines,
            cells=both,
            x="setting",
            y="spearman",
            hue="whose",
            looks=styles,
            log_x=symbol == "k",
            labels={"setting": symbol},
        )
    return figure(
        panels,
        "Mean correlation with disagreement, on validation sentences. The paper's curves are its Table 8.",
        "Line chart of the Spearman correlation against the measure's setting.",
        styles.values(),
    )


def worst_table(scores: pd.DataFrame, criteria: Sequence[str]) -> Html:
    worst = scores.groupby("criterion")[["worst_pair_gap", "worst_oracle_gap"]].max().loc[list(criteria)]
    worst = worst.rename(index=name_of).set_axis(["Any two sizes", "Equal memory"], axis=1)
    caption = (
        "The most points of disagreement that one choice gives up, over all tasks, algorithms and seeds."
    )
    return table(worst, caption, digits=1)


def _bars(axes: Any, values: Mapping[str, Sequence[float]], colours: Sequence[str], label: str) -> None:
    """A horizontal bar for the mean of each named group of values, with a dot for each value."""
    for position, (group, colour) in enumerate(zip(values.values(), colours, strict=True)):
        axes.barh(position, np.mean(group), color=colour, alpha=0.75, linewidth=0)
        axes.plot(group, np.full(len(group), position), ".", color="#222222", markersize=3.5)
        beside = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points", "va": "center"}
        axes.annotate(number(float(np.mean(group))), (1, position), (32, 0), ha="right", **beside)
    axes.set_yticks(range(len(values)), list(values))
    axes.yaxis.grid(False)
    axes.invert_yaxis()
    axes.set_xlabel(label)
