"""Products in float32, which are two to four times as fast, and the quantized matrices for which they are exact."""

from dataclasses import dataclass

import numpy as np

# In multiplications. Smaller products are done in float64.
WORTH_THE_CARE = 10**8
# Float32 holds every whole number up to this one.
EXACT_UP_TO = 2**24
_LARGEST_CODE, _ROWS_AT_ONCE = 255, 256
_FLOAT = np.finfo(np.float32)


@dataclass(frozen=True)
class Codes:
    """A matrix as `step` times whole `numbers`, which are held in float32."""

    numbers: np.ndarray
    step: float
    largest: int


def as_codes(matrix: np.ndarray) -> Codes | None:
    """None unless `matrix` was quantized to 8 bits or fewer."""
    if matrix.dtype != np.float32 or (step := np.abs(matrix[:_ROWS_AT_ONCE]).min()) < _FLOAT.tiny:
        return None
    numbers, largest = np.empty(matrix.shape, np.float32), 0
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        with np.errstate(over="ignore"):
            steps = matrix[start : start + _ROWS_AT_ONCE] / step
        whole = np.rint(steps, out=numbers[start : start + _ROWS_AT_ONCE])
        largest = max(largest, whole.max(), -whole.min())
        # The level, the step and their ratio were each rounded once.
        if largest > _LARGEST_CODE or (np.abs(steps - whole) > 2 * _FLOAT.eps * np.abs(whole)).any():
            return None
    return Codes(numbers, float(step), int(largest))


def exact_cross(x: Codes, y: Codes) -> np.ndarray:
    """XᵀY of their numbers, in float64. Each block has so few rows that no sum in it is rounded."""
    rows = EXACT_UP_TO // (x.largest * y.largest)
    total = np.zeros((x.numbers.shape[1], y.numbers.shape[1]))
    for start in range(0, len(x.numbers), rows):
        total += x.numbers[start : start + rows].T @ y.numbers[start : start + rows]
    return total
