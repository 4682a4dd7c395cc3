"""The pre-training's losses."""

import pandas as pd

from instability.study.contents import grid
from instability.study.study import Study
from instability.table import select
from instability_sections.bert.params import BertParams
from instability_sections.bert.protocol.pretrained import BertJobs


def bert_curves(study: Study[BertParams]) -> pd.DataFrame:
    """Each pre-training's loss, with one row a round."""
    jobs, params = BertJobs(study.params), study.params
    rows = [
        {**keys, "side": side, "step": step, "loss": loss}
        for keys in grid(dim=params.bert_widths, seed=params.bert_seeds)
        for side in ("old", "new")
        for step, loss in study.result(jobs.losses(**keys))[side]
    ]
    return pd.DataFrame(rows)


def held_out_falls(table: pd.DataFrame) -> pd.Series:
    """By width, how far a side's own text lowers its held-out loss: the mean over both sides and all seeds."""
    return select(table, metric=["held_out_fall_old", "held_out_fall_new"]).groupby("dim")["value"].mean()
