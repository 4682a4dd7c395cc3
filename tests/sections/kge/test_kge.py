import numpy as np
import pytest
import torch

from instability.data.sources import Folders
from instability.data.text import read_text
from instability.errors import InputError
from instability.table import select
from instability_sections.kge.data import graph_sources, index_triples, parse_triples, read_graph
from instability_sections.kge.models.draws import TripleDraws
from instability_sections.kge.models.links import rank_scores, rank_triples
from instability_sections.kge.models.transe import (
    TransE,
    initial_model,
    sgd_steps,
    train_epochs,
    train_transe,
)
from instability_sections.kge.models.triplets import (
    best_threshold,
    relation_thresholds,
    with_negatives,
)
from instability_sections.kge.protocol import GraphJobs


def random_triples(random, count, entities=70, relations=3):
    return np.unique(
        random.integers([entities, relations, entities], size=(count, 3), dtype=np.int32), axis=0
    )


def test_a_count_line_means_openke_order(case):
    path, expected = case("triples-count-line")
    graph = index_triples([parse_triples(read_text(path), "")] * 3)
    assert graph.train.tolist() == expected["triples_hrt"]
    assert (graph.entities, graph.relations) == (expected["entities"], expected["relations"])


def test_names_are_taken_as_written(case):
    path, expected = case("triples-nan-label")
    assert list(map(list, parse_triples(read_text(path), ""))) == expected["triples_hrt"]


@pytest.mark.parametrize(
    "text",
    [
        "a b\tr\tc\r\n\r\nc\ts\td\r\n",
        "Exported by,me,today\nid\thead\trelation\ttail\tnote\n1\ta b\tr\tc\tx\n2\tc\ts\td\t\n",
        "a b,r,c\n,,\nc,s,d",
        'My graph\n\nHead;Tail;Relation\n"a b";c;r\nc;d;s\n',
        '"a b"\t"r"\t"c"\t\n"c"\t"s"\t"d"\t\n',
    ],
)
def test_triples_read_the_same_however_they_were_saved(text):
    assert parse_triples(text, "") == [("a b", "r", "c"), ("c", "s", "d")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no triples"), ("a\tr\tb\na\tr\n", "line 2: expected"), ("3\n0 1 0\n", "count 3, but holds 1")],
)
def test_bad_triples_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_triples(text, "file")


@pytest.mark.parametrize("name", ["triples-header", "ntriples"])
def test_a_header_or_a_final_dot_is_no_part_of_a_triple(case, name):
    triples = parse_triples(read_text(case(name)[0]), "")
    assert (len(triples), len({relation for _, relation, _ in triples})) == (24, 3)
    assert not any(tail.endswith(".") for _, _, tail in triples)


def test_a_header_with_names_of_its_own_is_refused(case, tmp_path):
    (tmp_path / "graph").write_text(
        read_text(case("triples-header")[0]).replace("h\tr\tt", "Kopf\tArt\tZiel")
    )
    with pytest.raises(InputError, match=r"'Kopf'.*If that is a header"):
        read_graph("", graph_sources(str(tmp_path / "graph"), Folders(tmp_path)), 0)


def test_fb15k_237_has_its_sizes(real_data):
    graph = read_graph("", graph_sources("fb15k-237", real_data), 0)
    sizes = [len(graph.train), len(graph.valid), len(graph.test), graph.entities, graph.relations]
    assert sizes == [272_115, 17_535, 20_466, 14_541, 237]


def test_a_transe_epoch_equals_autograd_through_the_normalisation():
    model = initial_model(30, 3, 9, 0)
    true, false, edges = TripleDraws(random_triples(np.random.default_rng(0), 90, 30), 30, 6).plain(0, 1)
    entities, relations = (torch.tensor(m, requires_grad=True) for m in (model.entities, model.relations))
    optimizer = torch.optim.SGD([entities, relations], 0.01)
    for batch in zip(*(torch.tensor(t).split(int(edges[1])) for t in (true, false)), strict=True):
        units = torch.nn.functional.normalize(entities)
        near, far = ((units[t[:, 0]] + relations[t[:, 1]] - units[t[:, 2]]).abs().sum(1) for t in batch)
        optimizer.zero_grad()
        (1 + near - far).relu().sum().backward()
        optimizer.step()
    model = train_epochs(model, [(true, false, edges)], 0.01, 1)
    np.testing.assert_allclose(model.entities, entities.detach(), atol=1e-5)
    np.testing.assert_allclose(model.relations, relations.detach(), atol=1e-5)


def test_the_first_vectors_are_xaviers():
    model = initial_model(5000, 1000, 50, 0)
    for rows in (model.entities, model.relations):
        expected = torch.nn.init.xavier_uniform_(torch.empty(rows.shape)).abs().max().item()
        assert np.abs(rows).max() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("draws", ["plain", "keyed"])
def test_a_false_twin_is_no_training_triple_and_changes_either_end(draws):
    triples = random_triples(np.random.default_rng(0), 3000, 40)
    true, false, _ = getattr(TripleDraws(triples, 40, 5), draws)(0, 1)
    known = set(map(tuple, triples.tolist()))
    assert known.issuperset(map(tuple, true.tolist())) and known.isdisjoint(map(tuple, false.tolist()))
    assert ((true != false).sum(axis=1) == 1).all()
    assert (true != false).mean(axis=0) == pytest.approx([0.5, 0, 0.5], abs=0.04)
    assert set(false[true[:, 0] != false[:, 0], 0]) == set(range(40))


def test_early_stopping_keeps_the_best_check():
    seen, scores = [], iter([5, 3, 4, 4, 1])

    def validate(model):
        seen.append(model.entities)
        return next(scores)

    steps = sgd_steps(random_triples(np.random.default_rng(0), 99), 70, 0, rate=0.01, margin=1, batches=2)
    best, checks = train_transe(initial_model(70, 3, 4, 0), steps, validate, 50, check_every=2, patience=2)
    assert checks == [5, 3, 4, 4]
    assert np.array_equal(best.entities, seen[1])


@pytest.mark.parametrize(("dim", "largest"), [(5, 1), (400, 1), (30, 7)])
def test_ranks_equal_exact_integer_ranks_with_ties_averaged(dim, largest):
    random = np.random.default_rng(0)
    entities, relations = (
        random.choice(np.arange(-largest, largest + 1, 2), (rows, dim)) for rows in (150, 3)
    )
    known = random_triples(random, 2000, 150)
    triples, truths = known[::20], set(map(tuple, known.tolist()))
    ranks = rank_triples(
        TransE(entities * np.float32(0.0371), relations * np.float32(0.0371 * 3)), triples, known
    )
    for column, (h, r, t) in enumerate(triples.tolist()):
        for side, candidates in enumerate(([(e, r, t) for e in range(150)], [(h, r, e) for e in range(150)])):
            heads, _, tails = np.array(candidates).T
            distances = np.abs(entities[heads] + 3 * relations[r] - entities[tails]).sum(axis=1)
            own = distances[(h, t)[side]]
            rivals = distances[[c not in truths or c == (h, r, t) for c in candidates]]
            for found, among in ((ranks.raw, distances), (ranks.filtered, rivals)):
                assert found[side, column] == np.sum(among < own) + (np.sum(among == own) + 1) / 2


def test_a_collapsed_model_ranks_at_chance():
    triples = random_triples(np.random.default_rng(0), 50)
    ranks = rank_triples(TransE(np.ones((70, 4)), np.ones((3, 4))), triples, triples).raw
    assert set(ranks.ravel()) == {35.5}
    assert rank_scores(ranks, ranks, 10)["quality_new"] == 0


def test_rank_scores():
    scores = rank_scores(np.array([1, 2, 20, 40]), np.array([11, 13, 20, 4]), 10)
    assert (scores["unstable_rank"], scores["mean_rank_new"], scores["quality_old"]) == (50, 12, 50)
    assert scores["mrr_old"] == pytest.approx((1 + 1 / 2 + 1 / 20 + 1 / 40) / 4)


def test_thresholds_split_no_tie_and_fall_back_to_a_common_one():
    assert best_threshold(np.array([1.0, 2, 2, 2, 3]), np.array([1, 1, 1, 0, 0], bool)) == pytest.approx(
        2.5, rel=1e-4
    )
    triples = np.array([[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 1, 0]])
    thresholds = relation_thresholds(np.array([1.0, 3, 5, 7]), triples, np.array([1, 0, 1, 0], bool), 3)
    assert thresholds == pytest.approx([2, 6, 2], rel=1e-4)


def test_negatives_are_false():
    random = np.random.default_rng(0)
    known = random_triples(random, 150, 10)
    triples, truth = with_negatives(known[:40], known, 10, random)
    assert (
        [triple in known.tolist() for triple in triples.tolist()]
        == truth.tolist()
        == [True] * 40 + [False] * 40
    )


def test_a_false_tail_is_one_that_the_relation_has_unless_all_of_those_are_true():
    known = np.array([[0, 0, 1], [2, 0, 3], [4, 1, 5]], np.int32)
    triples, truth = with_negatives(known, known, 50, np.random.default_rng(0), "seen_tail")
    first, second, third = triples[~truth].tolist()
    assert (first, second, third[:2]) == ([0, 0, 3], [2, 0, 1], [4, 1])
    assert third[2] != 5


def test_transe_learns_the_grid(tiny_study):
    table = select(tiny_study().table("kge"), dim=16, bits=32, split="test", metric="quality_new")
    quality = table.set_index("task")["value"]
    assert quality["link_filtered"] >= quality["link_raw"] > 30  # chance is 7
    assert quality["triplet_own"] > 65  # chance is 50


def test_the_same_triples_and_seed_give_exactly_zero_disagreement(tiny_study):
    study = tiny_study(kge_fraction=0.99999)  # rounds to every triple, under another key
    jobs = GraphJobs(study.params)
    assert jobs.model(0.99999, 4, 0, 0.01).key != jobs.model(1, 4, 0, 0.01).key
    changes = select(study.table("kge"), metric=["disagreement", "unstable_rank"])
    assert len(changes) == 2 * 2 * 4 * 2
    assert not changes["value"].any()
