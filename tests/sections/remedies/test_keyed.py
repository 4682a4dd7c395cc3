import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse

import instability as ins
import synthetic
from instability.data.corpora import token_lines
from instability.models import token_ids
from instability.models.cbow import cbow_steps, content_keys, draw_examples
from instability.models.draws import mix, sampling_table, word_keys
from instability.models.lanes import padded
from instability.remedies import train_keyed
from instability.table import select
from instability_sections.kge.models.draws import TripleDraws
from instability_sections.words.models.cooccurrence import id_chunks
from instability_sections.words.models.factorize import train_glove, train_mc


def test_the_table_follows_the_weights_and_a_small_change_moves_few_slots():
    words, random = np.array([f"w{rank}" for rank in range(1000)]), np.random.default_rng(0)
    weights = np.arange(1, 1001) ** -0.75
    old = sampling_table(word_keys(words[:990], 0), weights[:990])
    np.testing.assert_allclose(np.bincount(old) / len(old), weights[:990] / weights[:990].sum(), rtol=0.15)
    order = random.permutation(1000)
    new = sampling_table(word_keys(words[order], 0), (weights * random.uniform(0.99, 1.01, 1000))[order])
    assert 0 < np.mean(order[new] != old) < 0.02


@pytest.mark.parametrize("dim", [3, 16, 37])
def test_cbow_steps_follow_autograd(dim):
    random, count = np.random.default_rng(0), 12
    start, places = random.normal(0, 0.3, (2, 9, dim)), np.arange(count)
    spans = np.c_[np.maximum(places - 2, 0), np.minimum(places + 3, count)]
    targets = np.array([random.permutation(9)[:4] for _ in places], np.int32)
    inputs, outputs = (torch.tensor(matrix, requires_grad=True) for matrix in start)
    for at, (first, stop) in enumerate(spans):
        context = [int(targets[other, 0]) for other in range(first, stop) if other != at]
        margins = outputs[targets[at].tolist()] @ inputs[context].mean(0) * torch.tensor([1, -1, -1, -1])
        slopes = torch.autograd.grad(-torch.nn.functional.logsigmoid(margins).sum(), [inputs, outputs])
        inputs.data -= 0.1 * len(context) * slopes[0]
        outputs.data -= 0.1 * slopes[1]
    *ours, work = map(padded, (*start, np.zeros((2, dim))))
    cbow_steps(*ours, spans, targets, np.full(count, 0.1, np.float32), work)
    for found, expected in zip(ours, (inputs, outputs), strict=True):
        np.testing.assert_allclose(found[:, :dim], expected.detach(), atol=1e-5)


def test_examples_are_subsampled_and_windows_stay_in_their_line():
    ids = np.array([-1, *([0, 1] * 10 + [-1]) * 500], np.int32)
    keys, table = mix(np.uint64(1), np.arange(len(ids), dtype=np.uint64)), np.zeros(2**22, np.int32)
    places, spans, targets = draw_examples(ids, keys, np.array([0.3, 2]), table, 3, 2)
    assert np.bincount(targets[:, 0]) / 5000 == pytest.approx([0.3, 1], abs=0.02)
    lines = np.cumsum(ids == -1)[places]
    assert np.array_equal(lines[spans[:, 0]], lines) and np.array_equal(lines[spans[:, 1] - 1], lines)
    assert set(np.arange(len(places)) - spans[:, 0]) == {0, 1, 2, 3}


def test_the_compiled_reader_gives_the_plain_one_s_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(token_ids, "_BLOCK_BYTES", 500)
    path, words = tmp_path / "tokens.txt", ["é", *(synthetic.word(t, r) for t in range(3) for r in range(60))]
    path.write_text(f"é a1 é\n\nunknown\n{synthetic.corpus_text(90)}", encoding="utf-8", newline="\n")
    for size in (2, 70, 10**6):
        expected = [chunk.tolist() for chunk in id_chunks(token_lines(path), words, size)]
        assert [chunk.tolist() for chunk in token_ids.file_chunks(path, words, size)] == expected


def test_an_inserted_word_changes_only_the_keys_near_it():
    keys, line = word_keys("abcdefghij", 0), [-1, *range(9), -1]
    old, new = (
        content_keys(np.array(ids, np.int32), keys, np.uint64(5)) for ids in (line, np.insert(line, 5, 9))
    )
    assert np.flatnonzero(old != np.delete(new, 5)).tolist() == [3, 4, 5, 6]


@pytest.mark.parametrize(
    ("train", "settings"),
    [
        (train_mc, {"batch": 1, "decay_epochs": 2, "tolerance": 0}),
        (train_glove, {"x_max": 10, "alpha": 0.75, "adagrad": "textbook"}),
        (train_glove, {"x_max": 10, "alpha": 0.75, "adagrad": "stanford"}),
    ],
)
def test_a_factorization_does_not_depend_on_the_rows_of_its_words(train, settings):
    random = np.random.default_rng(0)
    counts, keys, order = (
        random.integers(9, size=(20, 20)),
        word_keys(map(str, range(20)), 0),
        random.permutation(20),
    )
    first, second = (
        train(
            sparse.csr_array(np.triu((counts + counts.T)[np.ix_(rows, rows)]).astype(float)),
            *(5, 0),
            **settings | {"epochs": 3, "rate": 0.1, "floor": 0, "keys": keys[rows]},
        )
        for rows in (np.arange(20), order)
    )
    np.testing.assert_allclose(first[order], second, atol=1e-6)


def test_a_triple_keeps_its_batch_and_false_twin_when_others_go():
    triples = np.unique(np.random.default_rng(0).integers(20, size=(900, 3), dtype=np.int32), axis=0)

    def examples(triples):
        true, false, edges = TripleDraws(triples, 20, 10).keyed(7, 1)
        assert ((true != false).sum(axis=1) == 1).all() and (true != false).any(axis=0).tolist() == [1, 0, 1]
        return set(map(tuple, np.c_[true, false, np.repeat(range(10), np.diff(edges))]))

    # A twin is drawn again only where it is one of the triples that went.
    gone = set(map(tuple, triples[1::2]))
    assert {each for each in examples(triples[::2]) if each[3:6] not in gone} < examples(triples)


def test_train_keyed_repeats_and_barely_moves_for_one_more_line(tmp_path):
    (tmp_path / "old.txt").write_text(synthetic.corpus_text())
    (tmp_path / "new.txt").write_text("a79 b1 fresh " * 5 + "\n" + synthetic.corpus_text())
    old, again, new, other = (
        train_keyed(tmp_path / name, 8, seed, window=4, sample=0.01)
        for name, seed in [("old.txt", 0), ("old.txt", 0), ("new.txt", 0), ("old.txt", 1)]
    )
    assert np.array_equal(old.vectors, again.vectors) and set(new.words) - set(old.words) == {"fresh"}
    moved = ins.semantic_displacement(old.vectors, new.vectors[[new.words.index(w) for w in old.words]])
    assert 0 < moved < ins.semantic_displacement(old.vectors, other.vectors) / 20
    cosines = old.vectors @ old.vectors.T / np.linalg.norm(old.vectors, axis=1)
    topics = np.array([word[0] for word in old.words])
    assert np.mean(topics[np.argsort(-cosines, axis=1)[:, 1]] == topics) > 0.9


def test_train_keyed_names_what_is_wrong(tmp_path):
    (tmp_path / "short.txt").write_text("too few words")
    for text, cause in [(tmp_path / "short.txt", "min_count"), ([["a", "b"]], "file or a folder")]:
        with pytest.raises(ins.InputError, match=cause):
            train_keyed(text)


@pytest.mark.parametrize("algorithm", ["cbow", "glove", "mc"])
def test_keyed_draws_bring_a_study_s_pair_closer(tiny_study, algorithm):
    plain, keyed = (
        ins.semantic_displacement(
            *(
                side.vectors
                for side in tiny_study(old_fraction=0.99, draws=draws, algorithms=algorithm).pair(
                    algorithm, 8
                )
            )
        )
        for draws in ("plain", "keyed")
    )
    assert keyed < plain / 2


def test_keyed_draws_steady_the_graph_s_ranks(tiny_study):
    settings = {
        "kge_fraction": 0.99,
        "kge_dims": 16,
        "kge_bits": 32,
        "kge_rates": 0.003,
        "kge_check_every": 40,
    }
    plain, keyed = (
        select(tiny_study(kge_draws=draws, **settings).table("kge"), task="link_raw", metric="unstable_rank")[
            "value"
        ].mean()
        for draws in ("plain", "keyed")
    )
    assert keyed < 0.75 * plain


def test_our_cbow_needs_no_gensim(tiny, tmp_path):
    (tmp_path / "gensim.py").write_text("raise ImportError")
    study = f"instability.open_study({str(tiny)!r}, cbow_trainer='own', cache='.')"
    script = f"import instability; {study}.pair('cbow', 4)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
