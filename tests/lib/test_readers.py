import bz2
import csv
import gzip
import io
import json
import lzma
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import instability as ins
from instability.data.corpora import file_lines, token_lines, write_tokens
from instability.data.sentences import read_labelled, read_task, task_sources
from instability.data.sources import Folders
from instability.data.text import read_text
from instability.data.tokens import tokenize
from instability.errors import InputError
from instability_sections.words.data.conll import conll_sources, parse_conll, read_conll
from instability_sections.words.data.corpus import corpus_lines, corpus_source
from places import TESTS
from vector_files import saved

CASES = TESTS / "cases"
ROWS = [(f'café {i}, "quoted"; fine', ["good", "bad", "so-so"][i % 3]) for i in range(30)]


def delimited(separator=",", header=("text", "label"), rows=ROWS):
    content = io.StringIO()
    csv.writer(content, delimiter=separator, lineterminator="\n").writerows([header, *rows])
    return content.getvalue()


SAVED_FORMS = {
    "clean": delimited().encode(),
    "semicolons": delimited(";").encode(),
    "tabs": delimited("\t").encode(),
    "pipes": delimited("|").encode(),
    "unquoted tabs": "".join(f"{a}\t{b}\n" for a, b in [("text", "label"), *ROWS]).encode(),
    "bom and crlf": delimited().replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": delimited().replace("\n", "\r").encode(),
    "cp1252": delimited().encode("cp1252"),
    "utf-16": delimited("\t").encode("utf-16"),
    "blank rows": delimited().replace("\n", "\n\n,\n").encode(),
    "title": ("sep=,\nReviews, by label\n\n" + delimited()).encode(),
    "header case": delimited(header=(" Sentence", "LABEL ")).encode(),
    "label case": delimited(
        rows=[(t, label.upper() if i % 2 else label) for i, (t, label) in enumerate(ROWS)]
    ).encode(),
    "more columns": delimited(
        header=("", "label", "text"), rows=[(i, b, a) for i, (a, b) in enumerate(ROWS)]
    ).encode(),
    "gzip": gzip.compress(delimited().encode()),
    "json lines": "\n\n".join(json.dumps({"Text": a, "label": b}) for a, b in ROWS).encode(),
    "json array": json.dumps([{"text": a, "label": b} for a, b in ROWS], indent=1).encode(),
    "parquet": pd.DataFrame(ROWS, columns=["text", "label"]).to_parquet(),
    "excel": saved(pd.DataFrame(ROWS, columns=["text", "label"]).to_excel, startrow=2),
    "fasttext, label last": "".join(f"{a} __label__{b}\n" for a, b in ROWS).encode(),
    "fasttext": "".join(f"__label__{b} {a}\n" for a, b in ROWS).encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_task_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "task").write_bytes(SAVED_FORMS[form])
    task = read_labelled(tmp_path / "task")
    assert [(text, task.classes[label]) for text, label in zip(task.texts, task.labels, strict=True)] == ROWS
    assert np.bincount(task.splits).tolist() == [24, 3, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "It is empty"),
        (delimited(header=("a", "b")).encode(), "no header row.*text_column"),
        (delimited(header=("text", "label", "Label")).encode(), "two columns are named"),
        (delimited().encode() + b"one, two,good\n", "line 32: 3 fields.*quotes"),
        (delimited().encode() + b"lonely\n", "line 32: 1 fields"),
        (delimited().encode() + b'"open,good\n', "line 32: a quotation mark"),
        (delimited().encode() + b"unlabelled,\n", "line 32: the label is empty"),
        (delimited(rows=[(text, "same") for text, _ in ROWS]).encode(), "at least two classes"),
        (delimited(rows=[(label, text) for text, label in ROWS]).encode(), "Is that the label column"),
        (delimited(rows=ROWS[:3]).encode(), "3 labelled rows"),
        (b'{"text": "a", "label": 1}\n{"text": "b"', "line 2: this is not valid JSON"),
        (b'{"text": "a", "label": [1, 2]}', "must be one value"),
        (b'{"text": "a", "label": NaN}', "the label is empty"),
        (delimited(rows=[("", label) for _, label in ROWS]).encode(), "has no text"),
        (delimited().encode() + "thé,good".encode("cp1252"), "line 32: .*changes its encoding"),
        (delimited().encode() + b"broken,#DIV/0!", "line 32: the label is '#DIV/0!'"),
        (b'{"text": "a", "label": 1}\n{"label": 0}', "record 2: the text is missing"),
        (b"PK\x03\x04rest", "spreadsheet"),
        (gzip.compress(delimited().encode())[:-20], "cut short"),
    ],
)
def test_a_bad_task_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "task").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / "task")


def test_given_splits_and_columns_are_kept(tmp_path):
    rows = [
        (text, [i % 2, f"{i % 2}.0", f"{i % 2:.2e}"][i % 3], "TEST" if i < 10 else "train")
        for i, (text, _) in enumerate(ROWS)
    ]
    (tmp_path / "task").write_text(delimited(header=("Satz", "Note", "split"), rows=rows))
    task = read_labelled(tmp_path / "task", text_column="satz", label_column="note")
    assert task.classes == ["0", "1"]
    assert (task.splits == 2).tolist() == [i < 10 for i in range(30)]
    assert np.sum(task.splits == 1) == 2


def test_a_stray_quote_in_a_tsv_swallows_no_rows(tmp_path):
    (tmp_path / "task").write_text("text\tlabel\n" + '"opens\ta\ncloses"\tb\n' * 6)
    assert read_labelled(tmp_path / "task").texts == ['"opens', 'closes"'] * 6


@pytest.mark.parametrize(
    ("path", "cause"),
    {
        "glue-hidden-labels/task.csv": "the test split has the label '-1', which no training row has",
        "label-comma-multi/task.txt": "line 2 has more than one label",
        "label-multi/task.txt": "line 5 has more than one label",
        "rare-class/task.csv": "the training split holds one class",
    }.items(),
)
def test_task_cases_are_refused(path, cause):
    with pytest.raises(InputError, match=cause):
        read_labelled(CASES / path, text_headers=("sentence", "id"))


def test_a_tab_may_follow_a_fasttext_label():
    task = read_labelled(CASES / "label-tab" / "task.txt")
    assert (task.classes, task.texts[0], np.sum(task.splits == 2)) == (["a", "b"], "vumo zemo fira", 6)


def test_compare_offers_only_its_own_options(tmp_path, monkeypatch):
    (tmp_path / "task").write_text(delimited(header=("a", "b")))
    monkeypatch.setenv("INSTABILITY_DATA", str(tmp_path))
    (tmp_path / "custrev.all").write_text("not the published file")
    pair = [CASES / "label-tab" / f"{side}.vec" for side in ("old", "new")]
    for task, ending in ((tmp_path / "task", "--label-column"), ("cr", "set INSTABILITY_DATA=DIR")):
        with pytest.raises(InputError, match=rf"{ending}\.$"):
            ins.compare(*pair, task=task)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("line", ["½,good", "😊 α", "字" * 30_000], ids=["short", "emoji", "long"])
def test_text_is_not_taken_for_another_encoding(tmp_path, line, encoding):
    (tmp_path / "text").write_bytes(("\ufeff" * (encoding != "utf-8") + f"{line}\r\nend").encode(encoding))
    assert read_text(tmp_path / "text") == f"{line}\nend"


def test_mr_legacy_bytes(case):
    path, expected = case("mr-legacy-bytes")
    assert [line.strip() for line in read_text(path).split("\n")[:-1]] == expected["sentences"]
    assert [text for _, text in file_lines(path)] == expected["sentences"]


def test_conll_docstart_and_iob1(case):
    path, expected = case("conll-docstart-iob1")
    assert parse_conll(read_text(path), "") == list(
        zip(expected["sentences"], expected["tags_bio"], strict=True)
    )


def test_conll_bioes_and_faults():
    assert parse_conll("a\tS-X\nb\tB-X\nc\tE-X\nd\tS-X", "")[0][1] == ["B-X", "B-X", "I-X", "B-X"]
    with pytest.raises(InputError, match="f, line 2: expected a word and then a tag"):
        parse_conll("a B-X\nb\n", "f")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("sst2", [6920, 872, 1821]),
        ("sst5", [8544, 1101, 2210]),
        ("mr", [8530, 1066, 1066]),
        ("subj", [8000, 1000, 1000]),
        ("mpqa", [8486, 1060, 1060]),
        ("cr", [3021, 377, 377]),
        ("trec", [4907, 545, 500]),
    ],
)
def test_the_benchmarks_have_their_sizes_and_mixed_splits(real_data, name, sizes):
    task = read_task(name, task_sources(name, "original", real_data), seed=0)
    assert np.bincount(task.splits).tolist() == sizes
    assert all(len(set(task.labels[task.splits == split])) == len(task.classes) for split in range(3))


def test_conll_2003_has_its_sizes(real_data):
    assert list(map(len, read_conll(conll_sources("conll", "original", real_data)))) == [14_041, 3250, 3453]


def test_the_wikipedia_snapshot_has_its_words(real_data):
    words = Counter()
    for page, line in corpus_lines(corpus_source(("wikipedia-2018",), real_data)):
        words[page] += len(line.split())
    assert max(map(int, words)) <= 13_000
    assert words.total() == pytest.approx(16_250_515, rel=1e-4)  # unescaping &nbsp; splits a few words


def test_tokens():
    assert tokenize("It isn’t Bob's café—हिन्दी!", True) == [
        "it",
        "is",
        "n't",
        "bob",
        "'s",
        "café",
        "—",
        "हिन्दी",
        "!",
    ]
    assert tokenize("It is n't", False) == ["It", "is", "n't"]


def test_a_folder_of_mixed_formats(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a").write_bytes(gzip.compress(b"one\r\n\r\n"))
    (tmp_path / "b").write_bytes(bz2.compress(b'<doc id="7" title="T">\ntwo &amp; more\n</doc>\n'))
    (tmp_path / "sub" / "c").write_bytes(lzma.compress(b'{"id": "8", "text": "three\\nfour"}\n'))
    (tmp_path / ".DS_Store").write_bytes(b"\0\0")
    lines = corpus_lines(corpus_source((str(tmp_path),), Folders(tmp_path / ".cache")))
    assert list(lines) == [("one", "one"), ("7", "two & more"), ("8", "three"), ("8", "four")]


@pytest.mark.parametrize(
    ("content", "way_out"),
    [('<mediawiki xmlns="x">\n', "wikiextractor"), ('[\n {\n  "text": "a"}]', "JSON Lines")],
)
def test_a_corpus_that_is_not_read_names_the_way_out(tmp_path, content, way_out):
    (tmp_path / "dump").write_text(content)
    with pytest.raises(InputError, match=way_out):
        list(file_lines(tmp_path / "dump"))


def test_shares_nest(tmp_path):
    lines = [(str(i), f"w{i}") for i in range(2000)]
    half, most = (
        set(write_tokens(iter(lines), tmp_path / "out", (0, share), 0, True)) for share in (0.5, 0.95)
    )
    assert half < most
    assert (len(half), len(most)) == pytest.approx((1000, 1900), abs=60)


def test_a_one_line_corpus_streams_and_loses_no_token(tmp_path):
    def peak_memory(repeats):
        (tmp_path / "in").write_text("otter heron moss " * repeats)
        tracemalloc.start()
        counts = write_tokens(file_lines(tmp_path / "in"), tmp_path / "out", (0, 1), 0, True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert counts == dict.fromkeys(["otter", "heron", "moss"], repeats)
        return peak

    assert peak_memory(150_000) < 1.5 * peak_memory(15_000)
    assert max(map(len, token_lines(tmp_path / "out"))) < 10_000


@pytest.mark.parametrize(
    ("encoding", "line"),
    {
        "gbk": "这家酒店的房间很干净，服务也很好，下次还会再来。",
        "shift_jis": "このホテルの部屋はとてもきれいで、また泊まりたいです。",
        "euc_kr": "이 호텔의 방은 아주 깨끗하고 서비스도 좋았습니다.",
        "cp1251": "Номер в этой гостинице очень чистый, и мы приедем снова.",
        "cp1252": "a naïve plot",
    }.items(),
)
def test_legacy_encodings_are_decoded(file, encoding, line):
    content = "plain words\n" * 20_000 + f"{line}\n" * 3
    assert read_text(file(content.encode(encoding))) == content
    assert list(file_lines(file(content.encode(encoding))))[-1] == (line, line)
