"""The paper's claims on its measure, and ours on the baselines."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from instability.stats.verdicts import NEGATIVE, POSITIVE, Claim, judged
from instability_sections.measures.analysis.selection import BASELINES, lead, resampled_scores
from instability_sections.words.claims import FROM_RELEASED

_MEASURE = "eigenspace_instability"
WEAKER_MEASURES = ["semantic_displacement", "pip_loss", "eigenspace_overlap"]


def _against_rivals(cells: pd.DataFrame, printed: pd.DataFrame, rivals: list[str]) -> Callable[..., Claim]:
    """A function that makes a claim on the measure's lead over some of `rivals`."""
    scores = resampled_scores(cells, [_MEASURE, *rivals])
    means = printed.groupby(["score", "criterion"])["value"].mean()

    def claim(
        statement: str, quantity: str, score: str, rivals: list[str], region: tuple[float, float]
    ) -> Claim:
        best = means[score][rivals].agg("max" if score == "spearman" else "min")
        estimate = partial(lead, score=score, criterion=_MEASURE, rivals=rivals)
        return judged(statement, quantity, scores, estimate, region, means[score][_MEASURE] - best)

    return claim


def ranking_claims(cells: pd.DataFrame, printed: pd.DataFrame) -> list[Claim]:
    """`cells` is as `with_distances` gives it. `printed` holds the paper's tables, whose means are used."""
    claim = _against_rivals(cells, printed, ["knn_overlap", *WEAKER_MEASURES])
    return [
        claim(
            "Eigenspace instability predicts better than the best of the three weaker measures",
            "lead in Spearman correlation, over all sizes",
            "spearman",
            WEAKER_MEASURES,
            POSITIVE,
        ),
        claim(
            "Eigenspace instability predicts about as well as the k-NN measure",
            "lead in Spearman correlation; the claim allows ±0.1",
            "spearman",
            ["knn_overlap"],
            (-0.1, 0.1),
        ),
    ]


def choosing_claims(cells: pd.DataFrame, printed: pd.DataFrame) -> list[Claim]:
    """The arguments are those of `ranking_claims`."""
    habits = {"highest": "high_precision", "lowest": "low_precision"}
    claim = _against_rivals(cells, printed, [*WEAKER_MEASURES, *habits.values()])
    lost = "difference in points lost to the best choice"
    return [
        claim(
            "Eigenspace instability misorders fewer pairs than the best of the weaker three",
            "difference in pairwise error, over all sizes",
            "pairwise_error",
            WEAKER_MEASURES,
            NEGATIVE,
        ),
        claim(
            "At equal memory, eigenspace instability chooses better than the best of the weaker three",
            lost,
            "oracle_gap",
            WEAKER_MEASURES,
            NEGATIVE,
        ),
        *(
            claim(
                f"At equal memory, choosing by it beats taking the {end} precision",
                lost,
                "oracle_gap",
                [rule],
                NEGATIVE,
            )
            for end, rule in habits.items()
        ),
    ]


def measure_claims(cells: pd.DataFrame, printed: pd.DataFrame) -> list[Claim]:
    return ranking_claims(cells, printed) + choosing_claims(cells, printed)


def baseline_claims(cells: pd.DataFrame, released: pd.DataFrame) -> list[Claim]:
    """That the measure ranks sizes better than their size does. `released` scores the authors' measurements."""
    rivals = ["memory_alone", "precision_alone"]
    scores, theirs = (
        resampled_scores(cells, [_MEASURE, *rivals]),
        released.groupby("criterion")["spearman"].mean(),
    )
    return [
        judged(
            f"Eigenspace instability predicts better than {BASELINES[rival].lower()}",
            f"lead in Spearman correlation, over all sizes{FROM_RELEASED}",
            scores,
            partial(lead, score="spearman", criterion=_MEASURE, rivals=[rival]),
            POSITIVE,
            theirs[_MEASURE] - theirs[rival],
        )
        for rival in rivals
    ]
