"""Slopes in the authors' released measurements, which the paper only draws. Their intervals are over seeds."""

from instability.stats.resampling import Estimate
from instability_sections.words.data.printed import reanalysed


def released_slopes() -> dict[tuple[str, int], Estimate]:
    """By finding and precision, as results/reanalyse.py names them. A precision of 0 stands for all."""
    rows = reanalysed("trends").to_dict("records")
    return {(row["finding"], row["bits"]): Estimate(row["value"], row["low"], row["high"]) for row in rows}
