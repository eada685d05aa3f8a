"""The result of a sedimentation equilibrium analysis."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from jaxsed.auc.result import DistributionResult, Row
from jaxsed.io.tables import Table, by_column, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

_NOT_NUMBERS = ("equilibrium", "reason", "added", "fit_range_cm")


def _numbers(rows: list[Row]) -> Table:
    return by_column(rows, [name for name in rows[0] if name not in _NOT_NUMBERS])


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EquilibriumResult(DistributionResult):
    """docs/equilibrium.md describes every attribute."""

    kind: ClassVar[str] = "se fit"
    report: ClassVar[str] = "equilibrium"
    quantity: ClassVar[str] = "molar_mass_kda"
    columns: ClassVar[tuple[str, ...]] = ("molar_mass_kda", "signal", "fraction")

    model: str
    weight_average_kda: float
    weight_average_kda_ci_low: float
    weight_average_kda_ci_high: float
    #: the best one mass with its interval and rmsd, and whether it describes the data
    single_species: Row
    buoyancy: float
    cell: int
    wavelength_nm: float
    column: int
    n_columns: int
    #: at the lowest speed that was fitted
    meniscus_cm: float
    bottom_cm: float
    #: for meniscus and bottom: given, seen, assumed or fitted
    geometry: dict[str, str]
    fit_range_cm: list[float]
    noise: list[str]
    baseline_held: bool
    mass_conserved: bool
    #: one row for each speed, fitted or not
    speeds: list[Row]
    #: one row for each wavelength and column that was tried
    candidates: list[Row]

    molar_mass_kda: NDArray
    # One entry per fitted point.
    point_rpm: NDArray
    radius_cm: NDArray
    data: NDArray
    profile: NDArray  # the fit, without its baseline
    baseline: NDArray
    #: rows of rpm, radius and signal: the whole last scan of each speed
    raw: NDArray
    #: rows of rpm, seconds, and a scan's gradient over that of the last at its speed
    approach: NDArray

    @property
    def residuals(self) -> NDArray:
        return self.data - self.profile - self.baseline

    @property
    def points(self) -> "DataFrame":
        """Data, fit and residual at every fitted point."""
        return data_frame(self.tables()["fit"])

    def tables(self) -> dict[str, Table]:
        fit: dict[str, Any] = {
            "rpm": self.point_rpm,
            "radius_cm": self.radius_cm,
            "data": self.data,
            "fit": self.profile + self.baseline,
            "residual": self.residuals,
            "baseline": self.baseline,
        }
        return super().tables() | {
            "fit": fit,
            "averages": _numbers(self.candidates),
            "speeds": _numbers(self.speeds),
            "approach": dict(zip(("rpm", "seconds", "gradient"), self.approach, strict=True)),
        }

    def __repr__(self) -> str:
        return (
            f"<EquilibriumResult: {'' if self.converged else 'FAILED, '}weight average "
            f"{self.weight_average_kda:.4g} kDa ({self.weight_average_kda_ci_low:.4g} to "
            f"{self.weight_average_kda_ci_high:.4g}), rmsd {self.rmsd:.4g} {self.unit}>"
        )
