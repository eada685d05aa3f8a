"""Results of the cryo-EM analyses. They hold plain numbers, and need no JAX."""

import io
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.mrc import write_map
from jaxsed.io.result import Result
from jaxsed.io.tables import Table


def packed(content: bytes) -> NDArray:
    return np.frombuffer(zlib.compress(content, 1), np.uint8)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ParticleResult(Result):
    """docs/cryoem.md describes every attribute."""

    report: ClassVar[str] = "cryoem"

    n_particles: int
    box: int
    voxel_size: float
    diameter: float
    symmetry: str
    contrast_inverted: bool
    #: [cosine of the tilt, rot]: counts of the views, in cells of equal area
    views: NDArray

    @property
    def count(self) -> int:
        return self.n_particles

    @property
    def frequencies(self) -> NDArray:
        """Of the shells of an FSC, in 1/A."""
        return np.arange((self.box + 1) // 2) / (self.box * self.voxel_size)

    def _mrc(self, values: NDArray) -> Any:
        return partial(write_map, values=values, voxel_size=self.voxel_size)

    def _headline(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        state = "" if self.converged else "FAILED, "
        return f"<{type(self).__name__}: {state}{self.count:,} particles, {self._headline()}>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MapResult(ParticleResult):
    kind: ClassVar[str] = "cryoem reconstruct"

    resolution: float | None
    half_sets: str  # "table" or "random"
    map: NDArray
    half_maps: NDArray
    fsc: NDArray

    def tables(self) -> dict[str, Table]:
        return {"fsc": {"frequency (1/A)": self.frequencies, "fsc": self.fsc}}

    def files(self) -> dict[str, Any]:
        maps = zip(("map", "half1", "half2"), (self.map, *self.half_maps), strict=True)
        return super().files() | {f"{name}.mrc": self._mrc(values) for name, values in maps}

    def _headline(self) -> str:
        return f"{self.resolution:.1f} A" if self.resolution else "no resolution"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class OrientResult(MapResult):
    kind: ClassVar[str] = "cryoem orient"

    loss: float
    turn_agreement: float
    eigenvalues: list[float]
    n_samples: int
    centered: bool
    refined: bool
    #: median angle between the poses of the eigenfunctions and the refined ones
    refinement_deg: float | None
    poses: NDArray
    angles_deg: NDArray
    shifts_px: NDArray
    packed_star: NDArray

    def tables(self) -> dict[str, Table]:
        names = ("rot (deg)", "tilt (deg)", "psi (deg)", "origin x (px)", "origin y (px)")
        columns = dict(zip(names, [*self.angles_deg.T, *self.shifts_px.T], strict=True))
        return super().tables() | {"poses": {"particle": np.arange(self.count)} | columns}

    def files(self) -> dict[str, Any]:
        """Poses that failed are not left where another program would take them for good."""
        name = "particles.star" if self.converged else "failed_particles.star"
        return super().files() | {name: zlib.decompress(self.packed_star.tobytes())}

    def _headline(self) -> str:
        return f"loss {self.loss:.2g}"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SortResult(ParticleResult):
    kind: ClassVar[str] = "cryoem sort"

    method: str
    heterogeneity: str  # "one", "discrete" or "continuum"
    n_states: int
    populations: list[float]
    counts: list[int]
    separation: float | None
    expected_accuracy: float | None
    n_components: int
    strengths: list[float]
    agreement: list[float]
    sorting_resolution: float
    #: of each of the maps: the states, or else the steps of a continuum
    resolutions: list[float | None]

    labels: NDArray
    coordinates: NDArray
    probabilities: NDArray
    #: the map that each particle went into
    map_labels: NDArray
    maps: NDArray
    fsc: NDArray
    #: the input table, whose last lines are the particles, and a .cs input as a NumPy file
    packed_star: NDArray
    packed_cs: NDArray

    @property
    def map_names(self) -> list[str]:
        word = "state" if len(self.maps) == self.n_states else "step"
        return [f"{word}_{n}" for n in range(len(self.maps))]

    def tables(self) -> dict[str, Table]:
        each = {"particle": np.arange(self.count), "state": self.labels}
        each |= {"probability": self.probabilities, "map": self.map_labels}
        each |= {f"coordinate {n}": column for n, column in enumerate(self.coordinates.T)}
        states = {"state": np.arange(self.n_states), "population": np.array(self.populations)}
        curves = dict(zip(self.map_names, self.fsc, strict=True))
        return {
            "particles": each,
            "states": states | {"particles": np.array(self.counts)},
            "fsc": {"frequency (1/A)": self.frequencies} | curves,
        }

    def files(self) -> dict[str, Any]:
        files = super().files()
        lines = zlib.decompress(self.packed_star.tobytes()).rstrip(b"\n").split(b"\n")
        head, rows = lines[: -self.count], np.array(lines[-self.count :], object)
        cs = zlib.decompress(self.packed_cs.tobytes())
        records = np.load(io.BytesIO(cs), allow_pickle=False, max_header_size=2**21) if cs else None
        subsets = {f"state_{n}": self.labels == n for n in range(self.n_states)}
        for n, (name, values) in enumerate(zip(self.map_names, self.maps, strict=True)):
            files[f"{name}.mrc"], subsets[name] = self._mrc(values), self.map_labels == n
        for name, own in subsets.items():
            files[f"{name}.star"] = b"\n".join([*head, *rows[own], b"", b""])
            if records is not None:
                files[f"{name}.cs"] = partial(np.save, arr=records[own], allow_pickle=False)
        return files

    def _headline(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self.populations)
        return f"{self.heterogeneity}, populations {shares}"
