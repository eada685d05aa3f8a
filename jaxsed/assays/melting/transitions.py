"""The major transition of one curve, and the paper's variables of it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

from jaxsed.assays import series
from jaxsed.assays.melting.smoothing import STEP, Readings, Smooth, slope_noise, transition_width

#: A sigmoid rises this many times as much below Tm as over the last 2 Tw of that.
_TWO_POINT = 1 / math.tanh(1)
_HIGHEST_R30 = 2.0
#: In units of noise: the least swing of a curve, and the least height of a peak of its slope.
_FLAT, _SIGNIFICANT = 6.0, 5.0
#: The least change across a transition, as a share of the signal: with a dye, and without.
_FAINTEST = {True: 0.01, False: 0.003}
#: A second peak of the slope that is this high, against the first, is another transition.
_RIVAL = 0.25
_WANDER = 3.0  # degrees


class Transition(NamedTuple):
    tm: float
    tw: float
    r30: float | None
    rmt: float | None
    #: of the signal across it, roughly; negative if that falls
    change: float
    #: the temperatures between which nothing else happens
    span: tuple[float, float]


class Measured(NamedTuple):
    transition: Transition | None
    flags: list[str]


def _drift(slope: NDArray) -> NDArray:
    """The line through the half of the slope that a line fits best."""
    at = np.linspace(-1, 1, len(slope))
    line = np.full(len(slope), np.median(slope))
    for _ in range(8):
        near = np.argpartition(np.abs(slope - line), len(slope) // 2)[: len(slope) // 2]
        x, y = at[near] - at[near].mean(), slope[near]
        line = y.mean() + (x @ y) / (x @ x) * (at - at[near].mean())
    return line


def _summit(t: NDArray, slope: NDArray, peak: int) -> tuple[float, float]:
    left, top, right = slope[peak - 1 : peak + 2]
    shift = (left - right) / (2 * min(left - 2 * top + right, -1e-300))
    return float(t[peak] + STEP * shift), float(top - (left - right) * shift / 4)


def _full_width(t: NDArray, slope: NDArray, peak: int, tm: float, top: float) -> float | None:
    """Where the curve ends before the slope has halved, the other side stands for both."""
    halves = []
    for side in (slice(peak, None, -1), slice(peak, None)):
        at, height = t[side], slope[side]
        if end := int(np.argmax(height < top / 2)):
            pair = [end, end - 1]
            halves.append(abs(np.interp(top / 2, height[pair], at[pair]) - tm))
    return 2 * sum(halves) / len(halves) if halves else None


def _steepest(t: NDArray, slope: NDArray, tm: float, width: float, noise: float) -> float:
    """The middle of what noise could make the highest point of the slope."""
    near = np.abs(t - tm) < width / 2
    if np.count_nonzero(near) < 5:
        return tm
    top = slope[near].max()
    weights = near * np.maximum(slope - max(top - 4 * noise, 0.7 * top), 0)
    return float(weights @ t / weights.sum()) if np.count_nonzero(weights) >= 5 else tm


def _minor_share(t: NDArray, level: NDArray, tm: float, tw: float) -> float | None:
    """``level`` is counted from its minimum."""
    if tm - 2 * tw < t[0]:
        return None
    early, middle = np.interp([tm - 2 * tw, tm], t, level)
    start = middle - _TWO_POINT * (middle - early)
    major = 2 * (middle - start)
    minor = max(start, 0) + max(level.max() - start - major, 0)
    return float(minor / (minor + major)) if major > 0 else 1.0


def _span(t: NDArray, slope: NDArray, peak: int, rivals: NDArray) -> tuple[float, float]:
    before, after = rivals[rivals < peak], rivals[rivals > peak]
    low = before[-1] + np.argmin(slope[before[-1] : peak]) if len(before) else 0
    high = peak + np.argmin(slope[peak : after[0]]) if len(after) else -1
    return float(t[low]), float(t[high])


def _peaks(slope: NDArray, least: float) -> NDArray:
    return find_peaks(slope, height=least, prominence=max(least, 1e-3 * slope.max()))[0]


def measure(well: Readings, curve: Smooth, degrees: float, dye: bool) -> Measured:
    t, level, slope = curve
    size = np.abs(level).max()
    if np.ptp(level) <= max(_FLAT * well.noise, 1e-9 * size):
        return Measured(None, ["flat"])
    flags = ["spikes"] if well.spikes else []
    if (clipped := series.clipped_from(well.celsius, well.signal, 1.0)) is not None:
        flags.append("saturated")
        slope = slope[: max(int(np.searchsorted(t, clipped - degrees / 2)), 8)]
    least, sign = max(_SIGNIFICANT * slope_noise(well, degrees), 1e-9 * size), 1
    corrected = level
    if not dye:
        drift = _drift(slope)
        slope = slope - drift
        heights = [(way * slope)[_peaks(way * slope, least)].max(initial=0) for way in (1, -1)]
        sign = 1 if heights[0] >= heights[1] else -1
        slope, corrected = sign * slope, sign * (level[: len(slope)] - STEP * np.cumsum(drift))
    peaks = _peaks(slope, least)
    none = Measured(None, [*flags, "no transition"])
    if not len(peaks):
        return none
    peak = int(peaks[np.argmax(slope[peaks])])
    tm, top = _summit(t, slope, peak)
    width = _full_width(t[: len(slope)], slope, peak, tm, top)
    # Many instruments smooth what they export, so that noise shows only over longer distances.
    wander = max(well.noise, series.noise(level, min(round(_WANDER / STEP), len(level) // 16)))
    if width is None or top * width < max(_FAINTEST[dye] * abs(level[peak]), _FLAT * wander):
        return none
    # What rises on until the detector or the ramp stops it has no steepest point.
    if dye and slope[-round(degrees / STEP / 2) - 1 :].min() > top:
        return Measured(None, [*flags, "still rising"])
    tm = _steepest(t[: len(slope)], slope, tm, width, least / _SIGNIFICANT)
    tw = transition_width(width, degrees)
    rivals = find_peaks(slope, height=_RIVAL * top, prominence=max(least, _RIVAL * top))[0]
    if len(rivals := rivals[rivals != peak]):
        flags.append("several transitions")
    corrected = corrected - corrected.min()
    r30 = None
    if dye and t[0] <= 30 + STEP / 2 and t[-1] >= 30:
        at_30, at_tm = np.interp([30, tm], t, corrected)
        r30 = float(min(at_30 / max(at_tm, 1e-300 + at_30 / _HIGHEST_R30), _HIGHEST_R30))
    rmt = _minor_share(t[: len(corrected)], corrected, tm, tw)
    span = _span(t[: len(slope)], slope, peak, rivals)
    return Measured(Transition(tm, tw, r30, rmt, sign * top * width, span), flags)
