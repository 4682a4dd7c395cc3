"""A study's table, with the rows by which intervals cover the choice of test examples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from instability.stats.examples import block_names, with_counts, without_each_block
from instability.study.study import Study
from instability.table import make_table

# Chapters that share a kernel read the same thousands of small files. A job's key fixes its result.
_READ: dict[tuple[str, str], tuple[tuple, pd.DataFrame]] = {}


def published_study(study: Study) -> Study:
    """The published run, through `study`'s cache. Its results are stored with the project."""
    return replace(study, params=study.profile("reference", {"cache": study.params.cache}))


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
    settings, run = study.params.model_dump_json(), study.params.name
    versions = {name: (settings, *(each.job.key for each in study.plan(name))) for name in experiments}
    unread = [name for name in experiments if _READ.get((run, name), [None])[0] != versions[name]]
    study.run(each.job for each in study.plan(*unread))  # so that they train together
    for name in unread:
        _READ[run, name] = (
            versions[name],
            pd.concat([with_counts(study.table(name)), block_rows(study, name)]),
        )
    return pd.concat([_READ[run, name][1] for name in experiments], ignore_index=True)
