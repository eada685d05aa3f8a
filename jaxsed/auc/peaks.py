"""Where the peaks of a distribution begin and end."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.inversion import Inversion

_DEEPEST_SHOULDER = 0.85  # a valley above this share of the lower summit does not part two peaks
_RIPPLE, _SMALLEST_FRACTION = 0.005, 0.001  # of the total signal


def valleys(c: NDArray) -> list[int]:
    """The ends of the grid, and the lowest point between each two distinct summits."""
    padded = np.pad(c, 1, constant_values=-1)
    summits = np.flatnonzero((c > padded[:-2]) & (c >= padded[2:]) & (c > 0)).tolist()
    while True:
        lows = [a + int(np.argmin(c[a:b])) for a, b in pairwise(summits)]
        depths = c[lows] / np.minimum(c[summits[:-1]], c[summits[1:]])
        if not lows or depths.max() < _DEEPEST_SHOULDER:
            return [0, *lows, len(c) - 1]
        pair = int(np.argmax(depths))
        del summits[pair + int(c[summits[pair]] >= c[summits[pair + 1]])]


class Peak(NamedTuple):
    low: float
    high: float
    signal: float
    moment: float  # signal x mean position

    @property
    def mean(self) -> float:
        return self.moment / self.signal


def _tidy(parts: list[Peak]) -> list[Peak]:
    """Join each run of neighbouring ripples, and drop what is negligible even then."""
    total = sum(part.signal for part in parts)
    joined: list[Peak] = []
    after_ripple = False
    for part in parts:
        ripple = part.signal < _RIPPLE * total
        if ripple and after_ripple and joined[-1].high == part.low:
            last = joined.pop()
            part = Peak(last.low, part.high, last.signal + part.signal, last.moment + part.moment)
        joined.append(part)
        after_ripple = ripple
    return [part for part in joined if part.signal >= _SMALLEST_FRACTION * total]


def find_peaks(inversion: Inversion, amounts: NDArray) -> tuple[list[Peak], float]:
    """The peaks, and the signal at the smallest size that cannot be told from the baseline."""
    axis = inversion.axis
    grid, size, summed = axis.grid, np.abs(axis.grid), inversion.onto(axis, amounts)
    c, unresolved, parts = summed / axis.weights, 0.0, []
    for first, last in pairwise(valleys(c)):
        share = axis.share(grid[first], grid[last])
        summit = size[first + np.argmax(c[first : last + 1])]
        at_zero = summit <= size[size > 0].min() or grid[first] * grid[last] < 0
        if summit < axis.unresolved_below and at_zero:
            unresolved += float(summed @ share)
        elif inversion.strength(amounts * inversion.along(axis, share)) > 25:
            signal, moment = float(summed @ share), float(summed @ (share * grid))
            parts.append(Peak(grid[first], grid[last], signal, moment))
    return _tidy(parts), unresolved
