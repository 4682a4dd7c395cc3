"""Figures and tables of the chapter on knowledge graphs."""

import pandas as pd

from instability.plot.page import Html, table
from instability.plot.style import bits_label
from instability.plot.trends import SPREAD, line_figure
from instability.table import select


def _against_dimension(cells: pd.DataFrame, outcome: str, caption: str, **labels: str) -> Html:
    return line_figure(cells, "dim", outcome, "bits", f"{caption} {SPREAD}", by=(), **labels)


def ranks_figure(cells: pd.DataFrame, rank_change: int) -> Html:
    caption = f"The filtered ranks of test triples that move by more than {rank_change} places."
    links = select(cells, task="link_filtered")
    return _against_dimension(links, "unstable_rank", caption, unstable_rank="Unstable ranks (%)")


def triplets_figure(cells: pd.DataFrame) -> Html:
    caption = "Disagreement on whether test triples are true, with shared thresholds."
    return _against_dimension(select(cells, task="triplet_shared"), "disagreement", caption)


def quality_table(cells: pd.DataFrame) -> Html:
    """The new embedding at the highest precision."""
    bits = cells["bits"].max()
    links, triplets = (
        select(cells, task=task, bits=bits).groupby("dim") for task in ("link_filtered", "triplet_shared")
    )
    shown = {
        "Hits@10 (%)": links["quality_new"].mean(),
        "Mean rank": links["mean_rank_new"].mean(),
        "True or false (% right)": triplets["quality_new"].mean(),
    }
    caption = f"The new model on test triples, at {bits_label(bits)}: means over seeds. Ranks are filtered."
    return table(pd.DataFrame(shown).rename(index="Dimension {}".format), caption, digits=1)
