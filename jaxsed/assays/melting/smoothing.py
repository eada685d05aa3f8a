"""From the readings of each well to its level and slope on a fine, even grid."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.signal import savgol_coeffs, savgol_filter

from jaxsed.assays import series
from jaxsed.io.exports.shapes import FEWEST_POINTS

STEP = 0.1  # degrees
_SHORTEST = 5.0  # degrees


class Readings(NamedTuple):
    celsius: NDArray
    signal: NDArray
    noise: float
    spikes: int


class Smooth(NamedTuple):
    celsius: NDArray
    level: NDArray
    slope: NDArray


def _despiked(y: NDArray, noise: float) -> tuple[NDArray, int]:
    """A spike is one reading that jumps away and back by far more than its neighbours move."""
    jumps = np.diff(y)
    size = np.pad(np.abs(jumps), 1, "reflect")
    usual = np.maximum(np.maximum(size[:-3], size[3:]), 2 * noise + 1e-3 * np.ptp(y))
    spikes = (jumps[:-1] * jumps[1:] < 0) & (np.minimum(size[1:-2], size[2:-1]) > 4 * usual)
    y = y.copy()
    y[1:-1][spikes] = ((y[:-2] + y[2:]) / 2)[spikes]
    count = int(spikes.sum())
    for end in (y, y[::-1]):
        if abs(end[0] - end[1]) > 8 * max(np.abs(np.diff(end[1:5])).max(), 2 * noise, usual.min()):
            end[0], count = 2 * end[1] - end[2], count + 1
    return y, count


def tidy(x: NDArray, y: NDArray, limits: tuple[float, float] | None) -> Readings | None:
    """The first heating ramp, in order, with readings at nearly one temperature averaged."""
    known = np.isfinite(y) & (np.abs(y) < 1e100) & (x > -50) & (x < 200)
    x, y = x[known], y[known]
    if len(x) >= FEWEST_POINTS and x[0] < x.max() - _SHORTEST:
        back = np.maximum.accumulate(x) - x > 2
        turn = int(np.argmax(x[: np.argmax(back)])) + 1 if back.any() else len(x)
        # Rows in no order at all are sorted instead.
        if turn >= FEWEST_POINTS and x[turn - 1] > x.max() - 2:
            x, y = x[:turn], y[:turn]
    order = np.argsort(x, kind="stable")
    if limits:
        order = order[(x[order] >= limits[0]) & (x[order] <= limits[1])]
    x, y = x[order], y[order]
    if len(x) < FEWEST_POINTS or x[-1] - x[0] < _SHORTEST:
        return None
    gaps = np.diff(x)
    usual = np.sort(gaps)[int(0.9 * len(gaps))]
    if usual < 0.9 * STEP:
        x, y = series.bin_means(np.round((x - x[0]) / STEP).astype(int), x, y)
    elif gaps.min() < 0.3 * usual:
        x, y = series.bin_means(np.append(0, np.cumsum(gaps >= 0.3 * usual)), x, y)
    if len(x) < FEWEST_POINTS or x[-1] - x[0] < _SHORTEST:
        return None
    noise = series.noise(y)
    y, spikes = _despiked(y, noise)
    return Readings(x, y, noise, spikes)


def _points(degrees: float) -> int:
    return 2 * max(round(degrees / STEP / 2), 2) + 1


def smooth(wells: list[Readings], degrees: float) -> list[Smooth]:
    """A parabola is fitted around each point. Wells with the same temperatures go together."""
    groups: dict[bytes, list[int]] = {}
    for number, well in enumerate(wells):
        groups.setdefault(well.celsius.tobytes(), []).append(number)
    found = {}
    for numbers in groups.values():
        x = wells[numbers[0]].celsius
        grid = STEP * np.arange(math.ceil(x[0] / STEP - 0.5), math.floor(x[-1] / STEP + 0.5) + 1)
        fine = CubicSpline(x, [wells[number].signal for number in numbers], axis=1)(grid)
        size = min(_points(degrees), len(grid) - 1 | 1)
        levels, slopes = (
            np.asarray(savgol_filter(fine, size, 2, deriv=n, delta=STEP)) for n in (0, 1)
        )
        for number, level, slope in zip(numbers, levels, slopes, strict=True):
            found[number] = Smooth(grid, level, slope)
    return [found[number] for number in range(len(wells))]


def slope_noise(well: Readings, degrees: float) -> float:
    """Of the slope of a line through the readings in one window."""
    spacing = np.ptp(well.celsius) / (len(well.celsius) - 1)
    return well.noise * math.sqrt(12 * spacing / max(degrees, 2 * spacing) ** 3)


@cache
def _broadening(degrees: float) -> tuple[NDArray, NDArray]:
    """For ideal transitions: the width of the smoothed slope's peak, and their Tw."""
    kernel = np.cumsum(savgol_coeffs(_points(degrees), 2, deriv=1))[:-1]
    offsets = STEP * (np.arange(len(kernel)) - (len(kernel) - 1) / 2)
    widths, full = np.geomspace(0.05, 60, 120), []
    for tw in widths:
        at = np.linspace(0, 2 * tw + degrees, 200)
        slope = np.cosh(np.minimum(np.abs(at[:, None] - offsets) / (2 * tw), 300)) ** -2.0 @ kernel
        full.append(2 * np.interp(-0.5, -slope / slope[0], at))
    return np.array(full), widths


def transition_width(full_width: float, degrees: float) -> float:
    """Tw: the slope's full width at half height over 3.525, less what smoothing added to it."""
    return float(np.interp(full_width, *_broadening(degrees)))
