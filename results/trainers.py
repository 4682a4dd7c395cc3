"""Makes results/trainers.csv: does the paper's way to train GloVe and MC hold up at the reference run's scale?

Each trial is one embedding of the old text, at dimension 100 and seed 0, scored on validation data alone.
The run keeps the paper's way unless it loses more than two points. INSTABILITY_DATA names a data folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import instability as ins
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import SentenceJobs

FOLDER = Path(__file__).parent
SHORT_SEARCH = {"linear_rates": [1e-4, 1e-3, 1e-2], "linear_search_runs": 1, "linear_epochs": 30}
TRIALS = {
    ("glove", "paper"): {"adagrad": "stanford", "rate": 0.01, "x_max": 100, "epochs": 50},
    ("glove", "ours"): {"adagrad": "textbook", "rate": 0.15, "x_max": 10, "epochs": 12},
    ("mc", "paper"): {"rate": 0.2, "batch": 128, "decay_epochs": 20, "epochs": 50},
    ("mc", "ours"): {"rate": 0.01, "batch": 1, "decay_epochs": 4, "epochs": 12},
}


def accuracies(algorithm, settings):
    changes = {f"{algorithm}_{name}": value for name, value in settings.items()}
    study = ins.open_study("reference", tuning_dim=100, jobs=1, **SHORT_SEARCH, **changes)
    jobs = SentenceJobs(WordJobs(study.params))
    searches = {task: study.result(jobs.training(algorithm, task)["rate"]) for task in jobs.tasks}
    found = {task: 100 - min(dict(each["errors"])[each["rate"]][0]) for task, each in searches.items()}
    return found | {"mean": np.mean(list(found.values()))}


if __name__ == "__main__":
    rows = [
        {"algorithm": algorithm, "way": way, **accuracies(algorithm, settings)}
        for (algorithm, way), settings in TRIALS.items()
    ]
    pd.DataFrame(rows).to_csv(FOLDER / "trainers.csv", index=False, float_format="%.1f", lineterminator="\n")
