"""The opening page's two models, in the browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import instability as ins
from instability_sections.overview.live import live_model
from instability_sections.words.data.sample import load_sample, sample_sentences

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def markup():
    return live_model(load_sample(), sample_sentences())._repr_html_()


@pytest.fixture
def live(page, markup):
    page.set_content(markup)
    expect(page.locator(".ins-verdict")).to_contain_text("The answer flips.", timeout=30_000)
    return page


def answers_to(live, text):
    live.locator("input[type=text]").fill(text)
    return live.locator(".ins-answers b").all_inner_texts()


def test_it_opens_at_full_precision_and_reads_a_plain_opinion(live):
    expect(live.locator("output")).to_have_text("32")
    for text, label in (("This movie was terrible", "negative"), ("This movie was great", "positive")):
        assert [answer.split(",")[0] for answer in answers_to(live, text)] == [label, label]


def test_punctuation_changes_no_answer_and_nonsense_gets_none(live):
    for key in ("Home", "End"):
        live.locator("input[type=range]").press(key)
        for nonsense in ("", "?!", "blorp zzyzx."):
            assert answers_to(live, nonsense) == ["–", "–"]
        expect(live.locator(".ins-verdict")).to_have_text(re.compile("No vector for: blorp, zzyzx$"))
        assert answers_to(live, "Blorp is, zzyzx...") == answers_to(live, "Blorp is zzyzx") != ["–", "–"]


@pytest.mark.parametrize(("key", "bits"), [("Home", 1), ("End", 32)])
def test_it_answers_as_the_library_does(live, key, bits):
    sample, texts = load_sample(), sample_sentences()["text"]
    typed = "It isn’t a GREAT film, zzyzx; but it's <b>fun</b>!"
    words = [re.sub(r"[^\w'’]|(?<=s)'(?!\w)", " ", text) for text in (typed, *texts)]
    clip = ins.best_clip(sample.old, bits)
    sides = [ins.quantize(side, bits, clip) for side in (sample.old, ins.align(sample.new, to=sample.old))]
    old, new = (
        sample.features(side, words) @ weights[:-1] + weights[-1]
        for side, weights in zip(sides, sample.classifiers[bits], strict=True)
    )
    live.locator("input[type=range]").press(key)
    assert answers_to(live, typed) == [
        f"{'positive' if s > 0 else 'negative'}, {1 / (1 + np.exp(-abs(s))):.0%}" for s in (old[0], new[0])
    ]
    expect(live.locator("li")).to_have_text(texts[(old[1:] > 0) != (new[1:] > 0)].tolist())
    live.locator("li button").nth(1).click()
    expect(live.locator(".ins-verdict")).to_contain_text("The answer flips.")
