"""What each gain would do to what is served, and the lowest gain that is shown to keep the quality."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from instability.blending import Update
from instability.data.splits import HELD_OUT
from instability.nearest import kept_shares, nearest
from instability_tool.distances import QUERIES, SEED
from instability_tool.inputs import Inputs
from instability_tool.options import Options
from instability_tool.search.index import Index
from instability_tool.search.quality import DEPTH, judge, paired_change
from instability_tool.search.rules import score_name, scorings
from instability_tool.sides import Side

# A gain keeps the quality if its 95% interval rules out the loss of this share of plain retraining's.
MOST_LOSS = 0.02
# For a gain, or None for the last release: the answers that are served (n, k), and each split's scores.
Serve = Callable[[float | None], tuple[np.ndarray, dict[str, np.ndarray]]]


def blended(update: Update, new: Side, gain: float, overwrite: bool = False) -> np.ndarray:
    """Vectors of one length keep it, since their dot products are served as cosines."""
    if gain == 1 or new.has_uneven_lengths:
        return update.released(gain, overwrite)
    before, vectors = _lengths(update.new), update.released(gain, overwrite)
    after = _lengths(vectors)
    vectors *= (before / np.where(after, after, 1))[:, None]
    return vectors


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))


@dataclass(frozen=True)
class Trial:
    """One `use` of the embedding. Its quality is `chance` for a model that has learnt nothing."""

    use: str
    serve: Serve
    chance: float = 0

    def results(self, gains: Sequence[float]) -> dict[str, Any]:
        """`gains` ends with 1. Churn is the percent of the last release's answers that change, and lag of gain 1's."""
        served = {gain: self.serve(gain) for gain in (None, *gains)}
        (last, before), (newest, plain) = served[None], served[1]

        def row(gain: float) -> dict[str, Any]:
            answers, scores = served[gain]
            churn, lag = (100 - 100 * float(kept_shares(x, answers).mean()) for x in (last, newest))
            found = {"gain": gain, "churn": churn, "lag": lag, "quality": None, "change": None, "keeps": None}
            if not scores:
                return found
            return found | {
                "quality": float(scores["test"].mean()),
                "change": paired_change(scores["test"], plain["test"]),
                "keeps": gain == 1 or _keeps(scores["valid"], plain["valid"], self.chance),
            }

        quality = float(before["test"].mean()) if before else None
        counts = {split: len(scores) for split, scores in plain.items()}
        return {"use": self.use, "examples": counts, "last_quality": quality, "gains": list(map(row, gains))}


def _keeps(scores: np.ndarray, plain: np.ndarray, chance: float) -> bool:
    """Evidence must be able to fail. So plain retraining must beat chance, and a made-up win and loss are added."""
    level = plain.mean()
    if paired_change(plain, np.full(len(plain), chance))["low"] <= 0:
        return False
    return bool(paired_change(np.r_[scores, level, 0], np.r_[plain, 0, level])["low"] > -MOST_LOSS * level)


def _neighbours(update: Update, options: Options, device: str | None) -> Trial:
    """Among `top` rows from the whole file."""
    shared = np.random.default_rng(SEED).permutation(len(update.new_rows))[: options.top]
    sample = Update.appending(update.last[update.last_rows[shared]], update.new[update.new_rows[shared]])
    own = np.arange(min(QUERIES, len(shared))).repeat(2).reshape(-1, 2)

    def serve(gain: float | None) -> tuple[np.ndarray, dict]:
        x = sample.last if gain is None else sample.moved(np.maximum(gain, update.news[shared]))
        return nearest(x[:QUERIES], x, options.k, device, score=options.score or "cosine", barred=own), {}

    return Trial("neighbours", serve)


def _task(inputs: Inputs, update: Update) -> Trial:
    from instability_tool.probes import Probe

    assert inputs.task
    last, new = inputs.sides
    probe = Probe(inputs.task, inputs.sides, [])

    def serve(gain: float | None) -> tuple[np.ndarray, dict]:
        bags = probe.bags(last if gain is None else new)
        features = bags.means((last.vectors if gain is None else blended(update, new, gain))[bags.rows])
        model = probe.fit(features)
        answers = {name: probe.predict(model, features, split) for name, split in HELD_OUT.items()}
        right = {name: 1.0 * (answers[name] == probe.labels_of(split)) for name, split in HELD_OUT.items()}
        return answers["test"][:, None], right

    labels = probe.labels_of(HELD_OUT["valid"])
    return Trial("task", serve, np.bincount(labels).max() / len(labels))


def _search(inputs: Inputs, updates: Sequence[Update], scoring: Sequence[str], k: int) -> Trial:
    """Every other judged query validates, and the rest test."""
    assert inputs.queries
    (last, new), queries, qrels = inputs.sides, inputs.queries, inputs.queries.qrels or {}
    asking, judged = queries.whole[1], queries.sides[0].rows(list(qrels))

    def serve(gain: float | None) -> tuple[np.ndarray, dict]:
        side, asked = last, queries.sides[0].vectors
        if gain is not None:
            side = replace(new, vectors=blended(updates[0], new, gain))
            asked = blended(updates[1], asking, gain)[asking.rows(queries.ids)]
        index = Index(side, last, inputs.device, scoring[0], queries.exclusions(queries.ids))
        found = index.search(asked, max(k, DEPTH))
        ndcg = judge(index.ids(found[judged]), list(qrels.values()))["ndcg"]
        return index.numbered(found)[:, :k], {"valid": ndcg[::2], "test": ndcg[1::2]} if len(ndcg) > 1 else {}

    return Trial(f"search by {score_name(scoring)}", serve)


def trials_of(inputs: Inputs, updates: Sequence[Update], options: Options) -> list[Trial]:
    """`updates` are the embedding's, and then perhaps the queries'."""
    trials = [_task(inputs, updates[0])] if inputs.task else []
    if inputs.queries:
        return trials + [_search(inputs, updates, scoring, options.k) for scoring in scorings(inputs.sides)]
    return [*trials, _neighbours(updates[0], options, inputs.device)]


def lowest_safe_gain(results: Sequence[dict[str, Any]]) -> float | None:
    """The lowest that keeps the quality of every use that is scored, or None if none is."""
    scored = [result["gains"] for result in results if result["examples"]]
    kept = (rows[0]["gain"] for rows in zip(*scored, strict=True) if all(row["keeps"] for row in rows))
    return min(kept, default=None)
