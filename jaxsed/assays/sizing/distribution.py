"""The size distribution of a correlogram, by the regularised solver of c(s)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from jaxsed._core.blocking import bucket, pad
from jaxsed.assays import series
from jaxsed.assays.sizing.correlogram import Correlogram, local_noise
from jaxsed.assays.sizing.peaks import Peak, peak_of
from jaxsed.auc import priors
from jaxsed.auc.analysis import analyse
from jaxsed.auc.axis import Axis
from jaxsed.auc.inversion import Inversion
from jaxsed.kernels.correlograms import field_correlations
from jaxsed.settings.assays import Dls
from jaxsed.solvers import NormalEquations

_POINTS, _RADII_NM = 128, (0.2, 5000.0)
#: The axis is ln(radius) counted from this, in nm, so that it stays positive.
_ORIGIN = 1e-3
#: Radii within this ratio, as a logarithm, look like one.
_RESOLUTION = 0.4
#: The least noise, as a share of the intercept.
_QUIETEST = 3e-5
#: The rise in chi2, in independent residuals, without which a peak might not be there.
_NEEDED = 16.0
#: A small species with less of the intensity than this is beyond what a correlogram can show.
_TRACE = 0.01
#: A peak with this share of it needs no test.
_MAJOR = 0.1


class _LogRadius(Axis):
    """A flat prior, and the valleys between peaks, are those of the logarithmic axis."""

    def words(self, low: float, high: float | None = None) -> str:
        ends = _ORIGIN * np.exp([low, low if high is None else high])
        return super().words(*(float(f"{end:.3g}") for end in ends))


class Sizes(NamedTuple):
    radii_nm: NDArray
    density: NDArray  # share of the intensity per unit of ln(radius)
    fit: NDArray
    peaks: list[Peak]
    converged: bool
    disagreements: list[str]


def radius_axis(settings: Dls) -> Axis:
    low, high = np.log(np.divide(settings.radius_range or _RADII_NM, _ORIGIN))
    grid = np.linspace(low, high, _POINTS)
    return _LogRadius("radius_nm", "nm", grid, np.full(_POINTS, _RESOLUTION))


def expectations(settings: Dls) -> list[priors.Expected]:
    """The priors, moved to the logarithmic axis at their own height above its flat baseline."""
    found = []
    for peak in priors.expectations(settings.prior, "radius_nm"):
        radii = np.maximum(peak.positions, 2 * _ORIGIN)
        areas = peak.areas / radii * (peak.positions > 0.05 * peak.centre) + 1e-300
        found.append(peak._replace(positions=np.log(radii / _ORIGIN), areas=areas))
    priors.check_inside(found, radius_axis(settings))
    return found


class _Linear(NamedTuple):
    """g2 - 1 = (amounts @ kernel)^2 + baseline, near one estimate, less the baseline."""

    rows: NDArray  # [size, delay]
    data: NDArray

    @classmethod
    def near(cls, field: NDArray, kernel: NDArray, y: NDArray, sigma: NDArray) -> "_Linear":
        flat = 1 / sigma / np.linalg.norm(1 / sigma)
        rows, data = 2 * field * kernel / sigma, (y + field**2) / sigma
        return cls(rows - np.outer(rows @ flat, flat), data - (data @ flat) * flat)

    def solve(self, free: NDArray | bool = True) -> tuple[NDArray, float]:
        amounts, norm = nnls((self.rows.T * free), self.data, maxiter=100 * _POINTS)
        return amounts, norm**2


def _unregularised(kernel: NDArray, y: NDArray) -> tuple[_Linear, NDArray, NDArray]:
    """Gauss-Newton steps on g2 itself: its square root would bias the tail, where noise is."""
    floor, sigma = _QUIETEST * y[:5].mean(), np.ones(len(y))
    field = nnls(kernel.T, np.sign(y) * np.sqrt(np.abs(y)), maxiter=100 * _POINTS)[0] @ kernel
    for step in range(6):
        field = _Linear.near(field, kernel, y, sigma).solve()[0] @ kernel
        if step in (1, 3):
            residuals = y - field**2
            sigma = local_noise(residuals - np.average(residuals, weights=sigma**-2.0), floor)
    problem = _Linear.near(field, kernel, y, sigma)
    return problem, problem.solve()[0], sigma


def _trimmed(radii: NDArray, amounts: NDArray) -> Peak:
    """Far tails are the prior's, and would set the mean and the width."""
    body = peak_of(radii, amounts * (amounts > 0.02 * amounts.max()))
    return body._replace(intensity=float(amounts.sum()))


def _credible(problem: _Linear, radii: NDArray, parts: list[NDArray], allowed: float) -> list[Peak]:
    """A minor peak counts if no fit without its sizes keeps chi2 within ``allowed``."""
    peaks = [_trimmed(radii, part) for part in parts]
    if not peaks:
        return []
    total, strongest = sum(p.intensity for p in peaks), max(peaks, key=lambda p: p.intensity)
    nearest = np.abs(np.log(radii[:, None] / [peak.radius_nm for peak in peaks])).argmin(axis=1)

    def counts(number: int, peak: Peak) -> bool:
        if peak.intensity >= _MAJOR * total:
            return True
        trace = peak.intensity < _TRACE * total and peak.radius_nm < strongest.radius_nm
        # A little signal that never decays cannot be told from a drifting baseline.
        drift = np.argmax(parts[number]) >= _POINTS - 2
        others = (nearest != number) | (parts[number] == 0)
        return not trace and not drift and problem.solve(others)[1] > allowed

    return [peak for number, peak in enumerate(peaks) if counts(number, peak)]


def size_distribution(
    curve: Correlogram, rate_nm_per_s: float, settings: Dls, expected: list[priors.Expected]
) -> Sizes:
    """``rate_nm_per_s`` is the decay rate of a sphere of radius 1 nm."""
    (t, y), axis = curve, radius_axis(settings)
    radii = _ORIGIN * np.exp(axis.grid)
    inputs: Any = rate_nm_per_s / radii, pad(t, bucket(len(t), 256))
    kernel = np.array(field_correlations(*inputs))[:, : len(t)]
    # What has decayed before the first delay could be there in any amount.
    kernel *= kernel[:, :1] > 0.3
    problem, best, sigma = _unregularised(kernel, y)
    rows, data = problem
    residuals, spare = data - best @ rows, max(len(t) - 1 - np.count_nonzero(best), 1)
    chi2 = float(residuals @ residuals)
    # Data without noise are regularised as if they had a trace of it.
    lacking = max(float(np.mean((_QUIETEST * y[:5].mean() / sigma) ** 2)) * spare - chi2, 0.0)
    on_host: Any = rows @ rows.T, rows @ data, data @ data + lacking
    inflation = series.inflation(residuals) if not lacking else 1.0
    inversion = Inversion(
        axis=axis,
        joint=NormalEquations(*on_host),
        best=best,
        degrees_of_freedom=int(spare),
        inflation=inflation**0.5,
    )
    analysis = analyse(inversion, settings.solver(), expected)
    amounts = analysis.amounts * kernel.any(axis=1)
    shares = [
        axis.share(row["radius_nm_low"], row["radius_nm_high"])
        for row in analysis.values["peak_rows"]
    ]
    parts = [amounts * share for share in shares if amounts @ share > 0]
    peaks = _credible(problem, radii, parts, chi2 + _NEEDED * inflation * inversion.variance)
    fit = (amounts @ kernel) ** 2
    fit += np.average(y - fit, weights=sigma**-2.0)
    density = amounts / (amounts.sum() + 1e-300) / axis.weights
    disagreements = analysis.values["prior_disagreements"]
    return Sizes(radii, density, fit, peaks, analysis.converged, disagreements)
