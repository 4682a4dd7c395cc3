"""The one protocol: a remedy turns a line of trainings into a line of releases, each built on the one before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from instability.blending import Update, aligned_together, gain_against_noise
from instability.quantization import best_clip, quantize
from instability.remedies import sticky_quantize

# A matrix of words, or one of users and one of items. New rows come last.
Matrices = list[np.ndarray]


@dataclass(frozen=True)
class Remedy:
    """How updates are made. `name` says how the trainings are made and blended; the rest are settings, off at 0.

    paper      align each training to the last release    naive     do not even align
    frozen     keep the first release                     seldom    as paper, at `every` so many updates
    uniform    move every row by `gain`                   moves     and further if its move is unusual
    counts     and further if it has become commoner      reseed    as moves, with the gain from a second seed
    control    as moves, on new seeds and no new data     keyed     as paper, trained with keyed draws
    warm       as paper, trained on from the last one     distill   as paper, with the old model as a teacher
    """

    name: str
    gain: float = 0
    every: int = 0
    rate: float = 0
    weight: float = 0
    margin: float = 0

    @property
    def setting(self) -> str:
        return " ".join(f"{key}={value:g}" for key, value in vars(self).items() if key != "name" and value)

    def keys(self, update: int) -> dict[str, str]:
        """In the results table."""
        variant = f"{self.name}+sticky" if self.margin else self.name
        return {"variant": variant, "setting": f"{self.setting} update={update}".strip()}


def other_seed(seed: int, update: int) -> int:
    """One that no run of fewer than a thousand seeds uses otherwise. It is `seed` for the first release."""
    return (seed + 1000 * update) % 2**31


def blends(gains: Sequence[float]) -> list[Remedy]:
    """The baselines, and each rule at each gain. A uniform gain of 0 only appends the new rows."""
    ruled = [Remedy(rule, gain) for rule in ("uniform", "moves", "counts") for gain in gains]
    return [Remedy("paper"), Remedy("frozen"), Remedy("uniform"), *ruled]


def less_often(updates: int) -> list[Remedy]:
    """Each of these ships at the last update, and so makes a whole number of rounds."""
    return [Remedy("seldom", every=every) for every in range(2, updates + 1) if updates % every == 0]


def releases_of(
    remedy: Remedy, trained: list[Matrices], counts: list[np.ndarray], reseeded: list[Matrices]
) -> Iterator[Matrices]:
    """`counts` are of each training's words or items. `reseeded` has the later trainings, on other seeds."""
    yield (released := trained[0])
    for number, new in enumerate(trained[1:], 1):
        if remedy.name == "naive":
            released = new
        elif remedy.name != "frozen" and number % (remedy.every or 1) == 0:
            updates = list(map(Update.appending, released, new))
            if remedy.name == "counts":
                updates[-1] = replace(updates[-1], counts=(counts[number - 1], counts[number]))
            released = _blended(remedy, aligned_together(updates), reseeded[number - 1] if reseeded else [])
        yield released


def _blended(remedy: Remedy, updates: list[Update], reseeded: Matrices) -> Matrices:
    if remedy.name == "uniform":
        return [update.moved(np.full(len(update.last), remedy.gain)) for update in updates]
    gain = remedy.gain or 1
    if remedy.name == "reseed":
        (noise,) = aligned_together(
            [Update.appending(updates[-1].new[: len(updates[-1].last)], reseeded[-1])]
        )
        gain = gain_against_noise(updates[-1], noise)
    return [update.released(gain) for update in updates]


def rounded(remedy: Remedy, releases: Matrices, bits: int) -> Iterator[np.ndarray]:
    """What is served. All but the naive pipeline keep the first release's levels."""
    clip = best_clip(releases[0], bits)
    yield (served := quantize(releases[0], bits, clip))
    for release in releases[1:]:
        last, served = served, quantize(release, bits, None if remedy.name == "naive" else clip)
        if remedy.margin:
            served[: len(last)] = sticky_quantize(release[: len(last)], last, bits, clip, remedy.margin)
        yield served
