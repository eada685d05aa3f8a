"""The results of the NMR analyses of one structure, or of an average over its models."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, by_column, format_rows

_NAMES = ("chain", "atoms", "label")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NmrResult(Result):
    report: ClassVar[str] = "nmr"
    table_name: ClassVar[str]

    #: each with chain, residue, atoms and label, and then the numbers of its analysis
    rows: list[dict[str, Any]]
    n_points: int
    #: the rows that were left out, each with the reason
    unmatched: list[str]
    built_hydrogens: int

    @property
    def count(self) -> int:
        return self.n_points

    def column(self, name: str) -> NDArray:
        return by_column(self.rows, [name])[name]

    def tables(self) -> dict[str, Table]:
        return {self.table_name: by_column(self.rows, (n for n in self.rows[0] if n not in _NAMES))}

    def files(self) -> dict[str, Any]:
        names = [name for name in self.rows[0] if name != "label"]
        return {f"{self.table_name}.csv": format_rows(self.rows, names)}

    def __repr__(self) -> str:
        q = getattr(self, "q", None)
        return f"<{type(self).__name__}: {self.n_points} rows" + (
            ">" if q is None else f", Q {q:.4f}>"
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlignmentResult(NmrResult):
    """A tensor in Hz of N-H, such that D = u'Su. This class's own is the steric prediction."""

    kind: ClassVar[str] = "rdc predict"
    table_name: ClassVar[str] = "couplings"

    tensor_hz: list[list[float]]
    eigenvalues_hz: list[float]  # |xx| <= |yy| <= |zz|
    euler_deg: list[float]
    da_hz: float
    rhombicity: float
    saupe: list[float]  # zz, xx - yy, xy, xz, yz
    volume_fraction: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RdcResult(AlignmentResult):
    kind: ClassVar[str] = "rdc fit"

    q: float
    r_factor: float
    #: the rms residual over sqrt(Da^2 (4 + 3 R^2) / 5), which does not depend on the sampling
    q_da: float
    rmsd_hz: float
    correlation: float | None
    chi2: float  # per point
    condition_number: float
    eigenvalue_errors_hz: list[float]
    medium: str
    media: list[str]
    #: each with type, n_points and q
    bond_types: list[dict[str, Any]]
    prescaled: bool
    #: the predicted tensor under the same keys, with its cosine to the fitted one, and the scale
    #: and q of its fit to the data
    steric: dict[str, Any]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PcsResult(NmrResult):
    """Tensors are in 1e-32 m^3, and the metal is in the structure's coordinates."""

    kind: ClassVar[str] = "pcs fit"
    table_name: ClassVar[str] = "shifts"

    q: float
    r_factor: float
    rmsd_ppm: float
    chi2: float
    metal: list[float]
    metal_errors: list[float] | None
    nearest_atom: str
    nearest_distance: float
    tensor: list[list[float]]
    axial: float
    rhombic: float
    euler_deg: list[float]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PreResult(NmrResult):
    kind: ClassVar[str] = "pre predict"
    table_name: ClassVar[str] = "rates"

    spin_label: str
    tau_c_ns: float
    n_models: int
    #: ratio or gamma2, if there are data; the next three compare them with the prediction
    measured: str | None
    q: float | None
    rmsd: float | None
    largest_difference: float | None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CspResult(NmrResult):
    kind: ClassVar[str] = "csp compare"
    table_name: ClassVar[str] = "perturbations"

    mean_ppm: float
    #: the mean plus one standard deviation, and the residues above it
    threshold_ppm: float
    perturbed: list[str]


def norm_ratio(residuals: NDArray, measured: NDArray) -> float | None:
    """Q, or None for data that are all 0."""
    size = np.linalg.norm(measured)
    return float(np.linalg.norm(residuals) / size) if size else None
