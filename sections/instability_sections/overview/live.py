"""A pair of sentiment models that answer in the browser."""

import json
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from instability.plot.controls import OWN_KEYS, Item, Part, Slider, interactive
from instability.plot.page import Html
from instability_sections.overview.analysis import sentence_scores, word_scores
from instability_sections.words.data.sample import Sample

_FLIPS_SHOWN = 5


def _data(name: str, content: Any) -> str:
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" class="{name}">{text}</script>'


def live_model(sample: Sample, sentences: pd.DataFrame) -> Html:
    """book/_static/live.js scores what is typed. It opens at full precision, on the first sentence that flips."""
    texts, positive = sentences["text"].to_numpy(), (sentences["label"] == "positive").to_numpy()
    precisions = sorted(sample.classifiers)
    slider = Slider("Bits an entry", {str(bits): bits for bits in precisions}, start=len(precisions) - 1)
    said = {bits: sentence_scores(sample, bits, texts).T > 0 for bits in precisions}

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

    first = [*texts[np.not_equal(*said[precisions[-1]])], texts[0]][0]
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
        f"{sample.old.shape[1]} dimensions. They average their words, so they miss order, negation and "
        f"punctuation. The sample sentences are model-written and model-labelled. {about['credit']}."
    )
    items: list[Item] = [typed, slider, answers, Part([slider], flips), _data("ins-words", sample.words)]
    return interactive(items, caption, script="live.js")
