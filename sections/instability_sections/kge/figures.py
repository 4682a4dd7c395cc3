"""Figures and tables of the chapter on knowledge graphs."""

import pandas as pd

from instability.plot.page import Html, table
from instability.plot.prose import sloping
from instability.plot.style import bits_label
from instability.plot.trends import SPREAD, line_figure
from instability.stats.fits import doubling_slope
from instability.table import select


def _against_memory(cells: pd.DataFrame, outcome: str, caption: str, **labels: str) -> Html:
    return line_figure(
        cells, "memory", outcome, "bits", caption, ("task",), memory="Memory (bits a vector)", **labels
    )


def ranks_figure(links: pd.DataFrame, rank_change: int, origin: str) -> Html:
    caption = f"Unstable ranks on the test split; each line is one precision across the dimensions. {SPREAD} {origin}"
    return _against_memory(links, "unstable_rank", caption, unstable_rank=f"Unstable-rank@{rank_change} (%)")


def hits_figure(links: pd.DataFrame, origin: str) -> Html:
    caption = f"Hits@10 of the new model. {SPREAD} {origin}"
    return _against_memory(links, "quality_new", caption, quality_new="Hits@10 (%)")


def triplets_figure(triplets: pd.DataFrame, origin: str) -> Html:
    caption = f"Disagreement in triplet classification on the test split. {SPREAD} {origin}"
    return _against_memory(triplets, "disagreement", caption)


def link_quality(links: pd.DataFrame, origin: str) -> Html:
    """The new embedding at the lowest and the highest precision."""
    shown = select(links, bits=[links["bits"].min(), links["bits"].max()])
    shown = shown.assign(ranking=shown["task"].str.removeprefix("link_").str.capitalize())
    means = shown.pivot_table(["mean_rank_new", "mrr_new", "quality_new"], ["bits", "dim"], "ranking")
    means["mean_rank_new"] = means["mean_rank_new"].map("{:,.0f}".format)
    means["quality_new"] = means["quality_new"].map("{:.1f}".format)
    means = means.rename(
        columns={"mean_rank_new": "Mean rank", "mrr_new": "MRR", "quality_new": "Hits@10 (%)"}
    )
    means = means.rename(index=bits_label, level="bits").rename(index="dimension {}".format, level="dim")
    return table(means, f"Link prediction on the test split, means over seeds. {origin}")


def dimension_at_both_ends(cells: pd.DataFrame, outcome: str = "disagreement") -> str:
    """Prose: one slope over all precisions can hide that dimension acts differently at each. It has no cut."""
    if cells["dim"].nunique() == 1:
        return "This run has only one dimension."
    clauses = []
    for bits in sorted({cells["bits"].min(), cells["bits"].max()}):
        slope = doubling_slope(select(cells, bits=bits), "dim", outcome=outcome)
        clauses.append(f"at {bits_label(bits)} it {sloping(slope)}")
    return f"As the dimension grows, {', and '.join(clauses)}."
