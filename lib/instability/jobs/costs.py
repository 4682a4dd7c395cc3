"""What a list of jobs will cost, in words."""

from collections import Counter

from instability.jobs.stages import Job


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.0f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"


def wall_seconds(jobs: list[Job], workers: int) -> float:
    seconds = [job.cost.seconds for job in jobs] or [0]
    return max(sum(seconds) / workers, max(seconds))


def describe_work(jobs: list[Job], workers: int | None) -> str:
    """One line: the costliest stages among `jobs`, and the time. `workers` is None on a cluster."""
    counts, seconds = Counter(job.stage.name for job in jobs), dict[str, float]()
    for job in jobs:
        seconds[job.stage.name] = seconds.get(job.stage.name, 0) + job.cost.seconds
    named = sorted(seconds, key=lambda name: -seconds[name])[:3]
    listed = [f"{counts[name]:,} × {name}" for name in named]
    if rest := len(jobs) - sum(counts[name] for name in named):
        listed.append(f"{rest:,} × other")
    where = "of CPU time" if workers is None else f"with {workers} worker{'s' if workers > 1 else ''}"
    time = duration(3 + wall_seconds(jobs, workers or 1))  # a worker takes a few seconds to start
    return f"Training what the cache lacks ({', '.join(listed)}): about {time} {where}."
