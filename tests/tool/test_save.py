import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

import instability as ins

ENDINGS = (".parquet", ".npz", ".vec", ".csv")
IDS = ["007", "7", "NA", "=1+1", 'a"b', "a,b", "naïve", "東京", "#", "1e5"]
VECTORS = (np.random.default_rng(0).normal(size=(10, 3)) * [1, 1e-12, 1e12]).astype(np.float32)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("ids", [IDS, [str(n) for n in range(30, 20, -1)]])
def test_a_saved_embedding_loads_exactly(tmp_path, ending, ids):
    ins.save(ins.Embedding(ids, VECTORS), tmp_path / f"e{ending}")
    loaded = ins.load(tmp_path / f"e{ending}")
    assert loaded.words == ids
    np.testing.assert_array_equal(loaded.vectors, VECTORS)


def test_other_libraries_open_the_files(tmp_path):
    for ending in ENDINGS:
        ins.save(ins.Embedding(IDS, VECTORS), tmp_path / f"e{ending}")
    parquet, npz = pd.read_parquet(tmp_path / "e.parquet"), np.load(tmp_path / "e.npz")
    csv = pd.read_csv(tmp_path / "e.csv", index_col="id", keep_default_na=False)
    vec = KeyedVectors.load_word2vec_format(tmp_path / "e.vec")
    opened = [
        (parquet["id"], np.stack(parquet["vector"])),
        (npz["ids"], npz["vectors"]),
        (csv.index, csv.to_numpy(np.float32)),
        (vec.index_to_key, vec.vectors),
    ]
    for ids, vectors in opened:
        assert list(ids) == IDS
        np.testing.assert_array_equal(vectors, VECTORS)


@pytest.mark.parametrize(
    ("embedding", "name", "cause"),
    [
        (ins.Embedding(["new york", "b"], np.eye(2)), "e.vec", "cannot hold the ids 'new york'"),
        (ins.Embedding([" a", "b"], np.eye(2)), "e.csv", "cannot hold"),
        (ins.Embedding(["\ud800", "b"], np.eye(2)), "e.parquet", "cannot hold"),
        (ins.Embedding([1, "1"], np.eye(2)), "e.npz", "repeat"),
        (ins.Embedding(["a", "b"], np.full((2, 2), np.nan)), "e.npz", "non-finite"),
        (ins.Embedding(["a", "b"], np.eye(2)), "e.bin", "one of .parquet"),
        (np.eye(2), "e.npz", "takes an Embedding"),
    ],
)
def test_what_would_not_come_back_is_refused_and_the_old_file_stays(tmp_path, embedding, name, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(ins.InputError, match=cause):
        ins.save(embedding, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
