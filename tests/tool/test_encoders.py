"""The encoders here are tiny, with random weights."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import CrossEncoder, SentenceTransformer, SparseEncoder
from sentence_transformers.sentence_transformer.modules import Pooling, Router, Transformer
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertModel,
    BertTokenizer,
    GPT2Config,
    GPT2Model,
)

import instability as ins
from instability.models.encoder import Encoder
from instability_tool.encoding import CachedEncoder

WORDS = ["otter", "moss", "reed", "heron", "salt", "marsh", "ask", "tell"]
TEXTS = [" ".join(row) for row in np.random.default_rng(0).choice(WORDS[:6], (40, 5))]


def save_encoder(folder, seed):
    torch.manual_seed(seed)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    BertTokenizer({piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=700, **sizes)).save_pretrained(
        folder
    )
    return folder


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    monkeypatch.setenv("INSTABILITY_CACHE", str(tmp_path / "cache"))
    return save_encoder(tmp_path / "encoder", 0)


def save_in_layout(encoder, layout):
    saved = encoder.with_name("laid-out")
    first = Transformer(str(encoder))
    first.save_in_root = False
    if layout == "Router":
        first = Router.for_query_document([first], [Transformer(str(save_encoder(saved.with_name("b"), 1)))])
    SentenceTransformer(modules=[first, Pooling(8)]).save(str(saved), create_model_card=False)
    return saved


def assert_as_the_library(folder, cached):
    model = SentenceTransformer(str(folder))
    for role, encode in {
        "query": model.encode_query,
        "document": model.encode_document,
        None: model.encode,
    }.items():
        np.testing.assert_allclose(cached.encode(TEXTS, role, None), encode(TEXTS), atol=1e-5)


@pytest.fixture
def seen(monkeypatch):
    """The texts that have been encoded."""
    texts, encode = [], Encoder.encode

    def watched(self, given, role=None, prompt=None):
        texts.extend(text for text in given if text != "text")  # that one only asks for the prompt
        return encode(self, given, role, prompt)

    monkeypatch.setattr(Encoder, "encode", watched)
    return texts


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def test_a_text_is_read_as_far_as_the_model_allows(encoder):
    start = "moss " * 600
    vectors = ins.load(encoder, texts=[start + "otter", start + "heron", start * 2, start * 3]).vectors
    assert np.abs(vectors[0] - vectors[1]).max() > 1e-4
    np.testing.assert_allclose(vectors[2], vectors[3], atol=1e-6)


@pytest.mark.parametrize(
    ("prompts", "default", "expected"),
    [
        ({"query": "ask ", "document": "tell "}, None, {"query": "ask ", "document": "tell ", "text": ""}),
        ({"query": "ask ", "usual": "tell "}, "usual", {"query": "ask ", "document": "", "text": "tell "}),
        ({"passage": "tell "}, None, {"query": "", "document": "", "text": ""}),
    ],
)
def test_the_prompts_are_the_librarys_own_unless_others_are_given(encoder, prompts, default, expected):
    saved = encoder.with_name("prompted")
    SentenceTransformer(str(encoder), prompts=prompts, default_prompt_name=default).save(
        str(saved), create_model_card=False
    )
    for cached in (CachedEncoder(saved), CachedEncoder(saved)):
        assert_as_the_library(saved, cached)
        assert cached.prompts == expected
    for prompt in ("", "salt "):
        found = CachedEncoder(saved).encode(["reed"], "query", prompt)
        np.testing.assert_allclose(found, Encoder(encoder).encode([f"{prompt}reed"]), atol=1e-6)


@pytest.mark.parametrize("layout", ["0_Transformer", "Router"])
def test_weights_in_folders_of_their_own_load_and_are_checked(encoder, layout):
    saved = save_in_layout(encoder, layout)
    assert_as_the_library(saved, CachedEncoder(saved))
    file = next(saved.glob("*Transformer/model.safetensors"))
    save_file({key: w.clone() for key, w in load_file(file).items() if "intermediate" not in key}, file)
    with pytest.raises(ins.InputError, match="it lacks 2 of its weights"):
        ins.load(saved, texts=["reed"])


@pytest.mark.parametrize("kind", ["sparse", "cross", "older cross"])
def test_an_encoder_that_is_not_dense_is_refused(encoder, kind):
    saved = encoder.with_name("other")
    if kind == "sparse":
        SparseEncoder(str(encoder)).save(str(saved), create_model_card=False)
    elif kind == "cross":
        CrossEncoder(str(encoder), num_labels=2).save(str(saved), create_model_card=False)
    else:
        shutil.copytree(encoder, saved)
        BertForSequenceClassification.from_pretrained(encoder, num_labels=1).save_pretrained(saved)
    for load in (Encoder, CachedEncoder):
        with pytest.raises(ins.InputError, match=f"is a {kind.split()[-1]}.encoder"):
            load(saved)


@pytest.fixture
def hub(tmp_path):
    """`hub(folder)` serves that model on loopback, and gives the environment in which it is `owner/model`."""
    commit, files = "c" * 40, {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            if "/tree/" in path:
                listed = ({"type": "file", "path": n, "size": len(x), "oid": "0"} for n, x in files.items())
                body = json.dumps(list(listed)).encode()
            elif path.startswith("/api/"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "owner/model", "sha": commit, "siblings": siblings}).encode()
            else:
                body = files[path.split("/", 5)[5]]
            self.send_response(200)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_GET

    def serve(folder):
        files.update({str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()})
        address = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        return others | address | {"HF_HOME": str(tmp_path / "hub")}

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield serve
        server.shutdown()


def test_all_of_a_hub_models_files_are_fetched_but_no_copy_for_another_runtime(encoder, hub):
    saved = save_in_layout(encoder, "Router")
    for name in ("bpe.codes", "chat_template.jinja", "2_Dense/pytorch_model.bin"):
        (saved / name).parent.mkdir(exist_ok=True)
        (saved / name).write_text(name)
    wanted = {path.relative_to(saved) for path in saved.rglob("*") if path.is_file()}
    for name in ("pytorch_model.bin", "model.onnx", "tf_model.h5", "own.py"):
        (saved / name).write_text(name)
    script = "from instability.data.models import HubModel; print(*HubModel('owner/model').fetch())"
    fetched = Path(subprocess.check_output([sys.executable, "-c", script], env=hub(saved), text=True).strip())
    assert {path.relative_to(fetched) for path in fetched.rglob("*") if path.is_file()} == wanted
    assert_as_the_library(saved, CachedEncoder(fetched))


@pytest.mark.parametrize("name", [None, "cosine", "dot", "euclidean"])
def test_the_similarity_is_the_models_own(encoder, tmp_path, name):
    saved = str(tmp_path / "saved")
    SentenceTransformer(str(encoder), similarity_fn_name=name).save(saved, create_model_card=False)
    assert CachedEncoder(saved).similarity == SentenceTransformer(saved).similarity_fn_name
    assert CachedEncoder(encoder).similarity == "cosine"


def test_missing_weights_or_vocabulary_are_refused(encoder):
    def keep(wanted):
        weights = {
            name: w.clone() for name, w in load_file(encoder / "model.safetensors").items() if wanted(name)
        }
        save_file(weights, encoder / "model.safetensors", {"format": "pt"})

    keep(lambda name: "pooler" not in name)
    assert ins.load(encoder, texts=["reed"]).vectors.shape == (1, 8)
    wordless = shutil.copytree(
        encoder, encoder.with_name("wordless"), ignore=shutil.ignore_patterns("tok*", "voc*")
    )
    keep(lambda name: "intermediate" not in name)
    for folder, cause in {encoder: "it lacks 2 of its weights", wordless: "vocabulary is missing"}.items():
        with pytest.raises(ins.InputError, match=cause):
            ins.load(folder, texts=["reed"])


@pytest.mark.parametrize("named_in", ["config.json", "modules.json"])
def test_a_models_own_code_is_never_run(encoder, tmp_path, named_in):
    (encoder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Own: ...\n")
    if named_in == "config.json":
        own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}}
        edit(encoder / named_in, lambda config: config | own)
    else:
        (encoder / named_in).write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]))
    with pytest.raises(ins.InputError, match="code of its own"):
        ins.load(encoder, texts=["reed"])
    assert not (tmp_path / "ran").exists()


def test_only_new_texts_prompts_or_weights_are_encoded(encoder, seen):
    first = ins.load(encoder, texts={"a": "reed", "b": "reed"})
    second = ins.load(encoder, texts=["moss", "reed"])
    assert (seen, first.words) == (["reed", "moss"], ["a", "b"])
    np.testing.assert_array_equal(first.vectors, second.vectors[[1, 1]])
    ins.load(encoder, texts=["reed"], prompt="ask ")
    ins.load(save_encoder(encoder, 1), texts=["reed"])
    assert seen[2:] == ["reed", "reed"]


def test_a_second_run_loads_no_model(encoder, monkeypatch):
    first = ins.load(encoder, texts=TEXTS)
    monkeypatch.delattr(Encoder, "__init__")
    np.testing.assert_array_equal(ins.load(encoder, texts=TEXTS).vectors, first.vectors)


@pytest.mark.parametrize("change", ["renamed", "behind a link"])
def test_a_changed_model_is_not_served_its_old_vectors(encoder, tmp_path, change):
    saved = save_in_layout(encoder, "0_Transformer")
    pooling = (saved / "1_Pooling").rename(tmp_path / "pooling")
    (saved / "1_Pooling").symlink_to(pooling)
    (saved / "itself").symlink_to(saved)
    weights = saved / "0_Transformer" / "model.safetensors"
    shutil.copy(save_encoder(tmp_path / "other", 1) / weights.name, f"{weights}.next")
    before = ins.load(saved, texts=TEXTS).vectors
    if change == "renamed":  # the contents, in the order of their names, stay as they were
        weights.rename(weights.with_name("model.old"))
        Path(f"{weights}.next").rename(weights)
    else:
        edit(pooling / "config.json", lambda config: config | {"pooling_mode": "cls"})
    after = ins.load(saved, texts=TEXTS).vectors
    assert np.abs(after - before).max() > 0.01
    np.testing.assert_allclose(after, SentenceTransformer(str(saved)).encode(TEXTS), atol=1e-5)


def test_a_model_that_changes_during_a_run_is_refused(encoder):
    cached = CachedEncoder(encoder)
    save_encoder(encoder, 1)
    with pytest.raises(ins.InputError, match="changed during the run"):
        cached.encode(TEXTS, None, None)


def test_a_damaged_cache_serves_nothing_wrong_and_recovers(encoder, tmp_path, seen):
    cached, random = CachedEncoder(encoder), np.random.default_rng(0)
    right = cached.encode(TEXTS, None, "")
    (path,) = (tmp_path / "cache").rglob("*.sqlite")
    whole = path.read_bytes()
    damaged = [
        b"damaged" * 100,
        whole[: len(whole) // 2],
        whole.replace(right[0].tobytes(), right[1].tobytes()),
    ]
    for place in [*range(16, 28), *random.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 60)]:
        damaged.append(whole[:place] + bytes([whole[place] ^ 0x44]) + whole[place + 1 :])
    for content in damaged:
        path.write_bytes(content)
        for _ in range(3):  # damage may show only as the second run's entries are written
            seen.clear()
            np.testing.assert_allclose(cached.encode(TEXTS, None, ""), right, atol=1e-5)
        assert not seen


@pytest.mark.parametrize("fault", [None, "other weights", "damaged entries", "damaged file"])
def test_a_cache_of_version_1_is_taken_over_as_far_as_it_is_right(encoder, tmp_path, seen, fault):
    texts = [" ".join(words) for words in product(WORDS, repeat=3)]
    right = Encoder(encoder).encode(texts)
    stored = [vector.tobytes() for vector in right]
    if fault == "other weights":
        stored[300:340] = map(bytes, Encoder(save_encoder(tmp_path / "other", 1)).encode(texts[300:340]))
    if fault == "damaged entries":
        stored[1:5] = [stored[1][:-3], bytes(32), b"\xff" * 32, (4 * right[4]).tobytes()]
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(encoder.iterdir())]
    name = hashlib.sha256("\n".join(hashes).encode()).hexdigest()
    path = tmp_path / "cache" / "encoded-v1" / f"{name}.sqlite"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as cache, cache:
        cache.execute("CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB)")
        keys = (hashlib.sha256(json.dumps([None, None, text]).encode()).digest() for text in texts)
        cache.executemany("INSERT INTO vectors VALUES (?, ?)", zip(keys, stored, strict=True))
    if fault == "damaged file":
        path.write_bytes(b"damaged" * 100)
    before = path.read_bytes()
    seen.clear()
    for _ in range(2):
        np.testing.assert_allclose(ins.load(encoder, texts=texts).vectors, right, atol=1e-5)
    assert len(seen) < 100 if fault in (None, "damaged entries") else len(seen) == len(texts)
    assert path.read_bytes() == before


def test_a_beir_folder_and_saved_vectors_give_one_report(encoder, tmp_path):
    new, beir, saved = save_encoder(tmp_path / "new", 1), tmp_path / "beir", tmp_path / "saved"
    (beir / "qrels").mkdir(parents=True)
    for name, texts in {"corpus": [*TEXTS, TEXTS[0]], "queries": [text[:16] for text in TEXTS]}.items():
        lines = (
            json.dumps({"_id": f"{name[0]}{row}", "text": text}) + "\n" for row, text in enumerate(texts)
        )
        (beir / f"{name}.jsonl").write_text("".join(lines))
    judged = "".join(f"q{row}\tc{row}\t1\n" for row in range(30))
    (beir / "qrels" / "test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{judged}")
    prompts = {"new_query_prompt": "ask ", "new_document_prompt": "tell "}
    report = ins.compare(encoder, new, queries=beir, write_vectors=saved, **prompts)
    assert (report["old"]["words"], report["queries"]) == (41, {"count": 30, "judged": 30})
    for file, model, text in [("new", new, f"tell {TEXTS[0]}"), ("old", encoder, TEXTS[0])]:
        np.testing.assert_allclose(
            ins.load(saved / f"{file}.npz").vectors[0], Encoder(model).encode([text])[0], atol=1e-6
        )
    np.testing.assert_allclose(
        ins.load(saved / "new-queries.npz").vectors[0],
        Encoder(new).encode([f"ask {TEXTS[0][:16]}"])[0],
        atol=1e-6,
    )
    for side, queries, options in [(saved / "new.npz", saved / "new-queries.npz", {}), (new, beir, prompts)]:
        queries = [saved / "old-queries.npz", queries]
        again = ins.compare(
            saved / "old.npz", side, queries=queries, qrels=beir / "qrels" / "test.tsv", **options
        )
        assert all(again["search"][case]["ndcg"] == found["ndcg"] for case, found in report["search"].items())


def test_the_reports_give_the_prompts_that_were_used(encoder, tmp_path):
    new = tmp_path / "new"
    SentenceTransformer(str(encoder), prompts={"query": "ask "}).save(str(new), create_model_card=False)
    given = {"texts": TEXTS, "queries": WORDS, "old_document_prompt": "tell "}
    for report in (ins.compare(encoder, new, **given), ins.choose([(encoder, new)], 16, **given)):
        used = [each["prompts"] for each in report["encoders"]]
        assert used == [{"query": "", "document": "tell "}, {"query": "ask ", "document": ""}]
        assert re.search(r'Query +Document\n +old.* none +"tell "\n +new.* "ask " +none', str(report))


def test_saved_vectors_leave_out_a_tasks_texts_unless_there_are_no_others(encoder, tmp_path):
    new, task = save_encoder(tmp_path / "new", 1), tmp_path / "task.csv"
    examples = [" ".join(words) for words in product(WORDS[:4], repeat=3)]
    task.write_text("text,label\n" + "".join(f"{text},{'moss' in text}\n" for text in examples))
    documents = {f"d{row}": text for row, text in enumerate(TEXTS)}
    queries, qrels = dict(zip("abcdefgh", examples, strict=False)), {key: {"d0": 1} for key in "abcdefgh"}
    report = ins.compare(
        encoder, new, texts=documents, queries=queries, qrels=qrels, task=task, write_vectors=tmp_path
    )
    files = [tmp_path / f"{name}.npz" for name in ("old", "new", "old-queries", "new-queries")]
    assert ins.load(files[0]).words == list(documents)
    again = ins.compare(*files[:2], queries=files[2:], qrels=qrels)
    for case in ("old", "new", "mixed"):
        assert again["search"][case]["ndcg"] == report["search"][case]["ndcg"]
    ins.compare(encoder, new, task=task, write_vectors=tmp_path)
    assert sorted(ins.load(files[0]).words) == sorted(examples)


def test_the_chapter_gives_each_encoder_its_own_prompts(tiny_study, encoder, tmp_path):
    encoders = [str(encoder), str(save_encoder(tmp_path / "new", 1))]
    study = tiny_study(search_encoders=encoders, search_query_prompts="'', 'ask '")
    arguments = study.plan("search")[0].job.arguments
    assert [arguments[age].arguments["query_prompt"] for age in ("old", "new")] == [None, "ask "]
    with pytest.raises(ins.InputError, match="one prompt for each"):
        tiny_study(search_encoders=encoders, search_document_prompts=["tell "])


def test_a_decoder_with_no_padding_token_gives_its_mean_token(encoder):
    folder = encoder.with_name("decoder")
    model = GPT2Model(GPT2Config(vocab_size=13, n_embd=8, n_layer=1, n_head=1)).eval()
    model.save_pretrained(folder)
    edit(folder / "config.json", lambda config: config | {"architectures": ["GPT2LMHeadModel"]})
    tokenizer = BertTokenizer.from_pretrained(
        encoder, pad_token=None, eos_token="[SEP]", model_input_names=["input_ids", "attention_mask"]
    )
    tokenizer.save_pretrained(folder)
    texts = ["reed", "otter moss heron"]
    with torch.no_grad():
        expected = [
            model(torch.tensor([tokenizer(text)["input_ids"]]))[0][0].mean(0).numpy() for text in texts
        ]
    np.testing.assert_allclose(Encoder(folder).encode(texts), expected, atol=1e-5)
