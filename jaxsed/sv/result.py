"""The result of a c(s) analysis. It holds plain numbers, and needs no JAX."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_PEAK_COLUMNS = ("s", "s20w", "molar_mass_kda", "ff0", "signal", "fraction", "s_low", "s_high")


def _by_column(rows: list[dict[str, Any]]) -> Table:
    return {name: np.array([row[name] for row in rows], float) for name in _PEAK_COLUMNS}


def _frame(table: Table) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(table)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VelocityResult:
    """docs/results.md describes every attribute."""

    kind: ClassVar[str] = "sv fit"

    converged: bool
    failures: list[str]
    warnings: list[str]
    device: str
    label: str
    signal_type: str
    unit: str
    rpm: float
    ramp_s: float
    conditions: dict[str, dict[str, Any]]
    rmsd: float
    unregularized_rmsd: float
    runs_z: float
    n_points: int
    n_scans: int
    meniscus_cm: float
    bottom_cm: float
    ff0: float
    refined: list[str]
    iterations: int
    fit_range_cm: list[float]
    noise: list[str]
    regularization: str
    confidence: float
    alpha: float
    prior_conflict: bool
    total_signal: float
    unresolved_signal: float
    peak_rows: list[dict[str, Any]]
    range_rows: list[dict[str, Any]]
    settings: dict[str, Any]
    checksums: dict[str, str]
    versions: dict[str, str]

    s: NDArray
    c: NDArray
    # One entry per scan.
    scan_number: NDArray
    scan_seconds: NDArray
    ri_noise: NDArray  # includes the baseline
    # One entry per radius.
    ti_radius_cm: NDArray
    ti_noise: NDArray
    # One entry per fitted point. The first two index the arrays above.
    point_scan: NDArray
    point_ti: NDArray
    radius_cm: NDArray
    data: NDArray
    model: NDArray  # without systematic noise
    #: rows of scan index, radius and signal: a few whole scans, to show the column's ends
    raw: NDArray

    @property
    def systematic_noise(self) -> NDArray:
        return self.ti_noise[self.point_ti] + self.ri_noise[self.point_scan]

    @property
    def residuals(self) -> NDArray:
        return self.data - self.model - self.systematic_noise

    @property
    def peaks(self) -> "DataFrame":
        return _frame(_by_column(self.peak_rows))

    @property
    def ranges(self) -> "DataFrame":
        """The integrals that ``integrate`` asked for."""
        return _frame(_by_column(self.range_rows))

    @property
    def points(self) -> "DataFrame":
        """Data, fit and residual at every fitted point."""
        return _frame(self.tables()["fit"])

    def tables(self) -> dict[str, Table]:
        """The CSV tables, by name."""
        assumed = {name: entry["value"] for name, entry in self.conditions.items()}
        integrals = {
            name: _by_column(rows) | {key: np.full(len(rows), v) for key, v in assumed.items()}
            for name, rows in (("peaks", self.peak_rows), ("ranges", self.range_rows))
            if rows or name == "peaks"
        }
        return integrals | {
            "distribution": {"s": self.s, "c": self.c},
            "fit": {
                "scan": self.scan_number[self.point_scan],
                "radius_cm": self.radius_cm,
                "data": self.data,
                "fit": self.data - self.residuals,
                "residual": self.residuals,
                "systematic_noise": self.systematic_noise,
            },
            "scans": {
                "scan": self.scan_number,
                "seconds": self.scan_seconds,
                "ri_noise": self.ri_noise,
            },
            "ti_noise": {"radius_cm": self.ti_radius_cm, "ti_noise": self.ti_noise},
        }

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        del values["settings"], values["checksums"]
        values["peaks"], values["ranges"] = values.pop("peak_rows"), values.pop("range_rows")
        plain = {name: v for name, v in values.items() if not isinstance(v, np.ndarray)}
        return {"kind": self.kind} | plain | {"s": self.s.tolist(), "c": self.c.tolist()}

    def plot(self) -> "Figure":
        """Data and fit, residual bitmap, residuals and c(s)."""
        from jaxsed.report.velocity import overview

        return overview(self)

    def _repr_html_(self) -> str:
        from jaxsed.report.page import summary_html

        return summary_html(self)

    def __repr__(self) -> str:
        peaks = ", ".join(f"{row['s']:.3g} S ({row['fraction']:.1%})" for row in self.peak_rows)
        state = "" if self.converged else "FAILED, "
        return f"<VelocityResult: {state}rmsd {self.rmsd:.4g} {self.unit}, peaks {peaks or 'none'}>"
