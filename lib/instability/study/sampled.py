"""A study's table, with the rows by which intervals cover the choice of test examples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from instability.jobs.parts import committed_keys
from instability.stats.examples import block_names, with_counts, without_each_block
from instability.study.study import Study
from instability.table import make_table


def stored_reference(study: Study, experiment: str) -> Study | None:
    """The reference run, through `study`'s cache, if all of that experiment is stored with the project."""
    reference = replace(study, params=study.profile("reference", {"cache": study.params.cache}))
    return reference if {each.job.key for each in reference.plan(experiment)} <= committed_keys() else None


def block_rows(study: Study, experiment: str) -> pd.DataFrame:
    """Disagreement without each block of test examples, for the cells whose predictions are stored."""
    rows, shares = list[dict](), list[np.ndarray]()
    for each, artifact in study.results(experiment):
        if "flips" not in artifact and "old" not in artifact:
            continue
        tested = [
            row
            for row in each.rows(artifact)
            if (row["metric"], row.get("split")) == ("disagreement", "test")
        ]
        if tested:
            # A job of many pairs keeps their `flips`, and a job of one pair its predictions.
            flips = artifact["flips"] if "flips" in artifact else [artifact["old"] != artifact["new"]]
            rows += [each.keys | row for row in tested]
            shares += map(without_each_block, flips)
    blocks = make_table(rows, source=study.source_of(experiment)).drop(columns="metric")
    blocks = blocks.merge(pd.DataFrame({"metric": block_names()}), "cross")
    return blocks.assign(value=np.ravel(shares))


def sampled_table(study: Study, *experiments: str) -> pd.DataFrame:
    """`study.table`, with the rows by which intervals cover the choice of test examples."""
    return pd.concat(
        [with_counts(study.table(*experiments)), *(block_rows(study, name) for name in experiments)],
        ignore_index=True,
    )
