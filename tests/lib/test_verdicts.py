"""What a verdict rests on: intervals that hold their level, subgroups that agree, and models that learnt."""

import html
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from findings import published_study
from instability.plot.claims import claims_table
from instability.stats import trends as claims
from instability.stats.cells import outcomes
from instability.stats.examples import block_names, count_column, with_counts, without_each_block
from instability.stats.fits import doubling_slope
from instability.stats.resampling import Estimate, difference, mean_of
from instability.study.sampled import sampled_table
from instability.table import make_table, select
from instability_sections.bert.claims import bert_claims
from instability_sections.kge.claims import graph_claims
from instability_sections.measures.analysis.selection import lead, resampled_scores
from instability_sections.robustness.analysis import seed_beside_text
from instability_sections.words.claims import sentence_fault, tagger_claim

KEYS = ["task", "algorithm", "seed", "dim", "bits"]
GRID = pd.DataFrame(product("ab", "xyz", range(3), (25, 50, 100), (1, 2, 4)), columns=KEYS)
GRID["memory"] = GRID["dim"] * GRID["bits"]
SLOPE, DRAWS = -1.3, 1000


def simulated(random, seed_effect):
    """Synthetic. A trained pair's cells share its luck, and a seed may shift both the level and the slope."""
    pair, seed = GRID.groupby(["algorithm", "dim", "seed"]).ngroup().to_numpy(), GRID["seed"].to_numpy()
    level, slope = seed_effect * random.normal(size=(2, 3))[:, seed]
    noise = random.normal(size=pair.max() + 1)[pair] + random.normal(size=len(GRID))
    return GRID.assign(disagreement=20 + level + (SLOPE + slope) * np.log2(GRID["memory"]) + noise)


@pytest.mark.parametrize("seed_effect", [0, 0.5])
def test_an_interval_from_three_seeds_covers_95_percent(seed_effect):
    random, covered = np.random.default_rng(0), []
    true_mean = 20 + SLOPE * np.log2(GRID["memory"]).mean()
    for _ in range(DRAWS):
        cells = simulated(random, seed_effect)
        slope, mean = doubling_slope(cells, "dim"), mean_of(cells, "disagreement")
        covered.append([slope.low < SLOPE < slope.high, mean.low < true_mean < mean.high])
    # Three standard errors of the simulation. A bootstrap over trained pairs covers 81 to 91%.
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.021)


def test_a_lead_in_correlation_is_covered_too():
    random, covered = np.random.default_rng(0), []
    cells = GRID[GRID["task"] == "a"]
    for _ in range(200):
        truth = random.normal(size=len(cells))
        # Two measures that are equally good on average, though a seed favours one or the other.
        noise = np.exp(0.3 * random.normal(size=(2, 3)))[:, cells["seed"]] * random.normal(
            size=(2, len(cells))
        )
        drawn = cells.assign(
            disagreement=truth, eigenspace_instability=truth + noise[0], rival=truth + noise[1]
        )
        scores = resampled_scores(drawn, ["eigenspace_instability", "rival"])
        ahead = lead(scores, "spearman", "eigenspace_instability", ["rival"])
        covered.append(ahead.low < 0 < ahead.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.046)


def test_a_slopes_interval_is_students_over_the_seeds_own_slopes():
    cells = simulated(np.random.default_rng(0), 0.5)
    own = [doubling_slope(one, "memory") for _, one in cells.groupby("seed")]
    expected = stats.ttest_1samp([slope.value for slope in own], 0).confidence_interval()
    found = doubling_slope(cells, "memory")
    assert (found.low, found.high) == pytest.approx(expected)
    assert np.isnan(own[0].low)


def scored_on_sentences(random, cells, shared, count=300):
    """Synthetic. Each sentence has a threshold, and flips in the cells whose rate is above it.

    A sentence keeps its threshold in a `shared` part of the cells, whatever their seed, and draws anew in the rest.
    """
    rates, task = (20 + SLOPE * np.log2(cells["dim"].to_numpy())) / 100, cells.groupby("task").ngroup()
    kept, fresh = random.random((task.max() + 1, count))[task], random.random((len(cells), count))
    flips = np.where(random.random(fresh.shape) < shared, kept, fresh) < rates[:, None]
    blocks = pd.DataFrame(map(without_each_block, flips), cells.index, block_names())
    return cells.assign(disagreement=100 * flips.mean(axis=1)), blocks


@pytest.mark.parametrize(
    ("shared", "by_seeds", "by_blocks"), [(0, (0.92, 0.98), (0.95, 1)), (0.99, (0, 0.7), (0.92, 0.98))]
)
def test_an_interval_covers_the_choice_of_test_sentences(shared, by_seeds, by_blocks):
    """Luck that no two seeds share is in both margins, so there the interval errs wide."""
    random, covered, grid = np.random.default_rng(0), [], select(GRID, algorithm="x", bits=1)
    for _ in range(400):
        cells, blocks = scored_on_sentences(random, grid, shared)
        told = (cells, cells.join(blocks), cells.assign(**{count_column("disagreement"): 300}))
        slopes = [doubling_slope(each, "dim") for each in told]
        covered.append([slope.low < SLOPE < slope.high for slope in slopes])
    alone, with_blocks, with_count = np.mean(covered, axis=0)
    assert by_seeds[0] < alone < by_seeds[1]
    assert by_blocks[0] < with_blocks <= by_blocks[1]
    assert with_blocks <= with_count


def test_a_lead_covers_the_choice_of_test_sentences():
    """With one measure for each of two sizes, the gap between them is the difference in their disagreement."""
    grid = select(GRID, algorithm="x", task="a", memory=100).query("dim != 50")
    cells, blocks = scored_on_sentences(np.random.default_rng(0), grid, shared=1)
    rules = ["high_precision", "low_precision"]
    alone, both = (
        lead(resampled_scores(each, rules), "oracle_gap", rules[0], rules[1:])
        for each in (cells, cells.join(blocks))
    )
    # Every seed flips the same sentences, so the seeds see no luck at all. The binomial's margin is the right one.
    assert alone.high == pytest.approx(alone.low)
    assert both.high - both.value == pytest.approx(
        1.96 * np.sqrt(both.value * (100 - both.value) / 300), rel=0.35
    )


def test_a_runs_blocks_are_those_of_its_predictions(tiny_study):
    study = tiny_study()
    cell = outcomes(sampled_table(study, "sentences")).iloc[-1]
    answers = select(study.predictions(*cell[["task", "algorithm", "dim", "bits", "seed"]]), split="test")
    flips = (answers["old"] != answers["new"]).to_numpy()
    expected = [100 * np.delete(flips, slice(block, None, 20)).mean() for block in range(20)]
    assert flips.any()
    assert cell[block_names()].tolist() == pytest.approx(expected)
    assert cell[count_column("disagreement")] == len(flips)


def test_each_pair_of_a_job_of_many_gets_its_own_blocks(tiny_study):
    study = tiny_study(
        flips_algorithms="mc", flips_dims="4", flips_bits="1,32", flips_seeds="0", flips_share=1
    )
    rows = select(sampled_table(study, "flips"), split="test")
    wide = rows.pivot(index=[*KEYS, "variant", "setting"], columns="metric", values="value")
    assert wide["disagreement"].nunique() > 2
    assert wide[block_names()].mean(axis=1).tolist() == pytest.approx(wide["disagreement"].tolist(), abs=0.05)


def test_the_stored_shares_tell_the_size_of_their_test_sets():
    counts = select(
        with_counts(published_study().table("entities", "kge")), metric=count_column("disagreement")
    )
    # CoNLL-2003's test tokens within entities; and FB15K's test triples, each with a false one.
    assert set(counts["value"]) == {8112, 2 * 59071}


def planted(slopes):
    """Synthetic. `slopes` is an expression for each cell's slope for dimension, which each seed moves a little."""
    slope = GRID.eval(slopes) + 0.02 * (GRID["seed"] - 1)
    return claims.steadied("It falls", GRID.assign(disagreement=20 + slope * np.log2(GRID["dim"])), "dim")


@pytest.mark.parametrize(
    ("slopes", "verdict", "rests_on", "fails_for"),
    [
        ("0 * seed - 1", "holds", [], []),
        ("-1 * (algorithm != 'z')", "holds", [], []),
        ("-1 * (algorithm == 'z')", "holds in part", ["z"], []),
        ("-1 * (task == 'a')", "holds in part", ["a"], []),
        ("-1 * (bits == 1)", "holds in part", [1], []),
        ("1.2 * (algorithm == 'z') - 1", "holds in part", [], ["z", ("z", "a"), ("z", "b")]),
        ("1.2 * (algorithm == 'z') * (task == 'a') - 1", "holds in part", [], [("z", "a")]),
        ("0 * seed + 1", "does not hold", [], ["a", "b", "x", "y", "z", 1, 2, 4]),
        ("1 * (task == 'a')", "fails in part", ["a"], ["a", "x", "y", "z", 1, 2, 4]),
        ("2 * (task == 'a') - 1", "inconclusive", [], ["a"]),
    ],
)
def test_a_verdict_must_survive_its_subgroups(slopes, verdict, rests_on, fails_for):
    claim = planted(slopes)
    assert claim.verdict == verdict
    assert [group.level for group in claim.rests_on] == rests_on
    assert [group.level for group in claim.where("does not hold")] == fails_for


def test_a_claim_that_holds_in_part_says_where_and_names_its_cut():
    shown = html.unescape(claims_table({"Run": [planted("-1 * (bits == 1)")]}, "").markup).replace(
        "\u00a0", " "
    )
    assert (
        "Holds in part<br><small>−0.33 (−0.38 to −0.28)\nHolds for: a, b, x, y, z, 1 bit\nRests on: 1 bit<"
        in shown
    )
    assert "points a doubling, over all sizes" in shown
    assert (
        "below 100 bits"
        in claims.steadied("", simulated(np.random.default_rng(0), 0), "dim", below=100).quantity
    )


def test_two_intervals_can_overlap_and_still_differ():
    found = difference(Estimate(0, -4, 4), Estimate(-6, -9, -3))
    assert (found.value, found.low, found.high) == (6, 1, 11)


def test_the_noise_floor_is_set_against_the_same_cells_of_each_algorithm():
    cells = GRID.assign(disagreement=GRID["dim"] + GRID["bits"])
    floors = select(cells, dim=25, bits=4)
    beside = seed_beside_text(
        cells, floors.assign(disagreement=floors["algorithm"].map({"x": 29, "y": 30, "z": 35}))
    )
    assert beside["text"].tolist() == [29] * 3
    assert [excess.value for excess in beside["excess"]] == pytest.approx([0, 1, 6])


def qualities(by_dim, precisions=(1, 32), **keys):
    """Validation quality at full precision. The test split and one bit score better, and must not count."""
    rows = []
    for (dim, quality), bits, split, seed in product(by_dim.items(), precisions, ("valid", "test"), (0, 1)):
        cell = {"algorithm": "x", "dim": dim, "bits": bits, "split": split, "seed": seed, **keys}
        rows.append(
            cell | {"metric": "quality_new", "value": quality if (bits, split) == (32, "valid") else 100}
        )
        rows += [
            cell | {"metric": m, "value": 40 - bits - dim + seed} for m in ("disagreement", "unstable_rank")
        ]
    return rows


def table_of(*groups):
    majority = qualities({0: 60}, [32], section="words", variant="majority", task="t")
    return make_table([row for group in (majority, *groups) for row in group], source="synthetic")


@pytest.mark.parametrize(
    ("by_dim", "fault"),
    [
        ({1: 65, 2: 70}, ""),
        ({1: 65, 2: 69}, "its best accuracy is 69.0, and the rule asks for 70.0"),
        ({1: 90, 2: 84}, "its accuracy falls from 90.0 to 84.0 as it widens"),
    ],
)
def test_a_model_must_leave_the_commonest_class_behind_and_not_fail_with_width(by_dim, fault):
    assert sentence_fault(table_of(qualities(by_dim, section="words", task="t"))) == fault


@pytest.mark.parametrize(("f1", "verdict"), [(62, "not tested"), (70, "holds")])
def test_weak_taggers_get_no_verdict(f1, verdict):
    table = table_of(qualities({1: f1, 2: f1}, section="words", task="conll"))
    assert tagger_claim(table, "conll", 1000, -1).verdict == verdict


@pytest.mark.parametrize(("untrained", "verdict"), [(79.5, "not tested"), (70, "holds")])
def test_bert_must_beat_an_untrained_network(untrained, verdict):
    table = table_of(
        qualities({1: 80, 2: 80}, section="bert", task="t"),
        qualities({1: untrained, 2: untrained}, [32], section="bert", variant="untrained", task="t"),
    )
    assert {claim.verdict for claim in bert_claims(table)} == {verdict}


def test_each_task_on_a_graph_is_judged_by_its_own_quality():
    tasks = {"link_raw": 30, "link_filtered": 40, "triplet_shared": 55, "triplet_own": 55}
    table = table_of(*(qualities({1: q, 2: q}, section="kge", task=task) for task, q in tasks.items()))
    assert [claim.verdict for claim in graph_claims(table)] == ["holds"] * 3 + ["not tested"] * 3
