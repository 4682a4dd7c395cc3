"""The slopes for dimension and precision under each setting of the sensitivity experiment."""

from collections import Counter

import pandas as pd

from instability.stats.cells import outcomes
from instability.stats.resampling import Estimate
from instability.stats.trends import steadied
from instability.stats.verdicts import Claim
from instability.table import select
from instability_sections.words.claims import sentence_fault

FINDINGS = {
    "bits": "More precision lowers disagreement",
    "dim": "More dimensions lower disagreement",
    "dim_uncut": "More dimensions lower it over all sizes",
    "dim_unrounded": "More dimensions lower it at the highest precision",
}


def claims_of(cells: pd.DataFrame, below: float) -> dict[str, Claim]:
    """One for each of `FINDINGS`. The first two are the paper's fits, over memories under `below`."""
    return {
        "bits": steadied(FINDINGS["bits"], cells, "bits", below=below),
        "dim": steadied(FINDINGS["dim"], cells, "dim", below=below),
        "dim_uncut": steadied(FINDINGS["dim_uncut"], cells, "dim"),
        "dim_unrounded": steadied(FINDINGS["dim_unrounded"], select(cells, bits=cells["bits"].max()), "dim"),
    }


def slopes_of(claims: dict[str, Claim]) -> dict[str, Estimate]:
    return {finding: claim.estimate for finding, claim in claims.items()}


def levels_of(cells: pd.DataFrame) -> dict[str, float]:
    """Means at the highest precision."""
    top = select(cells, bits=cells["bits"].max())
    return {"accuracy": top["quality_new"].mean(), "disagreement": top["disagreement"].mean()}


def by_setting(table: pd.DataFrame, below: float) -> pd.DataFrame:
    """A row a setting: its keys, `tokens`, levels, slopes and `claims`, and the `fault` if its models did not learn."""
    majority, found = select(table, variant="majority"), []
    rows = select(table, section="sensitivity")
    for (variant, setting), own in rows[rows["variant"] != "majority"].groupby(
        ["variant", "setting"], sort=False
    ):
        cells = outcomes(own, "test", "sensitivity", variant)
        claims = claims_of(cells, below)
        facts = {
            "claims": claims,
            "variant": variant,
            "setting": setting,
            "tokens": select(own, metric="new_tokens")["value"].item(),
            "fault": sentence_fault(pd.concat([majority, own]), "sensitivity", variant),
        }
        found.append(facts | levels_of(cells) | slopes_of(claims))
    return pd.DataFrame(
        found,
        columns=["variant", "setting", "tokens", "fault", "claims", "accuracy", "disagreement", *FINDINGS],
    )


def verdicts(settings: pd.DataFrame, finding: str) -> Counter[str]:
    """Under how many settings a finding gets each verdict."""
    judged = zip(settings["claims"], settings["fault"], strict=True)
    return Counter(claims[finding].unless(fault).verdict for claims, fault in judged)
