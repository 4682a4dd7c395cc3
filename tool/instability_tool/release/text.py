"""A release in words: its gain, what other gains would do, and then the comparison with the last release."""

from collections.abc import Iterator, Mapping
from typing import Any

from instability_tool.comparison_text import against_floor, describe_comparison
from instability_tool.release.trials import MOST_LOSS
from instability_tool.report import Block, Heading, Listing

_REASONS = {
    "given": "The gain is the one that you gave.",
    "validation": "The gain is the lowest that is shown to keep the quality: on validation data, its 95% interval "
    f"rules out a loss of {MOST_LOSS:.0%} of plain retraining's score.",
    "caution": "No lower gain is shown to keep the quality: validation data cannot rule out a loss of "
    f"{MOST_LOSS:.0%}. So the new vectors are only aligned. If a cost below suits you, give its --gain.",
    "reseed": "The gain is the share of the change that is beyond a second seed's noise, and at least 0.1.",
    "default": "Nothing shows that a lower gain is safe, so the new vectors are only aligned. To lower the churn, "
    "give --task, --qrels, --reseed or --gain.",
}
_SHOWN = {True: "yes", False: "not shown"}


def describe_release(report: Mapping[str, Any], in_full: bool) -> Iterator[Block]:
    made, words = report["release"], report["words"]
    yield Heading(f"Release of {made['training']} at gain {made['gain']:.2g}")
    is_cautious = (made["chosen_by"], made["gain"]) == ("validation", 1)
    yield _REASONS["caution" if is_cautious else made["chosen_by"]]
    yield (
        f"{made['moved_further']:,} of the {words['shared']:,} shared rows have news, and move further. "
        f"{len(words['added']):,} new rows come in whole, and {len(words['removed']):,} go."
    )
    if made["queries"]:
        yield "Of the queries, {shared:,} are shared, {added:,} come in and {removed:,} go.".format(
            **made["queries"]
        )
    yield f"Wrote {' and '.join(made['written'])}." if made["written"] else "Nothing was written."
    for use in made["uses"]:
        yield from _about_use(use, made["gain"], report["settings"]["k"])
    yield "Churn is against the last release. Lag is against plain retraining, which is gain 1."
    # Here --reseed gives no noise floor, so the comparison's advice on it is left out.
    yield from (block for block in describe_comparison(report, in_full) if block != against_floor(report))


def _about_use(use: Mapping[str, Any], chosen: float, k: int) -> Iterator[Block]:
    is_task = use["use"] == "task"
    yield Heading(
        "The task's answers that change" if is_task else f"The top {k} that change, in {use['use']}"
    )
    header = ["Gain", "Churn", "Lag"]
    rows = [
        [
            f"{row['gain']:.2g} (this)" if row["gain"] == chosen else f"{row['gain']:.2g}",
            f"{row['churn']:.1f}%",
            f"{row['lag']:.1f}%",
        ]
        for row in use["gains"]
    ]
    if not use["examples"]:
        yield Listing(header, rows[::-1])
        return
    for cells, row in zip(rows, use["gains"], strict=True):
        change = "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**row["change"])
        cells += [
            f"{row['quality']:.3f}",
            *(["", ""] if row["gain"] == 1 else [change, _SHOWN[row["keeps"]]]),
        ]
    yield Listing(
        [*header, "Accuracy" if is_task else "nDCG@10", "Against gain 1", "Keeps quality"], rows[::-1]
    )
    yield (
        f"The last release scores {use['last_quality']:.3f}. Scores are on {use['examples']['test']:,} test "
        f"{'examples' if is_task else 'queries'}, and the last column on {use['examples']['valid']:,} others."
    )
