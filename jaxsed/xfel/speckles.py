"""A particle's size from the size of its speckles.

Intensities a distance d apart correlate as exp(-(2 pi d Rg)^2 / 3), whatever the orientation.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import distance

from jaxsed.io.photons import Detector
from jaxsed.xfel.cells import Cells, Profile, make_cells, pixel_spacing, spiky

#: The longest extent over the radius of gyration that speckles show, for a compact particle.
_EXTENT = 2.8
_CELLS = 1500


def _half_width(cells: Cells, frames: sparse.csr_array) -> float | None:
    """In voxels: where the correlation of relative fluctuations has halved."""
    counts, baseline = cells.gather(frames), cells.baseline[: cells.count]
    counts = counts[~spiky(counts, cells)]
    counts, shot = counts[:, : cells.count], cells.shot_variance(counts)[:, : cells.count]
    scale = np.maximum(counts.sum(1, keepdims=True), 1) / baseline.sum()
    # Cells weigh by their photons until speckle, not shot noise, limits what they tell.
    weights = baseline / (1 + baseline)
    deviations = (counts / (scale * baseline) - 1) * weights
    deviations -= deviations.mean(0)
    products = deviations.T @ deviations
    products[np.diag_indices(cells.count)] -= (shot / scale**2).sum(0) * (weights / baseline) ** 2
    gaps = distance.squareform(distance.pdist(cells.q[: cells.count]))
    near = gaps < 12
    ring, pairs = np.rint(2 * gaps[near]).astype(int), np.outer(weights, weights)[near]
    # A distance that only a few odd cells have would give a wild value.
    filled = np.bincount(ring, pairs) > np.sum(weights**2) / 2
    sums, lengths, norms = (
        np.bincount(ring, v)[filled] for v in (products[near], gaps[near] * pairs, pairs)
    )
    curve, squares = sums / norms, (lengths / norms) ** 2
    noise = np.sqrt(2 * len(counts) * np.sum((weights**2 / baseline) ** 2)) / norms[0]
    below = np.flatnonzero(curve < curve[0] / 2)
    if curve[0] < 4 * noise or not len(below):
        return None if curve[0] < 4 * noise else 12.0
    pair = [below[0], below[0] - 1]
    heights = np.log(np.maximum(curve[pair] / curve[0], 0.02))
    return math.sqrt(np.interp(math.log(0.5), heights, squares[pair]))


def estimate_diameter(
    detector: Detector, used: NDArray, profile: Profile, frames: sparse.csr_array
) -> float | None:
    """In wavelengths, or None if the frames show no speckle above their shot noise."""
    voxel, radii, found = pixel_spacing(detector, used), np.sort(detector.radii[used]), None
    for level in range(12):
        pixels = _CELLS * 4**level
        cells = make_cells(detector, used, profile, voxel, radii[:pixels][-1])
        if (width := _half_width(cells, frames)) is not None:
            found = _EXTENT * math.sqrt(3 * math.log(2)) / (math.tau * width * voxel)
        if pixels >= len(radii) or (width is not None and width < 3):
            break
        voxel *= 2
    return found
