"""Finds out a reader's function that does not repeat itself, since the study would measure its noise."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from instability.jobs.stages import Job
from instability.jobs.store import Artifact, Store


def require_repeats(jobs: list[Job], store: Store, run: Callable[[list[Job]], list[Artifact]]) -> None:
    """Runs each function's cheapest job twice, at each precision, unless the store shows that this was done.

    Each `run` starts its own processes, so an order that is taken from a set shows too.
    """
    uses = defaultdict(list)
    for job in jobs:
        for plugin in job.plugins:
            uses[plugin, job.settings.get("bits")].append(job)
    trials = [
        min(group, key=lambda job: (job.settings.get("dim", 0), job.cost.seconds))
        for group in uses.values()
        if not any(store.artifact(replace(job, again=True).key).is_intact() for job in group)
    ]
    results = zip(trials, run(trials), run([replace(job, again=True) for job in trials]), strict=True)
    noisy = [(job, both) for job, *both in results if both[0].manifest["files"] != both[1].manifest["files"]]
    for _, both in noisy:
        for result in both:
            shutil.rmtree(result.folder)  # else the next run would take them for checked
    if noisy:
        job, _ = noisy[0]
        raise job.plugins[0].fault(
            "it gave two results for the same arguments, so the study would measure its noise. "
            "Seed every random draw, and take no order from a set."
        )
