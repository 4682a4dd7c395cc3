"""Vectors as data frames, databases and APIs export them. They are all synthetic."""

import json
import pickle
import shutil
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import instability as ins
from places import TESTS
from vector_files import BY_ROW, VECTORS, WORDS, check, saved, text

CASES = TESTS / "cases"
IDS = ["17", "4", "230", "8"]
LISTS = VECTORS.tolist()
WIDE = dict(zip("xyz", VECTORS.T, strict=True))


def expected_of(name):
    expected = json.loads((CASES / name / "expected.json").read_text())
    expected = expected.get("expected", expected)
    return {"words": expected["words"], "vectors": np.array(expected["vectors"], np.float32)}


@pytest.mark.parametrize(
    ("name", "warning"),
    {
        "batch-jsonl": "ids are from 'custom_id'",
        "chroma-json": None,
        "cookbook-reviews": "'ProductId'",
        "frame-with-id": None,
        "fvecs": None,
        "hf-arrow": None,
        "hf-shards": None,
        "numpy-cell-nested": "'count'",
        "numpy-cell-scalars": "'n_tokens'",
        "pgvector-foreign-key": "'document_id'",
    }.items(),
)
def test_cases_that_load(case, name, warning):
    check(case(name)[0], **expected_of(name), warning=warning)


def test_cases_in_memory_and_with_metadata():
    import torch

    frame = pd.read_csv(CASES / "frame-with-id" / "data.csv")
    check(frame, **expected_of("frame-with-id"))
    listed = json.loads((CASES / "tensor-dict-grad" / "data.json").read_text())
    tensors = {word: torch.tensor(row, requires_grad=True) for word, row in listed.items()}
    check(tensors, **expected_of("tensor-dict-grad"))
    found = ins.load(
        CASES / "projector-columns" / "vectors.tsv", words=CASES / "projector-columns" / "metadata.tsv"
    )
    check(found, **expected_of("projector-columns"))


@pytest.mark.parametrize(
    ("path", "cause"),
    {
        "cookbook-two-keys/input.csv": "no single column names the rows.*--id-column",
        "empty-column/emb.csv": "'word' repeats or is empty",
        "faiss-index/input.faiss": "FAISS index.*reconstruct_n",
        "numpy-cell-elided/input.csv": r'line 2: the array was cut short with "\.\.\.".*Parquet',
        "pgvector-dump/input.sql": "SQL dump.*CSV",
    }.items(),
)
def test_cases_that_are_refused(path, cause):
    with pytest.raises(ins.InputError, match=cause):
        ins.load(CASES / path)


@pytest.mark.parametrize(
    ("path", "warning", "shape"),
    [
        ("empty-column/embid.csv", "left out: 'w'", (12, 3)),
        ("total-row/emb.csv", "'Total', is the total", (12, 4)),
        ("ubinary/old.npy", "packed bits", (100, 8)),
        ("uint8-offset/old.npy", "offset", (120, 8)),
    ],
)
def test_cases_that_warn(path, warning, shape):
    with pytest.warns(UserWarning, match=warning):
        assert ins.load(CASES / path).vectors.shape == shape


def test_signed_packed_bits_warn_and_signed_codes_do_not():
    values = np.random.default_rng(0).normal(size=(200, 64))
    with pytest.warns(UserWarning, match="packed bits"):
        ins.load((np.packbits(values > 0, axis=1) - 128).astype(np.int8))
    codes = (values * 30).astype(np.int8)
    check(codes, list(map(str, range(200))), codes)


# Each frame, its ids, and what the warning says.
FRAMES = {
    "ids and dimensions": ({"item_id": list(map(int, IDS)), **WIDE}, IDS, None),
    "ids last": ({**WIDE, "articleId": list(map(int, IDS))}, IDS, None),
    "ids with no telling name": ({**WIDE, "isbn": list(map(int, IDS))}, IDS, None),
    "ids as floats": ({"id": list(map(float, IDS)), "embedding": LISTS}, IDS, None),
    "digits as text": ({"code": ["007", "08", "9", "1"], **WIDE}, ["007", "08", "9", "1"], None),
    "a count": ({"word": WORDS, **WIDE, "count": [4, 3, 2, 1]}, WORDS, "'count'"),
    "a repeating key": ({"doc_id": list("aabb"), "chunk": WORDS, "embedding": LISTS}, WORDS, "'doc_id'"),
    "a repeating class": (
        {"genre": list("aabb"), "n": [9, 7, 5, 3], "vector": LISTS},
        list("9753"),
        "'genre'",
    ),
    "only a count": ({"n_tokens": [5, 5, 6, 7], "embedding": LISTS}, BY_ROW, "'n_tokens'"),
    "printed arrays": ({"word": WORDS, "embedding": list(map(repr, VECTORS))}, WORDS, None),
    "no ids": (WIDE, BY_ROW, None),
}
SAVERS = {
    "memory": lambda frame, path: frame,
    "dict": lambda frame, path: frame.to_dict("list"),
    "arrow in memory": lambda frame, path: pa.Table.from_pandas(frame),
    "csv": lambda frame, path: frame.to_csv(path, index=False) or path,
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16") or path,
    "parquet": lambda frame, path: frame.to_parquet(path) or path,
    "feather": lambda frame, path: frame.to_feather(path) or path,
    "excel": lambda frame, path: path.write_bytes(saved(frame.to_excel, index=False)) and path,
    "json lines": lambda frame, path: frame.to_json(path, orient="records", lines=True) or path,
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1) or path,
    "json split": lambda frame, path: frame.to_json(path, orient="split") or path,
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("name", FRAMES)
def test_a_table_gives_one_result_in_every_format(tmp_path, name, saver):
    columns, words, warning = FRAMES[name]
    if (name, saver) != ("no ids", "dict"):  # that is a vector for each of three words
        check(SAVERS[saver](pd.DataFrame(columns), tmp_path / "input"), words, warning=warning)


@pytest.mark.parametrize("index", [pd.Index(WORDS), pd.RangeIndex(5, 9, name="film"), pd.Index([9, 2, 4, 1])])
def test_an_index_names_the_rows(file, index):
    frame = pd.DataFrame(WIDE, index)
    for source in (
        frame,
        file(frame.to_csv(), "a"),
        file(frame.to_parquet(), "b"),
        file(frame.to_json(), "c"),
    ):
        check(source, list(map(str, index)))
    check(pd.Series(list(VECTORS), index), list(map(str, index)))


def test_uuid_and_decimal_ids(file):
    ids = [uuid.uuid5(uuid.NAMESPACE_DNS, word) for word in WORDS]
    raw = pa.array([each.bytes for each in ids], pa.binary(16))
    for column, words in (
        (raw, list(map(str, ids))),
        (raw.cast(pa.uuid()), list(map(str, ids))),
        (pa.array(map(Decimal, IDS), pa.decimal128(38, 9)), IDS),
    ):
        table = pa.table({"ref": column, "embedding": LISTS})
        check(file(saved(lambda stream, table=table: pq.write_table(table, stream))), words)


def test_columns_can_be_named(file):
    frame = pd.DataFrame(
        {"a": list("ppqq"), "b": list("stst"), "word": WORDS, **WIDE, "old": LISTS, "new": LISTS}
    )
    for source in (frame, file(frame.to_csv(index=False))):
        check(source, ["p / s", "p / t", "q / s", "q / t"], id_column="a,b", vector_column="new")
        check(source, id_column="word", vector_column="[xyz]")
        with pytest.raises(ins.InputError, match=r"no named column 'wrod'. The nearest is 'word'"):
            ins.load(source, id_column="wrod", vector_column="new")
    arrays = {"serial": [17, 4, 230, 8], "old": -VECTORS, "new": VECTORS}
    for source in (arrays, file(saved(np.savez, **arrays))):
        check(source, IDS, id_column="serial", vector_column="new")
        check(source, BY_ROW, warning="no ids were taken from 'serial'", vector_column="new")


def test_a_repeated_word_is_not_passed_over_for_a_row_number(file):
    frame = pd.DataFrame({"word": ["a", "a", "b", "c"], **WIDE})
    check(file(frame.to_csv()), ["a", "b", "c"], VECTORS[[0, 2, 3]], "first vector")


RECORDS = [{"id": word, "values": row} for word, row in zip(WORDS, LISTS, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        dict(zip(WORDS, LISTS, strict=True)),
        {word: list(map(str, row)) for word, row in zip(WORDS, LISTS, strict=True)},
        {"vectors": RECORDS, "namespace": ""},
        {"result": {"points": RECORDS}},
        {word: {"embedding": row} for word, row in zip(WORDS, LISTS, strict=True)},
        {"words": WORDS, "vectors": LISTS, "model": "m", "metadatas": [{"a": 1}] * 4},
    ],
)
def test_json_and_pickles(file, content):
    check(file(json.dumps(content, indent=2).encode("utf-16")))
    check(file(pickle.dumps(content)), allow_pickle=True)


def test_tensors_in_files(file, tmp_path):
    import torch
    from safetensors.numpy import save

    check(
        file(saved(lambda to: torch.save({"weight": torch.tensor(VECTORS)}, to))), BY_ROW, allow_pickle=True
    )
    order = np.argsort(WORDS)
    check(file(save(dict(zip(WORDS, VECTORS, strict=True)))), sorted(WORDS), VECTORS[order])
    check({word: torch.tensor(row[None]).bfloat16() for word, row in zip(WORDS, VECTORS, strict=True)})


def test_doc2vec_gives_its_documents():
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    model = Doc2Vec([TaggedDocument(WORDS, [tag]) for tag in IDS], vector_size=3, min_count=1, workers=1)
    check(model, IDS, model.dv.vectors, "documents")
    check(model, model.wv.index_to_key, model.wv.vectors, vector_column="wv")


def test_a_folder_of_parts_skips_what_is_beside_them(tmp_path):
    shutil.copytree(CASES / "hf-shards" / "input", tmp_path / "data")
    (tmp_path / "_SUCCESS").touch()
    check(tmp_path, **expected_of("hf-shards"))
    pd.DataFrame(WIDE).to_parquet(tmp_path / "data" / "other.parquet")
    with pytest.raises(ins.InputError, match="not a part of the same table"):
        ins.load(tmp_path)


def test_a_workbook_gives_the_sheet_that_holds_vectors(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for title, frame in sheets.items():
                frame.to_excel(book, sheet_name=title, index=False)
        return tmp_path / "book.xlsx"

    frame = pd.DataFrame({"word": WORDS, **WIDE})
    check(write(about=pd.DataFrame({"made by": ["me"], "on": ["Monday"]}), old=frame))
    with pytest.raises(ins.InputError, match="more than one sheet"):
        ins.load(write(old=frame[::-1], new=frame))
    check(f"{tmp_path}/book.xlsx::new")


def test_word_lists_with_headers(file):
    matrix = file(saved(np.save, VECTORS))
    frame = pd.DataFrame({"class": list("aabb"), "name": WORDS})
    for data in (frame.to_csv(), frame.to_parquet(), text("{w} \n", "word\n"), text("{w}\t{i}")):
        assert ins.load(matrix, words=file(data, "words")).words == WORDS


REFUSED = {
    "'embedding' holds 'AAAAPw==', not a list": text("{w},{i}7,AAAAPw==", "word,n,embedding\n"),
    "'sparse' holds": text('{w},{i}7,0.5,"{{1:{a},3:{b}}}/9"', "word,n,score,sparse\n"),
    "line 2: 0 values, expected 3": text('{w},"[{a}, {b}, {c}]"', "id,embedding\n").replace(
        "[0.5, -1.25, 2.0]", ""
    ),
    "record 4: 0 values, expected 3": json.dumps([*RECORDS[:3], {"id": "reed", "error": "failed"}]),
    "row 2: a value is missing": pd.DataFrame(WIDE).replace(0.25, np.nan).to_parquet(),
    "row 4: the word or id is missing": pd.DataFrame({"id": [5, 6, 7, None], **WIDE}).to_parquet(),
    "cut short": (CASES / "fvecs" / "input.fvecs").read_bytes()[:-4],
    "ivecs": np.array([[2, 5, 7], [2, 1, 9]], "<i4").tobytes(),
    "line 2: this is not valid JSON": '{"id": "a", "values": [0.5, 1]}\n{"id": "b", "val',
    "damaged Arrow": (CASES / "hf-arrow" / "input.arrow").read_bytes()[:-60],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(file, cause):
    with pytest.raises(ins.InputError, match=f"input.*{cause}"):
        ins.load(file(REFUSED[cause]))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
def test_an_encoding_may_show_late(file, encoding):
    words = [f"word{i}" for i in range(70_000)] + ["½"]
    data = "".join(f"{word} 0.5 -1.5\n" for word in words).encode(encoding)
    check(file(data), words, [[0.5, -1.5]] * len(words), "Windows-1252" if encoding == "cp1252" else None)


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_a_frame_saved_by_column_is_not_transposed(file, shape):
    frame = pd.DataFrame(np.arange(1000).reshape(shape) / 8, [f"w{i}" for i in range(shape[0])])
    check(file(frame.to_json()), list(frame.index), frame.to_numpy())


def test_parts_are_read_in_the_order_of_their_numbers(tmp_path):
    for number, vector in zip((1, 2, 10, 11), LISTS, strict=True):
        pd.DataFrame({"vector": [vector]}).to_parquet(tmp_path / f"part-{number}.parquet")
    check(tmp_path, BY_ROW)
