"""How many sentences each class of each SentEval task has. The label-matrix experiments need no text."""

import math

import numpy as np

# The counts by split: 0 is train, or the whole of a task that has no splits; 1 is valid; 2 is test.
# SST-2's training counts are GLUE's, which adds phrases: no smaller set fills the paper's 70,000 rows.
CLASS_COUNTS: dict[str, dict[int, tuple[int, ...]]] = {
    "cr": {0: (1368, 2407)},
    "mr": {0: (5331, 5331)},
    "mpqa": {0: (7294, 3312)},
    "subj": {0: (5000, 5000)},
    "sst2": {0: (29780, 37569), 1: (428, 444), 2: (912, 909)},
    "sst5": {0: (1092, 2218, 1624, 2322, 1288), 1: (139, 289, 229, 279, 165), 2: (279, 633, 389, 510, 399)},
    "trec": {0: (1162, 1250, 86, 1223, 835, 896), 2: (138, 94, 9, 65, 81, 113)},
}


def scaled_labels(task: str, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The labels and splits of `scale` times the task's sentences. Rounding up keeps every class."""
    rows = [
        (label, split)
        for split, counts in CLASS_COUNTS[task].items()
        for label, count in enumerate(counts)
        for _ in range(math.ceil(count * scale))
    ]
    labels, splits = np.array(rows).T
    return labels, splits
