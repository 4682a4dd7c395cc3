import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

import synthetic
from instability.errors import InputError
from instability.table import select
from instability_sections.bert.claims import settling_fault
from instability_sections.bert.models import network as bert
from instability_sections.bert.models.published import cut_bert, published_pieces
from instability_sections.bert.models.wordpiece import CLS, MASK, SEP, learn_pieces, piece_encoder
from instability_sections.bert.protocol.pretrained import BertJobs, _frozen

LINES = synthetic.corpus_text(200).splitlines()
COUNTS = Counter(" ".join(LINES).split())


def test_wordpieces_repeat_and_cover_the_text():
    pieces = learn_pieces(LINES, COUNTS, 150)
    assert all(learn_pieces(LINES, COUNTS, 150) == pieces for _ in range(3))
    spelt = [pieces[i] for i in piece_encoder(pieces)(["a79", "?"])]
    assert (len(pieces), "".join(spelt).replace("##", "")) == (150, "a79[UNK]")


def test_masking_hides_the_share_and_remembers_the_answers():
    inputs, positions, answers = bert.Masking(200, 22, 0.15, 1000).draw(
        np.arange(5, 1000), np.random.default_rng(0)
    )
    assert (set(inputs[:, 0]), set(inputs[:, -1]), len(set(positions))) == ({CLS}, {SEP}, 600)
    assert np.mean(inputs.flat[positions] == MASK) == pytest.approx(0.8, abs=0.05)
    inputs.flat[positions] = answers
    assert (np.diff(inputs[:, 1:-1]) == 1).all()


def test_pretraining_learns_and_resumes_from_a_checkpoint(tmp_path, monkeypatch):
    ids, real_loss, calls = np.repeat(np.tile(np.arange(5, 9), 10), 50), bert.masked_loss, []

    def train(stop_after=None, **saving):
        def counted(*arguments):
            calls.append(1)
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            return real_loss(*arguments)

        calls.clear()
        monkeypatch.setattr(bert, "masked_loss", counted)
        model, masking = bert.new_bert(50, 8, 3, 8, 0.1, 0, "cpu"), bert.Masking(32, 8, 0.15, 50)
        bert.start_from_frequencies(model, ids, masking, "cpu")
        return bert.pretrain(model, ids, masking, 30, 0.03, 0, "cpu", **saving)

    curve, held_out = train()
    steps = len(calls)
    assert held_out < 0.8 * np.log(4)  # what frequencies alone give
    saving = {"checkpoint": tmp_path / "state", "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        train(stop_after=21, **saving)
    assert train(**saving) == (curve, held_out)
    assert len(calls) == steps - 20


def test_local_attention_falls_off_with_distance_and_skips_padding():
    network = bert.new_bert(50, 8, 1, 8, 0, 0, "cpu", "local").bert
    network.set_attn_implementation("eager")
    attention = network.encoder.layer[0].attention.self
    ids, seen = torch.tensor([[2, 17, 31, 3, 0]]), []
    attention.register_forward_hook(lambda module, inputs, outputs: seen.append(outputs[1]))
    with torch.no_grad():
        attention.query.weight.zero_()  # so that distance alone sets the scores
        network(input_ids=ids, attention_mask=ids > 0)
    expected = np.exp(-np.outer([1, 1 / 2, 1 / 4, 1 / 8], [1, 0, 1, 2, np.inf]))
    assert seen[0][0, :, 1].numpy() == pytest.approx(expected / expected.sum(1, keepdims=True), abs=1e-6)


def test_a_stored_network_keeps_its_kind_of_attention(tiny_study):
    study = tiny_study(bert_attention="local")
    jobs = BertJobs(study.params)
    stored, ids = study.result(jobs.untrained(16, 0)), torch.tensor([[2, 17, 31, 3]])
    fresh = bert.new_bert(**stored["shape"] | {"attention": "local"}, seed=0, device="cpu").bert
    assert torch.equal(_frozen(stored, "cpu")(input_ids=ids)[0], fresh(input_ids=ids)[0])


def test_the_same_text_and_seed_give_exactly_zero_disagreement(tiny, tiny_study, tmp_path):
    (tmp_path / "copy.gz").write_bytes(gzip.compress((tiny.parent / "corpus.txt").read_bytes()))
    study = tiny_study(old_corpus=str(tmp_path / "copy.gz"), bert_dropout=0.1)
    table = study.table("bert")
    assert select(table, metric="disagreement")["value"].tolist() == [0] * 4
    old, new = (study.result(job) for job in BertJobs(study.params).pair(16, 0).values())
    assert old.folder != new.folder
    assert old.manifest["files"] == new.manifest["files"]  # the checksum of every weight
    assert set(table["variant"]) == {"base", "untrained", "majority"}


def test_swapping_encoders_from_local_folders(tiny_study, tmp_path):
    from transformers import BertTokenizer

    pieces = learn_pieces(LINES, COUNTS, 400)
    for seed, width in enumerate((32, 48)):
        torch.manual_seed(seed)
        bert.new_bert(len(pieces), width, 1, 32, 0, seed, "cpu").bert.save_pretrained(tmp_path / str(seed))
        BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(
            tmp_path / str(seed)
        )
    table = tiny_study(bert_swap=[str(tmp_path / "0"), str(tmp_path / "1")]).table("swap")
    changes = select(table, metric="disagreement")
    assert (set(changes["variant"]), set(changes["bits"]), set(changes["dim"])) == (
        {"swap", "swap_aligned"},
        {1, 32},
        {32},
    )
    assert changes["value"].min() > 0


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A synthetic stand-in for a published BERT, whose special pieces are not the first."""
    from transformers import BertTokenizer

    folder, pieces = tmp_path_factory.mktemp("published"), [*learn_pieces(LINES, COUNTS, 400), "'", "e"][::-1]
    network = bert.new_bert(len(pieces), 32, 2, 32, 0, 0, "cpu", heads=4)
    torch.nn.init.normal_(network.cls.predictions.bias)
    network.save_pretrained(folder)
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    return folder


def test_a_bert_that_is_cut_to_its_own_size_reads_and_predicts_as_published(published):
    from transformers import AutoTokenizer, BertForMaskedLM

    tokenizer, (pieces, uncased) = AutoTokenizer.from_pretrained(published), published_pieces(published)
    text = "A79 É b1'a2"
    ours, theirs = [CLS, *piece_encoder(pieces, uncased)(text.split()), SEP], tokenizer(text)["input_ids"]
    assert [pieces[i] for i in ours] == tokenizer.convert_ids_to_tokens(theirs) and "e" in tokenizer.tokenize(
        text
    )
    found = cut_bert(published, 32, 2, 16, 0, "cpu")[0].eval()(torch.tensor([ours])).logits
    expected = BertForMaskedLM.from_pretrained(published)(torch.tensor([theirs])).logits
    torch.testing.assert_close(found, expected[..., tokenizer.convert_tokens_to_ids(pieces)])


def test_a_narrow_cut_keeps_the_first_heads_whole(published):
    (whole, _), (narrow, shape) = (cut_bert(published, width, 1, 16, 0, "cpu") for width in (32, 16))
    queries = [m.bert.encoder.layer[0].attention.self.query.weight for m in (whole, narrow)]
    assert shape["heads"] == 2 and torch.equal(queries[0][:16, :16], queries[1])


@pytest.mark.parametrize(
    ("width", "layers", "cause"), [(64, 1, "only 32"), (12, 1, "multiples of 8"), (8, 3, "only 2")]
)
def test_a_cut_that_does_not_fit_is_refused(published, width, layers, cause):
    with pytest.raises(InputError, match=cause):
        cut_bert(published, width, layers, 16, 0, "cpu")


def test_a_pair_branches_from_a_start_that_has_settled(tiny, tiny_study, published, tmp_path):
    settings = {"bert_start": str(published), "bert_layers": 1, "bert_settled_fall": 0.2}
    study = tiny_study(**settings)
    table = study.table("bert")
    falls = -np.diff(select(table, metric="settling_loss")["value"])
    assert len(falls) > 1 and (falls[:-1] >= 0.2).all() and falls[-1] < 0.2
    assert select(table, metric=["held_out_fall_old", "held_out_fall_new"])["value"].max() < falls[0] / 2
    old, new = BertJobs(study.params).pair(16, 0).values()
    assert old.arguments["start"].key == new.arguments["start"].key
    assert study.result(old)["curve"] != study.result(new)["curve"]
    (tmp_path / "copy.gz").write_bytes(gzip.compress((tiny.parent / "corpus.txt").read_bytes()))
    same = tiny_study(**settings, old_corpus=str(tmp_path / "copy.gz")).table("bert")
    assert select(same, metric="disagreement")["value"].tolist() == [0] * 4


def test_width_is_not_judged_while_one_width_still_learns_faster():
    def fault(narrow, wide):
        return settling_fault(
            pd.DataFrame({"metric": "held_out_fall_new", "dim": [16, 64], "value": [narrow, wide]})
        )

    assert "0.50 at width 16" in fault(0.5, 0.05)
    assert fault(0.5, 0.45) == ""


def test_bfloat16_rounds_the_products_and_not_the_output():
    ids = torch.tensor(np.random.default_rng(0).integers(50, size=(4, 8)))
    exact, rounded = (
        bert.new_bert(50, 64, 2, 8, 0, seed=0, device="cpu", bfloat16=choice)
        .bert(input_ids=ids)
        .last_hidden_state
        for choice in (False, True)
    )
    assert rounded.dtype == torch.float32
    assert 0 < (rounded - exact).norm() / exact.norm() < 0.01
