"""The result of a direct fit of a reaction. It holds plain numbers, and needs no JAX."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from jaxsed.io.tables import Table
from jaxsed.sv.binding import result as binding

if TYPE_CHECKING:
    from pandas import DataFrame

PARAMETERS = (*binding.PARAMETERS, "mass_a_kda", "mass_b_kda", "koff_per_s")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReactionResult(binding.BindingResult):
    """docs/direct.md describes every attribute."""

    kind: ClassVar[str] = "sv reaction"
    report: ClassVar[str] = "reaction"

    mass_a_kda: float
    mass_a_kda_ci_low: float | None
    mass_a_kda_ci_high: float | None
    mass_b_kda: float | None
    mass_b_kda_ci_low: float | None
    mass_b_kda_ci_high: float | None
    #: None for an instantaneous reaction
    koff_per_s: float | None
    koff_per_s_ci_low: float | None
    koff_per_s_ci_high: float | None
    loading_error: float
    #: of the first sample, in whose buffer every s is given
    conditions: dict[str, dict[str, Any]]
    n_points: int
    iterations: int
    cells: int

    # One entry per fitted point.
    point_sample: NDArray
    point_scan: NDArray
    radius_cm: NDArray
    data: NDArray  # less its systematic noise
    fit: NDArray

    def _estimates(self) -> list[dict[str, Any]]:
        ends = {"value": "", "ci_low": "_ci_low", "ci_high": "_ci_high"}
        return [
            {"name": name} | {key: getattr(self, name + end) for key, end in ends.items()}
            for name in PARAMETERS
            if getattr(self, name) is not None
        ]

    @property
    def parameters(self) -> "DataFrame":
        """Each value with its 95% interval."""
        return self.frame("parameters")

    def tables(self) -> dict[str, Table]:
        where = {"sample": self.point_sample, "scan": self.point_scan, "radius_cm": self.radius_cm}
        return {"fit": where | {"data": self.data, "fit": self.fit}}

    def listings(self) -> dict[str, list[dict[str, Any]]]:
        return {"parameters": self._estimates(), "samples": self.sample_rows}
