"""What to ship within a memory budget, and what each measure would pick."""

import pandas as pd

from instability.plot.page import Html, table
from instability.plot.style import size_label


def shipping_table(advised: pd.DataFrame) -> Html:
    """`advised` is as `sizes_to_ship` gives it."""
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
        "What to ship, as dimensions × precision: take the last row that your budget allows. Sizes are chosen on "
        "validation sentences. Under each are the test predictions that change after retraining, and the test "
        "accuracy, as means over the algorithms, tasks and seeds."
    )
    return table(shown, caption, small=small)
