"""Makes results/glove.csv: which steps train GloVe enough on a quarter of the reference run's corpus?

Each trial is one embedding of the old text, at dimension 100 and seed 0, scored by a converged logistic regression
(C = 1) on validation data alone. INSTABILITY_DATA names a data folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import instability as ins
from instability.data.splits import TRAIN, VALID
from instability_sections.sensitivity.models import converged_predictions
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import SentenceJobs, sentences_of

SHORT = {"adagrad": "textbook", "rate": 0.15, "epochs": 12, "x_max": 10, "floor": 1}
PAPERS = {"adagrad": "stanford", "rate": 0.01, "epochs": 50, "x_max": 100, "floor": 1}
TRIALS = [PAPERS, SHORT, SHORT | {"epochs": 36}, SHORT | {"rate": 0.4}, SHORT | {"floor": 0.25}]


def accuracies(study, settings):
    words = WordJobs.on_share(study.params, 0.25)
    vectors, jobs = (
        study.result(words.embedding(words.old_corpus, "glove", 100, 0, **settings)),
        SentenceJobs(words),
    )
    found = {}
    for name in jobs.tasks:
        task = study.result(jobs.tokens(name))
        sentences, labels, splits = sentences_of(task), task["labels"], task["splits"]
        features = sentences.means(vectors["vectors"][sentences.rows])
        (predicted,) = converged_predictions(features, labels, splits == TRAIN, [1])
        found[name] = 100 * np.mean((predicted == labels)[splits == VALID])
    return {
        name: round(value, 1) for name, value in (found | {"mean": np.mean(list(found.values()))}).items()
    }


if __name__ == "__main__":
    study = ins.open_study("reference")
    rows = [settings | accuracies(study, settings) for settings in TRIALS]
    pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False, lineterminator="\n")
