"""What a low rank loses on matrices that mix sparse and dense rows: sections 3 and 4 of the paper."""

import numpy as np

from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.study.contents import Measurement
from instability_sections.labels.models.low_rank import least_error, row_losses, spectrum
from instability_sections.labels.models.matrix import MIXES, ROW_DENSITIES, random_labels, row_densities
from instability_sections.labels.params import LabelParams


def _density_cost(job: Job) -> Cost:
    shape = job.arguments["shape"]
    return Cost(shape[0] ** 2 * max(shape) * 9e-11, 25 * shape[0])


@stage("label density", version=1, cost=_density_cost)
def truncate_mix(work: Work, mix: str, shape: tuple[int, int], ranks: list[int], seed: int) -> Output:
    densities = row_densities(mix, shape[0])
    matrix = random_labels(shape, densities[:, None], (seed, list(MIXES).index(mix))).astype(np.float32)
    values, basis = spectrum(matrix, max(ranks))
    losses, errors = [], []
    for rank, (loss, error) in zip(ranks, row_losses(matrix, basis, ranks), strict=True):
        errors.append(
            {"dim": rank, "error": error, "bound": least_error(values, rank), "norm": least_error(values, 0)}
        )
        for density in ROW_DENSITIES:
            group = loss[densities == density].astype(np.float64)
            losses.append(
                {
                    "dim": rank,
                    "density": density,
                    "rows": len(group),
                    "loss": group.mean(),
                    "std": group.std(),
                }
            )
    return {"losses": losses, "errors": errors, "spectrum": [{"values": values.tolist()}]}


def _rows(artifact: Artifact) -> list[dict]:
    return [
        {"dim": row["dim"], "metric": "row_loss", "setting": row["density"], "value": row["loss"]}
        for row in artifact["losses"]
    ] + [
        {"dim": row["dim"], "metric": "frobenius_error", "value": row["error"]} for row in artifact["errors"]
    ]


def plan(params: LabelParams) -> list[Measurement]:
    shape, seed = (params.labels_rows, params.labels_columns), params.labels_seed
    ranks = sorted({*params.labels_ranks, params.labels_rank})
    return [
        Measurement(
            truncate_mix(mix=mix, shape=shape, ranks=ranks, seed=seed),
            {
                "section": "labels",
                "variant": f"mix_{mix}",
                "mix": mix,
                "algorithm": "svd",
                "bits": 32,
                "seed": seed,
            },
            _rows,
        )
        for mix in MIXES
    ]
