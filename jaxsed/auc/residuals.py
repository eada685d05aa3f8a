"""How far residuals are from independent noise."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.points import Points

_RADIAL_BLOCKS, _SCAN_BLOCKS = 20, 10


def runs_z(residuals: NDArray) -> float:
    """Wald-Wolfowitz: by how many standard deviations there are too few runs of one sign."""
    signs = residuals > 0
    count, pairs = len(signs), 2.0 * signs.sum() * (~signs).sum()
    variance = pairs * (pairs - count) / (count**2 * (count - 1))
    runs = 1 + np.count_nonzero(np.diff(signs))
    return float((1 + pairs / count - runs) / np.sqrt(variance)) if variance > 0 else 0.0


def noise_inflation(points: Points, residuals: NDArray) -> float:
    """How many times more the residuals' means scatter than those of independent noise would.

    The means are over patches of radius and time about as large as a boundary. What chance
    explains, at two standard deviations, is taken off.
    """
    ring = (points.radius - points.radius.min()) / (np.ptp(points.radius) + 1e-9) * _RADIAL_BLOCKS
    period = points.scan * _SCAN_BLOCKS // (points.scan.max() + 1)
    patch = np.unique(period * _RADIAL_BLOCKS + ring.astype(int), return_inverse=True)[1]
    scatter = np.bincount(patch, residuals) ** 2 / np.bincount(patch)
    chance = np.mean(residuals**2) * (1 + 2 * np.sqrt(2 / len(scatter)))
    return float(np.sqrt(max(scatter.mean() / chance, 1))) if chance > 0 else 1.0
