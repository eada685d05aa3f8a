"""A linear background and Gaussians, added one by one where the residual is largest."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares
from scipy.special import ndtr

from jaxsed.assays import series

FULL_WIDTH = math.sqrt(8 * math.log(2))
_BINS = 600


class Model(NamedTuple):
    line: NDArray  # the background at position 0, and its slope
    peaks: NDArray  # [peak, (height, centre, sigma)]

    def background(self, x: NDArray) -> NDArray:
        return self.line[0] + self.line[1] * x

    def gaussians(self, x: NDArray) -> NDArray:
        height, centre, sigma = self.peaks.T[:, :, None]
        return height * np.exp(-(((x - centre) / sigma) ** 2) / 2)

    def signal(self, x: NDArray) -> NDArray:
        return self.background(x) + self.gaussians(x).sum(axis=0)

    def areas(self, low: float = -np.inf, high: float = np.inf) -> NDArray:
        height, centre, sigma = self.peaks.T
        share = ndtr((high - centre) / sigma) - ndtr((low - centre) / sigma)
        return math.sqrt(2 * math.pi) * height * sigma * share


def _model(p: NDArray) -> Model:
    return Model(p[:2], p[2:].reshape(-1, 3))


def thinned(x: NDArray, y: NDArray, count: int) -> list[NDArray]:
    """Positions, means and numbers of readings of at most ``count`` even bins."""
    bins = np.minimum((x - x[0]) / np.ptp(x) * count, count - 1).astype(int)
    counts = np.bincount(bins)
    return [*series.bin_means(bins, x, y), counts[counts > 0]]


class Stretch:
    """The part of a chromatogram in one window. Fits run on bins, scaled to the unit square."""

    def __init__(self, x: NDArray, y: NDArray, narrowest: float) -> None:
        self.x, self.y = x, y
        at, signal, counts = thinned(x, y, int(np.clip(30 * np.ptp(x) / narrowest, _BINS, 4000)))
        self._origin, self._unit = (x[0], signal.min()), (np.ptp(x), np.ptp(signal) or 1.0)
        self._at, self._signal = (at - x[0]) / np.ptp(x), (signal - signal.min()) / self._unit[1]
        self._weights = np.sqrt(counts / counts.mean())
        self._smoothing = max(narrowest / np.ptp(x) * len(at) / 8, 0.5)
        self._total = float(np.abs(y - signal.min()).sum()) or 1.0

    def r_abs(self, model: Model) -> float:
        """The denominator counts from the lowest signal, so the detector's zero does not enter."""
        return float(np.abs(self.y - model.signal(self.x)).sum() / self._total)

    def _refine(self, start: NDArray, held: tuple[float, float]) -> NDArray:
        """The first Gaussian's centre stays within ``held``."""
        at, weights, count = self._at, self._weights, (len(start) - 2) // 3
        low = np.array([-np.inf, -np.inf, *[0, 0, 0.25 / len(at)] * count])
        high = np.array([np.inf, np.inf, *[5, 1, 0.5] * count])
        low[3], high[3] = held

        def residuals(p: NDArray) -> NDArray:
            return weights * (_model(p).signal(at) - self._signal)

        def jacobian(p: NDArray) -> NDArray:
            height, centre, sigma = p[2:].reshape(-1, 3).T[:, :, None]
            z = (at - centre) / sigma
            bell = np.exp(-(z**2) / 2)
            slopes = np.stack([bell, height * bell * z / sigma, height * bell * z**2 / sigma], 1)
            return (weights * np.vstack([at**0, at, *slopes])).T

        start = np.clip(start, low + 1e-9, high - 1e-9)
        options: Any = {
            "ftol": 1e-6,
            "xtol": 1e-10,
            "gtol": 1e-12,
            "x_scale": "jac",
            "max_nfev": 80,
            "jac": jacobian,
        }
        return least_squares(residuals, start, bounds=(low, high), **options).x

    def _next_peak(self, p: NDArray) -> list[float]:
        residual = self._signal - _model(p).signal(self._at)
        residual = gaussian_filter1d(residual, self._smoothing, mode="nearest")
        # The largest by area: beside a tall peak, the tallest residual is only its misfit.
        lobes = np.cumsum(np.diff(residual > 0, prepend=False))
        inside = lobes == np.argmax(np.bincount(lobes, residual))
        top = int(np.argmax(np.where(inside, residual, -np.inf)))
        width = np.count_nonzero(inside & (residual > residual[top] / 2)) / len(residual)
        return [float(residual[top]), float(self._at[top]), width / FULL_WIDTH]

    def models(self, apex: float, width: float) -> Iterator[Model]:
        """With 1, 2, ... Gaussians. The first starts on the peak at ``apex``, and stays on it."""
        (x0, y0), (dx, dy) = self._origin, self._unit
        centre, width = np.clip((apex - x0) / dx, 0, 1), max(width / dx, 1 / len(self._at))
        held = max(centre - width, 0), min(centre + width, 1)
        base = np.quantile(self._signal, 0.1)
        height = np.interp(centre, self._at, self._signal) - base
        p = np.array([base, 0, height, centre, width / FULL_WIDTH])
        while len(p) < len(self._at) or len(p) == 5:
            p = self._refine(p, held)
            slope = p[1] * dy / dx
            line = np.array([y0 + p[0] * dy - slope * x0, slope])
            yield Model(line, p[2:].reshape(-1, 3) * [dy, dx, dx] + [0, x0, 0])
            p = np.append(p, self._next_peak(p))
