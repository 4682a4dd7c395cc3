"""The measurements that the paper's authors released, as a results table."""

import pandas as pd

from instability.data.catalog import PublicFolder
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
_ENDING = "_optimal_no_emb_norm_top_10000.csv"
_RELEASED = PublicFolder(
    "authors-results",
    "HazyResearch/anchor-stability/0d5d333a23ebc01f1ff139cc751b471b3934b679/results",
    {
        f"ft_sg{_ENDING}": "341ac53f219f3a41429192a61f764c6bb23ac25a0ff0591270ec6f6c10b54c0d",
        f"glove{_ENDING}": "7f465bbfb159ebc4be10cfb05894203c8d8df070ab653140db8198abdb5a453c",
        f"mc{_ENDING}": "d7a5104c4c1f46fef8757254a09e72ea93ae15a86e6bee3836f83546c798aaeb",
        f"w2v_cbow{_ENDING}": "c3e10a5791cf67a3cccefaf73755c61016310c2add6e88497271006476b66aff",
    },
)


def authors_table(folders: Folders) -> pd.DataFrame:
    rows = []
    for algorithm, prefix in _FILES.items():
        path = _RELEASED.file(prefix + _ENDING, folders).fetch()[0]
        released = pd.read_csv(path, engine="pyarrow")
        for record in released.rename(columns={"pip": "pip_top_10000"}).to_dict("records"):
            cell = {"algorithm": algorithm, "dim": record["dim"], "bits": record["bitrate"]}
            for column, keys in _COLUMNS.items():
                split = "test" if "task" in keys else "none"
                rows.append({**cell, **keys, "seed": record["seed"], "split": split, "value": record[column]})
    return make_table(rows, source="authors", section="words")
