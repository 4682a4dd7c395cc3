"""The vectors here are synthetic."""

import bz2
import gzip
import json
import lzma
import pickle

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import instability as ins
from instability_tool.readers.vectors import content
from vector_files import BY_ROW, VECTORS, WORDS, binary, check, saved, text, zipped


@pytest.mark.parametrize(
    ("name", "warning"),
    {
        "binary-cut-utf8": "U+FFFD",
        "bom-header": None,
        "crlf": None,
        "duplicate-word": "first vector",
        "nbsp-token": None,
        "no-header": None,
        "space-in-token": "hold a space",
        "trailing-space": None,
        "zip-archive": None,
    }.items(),
)
def test_cases_that_load(case, name, warning):
    path, expected = case(name)
    check(path, **expected, warning=warning)


@pytest.mark.parametrize(
    ("name", "cause"),
    {
        "header-count-low": "line 1: the header says 4 words, but the file has 5",
        "nan-values": r"line 3: non-finite value \(NaN\) in the vector of 'moss'",
        "one-value-row": "line 5: 1 value, expected 3",
    }.items(),
)
def test_cases_that_are_refused(case, name, cause):
    with pytest.raises(ins.InputError, match=f"input.txt, {cause}"):
        ins.load(case(name)[0])


SAME = {
    "cr": text(above="4 3\r", end="\r"),
    "blank lines": text(above="\n4 3\n", end="\r\n\r\n"),
    "no last line end": text().rstrip(),
    "comment": text(above="# trained in 2024\n"),
    "padding": text("  {w}   {a}  {b} {c}  "),
    "exponents and signs": text("{w} {a:+e} {b:E} {c}").replace("-1", "−1"),
    "tab then spaces": text("{w}\t{a} {b} {c}"),
    "space then a list": text('{w} "[{a}, {b}, {c}]"'),
    "spaces and tabs": text("{w} {a}\t{b}\t{c}"),
    "space then commas": text("{w} {a},{b},{c}"),
    "utf-16": text(above="4 3\n").encode("utf-16"),
    "decimal commas": text(above="4 3\n").replace(".", ","),
    "tsv": text("{w}\t{a}\t{b}\t{c}", "4\t3\n"),
    "csv": text("{w},{a},{b},{c}"),
    "csv from pandas": text("{w},{a},{b},{c}", ",0,1,2\n"),
    "csv from R": text('"{w}",{a},{b},{c}', '"V1","V2","V3"\n'),
    "columns out of order": text("{w},{c},{a},{b}", "word,d10,d8,d9\n"),
    "ids last": text("{a}, {b}, {c}, {w}", "x, y, z, name\n"),
    "semicolons": text("{w};{a};{b};{c};", "word;d1;d2;d3;\n").replace(".", ","),
    "quoted decimal commas": text('{w}|"{a}"|"{b}"|"{c}"').replace(".", ",").replace("|", ","),
    "lists": text('{w},"[{a}, {b}, {c}]"', "id,embedding\n"),
    "wrapped lists": text('{w},"[ {a} {b}\n {c}]"', "id,embedding\n"),
    "binary": binary(),
    "binary with no line ends": binary(end=b""),
    "binary with crlf": binary(header=b"4 3\r\n", end=b"\r\n"),
    "binary doubles": binary(dtype="<f8"),
    "gz": gzip.compress(text().encode()),
    "bz2": bz2.compress(binary()),
    "xz": lzma.compress(saved(np.savez, words=WORDS, vectors=VECTORS)),
    "zip from a Mac": zipped(**{"a/v.bin": binary(), "__MACOSX/a/._v.bin": "x", "README": "x"}),
    "npz": saved(np.savez_compressed, W=VECTORS.astype(np.float16), names=np.array(WORDS, "S")),
}


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_embedding(file, name):
    check(file(SAME[name]))


@pytest.mark.parametrize("layout", ["{w} {a} {b} {c}", "{w}\t{a}\t{b}\t{c}"])
@pytest.mark.parametrize(
    "words",
    [["a\x85b", "\u2028", "\x0cc\x1c", "d\re"], ["nan", "1.5", "#", '"'], [",", "=1+1", "<b>", "NULL"]],
)
def test_odd_words_stay_whole(file, layout, words):
    check(file(text(layout, "4 3\n", words)), words)


def test_separators_inside_words(file):
    words = [". . .", "salt bay", " ", "a, b"]
    for data in (text(words=words), text(above="4 3\n", words=words)):
        check(file(data), words, warning="hold a space")
    check(file(text('"{w}",{a},{b},{c}', words=words)), words)
    words[2] = "pier 7"
    for end in (b"", b"\n"):
        check(file(binary(words, end=end)), words, warning="hold a space")


def test_encodings_of_words(file):
    words = ["café", "naïve", "moss", "€"]
    check(file(text(words=words).encode("cp1252")), words, warning="Windows-1252")
    check(
        file(text(words=words).encode().replace("€".encode(), b"\xe2")),
        [*words[:3], "\ufffd"],
        warning="FFFD",
    )


def test_ids_and_rows(file):
    ids = ["17", "4", "0023", "8"]
    for layout, above in (
        ("{w} {a} {b} {c}", ""),
        ("{w},{a},{b},{c}", ""),
        ("{w},{a},{b},{c}", "sku,0,1,2\n"),
    ):
        check(file(text(layout, above, ids)), ids)
    for data in (text("{a} {b} {c}"), text("{a}\t{b}\t{c}"), saved(np.save, np.asfortranarray(VECTORS))):
        check(file(data), BY_ROW)
    check(file(text("{i}7.0\t{a}\t{b}\t{c}", words=ids)), ["07", "17", "27", "37"])
    check(file(saved(np.savez, ids=[9, 8, 7, 6], vectors=VECTORS)), ["9", "8", "7", "6"])


def test_extra_columns_are_not_dimensions(file):
    data = text("{i},{w},{i}7,{a},{b},{c}", "Vectors, exported 2024\n,word,count,d0,d1,d2\n")
    check(file(data), warning="'count'")


def test_word_lists(file):
    matrix = file(saved(np.save, VECTORS))
    lists = ["\r\n".join(WORDS) + "\r\n\r\n", saved(np.save, WORDS), json.dumps(WORDS)]
    for data in (*lists, json.dumps({word: WORDS.index(word) for word in sorted(WORDS)})):
        assert ins.load(matrix, words=file(data, "words")).words == WORDS
    with pytest.raises(ins.InputError, match="4 vectors, but there are 3 words"):
        ins.load(matrix, words=WORDS[:3])


def test_parquet(file):
    wide = pd.DataFrame(VECTORS, index=WORDS).rename(columns=str)
    check(file(wide.to_parquet()))
    listed = pd.DataFrame({"item_id": [5, 6, 7, 8], "embedding": list(VECTORS)})
    check(file(gzip.compress(listed.to_parquet())), ["5", "6", "7", "8"])
    listed["embedding"] = [*VECTORS[:3], VECTORS[3, :2]]
    with pytest.raises(ins.InputError, match="row 4: 2 values, expected 3"):
        ins.load(file(listed.to_parquet()))


def test_one_of_several_parts(file, tmp_path):
    save_file({"input": VECTORS, "output": -VECTORS}, tmp_path / "model")
    archive = file(zipped(input=text(), other=text()), "archive")
    for path, words in ((tmp_path / "model", BY_ROW), (archive, WORDS)):
        check(f"{path}::input", words)
        with pytest.raises(ins.InputError, match=f"Pick one: {path}::input"):
            ins.load(path)


def test_objects_in_memory(tmp_path):
    import torch
    from safetensors.torch import save_file

    tensor = torch.tensor(VECTORS, dtype=torch.bfloat16)
    save_file({"weight": tensor}, tmp_path / "half")
    check(tensor, BY_ROW)
    check(tmp_path / "half", BY_ROW)
    check(dict(zip(WORDS, VECTORS, strict=True)))
    check(pd.DataFrame(VECTORS, index=WORDS))
    given = VECTORS.copy()
    check(ins.Embedding(["a", "a", "b", "c"], given), ["a", "b", "c"], VECTORS[[0, 2, 3]], "first vector")
    np.testing.assert_array_equal(given, VECTORS)


def test_what_gensim_writes_across_many_blocks(tmp_path, monkeypatch):
    from gensim.models import KeyedVectors

    monkeypatch.setattr("instability.data.text._BLOCK", 5000)
    words = [f"wörd{i}" if i % 7 else f"New York{i}" for i in range(3000)]
    model = KeyedVectors(50)
    model.add_vectors(words, np.random.default_rng(0).normal(size=(3000, 50)).astype(np.float32))
    for is_binary in (False, True):
        model.save_word2vec_format(tmp_path / "plain", binary=is_binary)
        check(tmp_path / "plain", words, model.vectors, "hold a space")
    for name in ("own", "own.gz"):
        model.save(str(tmp_path / name), separately=["vectors"])
        check(tmp_path / name, words, model.vectors, allow_pickle=True)
    check(model, words, model.vectors)


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled_unasked(file, tmp_path):
    toucher = Toucher(tmp_path / "touched")
    for data in (pickle.dumps(toucher), saved(np.savez, words=np.array([toucher] * 4), vectors=VECTORS)):
        with pytest.raises(ins.InputError, match="--allow-pickle"):
            ins.load(file(data))
    assert not toucher.path.exists()
    check(file(saved(np.savez, words=np.array(WORDS, object), vectors=VECTORS)), allow_pickle=True)


REFUSED = {
    "holds no vectors": "",
    "header says 9 words, but the file has 4": text(above="9 3\n"),
    "header says 2 dimensions, but the rows have 3": text(above="4 2\n"),
    "header says 999,999,999,999 words": binary(header=b"999999999999 3\n"),
    "dimension is 999,999,999": binary(header=b"4 999999999\n"),
    "dimension is 200,000": "w" + " 0.5" * 200_000,
    "word 4: expected a word and 3 binary values": binary()[:-6],
    "wrong dimension": binary(header=b"4 2\n"),
    "line 3: 4 values, expected 3": text().replace("moss", "moss 0.5"),
    "line 1: 2 values, expected 3": text().replace(" 0.5", ""),
    "line 2: 'x' is not a number": text().replace("0.25", "x"),
    r"line 2: non-finite value \(infinity\)": text().replace("0.25", "1e99"),
    r"line 2: non-finite value \(NaN\)": text().replace("0.25", "-nan(ind)"),
    "line 2: '0,25' is ambiguous": text().replace("0.25", "0,25"),
    "line 2: '1.500' is ambiguous": text().replace(".", ",").replace("1,5", "1.500"),
    "decimals or thousands": "a;1,234;2,000\nb;3,500;12\n",
    "both to separate values and to mark decimals": text("{w},{a},{b},{c}").replace(".", ","),
    "line 2: a value is missing": text("{w},{a},{b},{c}").replace("0.25", ""),
    "line 1: 3 fields, expected 4": text("{w},{a},{b},{c}").replace(",0.5", ""),
    "line 3: 5 fields, expected 4": text("{w},{a},{b},{c}").replace("moss", "moss,bog"),
    "column 5 is among the values": text("{w},{a},{b},{c},", "word,0,1,2,3\n"),
    "line 3: a quotation mark": text("{w},{a},{b},{c}").replace("moss", '"moss'),
    "no known format": "Dear reader,\nthese are not vectors\n",
    "longer than the limit": gzip.compress(b"7" * 2**23, 1),
    "damaged or cut short": gzip.compress(text().encode())[:-9],
    "zip archive that cannot be read": zipped(a=text())[:-9],
    "spreadsheet": zipped(**{"xl/workbook.xml": ""}),
    "but 48 bytes follow it": saved(np.save, VECTORS).replace(
        b"(4, 3), }" + b" " * 10, b"(40000000000, 3), }"
    ),
    "not a matrix of real numbers": saved(np.save, VECTORS[0]),
    "damaged Parquet": pd.DataFrame({"a": [1.0]}).to_parquet()[:-20],
    "damaged safetensors": b"\x50\0\0\0\0\0\0\0{",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(file, cause):
    with pytest.raises(ins.InputError, match=f"input.*{cause}"):
        ins.load(file(REFUSED[cause]))


def test_a_file_may_not_unpack_without_end(file, monkeypatch):
    monkeypatch.setattr(content, "EXPANSION_ALLOWANCE", 2**21)
    for data in (gzip.compress(b"\n" * 2**23), zipped(a=b"\n" * 2**23)):
        with pytest.raises(ins.InputError, match="unpacks to more than 2 MiB"):
            ins.load(file(data))


def test_an_encoder_gives_each_text_its_mean_token_state(tmp_path, file):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    tokenizer = BertTokenizer(
        {t: i for i, t in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    )
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    model = BertModel(BertConfig(vocab_size=9, **sizes)).eval()
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "encoder")
    texts = ["otter moss reed", "heron", "reed otter moss"]
    found = ins.load(tmp_path / "encoder", texts=file("\n".join([*texts, "", "heron"])))
    with torch.no_grad():
        expected = [model(**tokenizer(each, return_tensors="pt"))[0][0].mean(0).numpy() for each in texts]
    assert found.words == texts
    np.testing.assert_allclose(found.vectors, expected, atol=1e-5)
    with pytest.raises(ins.InputError, match="--texts"):
        ins.load(tmp_path / "encoder")
