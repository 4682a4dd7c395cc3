"""Learning rates that are chosen by trial jobs on validation data."""

from collections.abc import Callable, Sequence

from instability.errors import InputError
from instability.jobs.stages import Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.models.rates import choose_rate


def rate_of(rate: Artifact | float) -> float:
    """A rate argument is a search's result, or the only rate that there was."""
    return rate["rate"] if isinstance(rate, Artifact) else rate


@stage("best rate", version=1)
def best_rate(work: Work, rates: list[float], trials: list[list[Artifact]]) -> Output:
    return choose_rate(
        {rate: [trial["score"] for trial in seeds] for rate, seeds in zip(rates, trials, strict=True)}
    )


def tuned_rate(
    rates: Sequence[float], seeds: Sequence[int], trial: Callable[[float, int], Job]
) -> Job | float:
    """The rate whose trials have the highest mean "score" over the seeds. A score of None rules a rate out."""
    if len(rates) == 1:
        return rates[0]
    return best_rate(rates=rates, trials=[[trial(rate, seed) for seed in seeds] for rate in rates])


def trial_score(score: Callable[[], float]) -> Output:
    """A trial's output; its score is None if training diverged."""
    try:
        return {"score": score()}
    except InputError:
        return {"score": None}
