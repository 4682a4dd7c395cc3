"""The claims of the paper on the label matrix, each as a quantity with an interval."""

from functools import partial

import numpy as np
import pandas as pd

from instability.stats.fits import spearman
from instability.stats.resampling import Estimate, jackknife
from instability.stats.verdicts import NEGATIVE, POSITIVE, Claim, judged
from instability.study.study import Study
from instability.table import select
from instability_sections.labels.analysis import beside_printed, effect, records
from instability_sections.labels.models.matrix import pair_claims_by_density
from instability_sections.labels.params import LabelParams

# Two tasks of two classes each, and a sentence for every combination.
TOY = np.array([[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 1]])
# An error below this share is rounding in float32.
_ROUNDING = (-np.inf, 1e-3)
_FACTORS = ("task", "algorithm", "full_dim", "density")


def coverage(scores: pd.DataFrame, column: str) -> Estimate:
    """The Spearman correlation of a task's size with its mean SVD accuracy, with an interval over tasks."""
    tasks = select(scores, algorithm="svd").groupby("task", as_index=False)[["size", column]].mean()
    sizes, values = tasks["size"].to_numpy(), tasks[column].to_numpy()
    found = jackknife(tasks, lambda rows: spearman(sizes[rows], values[rows]), "task")
    return Estimate(found.value, *np.clip([found.low, found.high], -1, 1))


def trend_claims(scores: pd.DataFrame) -> list[Claim]:
    """`scores` has our "accuracy" beside the "printed" one, and each task's "size"."""
    trends = [
        (
            "Wider binary embeddings are harder to learn from",
            select(scores, algorithm="binary"),
            "full_dim",
            NEGATIVE,
        ),
        ("Wider SVD embeddings carry more of a label", select(scores, algorithm="svd"), "full_dim", POSITIVE),
        ("Denser labels are harder to recover", scores, "density", NEGATIVE),
    ]
    return [
        *(
            judged(
                statement,
                "change in accuracy, in points",
                cells,
                partial(effect, factor=factor, column="accuracy"),
                region,
                effect(cells, factor, "printed").value,
                _FACTORS,
            )
            for statement, cells, factor, region in trends
        ),
        judged(
            "A task that covers more rows survives the SVD better",
            "Spearman correlation over tasks",
            select(scores, algorithm="svd"),
            partial(coverage, column="accuracy"),
            POSITIVE,
            coverage(scores, "printed").value,
            _FACTORS,
        ),
    ]


def bound_claim(errors: pd.DataFrame) -> Claim:
    miss = ((errors["error"] - errors["bound"]).abs() / errors["norm"]).max()
    statement = "A cut SVD loses what Eckart and Young's formula says"
    return Claim(statement, "largest relative error", exact(miss), _ROUNDING, "a theorem")


def sparsity_claim(both: pd.DataFrame) -> Claim:
    """`both` has each mix and density's mean "loss" beside the printed one. The claim is about these matrices."""

    def least_excess(column: str) -> float:
        losses = both.pivot(index="mix", columns="density", values=column).to_numpy()
        return float((losses[:, 1:] - losses[:, :1]).min())

    statement, quantity = "The sparsest rows lose the least in a cut", "the next best rows' loss, less theirs"
    return Claim(statement, quantity, exact(least_excess("loss")), POSITIVE, least_excess("loss_printed"))


def rank_claim() -> Claim:
    missing = exact(len(TOY) - np.linalg.matrix_rank(TOY))
    return Claim(
        "A label matrix has full rank", "4, less the rank of a 4 × 4 example", missing, _ROUNDING, 0.0
    )


def pair_formula_claims(pairs: pd.DataFrame) -> list[Claim]:
    """`pairs` has a row of `pair_claims` for each density."""
    return [
        Claim(
            "Cosine is shared labels over the product of label counts",
            "largest error",
            exact(pairs["printed_error"].max()),
            _ROUNDING,
            0.0,
        ),
        Claim(
            "A pair's product and difference are complements",
            "largest share of exceptions",
            exact(1 - pairs["complements"].min()),
            _ROUNDING,
            0.0,
        ),
    ]


def mathematical_claims(study: Study[LabelParams]) -> list[Claim]:
    params = study.params
    return [
        bound_claim(records(study, "label_density", "errors")),
        sparsity_claim(beside_printed(records(study, "label_density", "losses"), params.labels_rank)),
        rank_claim(),
        *pair_formula_claims(pair_claims_by_density(params.labels_densities, params.labels_seed)),
    ]


def exact(value: float) -> Estimate:
    """A value that involves no sampling."""
    return Estimate(value, value, value)
