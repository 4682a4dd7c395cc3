"""The chapter on knowledge graphs, against the published run."""

import numpy as np
import pandas as pd

from findings import check_text, published
from instability.stats.cells import outcomes
from instability.stats.verdicts import HOLDS
from instability.table import select
from instability_sections.kge.claims import graph_claims
from instability_sections.words.analysis.slopes import relative_fall
from places import ROOT


def test_the_text_is_the_published_runs():
    run = published("kge")
    memory, *_, triplet_bits, triplet_dim = claims = graph_claims(run.table)
    assert {claim.verdict for claim in claims} == {HOLDS}
    assert [group.level for group in triplet_bits.where(HOLDS)] == list(run.params.kge_dims)
    assert [group.level for group in triplet_dim.where(HOLDS)] == [1, 2, 4]
    cells = outcomes(run.table, section="kge")
    links, triplets = (select(cells, task=task) for task in ("link_filtered", "triplet_shared"))
    moved, ranks, hits = (
        links.pivot_table(metric, "dim", "bits")
        for metric in ("unstable_rank", "mean_rank_new", "quality_new")
    )
    flips = triplets.pivot_table("disagreement", "dim", "bits")[32]
    assert round(moved[8][100], -1) == 30 and moved[8][100] - moved.min(axis=None) < 3
    assert ranks[32].idxmin() == flips.idxmin() == 50 and hits[32][400] < hits[32][200]
    fall = relative_fall(links.assign(disagreement=links["unstable_rank"]), np.inf)
    paper, wider, slower = pd.read_csv(ROOT / "results" / "margin.csv").itertuples()
    assert paper.mean_rank_new == select(links, dim=400, bits=32, seed=0)["mean_rank_new"].round(2).item()
    assert slower.mean_rank_new > paper.mean_rank_new
    check_text(
        "kge",
        [
            f"trains on {run.params.kge_fraction:.0%} of FB15K",
            f"and 1 bit, {moved[1][10]:.0f}% of the ranks",
            f"and 8 bits, {moved[8][200]:.0f}% are",
            f"takes off {-memory.estimate.value:.1f} points",
            f"falls from {flips[10]:.1f}% to {flips[50]:.1f}% at dimension 50",
            f"climbs back to {flips[400]:.1f}%",
            f"where it is {ranks[32][50]:.0f}, and worsens to {ranks[32][400]:.0f}",
            f"went from {paper.mean_rank_new:.0f} to {wider.mean_rank_new:.0f}",
            f"from {paper.triplet_disagreement:.1f}% to {wider.triplet_disagreement:.1f}%",
            "removes 7% to 19%",  # the paper's section 6.1
            f"ours is {fall['least']:.0f}% to {fall['most']:.0f}%",
        ],
    )
