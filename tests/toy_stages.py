"""Stages that misbehave on purpose. Workers import them from here."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from instability.errors import InputError
from instability.jobs.stages import Cost, stage
from instability_sections.words.models.factorize import glove_epoch


@stage("number", version=1)
def number(work, value, log="", pause=0):
    if log:
        with Path(log).open("a") as stream:
            print(value, file=stream)
    time.sleep(pause)
    if value == "raise":
        raise ZeroDivisionError("on purpose")
    if value == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    return {"array": np.full(1000, value)}


@stage("double", version=1, batch_over=("of",))
def double(device, calls):
    if any(call["of"]["array"][0] == 13 for call in calls):
        raise ValueError("unlucky")
    return [{"array": 2 * call["of"]["array"]} for call in calls]


@stage("fill the disk", version=1)
def fill_disk(work, full_while):
    (work.folder / "half").write_text("written")
    if Path(full_while).exists():
        Path("/dev/full").write_text("no room")
    return {}


@stage("long epoch", version=1)
def long_epoch(work, seconds):
    """One call of a compiled kernel that lasts about `seconds`. It returns how long that took."""

    def epoch(entries):
        model, at, ones = (
            np.zeros((2, 1, 20_001), np.float32),
            np.zeros(entries, np.int32),
            np.ones(entries, np.float32),
        )
        started = time.monotonic()
        glove_epoch(model, np.ones_like(model), at, at, ones, ones, np.float32(0.01))
        return time.monotonic() - started

    epoch(1)
    entries = 2000
    while (took := epoch(entries)) < seconds:
        entries = int(entries * 1.2 * seconds / took)
    return {"took": took}


@stage(
    "network",
    version=1,
    cost=lambda job: Cost(job.arguments["seconds"]),
    card_seconds=lambda job: job.arguments.get("on_card", 0),
)
def network(work, name, seconds, on_card=0, start=None, fails="", log=""):
    """It `fails` on a card "once", "always" or for its "input". The `log` gets each device that it was tried on."""
    if log:
        with Path(log).open("a") as stream:
            print(work.device, file=stream)
    if fails == "input":
        raise InputError("a faulty file")
    if work.gpu and (fails == "always" or (fails == "once" and len(Path(log).read_text().split()) == 1)):
        work.scratch.mkdir(exist_ok=True)
        raise RuntimeError("CUDA out of memory")
    return {"resumed": work.scratch.exists()}


@stage("both sides", version=1)
def both_sides(work, old, new, use=0):
    return {"devices": [side.manifest["device"].partition(":")[0] for side in (old, new)]}
