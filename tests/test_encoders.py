"""The encoders here are tiny, with random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel, BertTokenizer, GPT2Config, GPT2Model

import instability as ins
from instability.models.encoder import Encoder
from instability.practice.encoding import CachedEncoder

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


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def test_a_text_is_read_as_far_as_the_model_allows(encoder):
    start = "moss " * 600
    vectors = ins.load(encoder, texts=[start + "otter", start + "heron", start * 2, start * 3]).vectors
    assert np.abs(vectors[0] - vectors[1]).max() > 1e-4
    np.testing.assert_allclose(vectors[2], vectors[3], atol=1e-6)


def test_a_models_own_prompts_apply_unless_others_are_given(encoder, tmp_path):
    prompts = {"prompts": {"query": "ask ", "usual": "tell "}, "default_prompt_name": "usual"}
    SentenceTransformer(str(encoder), **prompts).save(str(tmp_path / "prompted"), create_model_card=False)
    asked, told, bare = Encoder(encoder).encode(["ask reed", "tell reed", "reed"])
    model = Encoder(tmp_path / "prompted")
    found = [model.encode(["reed"], *how)[0] for how in [("query",), ("document",), (), ("query", "")]]
    np.testing.assert_allclose(found, [asked, told, told, bare], atol=1e-6)
    np.testing.assert_allclose(ins.load(encoder, texts=["reed"], prompt="ask ").vectors[0], asked, atol=1e-6)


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


def test_only_new_texts_prompts_or_weights_are_encoded(encoder, tmp_path, monkeypatch):
    seen, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, texts, *how: seen.extend(texts) or encode(self, texts, *how)
    )
    first = ins.load(encoder, texts={"a": "reed", "b": "reed"})
    second = ins.load(encoder, texts=["moss", "reed"])
    assert (seen, first.words) == (["reed", "moss"], ["a", "b"])
    np.testing.assert_array_equal(first.vectors, second.vectors[[1, 1]])
    ins.load(encoder, texts=["reed"], prompt="ask ")
    ins.load(save_encoder(encoder, 1), texts=["reed"])
    assert seen[2:] == ["reed", "reed"]
    for path in (tmp_path / "cache").rglob("*.sqlite"):
        path.write_bytes(b"damaged" * 100)
    assert ins.load(encoder, texts=["reed"]).words == ["reed"]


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
