"""The chapter's fixed text, against the stored run."""

import pytest

from findings import check_text, published_study
from instability_sections.compare.protocol import reports_of
from instability_tool.choice_text import chosen_candidate
from instability_tool.ranking import LEAST_FIDELITY_SHARE


@pytest.fixture(scope="module")
def reports():
    return reports_of(published_study())


def test_the_stored_ranking_gives_the_pick_of_todays_rule(reports):
    """Its marks say only which sizes are clearly less accurate. The others must pass the rule's further tests."""
    sizes, guess = reports.choice["candidates"], reports.choice["task"]["majority_accuracy"]
    sound = [size for size in sizes if not size["poor"]]
    least = LEAST_FIDELITY_SHARE * max(size["fidelity"] for size in sizes)
    assert all(size["fidelity"] >= least for size in sound)
    assert all(size["validation"]["accuracy"]["low"] > guess + 10 for size in sound)
    steadiest = min(sound, key=lambda size: size["validation"]["disagreement"]["value"])
    assert chosen_candidate(reports.choice) == steadiest != sizes[0]


def test_the_findings_are_the_stored_runs(reports):
    report, choice, task = reports.comparison, reports.choice, reports.comparison["task"]
    flips, right = (
        {case: task[case][score]["value"] for case in ("frozen", "aligned", "adapted", "retrained", "reseed")}
        for score in ("disagreement", "accuracy")
    )
    raw, aligned, adapted = (report[case] for case in ("frozen", "aligned", "adapted"))
    assert reports.subject == "CBOW, with the task SST-2."
    assert task["old_accuracy"]["low"] < right["retrained"] and task["reseed_p"] > 0.05
    assert adapted["flips"] >= aligned["flips"] and adapted["recall"] <= aligned["recall"]

    knn, ratios = report["measures"]["knn_overlap"], [m["ratio"] for m in report["measures"].values()]
    steadiest, pick = choice["candidates"][0], chosen_candidate(choice)
    best = max(choice["candidates"], key=lambda size: size["task"]["accuracy"]["value"])
    assert not best["poor"]

    def scores(size):
        return [size["task"][score]["value"] for score in ("accuracy", "disagreement")]

    phrases = [
        f"left as it is changes {flips['frozen']:.0f}%",
        f"first, and it changes {flips['aligned']:.0f}%",
        f"classifier, and it changes {flips['retrained']:.0f}%",
        "dimension {dim}, for {words:,} words".format(**report["new"]),
        f"flips for {raw['flips']:.0f}% of our words, where 50% is chance",
        f"still flips for {aligned['flips']:.0f}%",
        f"lifts that from {raw['recall']:.0f}% to {aligned['recall']:.0f}%",
        f"Our words keep {knn['value']:.0%}",
        f"random numbers, and keeps {knn['reseed']:.0%}",
        f"{min(ratios):.2f} to {max(ratios):.2f} times",
        f"old model is right on {task['old_accuracy']['value']:.0f}%",
        "falls to {frozen:.0f}%, or to {aligned:.0f}% with alignment".format(**right),
        f"back at {right['retrained']:.0f}%",
        "is then {retrained:.1f}%, and a new seed's is {reseed:.1f}%".format(**flips),
        f"here {choice['budget']:,} bits",
        "steadiest is {dim} dimensions at {bits} bits".format(**steadiest),
        f"right on only {scores(steadiest)[0]:.0f}%",
        "the rest: {dim} dimensions at {bits} bits".format(**pick),
        "the pick has {:.0f}% accuracy and {:.0f}% disagreement".format(*scores(pick)),
        "while {dim} dimensions at {bits} bit have {:.0f}% and {:.0f}%".format(*scores(best), **best),
    ]
    check_text("compare", phrases)
