"""The claims of the paper on instability, each as a quantity with an interval."""

from functools import partial

import numpy as np
import pandas as pd

from instability.analysis import learning
from instability.analysis.cells import outcomes
from instability.analysis.fits import doubling_slope, slope_difference
from instability.analysis.resampling import Estimate
from instability.analysis.selection import BASELINES, lead, resampled_scores
from instability.analysis.verdicts import FACTORS, NEGATIVE, POSITIVE, Claim, judged
from instability.table import select

_MEASURE = "eigenspace_instability"
WEAKER_MEASURES = ["semantic_displacement", "pip_loss", "eigenspace_overlap"]
# A slope's subgroups, beside tasks and algorithms. Few bits can carry a trend that full precision lacks.
_SIZE_FACTOR = {"memory": "bits", "dim": "bits", "bits": "dim"}
_RELEASED = "; the paper's is from its released data"
# The simulation of Proposition 1 may be off the formula by this share.
_PROPOSITION_TOLERANCE = 0.1


def cut_label(below: float) -> str:
    return f"below {below:,} bits a word" if np.isfinite(below) else "over all sizes"


def steadied(
    statement: str,
    cells: pd.DataFrame,
    against: str,
    outcome: str = "disagreement",
    below: float = np.inf,
    printed: float | str = "falls",
    note: str = "",
) -> Claim:
    """That `outcome` falls as `against` doubles, over the cells with less memory than `below`."""
    size = _SIZE_FACTOR[against]
    # A pretrained model has one width, which is then no subgroup beside the model itself.
    varies = (cells.groupby("algorithm")[size].nunique() > 1).any()
    return judged(
        statement,
        f"points a doubling, {cut_label(below)}{note}",
        cells[cells["memory"] < below],
        partial(doubling_slope, against=against, outcome=outcome),
        NEGATIVE,
        printed,
        (*FACTORS, size) if varies else FACTORS,
    )


def tradeoff_claims(cells: pd.DataFrame, below: float, printed: pd.DataFrame) -> list[Claim]:
    """The fits use memories under `below`. `printed` holds the paper's slopes."""
    paper = printed.set_index("against")["value"]
    statements = {
        "memory": "More memory lowers disagreement",
        "bits": "More precision lowers disagreement",
        "dim": "More dimensions lower disagreement",
    }
    return [
        *(steadied(text, cells, key, below=below, printed=paper[key]) for key, text in statements.items()),
        judged(
            "Precision does more than dimension",
            f"difference in slope, {cut_label(below)}",
            cells[cells["memory"] < below],
            slope_difference,
            NEGATIVE,
            paper["bits"] - paper["dim"],
        ),
    ]


def unrounded_claim(cells: pd.DataFrame, released: float) -> Claim:
    """The paper's cut leaves few sizes at the highest precision, or one, so its fit says little of them."""
    bits = cells["bits"].max()
    note = f" with {bits}-bit entries{_RELEASED}"
    statement = "More dimensions lower it at the highest precision"
    return steadied(statement, select(cells, bits=bits), "dim", printed=released, note=note)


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
            f"lead in Spearman correlation, over all sizes{_RELEASED}",
            scores,
            partial(lead, score="spearman", criterion=_MEASURE, rivals=[rival]),
            POSITIVE,
            theirs[_MEASURE] - theirs[rival],
        )
        for rival in rivals
    ]


def graph_claims(table: pd.DataFrame) -> list[Claim]:
    cells = outcomes(table, section="kge")
    links, triplets = select(cells, task="link_filtered"), select(cells, task="triplet_shared")
    tasks = (
        ("TransE's filtered ranks", links, "unstable_rank", learning.ranking_fault(table)),
        ("triplet classification", triplets, "disagreement", learning.triplet_fault(table)),
    )
    return [
        steadied(f"{name} steadies {task}", task_cells, against, outcome).unless(fault)
        for task, task_cells, outcome, fault in tasks
        for against, name in (("memory", "Memory"), ("bits", "Precision"), ("dim", "Dimension"))
    ]


def bert_claims(table: pd.DataFrame) -> list[Claim]:
    cells = outcomes(table, section="bert")
    found = [
        steadied("Precision steadies BERT", cells, "bits"),
        steadied("Width steadies BERT", cells, "dim"),
    ]
    return [claim.unless(learning.bert_fault(table)) for claim in found]


def retrained_claims(table: pd.DataFrame) -> list[Claim]:
    """The paper's claim on BERT, put to the retrained language models."""
    statements = {"retrained": "retrained language models", "retrained_centred": "them once they are centred"}
    return [
        steadied(
            f"Precision steadies {what}", outcomes(table, section="bert", variant=variant), "bits"
        ).unless(learning.sentence_fault(table, "bert", variant))
        for variant, what in statements.items()
    ]


def tagger_claim(table: pd.DataFrame, task: str, below: float, released: float) -> Claim:
    """The paper's fit for words takes in its taggers, so they have the same cut."""
    statement, cells = "Memory steadies named-entity taggers", select(outcomes(table), task=task)
    claim = steadied(statement, cells, "memory", below=below, printed=released, note=_RELEASED)
    return claim.unless(learning.tagger_fault(table, task))


def check_claim(table: pd.DataFrame, variant: str, change: str, tagging_task: str) -> Claim:
    """That the tradeoff survives a robustness check, which the words `change` describe."""
    cells = outcomes(table, "test", "robustness", variant)
    claim = steadied(f"The tradeoff survives {change}", cells, "memory")
    if variant == "crf":
        return claim.unless(learning.tagger_fault(table, tagging_task, "robustness", variant))
    return claim.unless(learning.sentence_fault(table, "robustness", variant))


def proposition_claim(checks: pd.DataFrame) -> Claim:
    """All cells share their draws of labels, so the interval is over the draws."""
    moved = checks[checks["closed_form"] > 0]
    ratio = Estimate(np.nan)
    if len(moved):
        draws = np.mean(list(moved["gaps"] / moved["closed_form"]), axis=0)
        margin = 1.96 * draws.std() / np.sqrt(len(draws))
        ratio = Estimate(draws.mean(), draws.mean() - margin, draws.mean() + margin)
    return Claim(
        "Eigenspace instability is the expected disagreement of linear regressions",
        f"simulation ÷ formula, within ±{_PROPOSITION_TOLERANCE:g} of 1",
        ratio,
        (1 - _PROPOSITION_TOLERANCE, 1 + _PROPOSITION_TOLERANCE),
        "a theorem",
    )
