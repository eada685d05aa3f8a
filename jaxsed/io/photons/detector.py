"""Where each pixel lies on the Ewald sphere, how much it collects, and whether it is used."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError

GOOD, MERGED_ONLY, BAD = 0, 1, 2
_BEAM = np.array([0.0, 0.0, 1.0])


def _passed(rays: NDArray, polarization: str) -> NDArray:
    x, y = rays[:, 0] ** 2, rays[:, 1] ** 2
    return 1 - {"x": x, "y": y, "none": (x + y) / 2}[polarization]


class Panel(NamedTuple):
    """A flat grid of pixels. Lengths are in millimetres, and the beam runs along z."""

    shape: tuple[int, ...]
    first: NDArray  # the centre of the first pixel
    basis: NDArray  # [2, 3]: from one row to the next, and from one column to the next

    def positions(self) -> NDArray:
        return self.first + np.indices(self.shape).reshape(2, -1).T @ self.basis


def facing_panel(
    shape: tuple[int, ...], basis: NDArray, distance: float, center: tuple[float, ...] | None
) -> Panel:
    """One that the beam meets at ``center``, or else in its middle."""
    middle = (np.array(shape) - 1) / 2 if center is None else np.array(center)
    return Panel(shape, distance * _BEAM - middle @ basis, basis)


@dataclass(frozen=True, eq=False)
class Detector:
    """One entry per pixel, in the order of a flattened frame."""

    #: [pixel, 3]: the unit vector to the pixel less that of the beam, so q times the wavelength
    scattering: NDArray
    #: solid angle times polarisation
    correction: NDArray
    #: 0 good, 1 merged but not used to orient, 2 bad
    mask: NDArray
    wavelength: float | None = None  # A

    def __len__(self) -> int:
        return len(self.mask)

    @property
    def radii(self) -> NDArray:
        """2 sin(theta): the wavelength over the resolution."""
        return np.linalg.norm(self.scattering, axis=1)

    @property
    def edge(self) -> float:
        """The largest radius of a good pixel."""
        return float(self.radii[self.mask == GOOD].max())

    def masked(self, mask: NDArray) -> "Detector":
        """With the worse of two masks at each pixel."""
        joined = np.maximum(self.mask, mask).astype(np.uint8)
        if np.sum(joined == GOOD) < 12:
            raise InputError(
                "Almost every pixel is masked. Check the mask, in which 0 must mean good, and "
                "the beam stop."
            )
        return replace(self, mask=joined)

    def angstroms(self, length: float | None) -> float | None:
        """A length in wavelengths, if the wavelength is known."""
        return None if length is None or not self.wavelength else float(length * self.wavelength)

    def per_shannon_pixel(self, mean: NDArray, diameter: float) -> float:
        """The photons of a mean frame in a square of side 1 / (2 diameter), at the edge.

        The diameter is in wavelengths.
        """
        from scipy.spatial import KDTree

        ring = np.flatnonzero((self.radii > 0.92 * self.edge) & (self.mask == GOOD))
        gaps = np.asarray(KDTree(self.scattering).query(self.scattering[ring], 5)[0])
        area = np.median(gaps[:, 1] * gaps[:, 3])  # the nearest pixel along, and across
        return float(mean[ring].mean() / area / (2 * diameter) ** 2)

    def polarization(self) -> str:
        """Which of x, y and none is nearest to the corrections of a flat detector."""
        rays = (self.scattering + _BEAM)[self.mask != BAD]
        factors = self.correction[self.mask != BAD] / rays[:, 2] ** 3
        return min(
            ("x", "y", "none"), key=lambda name: np.std(np.log(factors / _passed(rays, name)))
        )

    def panel(self, distance: float = 100.0) -> Panel | None:
        """The flat grid that the pixels form at a distance, if they form one."""
        rays = self.scattering + _BEAM
        if len(self) < 4 or rays[:, 2].min() <= 0:
            return None
        points = distance * rays / rays[:, 2:]
        steps = np.diff(points, axis=0)
        slack = 0.01 * np.linalg.norm(steps[0])
        width = int(np.argmax(np.linalg.norm(steps - steps[0], axis=1) > slack)) + 1
        if width == 1 or len(self) % width:
            return None
        rows = len(self) // width
        basis = [(points[-width] - points[0]) / (rows - 1), steps[: width - 1].mean(0)]
        panel = Panel((rows, width), points[0], np.array(basis))
        return panel if np.abs(panel.positions() - points).max() <= slack else None


def from_panels(
    panels: list[Panel], wavelength: float | None, polarization: str | None, beamstop: float | None
) -> Detector:
    """Corners, beyond the largest circle about the beam that it spans, are only merged."""
    points = np.concatenate([panel.positions() for panel in panels])
    normals = np.concatenate([np.tile(np.cross(*p.basis), (math.prod(p.shape), 1)) for p in panels])
    lengths = np.linalg.norm(points, axis=1)
    rays = points / lengths[:, None]
    correction = np.abs(np.sum(normals * rays, 1)) / lengths**2 * _passed(rays, polarization or "x")
    across = np.hypot(points[:, 0], points[:, 1])
    reach = np.sort(np.concatenate([points[:, :2].max(0), -points[:, :2].min(0)]))
    # A detector to one side of the beam keeps what it spans on its other sides.
    circle = reach[0] if reach[0] > reach[-1] / 2 else reach[-1]
    mask = np.where(across > circle * (1 + 1e-9), MERGED_ONLY, GOOD)
    mask[across < (beamstop or 0) * np.linalg.norm(panels[0].basis[1]) * (1 - 1e-9)] = BAD
    return Detector(rays - _BEAM, correction, mask, wavelength).masked(mask)
