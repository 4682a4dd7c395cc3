"""Which jobs go to a GPU. That follows from their sizes and from the store, and never from which worker is free."""

import sys
from collections.abc import Container, Iterable
from typing import Any

from instability.jobs.stages import Job
from instability.jobs.store import Store
from instability.jobs.workers import JOBS_A_CARD, Workers
from instability.machine.device import allowed_on_a_card


def wins_on_a_card(jobs: Iterable[Job], workers: int = 1, cards: int = 1) -> bool:
    """Whether the cards' few places would finish such jobs sooner than all the workers' cores."""
    on_a_core = on_a_card = 0.0
    for job in jobs:
        assert job.stage.card_seconds
        on_a_core += job.cost.seconds
        on_a_card += allowed_on_a_card(job.stage.card_seconds(job))
    return on_a_core > on_a_card * max(workers / (JOBS_A_CARD * cards), 1)


def place(jobs: list[Job], store: Store, pool: Workers, barred: Container[str]) -> tuple[set[str], list[Job]]:
    """The keys of those `jobs` that go to a card, and the stored sides that must be made again to match their pair.

    Devices round differently, and a pair that mixed them would report that as instability. So a side follows
    one that is stored. The cards are asked for only when a job could use one, since that takes seconds.
    """
    waiting, on_card, misfits = {job.key for job in jobs}, set[str](), list[Job]()
    for group in _groups(jobs):
        stored = _stored_on_card(group, store)
        kinds = set(stored.values())
        if len(kinds) == 1 and not any(job.key in waiting for job in group):
            continue
        if pool.device == "cpu" or any(job.key in barred for job in group):
            takes_card = False
        elif kinds:
            takes_card = True in kinds and bool(pool.cards)
        elif pool.device == "auto":
            takes_card = (
                wins_on_a_card(group)
                and bool(pool.cards)
                and wins_on_a_card(group, pool.count, len(pool.cards))
            )
        else:
            takes_card = bool(pool.cards)
        on_card |= {job.key for job in group if takes_card}
        misfits += [job for job, kind in stored.items() if kind != takes_card]
    return on_card, misfits


def set_aside(misfits: list[Job], store: Store) -> None:
    for job in misfits:
        print(
            f"Making {job!r} again, so that its pair is from one kind of device. "
            f"The earlier result is kept in {store.set_aside(job.key)}",
            file=sys.stderr,
        )


def has_mixed_sides(job: Job, store: Store) -> bool:
    return len({store.artifact(side.key).is_from_a_card for side in _sides(job)[:2]}) > 1


def _stored_on_card(jobs: list[Job], store: Store) -> dict[Job, bool]:
    results = {job: store.artifact(job.key) for job in jobs}
    return {job: result.is_from_a_card for job, result in results.items() if result.is_intact()}


def _sides(job: Job) -> list[Job]:
    """The `old` and the `new` that `job` compares, if a card can make them, and then what each was made from."""

    def twins(old: Any, new: Any) -> list[Job]:
        if (
            not (isinstance(old, Job) and isinstance(new, Job) and old.stage.card_seconds)
            or old.key == new.key
        ):
            return []
        earlier = (twins(value, new.arguments.get(name)) for name, value in old.arguments.items())
        return [old, new, *(side for both in earlier for side in both)]

    return twins(job.arguments.get("old"), job.arguments.get("new"))


def _groups(jobs: list[Job]) -> list[list[Job]]:
    """The jobs that a card can do. The sides of a pair are in one group, as are pairs that share a side."""
    groups = {job.key: {job.key: job} for job in jobs if job.stage.card_seconds}
    for sides in map(_sides, jobs):
        joined = {key: job for side in sides for key, job in groups.get(side.key, {side.key: side}).items()}
        groups |= dict.fromkeys(joined, joined)
    return [list(group.values()) for group in {min(group): group for group in groups.values()}.values()]
