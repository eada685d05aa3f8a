"""A designed experiment beside a conventional one. It holds plain numbers, and needs no JAX."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.result import Row
from jaxsed.io.result import Result, provenance
from jaxsed.io.tables import Table
from jaxsed.settings.design import Design

if TYPE_CHECKING:
    from pandas import DataFrame

    from jaxsed.auc.planning import Forecast, Quantities

#: Of a standard sector: 2.5 degrees wide, with 12 mm of light path.
_UL_PER_CM2 = 1e3 * math.radians(2.5) / 2 * 1.2
#: Beyond this relative error a fit is far from linear, and the forecast is only a guide.
_ROUGH = 0.25
_SCANS_KEPT = 12


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DesignResult(Result):
    """docs/design.md describes every attribute."""

    report: ClassVar[str] = "design"

    target: str
    target_species: int | None
    value: float
    #: the standard deviation that the target will have, and the conventional run's over it
    error: float
    gain: float
    rpm: Any  # a number for velocity, and a list for equilibrium
    column_cm: float
    volume_ul: float
    hours: float
    #: the options of ``simulate`` that give this run
    simulation: dict[str, Any]
    #: the six fields above, but the gain, of the conventional run
    conventional: dict[str, Any]
    at_limit: list[str]
    unit: str
    systematic: list[str]
    conditions: dict[str, dict[str, Any]]
    error_rows: list[Row]
    #: the target's error as each variable moves alone: rows of variable, value and error
    curve_rows: list[Row]

    radii_cm: NDArray
    signals: NDArray  # [scan, radius]: a few of the scans to expect

    @property
    def count(self) -> int:
        return len(self.simulation["species"])

    @property
    def errors(self) -> "DataFrame":
        """Every quantity with its error in both runs."""
        return self.frame("errors")

    def tables(self) -> dict[str, Table]:
        scans = {f"signal_{k}": signal for k, signal in enumerate(self.signals)}
        return {"expected_scans": {"radius_cm": self.radii_cm} | scans}

    def listings(self) -> dict[str, list[Row]]:
        return {"errors": self.error_rows, "curves": self.curve_rows}

    def summary(self) -> dict[str, Any]:
        values = super().summary()
        values["errors"], values["curves"] = values.pop("error_rows"), values.pop("curve_rows")
        return values

    def __repr__(self) -> str:
        speeds = " and ".join(f"{rpm:,.0f}" for rpm in np.atleast_1d(self.rpm))
        return (
            f"<{type(self).__name__}: {'' if self.converged else 'FAILED, '}{speeds} rpm, "
            f"{self.column_cm:g} cm, {self.hours:g} h; {self.target} {self.value:.4g} "
            f"+/- {self.error:.2g}, {self.gain:.2f} times better than conventional>"
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VelocityDesignResult(DesignResult):
    kind: ClassVar[str] = "sv design"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EquilibriumDesignResult(DesignResult):
    kind: ClassVar[str] = "se design"


@dataclass(frozen=True)
class Run:
    forecast: "Forecast"
    hours: float
    #: the options of ``simulate`` that the design chose
    options: dict[str, Any]

    def fields(self, settings: Design, scale: float, target: int) -> dict[str, Any]:
        shared = "optics noise radial_step celsius bottom vbar sequence density viscosity_cp"
        given = {name: getattr(settings, name) for name in shared.split()}
        column = round(float(self.forecast.column_cm), 3)
        meniscus = round(settings.bottom - column, 4)
        return {
            "error": float(scale * self.forecast.errors[target]),
            "rpm": self.options["rpm"],
            "column_cm": column,
            "volume_ul": round(_UL_PER_CM2 * (settings.bottom**2 - meniscus**2)),
            "hours": round(self.hours, 2),
            "simulation": {"species": [list(own) for own in settings.species]}
            | self.options
            | {"meniscus": meniscus}
            | {name: value for name, value in given.items() if value is not None},
        }


def _verdicts(settings: Design, relative: float) -> tuple[list[str], list[str]]:
    """Failures and warnings."""
    advice = "Raise the signals, widen the limits, or name what is known with --fix."
    failures, warnings = [], []
    if not relative < 0.7:
        failures.append(f"No run within these limits determines the {settings.target}. {advice}")
    elif relative > _ROUGH:
        warnings.append(
            f"The error is {relative:.0%} of the value, too large for its forecast to be more "
            f"than a guide. {advice}"
        )
    if settings.optics == "absorbance" and (loading := sum(s[1] for s in settings.species)) > 1.5:
        warnings.append(f"The loading of {loading:.3g} OD is beyond the detector's linear range.")
    return failures, warnings


def design_fields(
    settings: Design,
    found: "Quantities",
    target: int,
    runs: tuple[Run, Run],
    curves: dict[str, list[tuple[float, "Forecast"]]],
    warnings: list[str],
) -> dict[str, Any]:
    """Most fields of a `DesignResult`, from the designed run and the conventional one."""
    sizes = np.abs(found.values)
    designed, usual = (run.fields(settings, sizes[target], target) for run in runs)
    best, other = (run.forecast for run in runs)
    failures, more = _verdicts(settings, float(best.errors[target]))
    kept = np.unique(np.linspace(0, len(best.signals) - 1, _SCANS_KEPT).round().astype(int))
    return {
        "target": settings.target,
        "target_species": found.names[target][1],
        "value": float(found.values[target]),
        "gain": usual["error"] / designed["error"],
        **designed,
        "conventional": usual,
        "error_rows": [
            {"quantity": name, "species": species, "value": float(found.values[k])}
            | {"error": float(sizes[k] * best.errors[k])}
            | {"conventional_error": float(sizes[k] * other.errors[k])}
            for k, (name, species) in enumerate(found.names)
            if best.errors[k] > 1e-8 or k == target
        ],
        "curve_rows": [
            {
                "variable": name,
                "value": float(x),
                "error": float(sizes[target] * own.errors[target]),
            }
            for name, points in curves.items()
            for x, own in points
            if np.isfinite(own.errors[target])
        ],
        "radii_cm": np.asarray(best.radii_cm),
        "signals": np.asarray(best.signals)[kept],
        **provenance(
            label="",
            settings={"design": dataclasses.asdict(settings)},
            checksums={},
            failures=failures,
            warnings=warnings + more,
        ),
    }


def at_limit(**variables: tuple[Any, tuple[float, float]]) -> list[str]:
    """The options whose limits hold a variable back. Each keyword gives its values and limits."""
    return [
        name
        for name, (values, (low, high)) in variables.items()
        if low < high and (np.min(values) < 1.01 * low or np.max(values) > 0.99 * high)
    ]
