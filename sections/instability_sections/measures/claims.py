"""The paper's claims on its measure, and ours on the baselines."""

from functools import partial

import pandas as pd

from instability.stats.verdicts import NEGATIVE, POSITIVE, Claim, judged
from instability_sections.measures.analysis.selection import BASELINES, lead, resampled_scores
from instability_sections.words.claims import FROM_RELEASED

_MEASURE = "eigenspace_instability"
WEAKER_MEASURES = ["semantic_displacement", "pip_loss", "eigenspace_overlap"]


def measure_claims(cells: pd.DataFrame, printed: pd.DataFrame) -> list[Claim]:
    """`cells` is as `with_distances` gives it. `printed` holds the paper's tables, whose means are used."""
    habits = {"highest": "high_precision", "lowest": "low_precision"}
    scores = resampled_scores(cells, [_MEASURE, "knn_overlap", *WEAKER_MEASURES, *habits.values()])
    means = printed.groupby(["score", "criterion"])["value"].mean()

    def claim(
        statement: str, quantity: str, score: str, rivals: list[str], region: tuple[float, float]
    ) -> Claim:
        best = means[score][rivals].agg("max" if score == "spearman" else "min")
        estimate = partial(lead, score=score, criterion=_MEASURE, rivals=rivals)
        return judged(statement, quantity, scores, estimate, region, means[score][_MEASURE] - best)

    lost = "difference in points lost to the best choice"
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
            "the same lead, within ±0.1",
            "spearman",
            ["knn_overlap"],
            (-0.1, 0.1),
        ),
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
