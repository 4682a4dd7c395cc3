"""The progress bar of `compare` and `choose`. Quick work shows none, nor does a job within a sweep."""

import multiprocessing
import sys
from typing import Any

from instability.errors import printable


def progress_bar(total: int, work: str, unit: str) -> Any:
    from tqdm import tqdm

    seconds = 0.2 if sys.stderr.isatty() else 10  # a log keeps every update
    return tqdm(
        total=total,
        desc=printable(work),
        unit=unit,
        unit_scale=total > 9999,
        delay=2,
        mininterval=seconds,
        disable=multiprocessing.parent_process() is not None,
    )
