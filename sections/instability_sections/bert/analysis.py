"""How well the networks of each width learnt."""

import pandas as pd

from instability.table import select


def held_out_falls(table: pd.DataFrame) -> pd.Series:
    """By width, how far a side's own text lowers its held-out loss: the mean over both sides and all seeds."""
    return select(table, metric=["held_out_fall_old", "held_out_fall_new"]).groupby("dim")["value"].mean()


def width_accuracies(table: pd.DataFrame) -> pd.DataFrame:
    """By width, mean test accuracy at the highest precision: of the pairs (`base`), and of `untrained` networks."""
    rows = select(table, section="bert", variant=["base", "untrained"], split="test", metric="quality_new")
    finest = rows[rows["bits"] == rows.groupby("variant")["bits"].transform("max")]
    return finest.pivot_table("value", "dim", "variant")
