"""What melting curves, chromatograms and correlograms all need: noise, bins and flat tops."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The mean square of those standard normal values that are below the median in size.
_LOWER_HALF = 0.1427


def noise(y: NDArray, lag: int = 1) -> float:
    """The standard deviation of a reading, from the smaller half of its third differences."""
    for _ in range(3):
        y = y[lag:] - y[:-lag]
    squares = np.sort(y**2)[: max(len(y) // 2, 1)]
    return math.sqrt(squares.mean() / (20 * _LOWER_HALF))


def inflation(residuals: NDArray) -> float:
    """How many neighbouring residuals count as one, if each follows the last."""
    follows = residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300)
    return float(np.clip((1 + follows) / (1 - follows + 1e-9), 1, len(residuals)))


def bin_means(bins: NDArray, *values: NDArray) -> list[NDArray]:
    """Means over each bin that has something in it. ``bins`` count from 0."""
    counts = np.bincount(bins)
    return [np.bincount(bins, each)[counts > 0] / counts[counts > 0] for each in values]


def clipped_from(x: NDArray, y: NDArray, shortest: float) -> float | None:
    """Where the signal runs into the detector's limit: a flat top that begins at a corner."""
    swing = np.ptp(y)
    top = y >= y.max() - 2e-4 * swing
    edges = np.flatnonzero(np.diff(top, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in edges[edges[:, 1] - edges[:, 0] >= 3]:
        length = x[stop - 1] - x[start]
        if start >= 2 and length >= shortest:
            # A plateau that is reached smoothly rises hardly more just before it than along it.
            before = np.interp(x[start] - max(min(length / 2, shortest), 0), x, y)
            if y[start] - min(before, y[start - 2]) > 0.01 * swing:
                return float(x[start])
    return None


def finite(value: Any) -> float | None:
    """For JSON."""
    return None if value is None or not math.isfinite(value) else float(value)


def listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def padded(rows: list[NDArray]) -> NDArray:
    """Rows of any length as one array, filled with NaN."""
    table = np.full((len(rows), max(map(len, rows), default=0)), np.nan, np.float64)
    for into, row in zip(table, rows, strict=True):
        into[: len(row)] = row
    return table
