"""`release`: reads, aligns, picks a gain, blends, reports, and writes."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from instability.blending import GAINS
from instability.embedding import Embedding
from instability.errors import InputError
from instability_tool.comparison import comparison_of
from instability_tool.encoding import is_encoder
from instability_tool.inputs import Inputs, read_inputs
from instability_tool.options import ReleaseOptions, takes
from instability_tool.readers.counts import read_counts
from instability_tool.readers.vectors import is_path
from instability_tool.release.matching import gain_from_reseed, in_one_frame
from instability_tool.release.text import describe_release
from instability_tool.release.trials import blended, lowest_safe_gain, trials_of
from instability_tool.report import Report
from instability_tool.saving import check_ids, save_together
from instability_tool.sides import Shared, Side


@dataclass(frozen=True, eq=False)
class Release:
    """What to ship, with its `queries` if there were any, and the `report` on it against the last release."""

    embedding: Embedding
    queries: Embedding | None
    report: Report

    def __repr__(self) -> str:
        return f"Release({self.embedding!r}, gain {self.report['release']['gain']:.2g})"


@takes(ReleaseOptions)
def release(last: Any, new: Any, **keywords: Any) -> Release:
    """The next release: `new`, turned to the `last` release, with each row moved at least `gain` of the way to it.

    Without a `gain`, it is the lowest that a `task` or `qrels` shows to keep the quality. With neither, it comes
    from `reseed`, a training with another seed, or else it is 1, which only aligns. A row moves further if its
    move is unusual, or if the pair of `counts` shows that it has become commoner. The pair of `queries`, such as
    users, turn and move with it. `write` and `write_queries` are written only if every limit in `fail_above`
    passes. The other arguments are as for `compare`.
    """
    options = ReleaseOptions(**keywords)
    options.protect([last, new])
    if any(map(is_encoder, (last, new, options.reseed))):
        raise InputError(
            "release takes vectors, since an encoder's later output would not be in the release's frame. To keep an "
            "old index, use `instability compare --write-adapter`. To get vectors, use its --write-vectors."
        )
    paths = [path for path in options.files_written() if path is not None]
    inputs = read_inputs({"last": last, "new": new}, options, reseed=options.reseed, writes=True)
    # A file's vectors become the release where they lie, since a third matrix may not fit in memory.
    others = (side.vectors for side in (inputs.sides[0], inputs.reseed) if side)
    overwrite = all(map(is_path, [new, *(options.queries[1:] if inputs.queries else ())])) and all(
        vectors is not inputs.sides[1].vectors for vectors in others
    )
    inputs, facts = _released(inputs, options, overwrite)
    compared = comparison_of(inputs, options, options.fail_above)
    made = [Embedding(side.words, side.vectors) for side in _new_sides(inputs)]
    if any(check["crossed"] or check["void"] for check in compared["gate"]):
        paths = []
    save_together(dict(zip(paths, made, strict=False)))
    facts["written"] = list(map(os.fspath, paths))
    report = compared.extended("release", {"release": facts}, describe_release)
    return Release(made[0], made[1] if inputs.queries else None, report)


def _new_sides(inputs: Inputs) -> list[Side]:
    return [inputs.sides[1], *(inputs.queries.whole[1:] if inputs.queries else ())]


def _released(inputs: Inputs, options: ReleaseOptions, overwrite: bool) -> tuple[Inputs, dict[str, Any]]:
    """The inputs with the release in place of the new training, and how it was made."""
    (last, new), queries, notes = inputs.sides, inputs.queries, list(inputs.notes)
    pairs = [*inputs.pairs, *([Shared(*queries.whole)] if queries else ())]
    for pair, path in zip(pairs, options.files_written(), strict=False):
        if path is not None:
            check_ids(pair.new.words, path)
    counts = None
    if options.counts is not None:
        counts = read_counts(options.counts[0], last, notes), read_counts(options.counts[1], new, notes)
    updates = in_one_frame(pairs, counts, overwrite, notes)

    offers = {"given": options.gain, "validation": None, "reseed": None, "default": 1.0}
    if inputs.reseed:
        offers["reseed"] = gain_from_reseed(updates[0], last, new, inputs.reseed, notes)
    gains = sorted({*GAINS, *(gain for gain in offers.values() if gain is not None)})
    results = [trial.results(gains) for trial in trials_of(inputs, updates, options)]
    offers["validation"] = lowest_safe_gain(results)
    chosen_by, gain = next((source, gain) for source, gain in offers.items() if gain is not None)

    shipped = [
        replace(
            pair.new,
            name=os.fspath(path or "the release"),
            vectors=blended(update, pair.new, gain, overwrite),
        )
        for pair, update, path in zip(pairs, updates, options.files_written(), strict=False)
    ]
    if queries:
        asked = replace(shipped[1], words=queries.ids, vectors=shipped[1].of(queries.ids))
        queries = replace(queries, sides=[queries.sides[0], asked], whole=[queries.whole[0], shipped[1]])
    facts = {
        "training": new.name,
        "gain": gain,
        "chosen_by": chosen_by,
        "reseed_gain": offers["reseed"],
        "moved_further": int(np.count_nonzero(updates[0].news > gain)),
        "queries": pairs[1].counts() if queries else None,
        "uses": results,
    }
    return replace(inputs, sides=[last, shipped[0]], reseed=None, queries=queries, notes=notes), facts
