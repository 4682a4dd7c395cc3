"""Writes the files of the guide's worked release: python results/release_example.py FOLDER

They are two trainings on MovieLens, on 70% and 75% of each user's ratings. The next tenth are the judgements.
"""

import sys
from pathlib import Path

import pandas as pd

import instability as ins
from instability_sections.remedies.data import MOVIELENS
from instability_sections.remedies.protocol.recommender import split_histories, train_factors


def main(folder):
    study, folder = ins.open_study(jobs=1), Path(folder)
    ratings = MOVIELENS.file("ratings.csv", study.params.folders)
    last, new = (split_histories(ratings=ratings, share=share) for share in (0.7, 0.75))
    for name, history in (("last", last), ("new", new)):
        factors = study.result(train_factors(history=history, algorithm="bpr", dim=32, seed=0))
        for kind in ("films", "users"):
            ids = [f"{kind[:-1]}{row}" for row in range(len(factors[kind]))]
            ins.save(ins.Embedding(ids, factors[kind]), folder / f"{name}-{kind}.parquet")
    for name in ("seen", "next"):
        users, films = pd.DataFrame(study.result(new)[name]).astype(str).T.to_numpy()
        pairs = pd.DataFrame({"query": "user" + users, "document": "film" + films, "grade": 1})
        pairs.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
