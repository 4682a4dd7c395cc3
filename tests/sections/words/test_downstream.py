import numpy as np
import pytest
import torch
from nervaluate.utils import list_to_spans

from instability.errors import InputError
from instability.models.bags import look_up
from instability.models.linear import Examples, Training, fit_compiled, initial_weights
from instability.models.rates import Search, choose_rate, curve_score, is_unstable
from instability.models.scores import pair_scores
from instability_sections.words.models.loop import Plateau, batches_by_length, build, fit
from instability_sections.words.models.tagger import TaggedSentences, Tagger, _spans, as_bioes, entity_f1


@pytest.mark.parametrize("classes", [2, 5])
def test_the_compiled_linear_model_equals_torch(classes):
    random = np.random.default_rng(0)
    features, labels = random.standard_normal((150, 11), np.float32), random.integers(classes, size=150)
    examples, training = Examples.of(labels, np.arange(150) // 101, True), Training(0.01, 4, 32, 1, 2)
    start = initial_weights(classes, 11, 1)
    layer = torch.nn.Linear(11, classes)
    layer.load_state_dict({"weight": torch.tensor(start[:, :-1]), "bias": torch.tensor(start[:, -1])})
    optimizer = torch.optim.Adam(layer.parameters(), 0.01)
    for order in examples.orders(training):
        for rows in np.split(order, range(32, len(order), 32)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(
                layer(torch.tensor(features[rows])), torch.tensor(labels[rows])
            ).backward()
            optimizer.step()
    model = fit_compiled(features, examples, training)
    np.testing.assert_allclose(model.logits(features), layer(torch.tensor(features)).detach(), atol=1e-4)
    assert len(model.errors) == 4
    assert model.errors[-1] == pytest.approx(100 * np.mean(model.predict(features)[101:] != labels[101:]))


def test_a_sentence_is_the_mean_of_its_known_words():
    vectors = np.array([[1.0, 0], [9, 9], [0, 3]])
    sentences = look_up([["a", "C", "c", "?"], ["?"], []], ["a", "b", "c"])
    np.testing.assert_allclose(
        sentences.means(vectors[sentences.rows]), [[1 / 3, 2], [0, 0], [0, 0]], rtol=1e-6
    )


def test_scores():
    scores = pair_scores(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 0]), np.array([0, 0, 0, 0]))
    assert scores == {"disagreement": 75, "quality_old": 50, "quality_new": 75, "negative_flips": 25}


def test_an_unstable_rate_is_discarded_even_if_it_ends_best():
    errors = {0.001: [40, 30], 0.01: [30, 25], 0.03: [22, 24, 26], 0.1: [20, 23, 10], 1: None}

    def chosen(**settings):
        return choose_rate(
            {rate: [curve_score(curve, Search(**settings))] for rate, curve in errors.items()}
        )["rate"]

    assert [chosen(rise_unit="percent"), chosen(), chosen(rise_unit="percent", keep="best")] == [
        0.01,
        0.1,
        0.03,
    ]
    assert not is_unstable([0, 0], 15, "percent")
    with pytest.raises(InputError, match="add a smaller one"):
        choose_rate({0.1: [-20, None]})


def test_the_best_epoch_is_the_first_with_the_least_validation_error():
    random = np.random.default_rng(0)
    features, labels = random.standard_normal((150, 40), np.float32), random.integers(2, size=150)
    examples = Examples.of(labels, np.arange(150) // 101, True)
    best = fit_compiled(features, examples, Training(0.05, 12, 8, 0, 0, "best", "fixed"))
    epochs = np.argmin(best.errors) + 1
    assert epochs < 12
    stopped = fit_compiled(features, examples, Training(0.05, epochs, 8, 0, 0, "last", "fixed"))
    assert np.array_equal(best.weights, stopped.weights)


@pytest.mark.parametrize(("order", "distinct"), [("fixed", 1), ("reshuffled", 3)])
def test_the_order_of_batches(order, distinct):
    orders = Examples.of(np.arange(20) % 2, np.zeros(20)).orders(Training(1, 3, 4, 0, 0, order=order))
    assert len(set(map(tuple, orders))) == distinct


def test_each_unknown_word_can_have_one_random_vector_on_both_sides():
    sentences = look_up([["x"], ["y"], ["x", "c"]], ["a", "c"], keep_unknown=True)
    old, new = (sentences.means(np.full((1, 500), value)) for value in (1.0, 3.0))
    assert np.array_equal(old[:2], new[:2])
    assert 0.24 < np.abs(old[:2]).max() <= 0.25
    assert abs(np.corrcoef(old[:2])[0, 1]) < 0.2
    np.testing.assert_allclose(new[2], (new[0] + 3) / 2, rtol=1e-6)


def test_bioes_marks_the_ends_of_entities_and_scores_the_same():
    tags = as_bioes(["B-X", "I-X", "I-X", "B-X", "O", "B-Y"])
    assert tags == ["B-X", "I-X", "E-X", "S-X", "O", "S-Y"]
    names, true = np.unique(tags, return_inverse=True)
    data = TaggedSentences(look_up(["aaaaaa"], "a"), true, names.tolist(), np.array([2]))
    assert data.f1(true, 2) == 100
    assert data.f1(np.r_[true[:5], true[4]], 2) == 80


def test_the_crfs_loss_can_be_a_sentences_and_not_a_tokens():
    vectors, tags = torch.ones(2, 5, 3), torch.zeros(2, 5, dtype=torch.long)
    a_token, a_sentence = (
        build(lambda divided=divided: Tagger(3, 2, 4, 1, 0, 0, True, divided), 0, "cpu")
        .loss(vectors, tags)
        .item()
        for divided in (True, False)
    )
    assert a_sentence == pytest.approx(5 * a_token)


def test_entities_are_those_that_nervaluate_finds():
    tags = np.random.default_rng(0).choice(["O", "B-X", "I-X", "B-Y", "I-Y"], (300, 6)).tolist()
    expected = [[(e["label"], e["start"], e["end"] + 1) for e in found] for found in list_to_spans(tags)]
    assert [list(_spans(sentence)) for sentence in tags] == expected


def test_entity_f1_needs_the_type_and_both_ends():
    true = [["B-X", "I-X", "O", "B-Y"], ["B-X", "B-X"]]
    predicted = [["B-X", "O", "O", "B-Y"], ["B-X", "B-Y"]]
    assert entity_f1(true, predicted) == 50


def test_disagreement_counts_only_true_entity_tokens():
    data = TaggedSentences(
        look_up([["a", "a"], ["a", "a"]], ["a"]), np.array([0, 1, 1, 0]), ["B-X", "O"], np.array([1, 2])
    )
    assert data.entity_tokens(2).tolist() == [False, False, False, True]


def test_batches_cover_each_sentence_once_and_need_no_padding():
    random = np.random.default_rng(0)
    lengths, among = random.integers(1, 5, 100), np.arange(0, 100, 2)
    batches = batches_by_length(lengths, among, 4, random)
    assert sorted(np.concatenate(batches)) == among.tolist()
    assert all(len(batch) <= 4 and len(set(lengths[batch])) == 1 for batch in batches)


def toy_fit(stop_after=None, **options):
    model = build(
        lambda: torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1)),
        0,
        "cpu",
    )
    epochs_run = []

    def losses(random, epoch):
        if len(epochs_run) == stop_after:
            raise KeyboardInterrupt
        epochs_run.append(model[0].weight.detach().clone())
        yield (model(torch.tensor(random.random((5, 3), np.float32))) - 1).square().mean()

    fit(model, losses, **{"optimizer": "adam", "rate": 0.01, "epochs": 6, "seed": 0} | options)
    return model[0].weight, epochs_run


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    saving = {"checkpoint": tmp_path / "checkpoint", "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        toy_fit(stop_after=4, **saving)
    resumed, epochs_run = toy_fit(**saving)
    assert len(epochs_run) == 2
    assert torch.equal(resumed, toy_fit()[0])
    saving["checkpoint"].write_bytes(saving["checkpoint"].read_bytes()[:200])
    assert torch.equal(toy_fit(**saving)[0], resumed)


def test_a_plateau_stops_training_and_restores_the_best_epoch():
    scores = iter([1, 3, 2, 2, 2, 2, 2, 2])
    weights, starts = toy_fit(epochs=8, score=lambda: next(scores), plateau=Plateau(1, 0.5, 0.004))
    assert len(starts) == 6
    assert torch.equal(weights, starts[2])


def test_neural_divergence_is_named():
    with pytest.raises(InputError, match="diverged"):
        toy_fit(optimizer="sgd", rate=1e20)
