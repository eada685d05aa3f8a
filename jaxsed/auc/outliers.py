"""Readings that no smooth model should be asked to fit."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.noise import radial_bins
from jaxsed.auc.points import Points, running_median, scatter


def spikes(points: Points, residuals: NDArray | None = None) -> NDArray:
    """Marks runs of up to three readings that jump out of their own scan, and of no other."""
    cuts = np.flatnonzero(np.diff(points.scan)) + 1
    values = points.signal if residuals is None else residuals
    jump = values - np.concatenate([running_median(row, 7) for row in np.split(values, cuts)])
    rows = np.split(points.signal, cuts)[:: len(cuts) // 16 + 1]
    swing = max(np.ptp(np.quantile(row, [0.1, 0.9])) for row in rows)
    threshold = max(10 * scatter(np.diff(values, 2)) / np.sqrt(6), 0.05 * swing)
    marked = np.abs(jump) > threshold
    if marked.any():
        # What most scans show at a radius is time-invariant noise.
        bins = radial_bins(points)
        near = np.flatnonzero(np.isin(bins, bins[marked]))
        near = near[np.lexsort((jump[near], bins[near]))]
        _, first, counts = np.unique(bins[near], return_index=True, return_counts=True)
        usual = np.repeat(jump[near[first + counts // 2]] * (counts > 2), counts)
        marked[near] &= np.abs(jump[near] - usual) > threshold
    return marked


def lone(points: Points, marked: NDArray) -> NDArray:
    """Those of the marked readings near which few scans have one."""
    radii = np.sort(points.radius[marked])
    inner, outer = (
        np.searchsorted(radii, points.radius[marked] + side) for side in (-0.005, 0.005)
    )
    result = marked.copy()
    result[marked] = outer - inner <= max(3, points.scan.max() / 10)
    return result


def _rms(groups: NDArray, residuals: NDArray) -> NDArray:
    return np.sqrt(np.bincount(groups, residuals**2) / np.maximum(np.bincount(groups), 1))


def wild_scans(points: Points, residuals: NDArray, floor: float) -> NDArray:
    """Scans that fit far worse than both their neighbours and the run as a whole."""
    rms = _rms(points.scan, residuals)
    if len(rms) < 6:
        return np.zeros(0, int)
    usual = np.maximum(running_median(np.pad(rms, 2, "reflect"), 5)[2:-2], np.median(rms))
    return np.flatnonzero(rms > 5 * np.maximum(usual, floor))


def clean_range(points: Points, residuals: NDArray, floor: float) -> tuple[float, float]:
    """The radii that remain once ends with outsized residuals are cut off."""
    low, high, step = points.radius.min(), points.radius.max(), 0.005
    rms = _rms(((points.radius - low) / step).astype(int), residuals)
    bad = rms > 3 * max(np.median(rms[rms > 0]) if rms.any() else 0, floor)
    reach = min(round(0.08 / step), len(rms) // 8)
    inner, outer = np.flatnonzero(bad[:reach]), np.flatnonzero(bad[::-1][:reach])
    return (
        low + step * (inner[-1] + 1.5) if len(inner) else -np.inf,
        high - step * (outer[-1] + 1.5) if len(outer) else np.inf,
    )
