"""Texts, judgements and exclusions as people save them. They are all synthetic."""

import gzip
import json

import pandas as pd
import pytest

import instability as ins
from instability_tool.readers.search_files import read_beir, read_pairs, read_qrels, read_texts_by_id
from vector_files import saved

QRELS = {"q1": {"d1": 2, "07": 0}, "q2": {"d1": 1}}
JUDGED = pd.DataFrame(
    [(q, d, g) for q in QRELS for d, g in QRELS[q].items()], columns=["qid", "docno", "rel"]
)
TEXTS = {"01": "Reed beds, wet", "2": "body", "3": "Reed beds, wet"}
DOCUMENTS = pd.DataFrame(TEXTS.items(), columns=["docno", "text"])

JUDGEMENT_FORMS = {
    "trec": "q1 0 d1 2\nq1 0 07 0\n\nq2  Q0  d1  1\n",
    "trec with tabs": "q1\t0\td1\t2\nq1\t0\t07\t0\nq2\t0\td1\t1",
    "trec with rounds": "q1 0.5 d1 2\nq1 1 07 0\nq2 4.5 d1 1\n",
    "beir": "\ufeffquery-id\tcorpus-id\tscore\r\nq1\td1\t2\r\nq1\t07\t0\r\nq2\td1\t1\r\n",
    "a separator at the end": "q1,d1,2,\nq1,07,0,\nq2,d1,1,\n",
    "floats": "q1\td1\t2E+00\nq1\t07\t0.0\nq2\td1\t1.0\n",
    "another order": "score,doc_id,query_id\n2,d1,q1\n0,07,q1\n1,d1,q2\n",
    "another header": "Frage;Treffer;Note\nq1;d1;2,0\nq1;07;0,0\nq2;d1;1,0\n",
    "ratings with times": "q1\td1\t2\t978300760\nq1\t07\t0\t978302109\nq2\td1\t1\t978301968\n",
    "an index": JUDGED.to_csv(),
    "json": json.dumps(QRELS, indent=1),
    "json lines": JUDGED.to_json(orient="records", lines=True),
    "json by column": JUDGED.to_json(),
    "parquet": JUDGED.to_parquet(),
    "excel": saved(JUDGED.to_excel, index=False),
    "gzip": gzip.compress(JUDGED.to_csv(index=False).encode("utf-16")),
}


@pytest.mark.parametrize("form", JUDGEMENT_FORMS)
def test_judgements_and_exclusions_read_the_same_however_they_were_saved(file, form):
    assert read_qrels(file(JUDGEMENT_FORMS[form])) == QRELS
    assert read_pairs(file(JUDGEMENT_FORMS[form])) == [("q1", "d1"), ("q1", "07"), ("q2", "d1")]


def test_judgements_in_memory_and_plain_pairs(file):
    assert read_qrels(QRELS) == read_qrels(JUDGED) == read_qrels(JUDGED.to_numpy().tolist()) == QRELS
    for pairs in (file("1,7\n1,8\n"), {1: [7, 8]}, [(1, 7), (1, 8)], file('{"1": [7, 8]}', "json")):
        assert read_qrels(pairs) == {"1": {"7": 1, "8": 1}}


@pytest.mark.parametrize(
    ("cause", "content"),
    {
        "line 2: 6 fields, expected 4": "q1 0 d1 1\nq1 Q0 d1 1 0.9 run\nq2 0 d1 1\n",
        "no header row": "q1 Q0 d1 1 0.9 run\nq1 Q0 d2 2 0.8 run\n",
        "search results": "qid,docno,rank,score\nq1,d1,1,0.9\n",
        "a grade column": "u1,i1,4,17\nu2,i2,5,30\n",
        "must be a time or an id": "u1,i1,978300760\nu2,i2,978302109\n",
        "'1,000', not a plain number": "q1;d1;1,000\nq2;d1;2\n",
        "second grade": "q1 0 d1 1\nq1 0 d1 2\n",
        "line 3: the document is empty": "query-id,corpus-id,score\nq1,d1,1\nTotal,,1\n",
        "the row 'Total'": "q1,7,1\nq2,8,1\nTotal,15,2\n",
        "no document to be relevant": "q1 0 d1 0\n",
    }.items(),
)
def test_bad_judgements_are_refused(file, cause, content):
    with pytest.raises(ins.InputError, match=cause):
        read_qrels(file(content))


TEXT_FORMS = {
    "csv": DOCUMENTS.to_csv(index=False),
    "an index": DOCUMENTS.to_csv(),
    "ids last": DOCUMENTS[["text", "docno"]].to_csv(index=False, sep=";"),
    "ids of another name": DOCUMENTS.rename(columns={"docno": "article"}).to_csv(index=False),
    "no header": DOCUMENTS.to_csv(index=False, header=False, sep="\t"),
    "titles": '{"_id": "01", "title": "Reed", "text": "beds, wet", "metadata": {}}\n'
    '{"_id": 2, "title": "", "text": "body"}\n{"_id": 3, "text": "Reed beds, wet"}\n',
    "json": json.dumps(TEXTS),
    "json by column": DOCUMENTS.to_json(),
    "parquet": DOCUMENTS.set_index("docno").to_parquet(),
    "excel": saved(DOCUMENTS.to_excel, index=False),
    "trec": "".join(
        f"<top>\n<num> Number: {n}\n<title> {t}\n<desc> More\n</top>\n" for n, t in TEXTS.items()
    ),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_texts_keep_their_ids_however_they_were_saved(file, form):
    assert read_texts_by_id(file(TEXT_FORMS[form]), "texts") == TEXTS


@pytest.mark.parametrize(
    "lines",
    [
        ["otters, herons and moss", "reeds, wet", "a third"],
        ["what is a reed", "question", "body", "where, and when"],
        ['"quoted" words', "1, 2, 3 go", "<b>bold"],
    ],
)
def test_plain_lines_are_their_own_ids(file, lines):
    assert read_texts_by_id(file("\n".join(lines), "texts.txt"), "texts") == {line: line for line in lines}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no text"),
        ("id,text\n", "holds no text"),
        ("id,text\nd1,\nd2,\n", "holds no text"),
        ("id,text\nd1,a\nd1,b\n", "two different texts"),
        ("d1,otter\nd2,heron\n", "no header row with a text column"),
        ("d1\turl\totter\nd2\turl\theron\n", "no header row with a text column"),
        ("id\n101\n102\n", "no header row with a text column"),
        ('// exported\n{"id": 1, "text": "otter"}\n', "line 1: this is not valid JSON"),
        ("<docs>\n<doc>otter</doc>\n</docs>\n", "markup"),
    ],
)
def test_bad_texts_are_refused(file, content, cause):
    with pytest.raises(ins.InputError, match=cause):
        read_texts_by_id(file(content, "texts.csv"), "texts")


def test_a_whole_id_saved_as_a_float_is_one_id_everywhere(file):
    assert ins.load(file("id,x,y\n101.0,0.5,1.5\n7.0,1.5,0.5\n")).words == ["101", "7"]
    assert list(read_texts_by_id(file("id,text\n101.0,otter\n７,heron\n"), "texts")) == ["101", "7"]
    assert read_qrels(file("1.0\t101.0\t1.0\n2.0\t7.0\t1.0\n")) == {"1": {"101": 1}, "2": {"7": 1}}
    assert list(read_texts_by_id(file("id,text\n1.0,otter\n1.1,heron\n"), "texts")) == ["1.0", "1.1"]


def test_a_folder_of_several_splits_and_no_test_asks_for_one(tmp_path, file):
    (tmp_path / "qrels").mkdir()
    file("d1\totter\n", "corpus.tsv"), file("q1\theron\nq2\tmoss\n", "queries.tsv")
    file("q1\td1\t1\n", "qrels/train.tsv"), file("q2\td1\t1\n", "qrels/dev.tsv")
    with pytest.raises(ins.InputError, match=r"'dev.tsv', 'train.tsv'. Give --qrels"):
        read_beir(tmp_path)
    assert read_beir(tmp_path, tmp_path / "qrels" / "dev.tsv").queries == {"q2": "moss"}
