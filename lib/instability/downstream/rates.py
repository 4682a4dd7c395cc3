"""The paper's rule for choosing a learning rate on validation data."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from instability.errors import InputError


def is_unstable(errors: Sequence[float], rise: float, unit: str) -> bool:
    """Whether the error ever rises by `rise` or more in one epoch: in "points", or in "percent" of itself."""
    return any(
        later > earlier and later - earlier >= (rise if unit == "points" else earlier * rise / 100) - 1e-9
        for earlier, later in pairwise(errors)
    )


def choose_rate(errors: Mapping[float, Sequence[Sequence[float] | None]], rise: float, unit: str) -> float:
    """The stable rate with the least mean final error; the smaller rate wins a tie.

    `errors[rate]` holds, for each seed, the validation error after each epoch, or None if it diverged.
    """
    final = {
        rate: np.mean([run[-1] for run in runs if run])
        for rate, runs in sorted(errors.items())
        if all(run and not is_unstable(run, rise, unit) for run in runs)
    }
    if not final:
        raise InputError(
            f"every learning rate in {sorted(errors)} diverged or was unstable; add a smaller one"
        )
    return min(final, key=final.__getitem__)
