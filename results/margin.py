"""Makes results/margin.csv: is the widest TransE worse for the paper's margin, or for its rate?

Each trial is one pair on FB15K, at dimension 400, 32 bits and seed 0. INSTABILITY_DATA names a data folder.
"""

from pathlib import Path

import pandas as pd

import instability as ins
from instability.stats.cells import outcomes

# The reference run chose the rate 0.001 at dimension 50. Each trial moves one setting by about √(400 / 50).
TRIALS = {
    "the paper's": {},
    "margin 3": {"kge_margin": 3, "kge_rates": [0.001]},
    "rate 0.0003": {"kge_rates": [0.0003]},
}


def scores(changes):
    study = ins.open_study("reference", kge_dims=[400], kge_bits=[32], kge_seeds=[0], **changes)
    tasks = outcomes(study.table("kge"), section="kge").set_index("task")
    ranks = tasks.loc["link_filtered", ["mean_rank_new", "unstable_rank"]]
    return {**ranks, "triplet_disagreement": tasks.loc["triplet_shared", "disagreement"]}


if __name__ == "__main__":
    rows = pd.DataFrame({"settings": name} | scores(changes) for name, changes in TRIALS.items())
    rows.round(2).to_csv(Path(__file__).with_suffix(".csv"), index=False, lineterminator="\n")
