"""A correlogram as g2 - 1 against seconds, and its cumulants."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.optimize import least_squares

from jaxsed._core.errors import InputError
from jaxsed.assays import series
from jaxsed.io.exports.records import Measurement
from jaxsed.io.exports.shapes import FEWEST_POINTS, search
from jaxsed.settings.assays import Dls

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
#: The micro sign is often damaged, so any non-ASCII sign before "s" is taken for it.
_SPELLINGS = {
    "us": r"(?<![a-z])(u|micro|[^\x00-\x7f]|\?)s(ec\w*)?\b",
    "ms": r"(?<![a-z])(m|milli)s(ec\w*)?\b",
    "ns": r"(?<![a-z])(n|nano)s(ec\w*)?\b",
    "s": r"(?<![a-z])s(ec\w*)?\b",
}
#: Before this, dead time and afterpulsing distort a detector's counts.
_EARLIEST_S = 1e-6
#: Cumulants are fitted until g2 - 1 has fallen to this share of its intercept.
_CUT_OFF = 0.1
_MOST_DELAYS = 1000


class Correlogram(NamedTuple):
    delays_s: NDArray
    values: NDArray


class Cumulants(NamedTuple):
    rate_per_s: float
    pdi: float
    intercept: float


def delay_unit(one: Measurement, settings: Dls, label: str) -> tuple[str, bool]:
    """The unit, and whether it had to be inferred."""
    stated = (unit for unit, pattern in _SPELLINGS.items() if search(pattern, one.delay_title))
    if unit := settings.delay_unit or next(stated, None):
        return unit, False
    delays = one.arrays["delay"][one.arrays["delay"] > 0]
    if delays.min() <= 2e-6:
        return "s", True
    if 0.01 <= delays.min() <= 5 and delays.max() >= 1e5:
        return "us", True
    raise InputError(
        f"{label} does not say in which unit its delays ({delays.min():g} to {delays.max():g}) "
        "are. Give --delay-unit."
    )


def prepare(one: Measurement, unit: str, settings: Dls) -> Correlogram | None:
    """None if there is no decay to analyse."""
    count = min(len(one.arrays["delay"]), len(one.arrays["correlation"]))
    t, y = _SECONDS[unit] * one.arrays["delay"][:count], one.arrays["correlation"][:count]
    known = np.isfinite(y) & (t > 0) & (np.abs(y) < 10)
    t, first = np.unique(t[known], return_index=True)
    y = y[known][first]
    # Channels that a short measurement never reached hold exactly 0.
    y = np.trim_zeros(y, "b") if len(y) and np.median(y) > 0.9 else y
    if len(y) < 2 * FEWEST_POINTS:
        return None
    t, y = t[: len(y)], y - (np.quantile(y, 0.1) > 0.9)
    low, high = (
        np.multiply(settings.delay_range, 1e-6) if settings.delay_range else (_EARLIEST_S, 1e3)
    )
    inside = (t >= low * (1 - 1e-6)) & (t <= high)
    t, y = t[inside], y[inside]
    if len(t) < 2 * FEWEST_POINTS:
        return None
    if len(t) > _MOST_DELAYS:
        t, y = series.bin_means((np.log(t / t[0]) / np.log(t[-1] / t[0]) * 400).astype(int), t, y)
    start = np.median(y[:5])
    decays = start > max(5 * series.noise(y), 1e-4) and y[len(y) // 2 :].min() < 0.7 * start
    return Correlogram(t, y) if decays else None


def local_noise(residuals: NDArray, floor: float) -> NDArray:
    """Noise changes by decades along a correlogram, so each point has that of its neighbours."""
    variance = uniform_filter1d(residuals**2, max(len(residuals) // 8, 9), mode="reflect")
    return np.sqrt(np.maximum(variance, 0) + 0.05 * np.mean(residuals**2) + floor**2)


def cumulants(curve: Correlogram) -> Cumulants | None:
    """g2 - 1 = intercept x exp(-2 rate t + pdi (rate t)^2), over the first 90% of the decay."""
    t, y = curve
    level = median_filter(y, 5, mode="nearest")
    start = np.median(y[:5])
    below = level < _CUT_OFF * start
    end = max(int(np.argmax(below)) if below.any() else len(y), 6)
    t, y = t[:end], y[:end]
    rate = -np.log(np.clip(level[end - 1] / start, 0.01, 0.9)) / (2 * t[-1])
    x = rate * t

    def residuals(p: NDArray) -> NDArray:
        return p[0] * np.exp(np.minimum(-2 * p[1] * x + p[2] * x**2, 50)) - y / start

    scale, mean, variance = least_squares(residuals, [1.0, 1.0, 0.0], method="lm").x
    if not (mean > 0 and scale > 0):
        return None
    return Cumulants(float(mean * rate), float(variance / mean**2), float(scale * start))
