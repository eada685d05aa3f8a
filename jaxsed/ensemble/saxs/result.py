"""The fit of a structure to a scattering curve. It holds plain numbers, and needs no JAX."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, by_column


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SaxsResult(Result):
    """docs/saxs.md describes every attribute."""

    kind: ClassVar[str] = "saxs fit"
    report: ClassVar[str] = "saxs"

    chi2: float
    chi2_default: float
    c1: float
    c2: float
    scale: float
    background: float
    fitted: list[str]
    rg: float
    rg_hydrated: float
    rg_guinier: float | None
    n_points: int
    n_atoms: int
    q_range: list[float]
    q_unit: str
    q_unit_origin: str
    errors_assumed: bool

    q: NDArray  # 1/A
    intensity: NDArray
    errors: NDArray
    fit: NDArray

    @property
    def count(self) -> int:
        return 1

    @property
    def residuals(self) -> NDArray:
        """Measured less fitted, over the errors."""
        return np.asarray((self.intensity - self.fit) / self.errors)

    def tables(self) -> dict[str, Table]:
        curve = {"q (1/A)": self.q, "intensity": self.intensity, "error": self.errors}
        names = ("chi2", "c1", "c2", "scale", "background", "rg", "rg_hydrated", "rg_guinier")
        return {
            "fit": curve | {"fit": self.fit, "residual": self.residuals},
            "parameters": by_column([vars(self)], names),
        }

    def __repr__(self) -> str:
        state = "" if self.converged else "FAILED, "
        return f"<SaxsResult: {state}chi2 {self.chi2:.3g}, c1 {self.c1:.3f}, c2 {self.c2:.2f}>"
