"""The mean pattern of randomly turned particles is circular. If not, what may be wrong?"""

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray
from scipy import optimize, sparse

from jaxsed.io.photons import Detector
from jaxsed.xfel.cells import Cells

_MOST_UNEVEN = 0.1


def _unevenness(counts: NDArray, shares: NDArray) -> float:
    """The rms relative departure of the mean pattern from its profile, by two halves' product."""
    first, second = (
        own.sum(0) / own.sum() * shares.sum() / shares - 1 for own in (counts[::2], counts[1::2])
    )
    return float(np.sqrt(max(np.average(first * second, weights=np.sqrt(shares)), 0)))


def _centre(points: NDArray, levels: NDArray) -> NDArray | None:
    """The point about which the levels are a function of radius, if one does far better than 0."""

    def residuals(centre: NDArray) -> NDArray:
        radii = np.linalg.norm(points - centre, axis=1)
        return np.log(levels) - Chebyshev.fit(radii, np.log(levels), 8)(radii)

    brightest = points[np.argsort(-levels)[:24]].mean(0)
    found = optimize.least_squares(residuals, brightest, loss="soft_l1", f_scale=0.1)
    before, after = (np.mean(np.abs(residuals(each))) for each in (np.zeros(2), found.x))
    return found.x if after < 0.6 * before else None


def asymmetry(cells: Cells, frames: sparse.csr_array, detector: Detector) -> list[str]:
    """A warning, or none."""
    own = slice(cells.count)
    counts = cells.gather(frames)[:, own]
    if (uneven := _unevenness(counts, cells.baseline[own])) <= _MOST_UNEVEN:
        return []
    start = f"The mean pattern departs from circular symmetry by {uneven:.0%}."
    levels = counts.sum(0) / (cells.gain * (detector.correction @ cells.matrix))[own]
    lit, panel = levels > 0, detector.panel(1.0)
    found = _centre(cells.q[own, :2][lit], levels[lit]) if panel and lit.sum() > 50 else None
    if panel is None or found is None:
        return [
            f"{start} Check the beam's centre, the mask and the background; or else the "
            "particles prefer some orientations."
        ]
    row, column = np.linalg.solve(panel.basis[:, :2].T, found * cells.voxel - panel.first[:2])
    return [f"{start} The beam seems to meet the frame at --center {row:.1f},{column:.1f}."]
