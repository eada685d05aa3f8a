"""Whether the last scan at a speed has reached equilibrium, judged from the scans before it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.points import running_median, scatter
from jaxsed.io.scans import Scan

#: Shares of the final gradient still to come: the most that is equilibrium, and that is fitted.
TOLERANCE, _FAR = 0.02, 0.05
#: Successive scans of a settled cell differ by this share of the gradient, whatever their noise.
_REPEATABILITY = 0.003
#: The time constant is within about this factor of the one that the mass predicts.
_PACE_FACTOR = 2.0
_ENOUGH_PACES = 3.0


class Approach(NamedTuple):
    #: reached, not reached or untested
    status: str
    #: the share of the gradient that is still to come, and its standard error
    remaining: float | None
    error: float | None
    #: of each scan: its time, and its gradient over that of the last, less 1
    seconds: NDArray
    gradients: NDArray
    #: for a speed that is untested, why
    reason: str = ""

    @property
    def far(self) -> bool:
        """Whether fitting this scan would do more harm than leaving its speed out."""
        return self.status == "not reached" and abs(self.remaining or 0) > _FAR


def _gradient(scan: Scan, radii: NDArray, last: NDArray, shape: NDArray) -> tuple[float, float]:
    """How much of ``shape`` a scan has over the last one, whatever their baselines; and its error.

    Taking the difference first removes time-invariant noise.
    """
    own = (radii >= scan.radii_cm[0]) & (radii <= scan.radii_cm[-1])
    difference = np.interp(radii[own], scan.radii_cm, scan.signal) - last[own]
    if len(difference) < max(8, len(radii) / 2):
        return np.nan, np.nan
    noise = scatter(np.diff(difference[::2], 2)) / np.sqrt(6)
    calm = np.abs(difference - running_median(difference, 7)) <= 6 * noise + 1e-12
    centred = shape[own][calm] - shape[own][calm].mean()
    size = centred @ centred + 1e-300
    return float(centred @ difference[calm] / size), float(noise / np.sqrt(size))


def _extrapolate(
    seconds: NDArray, gradients: NDArray, error: float, pace_s: float
) -> tuple[float, float]:
    """Fit an exponential approach. How far its end lies beyond the last scan, and the error."""
    doubt, count = np.linspace(-3, 5, 33), len(seconds)
    left = np.exp(-(seconds - seconds[0])[:, None] / (pace_s * _PACE_FACTOR**doubt))
    centred = left - left.mean(axis=0)
    size = np.sum(centred**2, axis=0) + 1e-300
    amplitude = -(gradients @ centred) / size
    misfit = np.sum(((gradients - gradients.mean())[:, None] + amplitude * centred) ** 2, axis=0)
    # A wavelength that wanders changes the signal by more than noise does.
    variance = np.maximum(error**2, misfit / (count - 2) if count > 3 else 0 * misfit)
    best = np.argmin(misfit / variance + count * np.log(variance) + doubt**2)
    last = left[-1, best]
    return float(amplitude[best] * last), float(np.sqrt(variance[best] / size[best]) * last)


def judge(
    scans: list[Scan], since_s: float, radii: NDArray, shape: NDArray, pace_s: float
) -> Approach:
    """``scans`` are those since the speed was reached, and ``shape`` is the fit at ``radii``."""
    last = np.interp(radii, scans[-1].radii_cm, scans[-1].signal)
    gradients, errors = np.transpose([_gradient(scan, radii, last, shape) for scan in scans])
    usable = np.isfinite(gradients)
    seconds, gradients = np.array([scan.seconds for scan in scans])[usable], gradients[usable]
    history = seconds, gradients
    if len(np.unique(seconds)) < 2:
        reason = "there is no earlier scan"
        if scans[-1].seconds - since_s < _ENOUGH_PACES * pace_s:
            reason += ", and this mass usually needs longer in such a column"
        return Approach("untested", None, None, *history, reason)
    # Faster steps than the slowest have died away in all but the first scans.
    late = (seconds - since_s >= (seconds[-1] - since_s) / 3) | (np.arange(len(seconds))[::-1] < 2)
    noise = float(np.hypot(np.median(errors[usable][:-1]), _REPEATABILITY))
    remaining, error = _extrapolate(seconds[late], gradients[late], noise, pace_s)
    found = float(np.clip(remaining, -10, 10)), min(error, 10.0), *history
    if abs(remaining) > max(TOLERANCE, 3 * error) and abs(remaining) > TOLERANCE + error:
        return Approach("not reached", *found)
    if max(error, abs(remaining)) > TOLERANCE:
        return Approach("untested", *found, "the scans are too noisy or too close in time")
    if late.sum() == 2 and abs(gradients[-2]) > max(2 * TOLERANCE, 4 * noise):
        return Approach("untested", *found, "the scan before the last still differs from it")
    return Approach("reached", *found)
