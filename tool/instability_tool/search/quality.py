"""How good search results are, and how sure that is. The unit of replication is a query."""

from collections.abc import Mapping, Sequence

import numpy as np

DEPTH = 10
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


def judge(results: Sequence[Sequence[str]], judged: Sequence[Mapping[str, float]]) -> dict[str, np.ndarray]:
    """Each query's nDCG and recall in its top ten, as trec_eval has them: a document's gain is its grade."""
    gains, ideal = np.zeros((2, len(results), DEPTH))
    relevant = np.zeros(len(results))
    for query, (found, grades) in enumerate(zip(results, judged, strict=True)):
        best = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
        gains[query, : len(found)] = [max(grades.get(document, 0), 0) for document in found[:DEPTH]]
        ideal[query, : len(best)], relevant[query] = best[:DEPTH], len(best)
    return {
        "ndcg": gains @ _DISCOUNTS / np.where(relevant, ideal @ _DISCOUNTS, 1),
        "recall": np.count_nonzero(gains, axis=1) / np.maximum(relevant, 1),
    }


def mean_with_interval(values: np.ndarray, least: float = 0) -> dict[str, float]:
    """The mean of values from `least` to 1, and its 95% interval by Student's t."""
    from scipy.special import stdtrit

    count, mean = len(values), float(np.mean(values))
    half = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count) if count > 1 else np.inf
    return {"value": mean, "low": float(max(mean - half, least)), "high": float(min(mean + half, 1))}


def paired_change(after: np.ndarray, before: np.ndarray) -> dict[str, float]:
    return mean_with_interval(after - before, least=-1)
