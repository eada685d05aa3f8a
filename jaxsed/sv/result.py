"""The result of a velocity analysis. It holds plain numbers, and needs no JAX."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.auc.result import DistributionResult, Row
from jaxsed.io.tables import Table, data_frame, format_rows, format_table
from jaxsed.sv import transforms

if TYPE_CHECKING:
    from pandas import DataFrame

_TRANSFORMS = {
    "mass": "molar_mass_kda",
    "stokes_radius": "stokes_radius_nm",
    "diffusion": "d_cm2_s",
}
_SENSITIVITIES = ["peak", "parameter", "change", "s", "s20w", "molar_mass_kda", "fraction"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VelocityResult(DistributionResult):
    """docs/results.md describes every attribute."""

    kind: ClassVar[str] = "sv fit"
    report: ClassVar[str] = "velocity"
    quantity: ClassVar[str] = "s"
    columns: ClassVar[tuple[str, ...]] = (
        "s",
        "s20w",
        "molar_mass_kda",
        "ff0",
        "signal",
        "fraction",
    )

    model: str
    rpm: float
    ramp_s: float
    meniscus_cm: float
    bottom_cm: float
    ff0: float
    ff0_fast: float | None
    split_s: float | None
    #: mass, Stokes radius and D of a sphere that moves at 1 S in this buffer
    unit_particle: dict[str, float]
    refined: list[str]
    iterations: int
    fit_range_cm: list[float]
    noise: list[str]
    wavelength_nm: float | None = None
    #: the seconds below speed that one ramp does not explain, and that the model's clock leaves out
    delay_s: float = 0.0
    #: the error assumed in each condition, and for each peak what an error of that size changes
    uncertainties: dict[str, float] = field(default_factory=dict)
    sensitivity_rows: list[Row] = field(default_factory=list)

    s: NDArray
    # Empty, unless the model is size-shape. The planes are [f/f0, s].
    ff0_grid: NDArray
    ff0_prior: NDArray
    c_size_shape: NDArray
    c_size_shape_flat: NDArray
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
    sedimenting: NDArray  # the fit without systematic noise
    #: rows of scan index, radius and signal: a few whole scans, to show the column's ends
    raw: NDArray

    @property
    def systematic_noise(self) -> NDArray:
        return self.ti_noise[self.point_ti] + self.ri_noise[self.point_scan]

    @property
    def residuals(self) -> NDArray:
        return self.data - self.sedimenting - self.systematic_noise

    @property
    def points(self) -> "DataFrame":
        """Data, fit and residual at every fitted point."""
        return data_frame(self.tables()["fit"])

    @property
    def sensitivities(self) -> "DataFrame":
        """How far each peak moves if vbar, the buffer, the temperature or the meniscus is off."""
        from pandas import DataFrame

        table = DataFrame(self.sensitivity_rows, columns=_SENSITIVITIES)
        return table.astype(dict.fromkeys(_SENSITIVITIES[2:], float))

    @property
    def size_shape(self) -> "DataFrame":
        """c(s, f/f0), with each point's mass, Stokes radius and D."""
        if self.model != "size-shape":
            raise InputError("Only a fit with model='size-shape' has a size-and-shape table.")
        return data_frame(self._size_shape())

    def _size_shape(self) -> Table:
        plane = self.s, self.ff0_grid, self.c_size_shape
        return transforms.size_shape_table(*plane, self.unit_particle)

    @property
    def transformable(self) -> bool:
        """Whether each s of the distribution has a mass."""
        one_way = self.s[0] >= 0 or self.s[-1] <= 0
        sized = all(row["molar_mass_kda"] is not None for row in self.peak_rows)
        return one_way and sized and self.model in ("cs", "bimodal", "size-shape")

    def _transformed(self, name: str) -> Table:
        def position(s: NDArray, ff0: NDArray | float) -> NDArray:
            return transforms.values_of(name, self.unit_particle[name], s, ff0)

        s, c = self.s[self.s != 0], self.c[self.s != 0]
        if self.model == "cs":
            return dict(
                zip((name, "c"), transforms.one_shape(position(s, self.ff0), s, c), strict=True)
            )
        fine, along_s = transforms.subdivided(s)
        if self.model == "size-shape":
            ff0, along_ff0 = transforms.subdivided(self.ff0_grid)
            ff0, signal = ff0[:, None], along_ff0 @ self.c_size_shape[:, self.s != 0] @ along_s.T
        else:
            fast = np.abs(fine) > abs(self.split_s or 0)
            ff0, signal = np.where(fast, self.ff0_fast or 0, self.ff0), along_s @ c
        return dict(zip((name, "c"), transforms.rebinned(position(fine, ff0), signal), strict=True))

    def transform(self, to: str) -> "DataFrame":
        """The distribution of "mass", "stokes_radius" or "diffusion", per unit of that."""
        if to not in _TRANSFORMS:
            raise InputError(f"{to!r} is not one of {', '.join(_TRANSFORMS)}.")
        if not self.transformable:
            raise InputError(
                "Only cs, bimodal and size-shape distributions can be transformed, and only if "
                "their s has the one sign that vbar and density give."
            )
        return data_frame(self._transformed(_TRANSFORMS[to]))

    def derived_tables(self) -> dict[str, Table]:
        """The distribution on other axes, as far as the model allows."""
        if not self.transformable:
            return {}
        found = {to: self._transformed(name) for to, name in _TRANSFORMS.items()}
        return found | ({"size_shape": self._size_shape()} if self.model == "size-shape" else {})

    def files(self) -> dict[str, str]:
        two_columns = format_table({"s": self.s, "c": self.c}, separator="\t", header=False)
        moves = format_rows(self.sensitivity_rows, _SENSITIVITIES)
        return super().files() | {"cs.dat": two_columns, "sensitivities.csv": moves}

    def summary(self) -> dict[str, Any]:
        values = super().summary()
        values["sensitivities"] = values.pop("sensitivity_rows")
        return values

    def tables(self) -> dict[str, Table]:
        return (
            super().tables()
            | self.derived_tables()
            | {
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
        )

    def __repr__(self) -> str:
        peaks = ", ".join(f"{row['s']:.3g} S ({row['fraction']:.1%})" for row in self.peak_rows)
        state = "" if self.converged else "FAILED, "
        return f"<VelocityResult: {state}rmsd {self.rmsd:.4g} {self.unit}, peaks {peaks or 'none'}>"
