import numpy as np
import pytest

from instability_sections.sensitivity.analysis.settings import by_setting, verdicts
from instability_sections.sensitivity.figures import setting_name


def facts(measurement):
    job = measurement.job
    old, new = (job.arguments["pair"][side].arguments for side in ("old", "new"))
    old_text, new_text = (side["text"].arguments["corpus"].arguments["places"][1] for side in (old, new))
    return {
        "text": new_text,
        "change": (round(old_text / new_text, 6), old["seed"] == new["seed"]),
        "rate": (old["settings"]["rate"], new["settings"]["rate"]),
        "epochs": (old["settings"]["epochs"], new["settings"]["epochs"]),
        "keep": job.arguments.get("keep"),
    }


def test_each_setting_changes_one_thing(tiny_study):
    plan = [each for each in tiny_study().plan("sensitivity") if "pair" in each.job.arguments]
    found = {(each.keys["variant"], each.keys["setting"]): facts(each) for each in plan}
    base = found.pop(("base", "none"))
    assert {key: {name: v for name, v in own.items() if v != base[name]} for key, own in found.items()} == {
        ("corpus", 1): {"text": 1},
        ("rate", 0.0025): {"rate": (0.0025, 0.0025)},
        ("epochs", 24): {"epochs": (24, 24)},
        ("change", 0.1): {"change": (0.9, True)},
        ("change", "seed"): {"change": (1, False)},
        ("keep", "best"): {"keep": "best"},
    }


def test_every_setting_is_reported_with_its_slopes(tiny_study):
    settings = by_setting(tiny_study().table("sensitivity"), 1000)
    assert list(map(setting_name, settings.itertuples()))[1:] == [
        *("0.03M tokens", "Rate 0.0025", "Epochs: 24"),
        *("10% more text", "Only the seed changes", "Keep the best epoch"),
    ]
    assert settings["tokens"][0] == pytest.approx(15_000, rel=0.1)
    assert np.isfinite(
        [slope.low for key in ("bits", "dim", "dim_unrounded") for slope in settings[key]]
    ).all()
    assert verdicts(settings.assign(fault="weak"), "bits") == {"not tested": 7}
