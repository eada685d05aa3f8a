"""Results of the instrument assays. docs/assays.md describes every attribute."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, format_rows

type Row = dict[str, Any]


def _csv(**tables: list[Row]) -> dict[str, str]:
    return {f"{name}.csv": format_rows(rows, rows[0]) for name, rows in tables.items() if rows}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DsfResult(Result):
    kind: ClassVar[str] = "assay dsf"
    report: ClassVar[str] = "melting"

    layout: str
    channel: str
    channels: list[str]
    signal: str
    smooth: float
    curves: list[Row]
    groups: list[Row]
    mean: Row
    reference: Row | None

    #: [curve, point], filled with NaN
    celsius: NDArray
    readings: NDArray
    slope: NDArray
    fit_celsius: NDArray
    fit: NDArray

    @property
    def count(self) -> int:
        return len(self.curves)

    def tables(self) -> dict[str, Table]:
        curve, point = np.nonzero(np.isfinite(self.celsius))
        columns = {"celsius": self.celsius, "signal": self.readings, "slope": self.slope}
        return {"readings": {"curve": curve} | {n: v[curve, point] for n, v in columns.items()}}

    def files(self) -> dict[str, Any]:
        return super().files() | _csv(curves=self.curves, groups=self.groups)

    def __repr__(self) -> str:
        melting = sum(curve["tm"] is not None for curve in self.curves)
        return f"<DsfResult: {self.count} curves, {melting} with a transition>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SecResult(Result):
    kind: ClassVar[str] = "assay sec"
    report: ClassVar[str] = "elution"

    layout: str
    channel: str
    channels: list[str]
    position_unit: str
    signal_unit: str
    sec_r1: float
    sec_r1_range: list[float]
    straddles_cut: bool
    sec_pp: float | None
    sec_pp_one_gaussian: float | None
    window: list[float]
    windows: list[Row]
    pool: list[float]
    pool_origin: str
    fractions: list[Row]
    peaks: list[Row]
    models: list[Row]

    #: of the whole run, in at most a few thousand bins
    position: NDArray
    readings: NDArray
    #: NaN outside the window
    fit_one: NDArray
    fit: NDArray
    background: NDArray
    gaussians: NDArray  # [peak, point]

    @property
    def count(self) -> int:
        return 1

    def tables(self) -> dict[str, Table]:
        names = ("position", "readings", "fit_one", "fit", "background")
        each = {f"peak_{number}": row for number, row in enumerate(self.gaussians)}
        return {"fit": {name: getattr(self, name) for name in names} | each}

    def files(self) -> dict[str, Any]:
        return super().files() | _csv(peaks=self.peaks, models=self.models, windows=self.windows)

    def __repr__(self) -> str:
        return f"<SecResult: SEC_R1 {self.sec_r1:.3f}, {len(self.peaks)} Gaussians>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DlsResult(Result):
    kind: ClassVar[str] = "assay dls"
    report: ClassVar[str] = "sizing"

    layout: str
    samples: list[Row]
    radius_all_angles_nm: float | None
    prior: list[str]
    prior_conflict: bool

    #: [sample, point], filled with NaN
    delays_s: NDArray
    correlation: NDArray  # g2 - 1
    fit: NDArray
    radii_nm: NDArray
    distribution: NDArray  # share per unit of ln(radius)

    @property
    def count(self) -> int:
        return len(self.samples)

    def tables(self) -> dict[str, Table]:
        found = {}
        for table, names in {
            "correlograms": ("delays_s", "correlation", "fit"),
            "distributions": ("radii_nm", "distribution"),
        }.items():
            sample, point = np.nonzero(np.isfinite(getattr(self, names[0])))
            if len(sample):
                found[table] = {"sample": sample} | {
                    n: getattr(self, n)[sample, point] for n in names
                }
        return found

    def files(self) -> dict[str, Any]:
        flat = [{k: v for k, v in row.items() if k != "peaks"} for row in self.samples]
        peaks = [{"sample": row["name"]} | peak for row in self.samples for peak in row["peaks"]]
        return super().files() | _csv(samples=flat, peaks=peaks)

    def __repr__(self) -> str:
        return f"<DlsResult: {self.count} samples>"
