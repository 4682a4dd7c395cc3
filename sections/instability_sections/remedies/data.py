"""MovieLens, as each user's films in the order in which they were rated."""

from pathlib import Path

import pandas as pd

from instability.data.catalog import PublicFolder

MOVIELENS = PublicFolder(
    "movielens",
    "smanihwr/ml-latest-small/ba3cd91761e54faa64483456b619d1a1f4d70971",
    {"ratings.csv": "80da8b3393dae325bbba5a31f291a6ba55d8d4f4396de3c456f2c1635b1b70e8"},
)


def read_histories(path: Path) -> pd.DataFrame:
    """A row a rating: `userId`, `movieId`, and its `place` in its user's history, from just over 0 to 1."""
    ratings = pd.read_csv(path).sort_values(["timestamp", "userId", "movieId"])
    by_user = ratings.groupby("userId")["movieId"]
    return ratings[["userId", "movieId"]].assign(place=(by_user.cumcount() + 1) / by_user.transform("size"))
