"""The opening page: its figure, its advice, and a pair of models that answer in the browser."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.controls import OWN_KEYS, Item, Part, Slider, interactive
from instability.plot.page import Html, figure, table
from instability.plot.style import BLUE, GREY, Look, size_label
from instability.stats.verdicts import FAILS, IN_PART, Claim
from instability_sections.overview.analysis import sentence_scores, word_scores
from instability_sections.words.data.sample import Sample

_FLIPS_SHOWN = 5
_FLOOR = Look("retrained on the same text with another seed, at 32 bits", GREY, glyph="╌")


def _bars(axes: Any, cells: pd.DataFrame, by: str, label: str, floor: float, top: float) -> None:
    means = cells.groupby(by)[["disagreement", "quality_new"]].mean()
    names = [f"{size}\n{accuracy:.0f}%" for size, accuracy in means["quality_new"].items()]
    bars = axes.bar(range(len(means)), means["disagreement"], tick_label=names, color=BLUE, linewidth=0)
    axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
    axes.axhline(floor, linestyle="--", color="#222222", linewidth=1, label=_FLOOR.label)
    axes.xaxis.grid(False)
    axes.set(xlabel=f"{label}, and accuracy", ylabel="Predictions that change (%)", ylim=(0, top))


def headline_figure(cells: pd.DataFrame, floors: pd.DataFrame, origin: str) -> Html:
    floor = floors["disagreement"].mean()
    top = 1.08 * max(1, floor, *(cells.groupby(by)["disagreement"].mean().max() for by in ("bits", "dim")))
    draw = partial(_bars, cells=cells, floor=floor, top=top)
    return figure(
        {
            "Spending memory on bits": partial(draw, by="bits", label="Bits an entry"),
            "Spending it on dimensions": partial(draw, by="dim", label="Dimensions"),
        },
        f"Lower is more stable. Each bar is a mean over all the rest of the grid, on test sentences. "
        f"The line is a mean over dimensions up to {floors['dim'].max()}. {origin}",
        "Bar chart of the share of predictions that change after retraining.",
        [Look("retrained on newer text", BLUE, glyph="■"), _FLOOR],
    )


def shipping_table(advised: pd.DataFrame, origin: str) -> Html:
    """`advised` is as `advice.sizes_to_ship` gives it."""
    texts = advised.assign(
        size=[size_label(*size) for size in advised[["dim", "bits"]].to_numpy()],
        cost=[
            f"{row.disagreement:.1f}% change, {row.quality_new:.1f}% right" for row in advised.itertuples()
        ],
    )
    shown, small = (
        texts.pivot(index="budget", columns="first", values=column).rename(
            index="From {:,} bits a word".format, columns="If {} comes first".format
        )
        for column in ("size", "cost")
    )
    caption = (
        "What to ship, as dimensions × precision: take the last row that your budget allows. Under each size are the "
        "test predictions that change after retraining, and the accuracy. Sizes are chosen on validation sentences, "
        "where accuracies within a point count as equal. "
        f"All values are means over the algorithms, tasks and seeds. {origin}"
    )
    return table(shown, caption, small=small)


def _data(name: str, content: Any) -> str:
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" class="{name}">{text}</script>'


def live_model(sample: Sample, sentences: pd.DataFrame) -> Html:
    """book/_static/live.js scores what is typed. It starts on a sentence that flips."""
    texts, positive = sentences["text"].to_numpy(), (sentences["label"] == "positive").to_numpy()
    slider = Slider("Bits an entry", {str(bits): bits for bits in sample.classifiers})
    said = {bits: sentence_scores(sample, bits, texts).T > 0 for bits in sample.classifiers}

    def flips(bits: int) -> str:
        old, new = said[bits]
        items = [
            f'<li><button type="button" data-lm-suppress-shortcuts>{escape(text)}</button></li>'
            for text in texts[old != new]
        ]
        rest = items[_FLIPS_SHOWN:]
        more = f"<details><summary>The other {len(rest)}</summary><ul>{''.join(rest)}</ul></details>"
        return (
            f'<p class="ins-readout"><b>{len(items)} of {len(texts)} sample sentences flip.</b> The old model gets '
            f"{np.mean(old == positive):.0%} right, and the new one {np.mean(new == positive):.0%}. "
            "Pick one to try it.</p>"
            f"<ul>{''.join(items[:_FLIPS_SHOWN])}</ul>"
            + (more if rest else "")
            + _data("ins-scores", word_scores(sample, bits).round(4).tolist())
        )

    first = [*texts[np.not_equal(*next(iter(said.values())))], texts[0]][0]
    typed = (
        '<label class="ins-control">A sentence about a film '
        f'<input type="text" {OWN_KEYS} value="{escape(first)}"></label>'
    )
    answers = (
        '<div class="ins-answers" aria-live="polite"><p>Old model<b></b></p><p>New model<b></b></p>'
        '<p class="ins-verdict">Run this cell, or open the book, to get answers.</p></div>'
    )
    about = sample.about
    caption = (
        f"Two real sentiment models, fitted to {about['task']} on an old and a new embedding: {about['embedding']}, "
        f"{sample.old.shape[1]} dimensions. They average their words, so they miss order and negation. The sample "
        f"sentences are model-written and model-labelled. {about['credit']}."
    )
    items: list[Item] = [typed, slider, answers, Part([slider], flips), _data("ins-words", sample.words)]
    return interactive(items, caption, script="live.js")


def what_differs(runs: Mapping[str, Sequence[Claim]], settings: Mapping[str, str], paper: str) -> str:
    """Markdown: the claims that fail in each run, and its `settings` beside the paper's."""
    failing = [
        f"**{run} contradicts a claim:** “{claim.statement}.”"
        for run, claims in runs.items()
        for claim in claims
        if claim.verdict in (FAILS, IN_PART[FAILS])
    ]
    sizes = [*(f"- **{run}** {settings[run]}" for run in runs), f"- **The paper** {paper}"]
    return "\n\n".join([*failing, "What differs:", "\n".join(sizes)])
