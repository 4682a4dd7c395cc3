"""The measurements that the paper's authors released, as a results table."""

import pandas as pd

from instability.data.catalog import public_file
from instability.data.sources import Folders
from instability.table import make_table

_FILES = {"cbow": "w2v_cbow", "glove": "glove", "mc": "mc", "fasttext": "ft_sg"}
_TASKS = {"sst2": "sst", "mr": "mr", "subj": "subj", "mpqa": "mpqa"}
# Their column, and the keys that it has here.
_COLUMNS: dict[str, dict] = {
    **{
        f"la_{theirs}_no_emb_norm": {"task": ours, "metric": "disagreement"}
        for ours, theirs in _TASKS.items()
    },
    **{
        f"la_{theirs}_quality_no_emb_norm": {"task": ours, "metric": "quality_new"}
        for ours, theirs in _TASKS.items()
    },
    "rnn_no_crf_ner": {"task": "conll", "metric": "disagreement"},
    "rnn_no_crf_ner_quality": {"task": "conll", "metric": "quality_new"},
    "anchor_eigen_overlap_3.0_top_10000": {"metric": "eigenspace_instability", "setting": 3},
    "knn_top_10000_nquery_1000_nn_5": {"metric": "knn_overlap", "setting": 5},
    "sem_disp_top_10000": {"metric": "semantic_displacement"},
    "pip_top_10000": {"metric": "pip_loss"},
    "eigen_overlap_top_10000": {"metric": "eigenspace_overlap"},
}


def authors_table(folders: Folders) -> pd.DataFrame:
    rows = []
    for algorithm, prefix in _FILES.items():
        path = public_file(f"authors-results/{prefix}_optimal_no_emb_norm_top_10000.csv", folders).fetch()[0]
        for record in pd.read_csv(path).rename(columns={"pip": "pip_top_10000"}).to_dict("records"):
            cell = {
                "algorithm": algorithm,
                "dim": record["dim"],
                "bits": record["bitrate"],
                "seed": record["seed"],
            }
            for column, keys in _COLUMNS.items():
                rows.append(
                    {**cell, **keys, "split": "test" if "task" in keys else "none", "value": record[column]}
                )
    return make_table(rows, source="authors", section="words")
