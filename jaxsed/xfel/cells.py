"""Pixels gathered into cells of about one voxel, and the mean pattern as a function of radius.

Lengths are in wavelengths here, so that a detector file is enough to sort and orient.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from jaxsed._core.blocking import pad, whole_blocks
from jaxsed.io.photons import Detector


def pixel_spacing(detector: Detector, used: NDArray) -> float:
    """The distance between neighbours, among the used pixels nearest the beam."""
    central = detector.scattering[used][np.argsort(detector.radii[used])[:200]]
    gaps = np.asarray(KDTree(central).query(central, 2)[0])[:, 1]
    return float(np.median(gaps[gaps > 0]))


@dataclass(frozen=True)
class Profile:
    """Photons per unit of correction in a mean frame, above each pixel's background."""

    radii: NDArray
    values: NDArray
    background: NDArray

    def __call__(self, radii: NDArray) -> NDArray:
        return np.exp(np.interp(radii, self.radii, np.log(self.values)))


def radial_profile(
    detector: Detector, used: NDArray, mean: NDArray, background: NDArray | float = 0.0
) -> Profile:
    radii = detector.radii[used]
    width = max(pixel_spacing(detector, used) / 2, 1e-3 * radii.max())
    _, shell = np.unique(np.rint(radii / width), return_inverse=True)
    sums, weights = (np.bincount(shell, values[used]) for values in (mean, detector.correction))
    floor = sums[sums > 0].min(initial=1.0) / 2
    centres = np.bincount(shell, radii) / np.bincount(shell)
    return Profile(
        centres, np.maximum(sums, floor) / weights, np.broadcast_to(background, mean.shape)
    )


@dataclass(frozen=True)
class Cells:
    """From the centre outwards, padded with cells that have no pixels and a baseline of 0.

    A cell's count is its photons less their background, times a gain: the signal's share of its
    mean photons. In a typical frame that has the variance of a Poisson count with no background.
    """

    matrix: sparse.csr_array  # [pixel, cell]
    q: NDArray  # [cell, 3] in voxels
    baseline: NDArray  # the photons of a mean frame, were it a function of radius alone
    gain: NDArray
    background: NDArray  # times the gain
    voxel: float
    count: int

    @property
    def radii(self) -> NDArray:
        return np.linalg.norm(self.q[: self.count], axis=1)

    def side(self, count: int | None = None) -> int:
        """Of a volume that holds the first ``count`` cells, or all, in any orientation."""
        return 2 * whole_blocks(math.ceil(self.radii[:count].max()) + 1, 4) + 1

    def gather(self, frames: sparse.csr_array) -> NDArray:
        counts = sparse.csr_array(frames @ self.matrix).toarray()
        return counts * self.gain - self.background if self.background.any() else counts

    def shot_variance(self, counts: NDArray) -> NDArray:
        """An unbiased estimate for each count."""
        return self.gain * (counts + self.background)

    def excess_variance(self, counts: NDArray) -> tuple[NDArray, NDArray]:
        """Each frame's squared relative departure from the baseline, less the shot noise.

        Also the standard error that shot noise gives it. On average the fluence moves neither.
        """
        shares, own = self.baseline / self.baseline.sum(), slice(self.count)
        photons, shot = np.maximum(counts.sum(1), 2), self.shot_variance(counts)
        pairs = np.maximum(photons**2 - shot.sum(1), photons**2 / 2)
        noise = self.shot_variance(photons[:, None] * shares)[:, own] / shares[own]
        excess = (counts**2 - shot)[:, own] @ (1 / shares[own]) / pairs - 1
        return excess, np.sqrt(2 * np.sum(noise**2, 1)) / photons**2


def make_cells(
    detector: Detector, used: NDArray, profile: Profile, voxel: float, reach: float
) -> Cells:
    """Of the used pixels within a radius. Pixels about as large as a voxel stay as they are."""
    pixels = np.flatnonzero(used & (detector.radii <= reach * (1 + 1e-9)))
    q, radii = detector.scattering[pixels] / voxel, detector.radii[pixels]
    owner = np.arange(len(pixels))
    if (spacing := pixel_spacing(detector, used) / voxel) < 0.7:
        flat = q[:, :2] / np.sqrt(1 - radii[:, None] ** 2 / 4)  # a map that keeps areas
        side = spacing * round(1 / spacing) if spacing < 0.4 else 1.0
        x, y = np.rint(flat / side + 1e-3).astype(np.int64).T
        owner = np.unique(x * 2**20 + y, return_inverse=True)[1]
    weights = profile(radii) * detector.correction[pixels]
    baseline = np.bincount(owner, weights)
    centres = np.column_stack([np.bincount(owner, weights * axis) / baseline for axis in q.T])
    order = np.argsort(np.linalg.norm(centres, axis=1), kind="stable")
    size = whole_blocks(len(order), 128)
    entries = (np.ones(len(pixels), np.float32), (pixels, np.argsort(order)[owner]))
    matrix = sparse.csr_array(entries, shape=(len(detector), size))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    background = np.bincount(owner, profile.background[pixels])
    gain = baseline / (baseline + background)
    columns = (centres, gain * baseline, gain, gain * background)
    q, baseline, gain, background = (pad(each[order].astype(np.float32), size) for each in columns)
    return Cells(matrix, q, baseline, gain, background, voxel, len(order))


def spiky(counts: NDArray, cells: Cells) -> NDArray:
    """Frames with far more contrast than most, as from a streak or a Bragg peak."""
    variance, error = cells.excess_variance(counts)
    return variance > 8 * max(np.median(variance), 0.05) + 8 * error
