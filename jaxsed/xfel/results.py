"""The results of the XFEL analyses. They hold plain numbers, and need no JAX.

docs/xfel.md describes every attribute.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.mrc import write_map
from jaxsed.io.result import Result
from jaxsed.io.tables import Table

#: The values of ``set_aside``.
KEPT, BLANK, OUTLYING, UNREADABLE = range(4)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FramesResult(Result):
    """Lengths are in angstroms, and None if the wavelength is unknown."""

    report: ClassVar[str] = "xfel"

    frames_checksum: str | None
    n_frames: int
    n_blank: int
    n_outlying: int
    n_unreadable: int
    n_bad_pixels: int
    photons_per_frame: float
    background_per_frame: float
    photons_per_shannon_pixel: float
    wavelength: float | None
    edge_resolution: float | None
    diameter: float | None
    shannon_degrees: float
    populations: list[float]

    set_aside: NDArray
    photons: NDArray
    labels: NDArray  # -1 if set aside

    @property
    def count(self) -> int:
        return self.n_frames

    def _frames(self) -> Table:
        table = {"frame": np.arange(self.n_frames), "label": self.labels}
        return table | {"set_aside": self.set_aside, "photons": self.photons}

    def __repr__(self) -> str:
        state = "" if self.converged else "FAILED, "
        shares = ", ".join(f"{share:.1%}" for share in self.populations)
        return f"<{type(self).__name__}: {state}{self.n_frames:,} frames, populations {shares}>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SortResult(FramesResult):
    kind: ClassVar[str] = "xfel sort"

    method: str
    heterogeneity: str
    separation: float | None
    #: the fit with each number of volumes that was tried
    fits: list[dict[str, Any]]
    explained: float | None
    eigenvalues: list[float]

    coordinates: NDArray  # [frame, coordinate]; NaN if set aside

    def tables(self) -> dict[str, Table]:
        columns = {f"coordinate_{k}": column for k, column in enumerate(self.coordinates.T)}
        return {"frames": self._frames() | columns}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PosedResult(FramesResult):
    states: list[dict[str, Any]]

    quaternions: NDArray  # [frame, 4]; NaN if set aside
    halves: NDArray
    shell_radii: NDArray  # 2 sin(theta)
    half_correlation: NDArray  # [state, shell]

    def _shells(self, **curves: NDArray) -> Table:
        table = {"two_sin_theta": self.shell_radii}
        if self.wavelength:
            table["q (1/A)"] = self.shell_radii / self.wavelength
        for name, rows in curves.items():
            table |= {f"{name}_{s['label']}": row for s, row in zip(self.states, rows, strict=True)}
        return table

    def tables(self) -> dict[str, Table]:
        poses = dict(zip("wxyz", self.quaternions.T, strict=True))
        return {
            "frames": self._frames() | {"half": self.halves} | poses,
            "shells": self._shells(half_correlation=self.half_correlation),
        }


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class OrientResult(PosedResult):
    kind: ClassVar[str] = "xfel orient"

    log_likelihood: NDArray


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReconstructResult(PosedResult):
    kind: ClassVar[str] = "xfel reconstruct"

    intensity_voxel: float  # 1/A
    density_voxel: float  # A

    intensities: NDArray  # [state, x, y, z]; NaN where nothing was measured
    densities: NDArray  # [state, x, y, z]
    prtf: NDArray  # [state, shell]

    def tables(self) -> dict[str, Table]:
        shells = self._shells(half_correlation=self.half_correlation, prtf=self.prtf)
        return super().tables() | {"shells": shells}

    def files(self) -> dict[str, Any]:
        """The maps of a state that failed are named so."""
        files = super().files()
        for state, intensity, density in zip(
            self.states, self.intensities, self.densities, strict=True
        ):
            name = f"{state['label']}{'' if state['converged'] else '-FAILED'}.mrc"
            merged = np.nan_to_num(intensity.T, nan=-1)
            files[f"intensity-{name}"] = partial(
                write_map, values=merged, voxel_size=self.intensity_voxel
            )
            files[f"density-{name}"] = partial(
                write_map, values=density.T, voxel_size=self.density_voxel
            )
        return files
