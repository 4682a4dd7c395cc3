"""The size to ship. The cells are synthetic, but for the published run's."""

import numpy as np
import pandas as pd
import pytest

from findings import published
from instability.study.contents import grid
from instability_sections.measures.analysis.sizes import PRIORITIES, size_to_ship, sizes_to_ship


def test_the_size_to_ship_is_accurate_first_then_stable_then_small():
    sizes = pd.DataFrame(
        [(4, 1, 60, 5.0), (4, 2, 80.1, 10.3), (8, 1, 80, 12.0), (8, 2, 80, 10.0), (8, 4, 90, 1.0)],
        columns=["dim", "bits", "quality_new", "disagreement"],
    ).eval("memory = dim * bits")
    assert [size_to_ship(sizes, budget) for budget in (4, 16, 32)] == [(4, 1), (4, 2), (8, 4)]
    advised = sizes_to_ship(sizes, sizes.assign(disagreement=0.0))
    assert advised.query("budget == 8")[["first", "dim", "bits", "disagreement"]].to_numpy().tolist() == [
        ["accuracy", 4, 2, 0],
        ["stability", 4, 1, 0],
    ]
    assert sorted(set(advised["budget"])) == [4, 8, 32]


@pytest.mark.parametrize("first", PRIORITIES)
def test_no_size_within_the_budget_beats_the_one_to_ship(first):
    random = np.random.default_rng(0)
    sizes = pd.DataFrame(grid(dim=(1, 2, 4), bits=(1, 2, 4))).eval("memory = dim * bits")
    for budget in [4, 16] * 15:
        sizes[["disagreement", "quality_new"]] = random.integers(8, size=(9, 2)) / 4
        pick = sizes.set_index(["dim", "bits"]).loc[size_to_ship(sizes, budget, first)]
        more_stable = pick["disagreement"] - sizes["disagreement"]
        more_accurate = sizes["quality_new"] - pick["quality_new"]
        beats = (more_stable >= 0) & (more_accurate >= 0) & (more_stable + more_accurate > 0)
        assert not beats[sizes["memory"] <= budget].any()


def test_at_3200_bits_a_near_tie_in_stability_goes_to_the_more_accurate_size():
    validation = published("sentences", "measures").measured("valid")
    assert size_to_ship(validation, 3200, "stability") == (800, 4)
