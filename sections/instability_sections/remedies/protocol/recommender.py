"""Remedies on a recommender, where a stale release costs clicks: each one sees more of every user's history."""

import numpy as np
import pandas as pd
from scipy import sparse

from instability.data.sources import Source
from instability.data.splits import HELD_OUT
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.scores import as_rows
from instability.nearest import kept_shares, nearest
from instability.quantization import FULL_PRECISION
from instability.study.contents import Measurement, grid
from instability_sections.remedies.data import MOVIELENS, read_histories
from instability_sections.remedies.models import train_recommender
from instability_sections.remedies.params import RecommenderParams
from instability_sections.remedies.protocol.shipping import (
    Matrices,
    Remedy,
    blends,
    less_often,
    other_seed,
    releases_of,
)

# The releases see from `_FIRST_SHARE` of each history to all but `_NEXT_SHARE`. Each is judged on that much more.
_FIRST_SHARE, _NEXT_SHARE = 0.4, 0.1
_LISTED = 10


@stage("histories", version=1, only_reads=True)
def split_histories(work: Work, ratings: Source, share: float) -> Output:
    """Pairs of a user and a film: those `seen` within that share, and the `next`. Films are numbered as they appear."""
    rows = read_histories(ratings.fetch()[0]).sort_values("place", kind="stable")
    pairs = np.column_stack([pd.factorize(rows["userId"], sort=True)[0], pd.factorize(rows["movieId"])[0]])
    seen, end = np.searchsorted(rows["place"], np.round([share, share + _NEXT_SHARE], 9), "right")
    return {"seen": pairs[:seen], "next": pairs[seen:end]}


@stage("recommender", version=1, cost=Cost(1.5, 1.5e6))
def train_factors(work: Work, history: Artifact, algorithm: str, dim: int, seed: int) -> Output:
    seen = sparse.csr_matrix((np.ones(len(history["seen"]), np.float32), tuple(history["seen"].T)))
    users, films = train_recommender(seen, algorithm, dim, seed)
    return {"users": users, "films": films}


def _lists(release: Matrices, seen: np.ndarray) -> np.ndarray:
    users, films = release
    return nearest(users, films, _LISTED, score="dot", barred=seen[seen[:, 1] < len(films)])


@stage("recommender remedy", version=2, cost=lambda job: Cost(0.1 * len(job.arguments["trained"])))
def follow_lists(
    work: Work, remedy: Remedy, trained: list[Artifact], reseeded: list[Artifact], histories: list[Artifact]
) -> Output:
    """Churn is the percent of a user's list that an update changes. Both lists leave out the films seen by then."""
    first, second = ([[each["users"], each["films"]] for each in line] for line in (trained, reseeded))
    counts = [np.bincount(history["seen"][:, 1]) for history in histories]
    releases, rows = list(releases_of(remedy, first, counts, second)), []
    for update, history in enumerate(histories[1:], 1):
        before, after = (_lists(release, history["seen"]) for release in releases[update - 1 : update + 1])
        users, films = history["next"].T
        hits = np.bincount(users, (after[users] == films[:, None]).any(axis=1), len(after))
        scores = {"churn": 1 - kept_shares(before, after), "precision": hits / _LISTED}
        for half, split in enumerate(HELD_OUT):  # every other user
            means = {name: 100 * float(values[half::2].mean()) for name, values in scores.items()}
            rows += as_rows(means, split=split, **remedy.keys(update))
    return {"rows": rows}


def plan(params: RecommenderParams) -> list[Measurement]:
    ratings, updates = MOVIELENS.file("ratings.csv", params.folders), params.recommender_updates
    shares = np.linspace(_FIRST_SHARE, 1 - _NEXT_SHARE, updates + 1).round(9).tolist()
    histories = [split_histories(ratings=ratings, share=share) for share in shares]

    def follow(remedy: Remedy, seed: int, **model: object) -> Job:
        again = list(enumerate(histories))[1:] if remedy.name == "reseed" else []
        return follow_lists(
            remedy=remedy,
            trained=[train_factors(history=history, seed=seed, **model) for history in histories],
            reseeded=[
                train_factors(history=history, seed=other_seed(seed, n), **model) for n, history in again
            ],
            histories=histories,
        )

    cells = grid(
        algorithm=params.recommender_algorithms, dim=(params.recommender_dim,), seed=params.remedy_seeds
    )
    return [
        Measurement(
            follow(remedy, **cell),
            {"section": "recommender", "task": "movielens", "bits": FULL_PRECISION, **cell},
        )
        for cell in cells
        for remedy in (*blends(params.blend_gains), *less_often(updates), Remedy("reseed"))
    ]
