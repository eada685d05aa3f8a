"""Systematic noise: one offset per radius (time-invariant) and one per scan (radius-invariant)."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.points import Points

_RADIAL_STEP = 0.001  # cm, the finest that absorbance optics take


def radial_bins(points: Points) -> NDArray:
    """For each point, the number of the radius whose time-invariant offset it shares.

    Where scans have radii of their own, neighbouring radii are pooled until enough scans meet.
    """
    scans = len(np.unique(points.scan))
    bins, width, wanted = np.unique(points.radius, return_inverse=True)[1], 0.0, scans / 2
    while len(bins) / (bins.max() + 1) < wanted:
        width, wanted = width + _RADIAL_STEP, min(wanted, 3)
        bins = np.unique(np.floor(points.radius / width + 0.4999), return_inverse=True)[1]
    return bins


class Offsets:
    """The least-squares projection onto the chosen noise terms, which always include a constant."""

    def __init__(self, points: Points, terms: tuple[str, ...]) -> None:
        self.points, self.terms = points, terms
        self.bins = radial_bins(points)
        self.counts = np.bincount(self.bins)
        self.scans = points.scan.max() + 1
        #: the square root of each bin's weight in a mean over time; 0 without that term
        self.bin_scale = ("ti" in terms) / np.sqrt(self.counts)
        self.bin_radii = np.bincount(self.bins, points.radius) / self.counts
        cells = np.bincount(
            self.bins * self.scans + points.scan, None, len(self.counts) * self.scans
        )
        #: [bin, scan]: the overlap of each scan's offset with each normalised radial one
        self.overlap = cells.reshape(-1, self.scans) * self.bin_scale[:, None]

    @cached_property
    def scan_basis(self) -> NDArray:
        """[mode, scan]: scan offsets that are orthonormal once the radial ones are removed."""
        groups = np.eye(self.scans) if "ri" in self.terms else np.ones((1, self.scans))
        sizes = np.bincount(self.points.scan)
        schur = groups @ (np.diag(sizes) - self.overlap.T @ self.overlap) @ groups.T
        values, vectors = np.linalg.eigh(schur)
        kept = values > 1e-9 * sizes.max()
        return (vectors[:, kept] / np.sqrt(values[kept])).T @ groups

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.bins) - int(np.count_nonzero(self.bin_scale)) - len(self.scan_basis)

    def fit(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """The offsets per bin and per scan that come closest to ``values``."""
        radial = np.bincount(self.bins, values) * self.bin_scale
        sums = np.bincount(self.points.scan, values) - radial @ self.overlap
        per_scan = self.scan_basis.T @ (self.scan_basis @ sums)
        return (radial - self.overlap @ per_scan) * self.bin_scale, per_scan

    def remove(self, values: NDArray) -> NDArray:
        per_bin, per_scan = self.fit(values)
        return values - per_bin[self.bins] - per_scan[self.points.scan]
