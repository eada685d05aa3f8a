"""Where a chromatogram's peaks are, and the windows that one might reasonably fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.signal import find_peaks, peak_widths

from jaxsed.assays import series
from jaxsed.assays.elution.gaussians import thinned

#: A peak sets the default window if it stands out by this share of the main peak's height.
_NOTABLE = 0.05
#: A window reaches this many half-widths at half height from an apex: 4.1 sigma of a Gaussian.
_FOOT = 3.5
#: What is this much narrower than the peak of greatest area is air, or a valve that switched.
_SPIKE = 0.12
#: What comes in this first share of a run is the injection itself.
_INJECTION = 0.03

type Window = tuple[float, float]


class Peak(NamedTuple):
    apex: float
    left: float  # at half height
    right: float
    height: float
    prominence: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def feet(self) -> Window:
        return self.apex - _FOOT * (self.apex - self.left), self.apex + _FOOT * (
            self.right - self.apex
        )


def _summits(x: NDArray, y: NDArray, least: float) -> list[Peak]:
    """Where a neighbour keeps one flank above half height, the other flank stands for both."""
    found, about = find_peaks(y, prominence=least)
    crossings = (np.interp(at, np.arange(len(x)), x) for at in peak_widths(y, found)[2:])
    peaks = []
    for top, left, right, prominence in zip(found, *crossings, about["prominences"], strict=True):
        distinct = x[found[about["prominences"] > _NOTABLE * prominence]] - x[top]
        halves = np.array([x[top] - left, right - x[top]])
        shared = [
            ((way * distinct > 0) & (way * distinct < half)).any()
            for way, half in zip((-1, 1), halves, strict=True)
        ]
        halves[shared] = halves.min()
        peaks.append(
            Peak(*map(float, (x[top], x[top] - halves[0], x[top] + halves[1], y[top], prominence)))
        )
    return peaks


def notable_peaks(x: NDArray, y: NDArray) -> list[Peak]:
    """The highest first. None if nothing stands out from the noise."""
    x, y, _ = thinned(x, y, 2000)
    least = max(8 * series.noise(y), 1e-9 * np.abs(y).max(), 1e-300) if len(y) > 3 else np.inf
    if len(y) > 100:
        y = median_filter(y, 3, mode="nearest")
    if not (peaks := _summits(x, y, max(least, 0.002 * np.ptp(y)))):
        return []
    largest = max(peaks, key=lambda peak: peak.prominence * peak.width)
    narrowest, earliest = (
        min(_SPIKE * largest.width, 0.01 * np.ptp(x)),
        x[0] + _INJECTION * np.ptp(x),
    )
    peaks = [p for p in peaks if p is largest or (p.width >= narrowest and p.apex > earliest)]
    main = max(peaks, key=lambda peak: peak.prominence)
    floor = main.height - main.prominence
    # A peak on another's flank is higher than it is prominent.
    heights = (max(p.prominence, min(p.height - floor, 5 * p.prominence)) for p in peaks)
    tall = (
        p for p, height in zip(peaks, heights, strict=True) if height >= _NOTABLE * main.prominence
    )
    return [main, *(peak for peak in tall if peak is not main)]


def _settled(x: NDArray, y: NDArray, foot: float, reach: float, height: float) -> float:
    """The first place from ``foot`` on where a shoulder or a tail has come down."""
    at = np.linspace(foot, foot + reach, 200)
    level = np.interp(at, x, y)
    return float(at[np.argmax(level <= level.min() + _NOTABLE / 2 * height)])


def plausible(x: NDArray, y: NDArray, peaks: list[Peak]) -> dict[str, Window]:
    """The default first."""
    main, (at, level, _) = peaks[0], thinned(x, y, 2000)
    lows, highs = zip(*(peak.feet for peak in peaks), strict=True)
    ends = (min(lows), -2 * main.width), (max(highs), 2 * main.width)
    found = {
        "all peaks": [_settled(at, level, foot, reach, main.prominence) for foot, reach in ends],
        "the main peak": main.feet,
        "the whole run": (-np.inf, np.inf),
    }
    return {
        name: (float(max(low, x[0])), float(min(high, x[-1])))
        for name, (low, high) in found.items()
    }
