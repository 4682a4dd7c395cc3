"""The chapter's fixed text, against the stored run."""

from findings import check_text, published, published_study
from instability.table import select
from instability_sections.search.analysis import (
    criteria_on_search,
    search_cells,
    slope_over_queries,
    swaps_of,
)
from instability_sections.search.figures import span


def swap_phrases(swaps):
    sci_l12, sci_e5, bank_l12, bank_e5 = swaps
    gains = [swap.comparison["search"]["new"]["ndcg_change"] for swap in swaps]
    assert gains[1]["low"] > 0 > gains[3]["high"] and abs(gains[2]["value"]) < 0.005
    assert max(swap.share_of_old(way) for swap in swaps for way in ("tenth", "adapted")) < 100
    assert min(swap.share_of_full(True) for swap in swaps) > 99
    assert all(swap.choice["budget"] == swap.comparison["new"]["dim"] for swap in swaps)

    def from_a_tenth(*some):
        return span(swap.share_of_old("tenth") for swap in some)

    def counts(swap):
        return swap.comparison["queries"]["count"], swap.comparison["old"]["words"]

    return [
        f"{span(swap.changed for swap in swaps)}% of a query's top five",
        f"fitted on a tenth of the documents, keeps {from_a_tenth(*swaps)}%",
        "{:,} scientific claims search {:,} abstracts".format(*counts(sci_e5)),
        "{:,} customers' questions search {:,} earlier".format(*counts(bank_e5)),
        f"yet changes {bank_l12.changed:.0f}%",
        f"nDCG falls to {sci_e5.ndcgs['mixed']['value']:.2f}",
        f"{from_a_tenth(sci_l12, sci_e5)}% of the old nDCG on SciFact",
        f"{from_a_tenth(bank_l12, bank_e5)}% on Banking77",
        f"every document keeps {span(swap.share_of_old('adapted') for swap in swaps)}%",
        f"over 99% of the full nDCG with rescoring, and {span(s.share_of_full(False) for s in swaps)}% without",
        f"by about {span(-slope_over_queries(swap.kept['centred']).value for swap in swaps)} points",
    ]


def size_phrases(plain, centred):
    changed = centred.pivot_table("results_changed", ["task", "variant", "dim"], "bits")
    assert (changed[4] - changed[32]).max() < 3.5 and (changed[1] - changed[4]).min() > 5
    one_bit, full = select(centred, dim=384, bits=1), select(plain, dim=384, bits=32)
    assert (one_bit["rescored_ndcg_new"].to_numpy() > 0.98 * full["ndcg_new"].to_numpy()).all()
    e5 = {"task": "scifact", "variant": "e5-small-v2", "dim": 384}
    as_is, prepared = (select(cells, **e5).set_index("bits") for cells in (plain, centred))

    scores = criteria_on_search(centred)
    rho, gaps = scores["spearman"], scores["oracle_gap"]
    assert rho.idxmax() == criteria_on_search(plain)["spearman"].idxmax() == "knn_overlap"
    assert gaps["low_precision"] < gaps.min() + 0.5
    return [
        f"drops from {as_is['ndcg_new'][32]:.2f} to {as_is['ndcg_new'][1]:.2f}",
        "back to {ndcg_new:.2f}, and rescoring to {rescored_ndcg_new:.2f}".format(**prepared.loc[1]),
        f"k-NN overlap reaches {rho['knn_overlap']:.2f}",
        "reaches {eigenspace_instability:.2f}, and memory alone {memory_alone:.2f}".format(**rho),
    ]


def test_the_findings_are_the_stored_runs():
    study, table = published_study(), published("search").table
    assert (study.params.k, study.params.search_rescore) == (5, 40)
    sizes = size_phrases(search_cells(table, "plain"), search_cells(table, "centred"))
    check_text("search", [*swap_phrases(swaps_of(study)), *sizes])
