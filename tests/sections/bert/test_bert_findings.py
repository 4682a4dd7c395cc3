"""The BERT chapter's text, against the published run."""

from findings import check_text, published
from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.stats.verdicts import HOLDS, IN_PART
from instability.table import select
from instability_sections.bert.analysis import width_accuracies
from instability_sections.bert.claims import bert_claims, settling_fault


def test_the_text_is_the_published_runs():
    table = published("retrained", "bert", "swap").table
    bits, width = bert_claims(table)
    assert (bits.verdict, width.verdict) == (HOLDS, IN_PART[HOLDS]) and not settling_fault(table)
    assert [group.level for group in width.rests_on] == [768]
    assert {192, 384, 768} <= {group.level for group in bits.where(HOLDS)}
    right = width_accuracies(table)
    assert (right["base"] - right["untrained"]).min() > 5

    def by_bits(variant):
        return outcomes(table, "test", "bert", variant).groupby("bits").mean(numeric_only=True)

    ours, swap, aligned = map(by_bits, ("base", "swap", "swap_aligned"))
    twins = (
        select(outcomes(table, "test", "bert", "retrained"), bits=32).groupby("dim").mean(numeric_only=True)
    )
    assert twins["quality_new"].is_monotonic_increasing
    assert ours["disagreement"][8] < ours["disagreement"][32] + 0.1
    assert (swap["disagreement"] - aligned["disagreement"]).abs().max() < 0.5

    def helped(variant):
        groups = outcomes(table, "test", "bert", variant).groupby(["algorithm", "task"])
        return {keys for keys, own in groups if doubling_slope(own, "bits").high < 0}

    assert helped("retrained_centred") <= helped("retrained") == {("pythia-70m", "mr")}
    assert select(table, variant="retrained")["task"].nunique() == 2
    check_text(
        "bert",
        [
            "disagree on {:.0f}% of sentences if its vectors keep 1 bit an entry, and on {:.0f}% at 8".format(
                *ours["disagreement"][[1, 8]]
            ),
            f"get {right['base'].min():.0f}% to {right['base'].max():.0f}% of",
            f"lowers disagreement by {-bits.estimate.value:.1f} points",
            "the twins disagree on {:.0f}%, {:.0f}% and {:.0f}% of".format(*twins["disagreement"]),
            f"gains {swap['quality_new'][32] - swap['quality_old'][32]:.1f} points of accuracy",
            "changes {:.1f}% of predictions. At 1 bit it changes {:.1f}%".format(
                *swap["disagreement"][[32, 1]]
            ),
        ],
    )
