"""Readings that no smooth model should be asked to fit."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.sv.noise import radial_bins
from jaxsed.sv.points import Points, running_median, scatter


def spikes(points: Points) -> NDArray:
    """Marks runs of up to three readings that jump out of their own scan, and of no other."""
    rows = np.split(points.signal, np.flatnonzero(np.diff(points.scan)) + 1)
    smooth = [running_median(row, 7) for row in rows]
    jump = points.signal - np.concatenate(smooth)
    # What most scans show at a radius is time-invariant noise.
    bins = radial_bins(points)
    counts = np.bincount(bins)
    middle = np.cumsum(counts) - counts // 2 - 1
    usual = np.where(counts > 2, jump[np.lexsort((jump, bins))[middle]], 0)
    own = np.minimum(np.abs(jump), np.abs(jump - usual[bins]))
    swing = max(np.ptp(np.quantile(row, [0.1, 0.9])) for row in smooth)
    noise = scatter(np.diff(points.signal, 2)) / np.sqrt(6)
    return own > max(10 * noise, 0.05 * swing)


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
