"""What the results of c(s) and c(M) have in common."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, by_column, data_frame
from jaxsed.settings.priors import TablePrior

if TYPE_CHECKING:
    from pandas import DataFrame

#: A peak or a range. What has no meaning is None.
type Row = dict[str, Any]


def peaks_as_prior(
    quantity: str, grid: NDArray, c: NDArray, peaks: list[Row], source: str
) -> TablePrior:
    """A distribution, without the signal that its peaks leave out."""
    listed = np.zeros(len(grid), bool)
    for peak in peaks:
        listed |= (grid >= peak[f"{quantity}_low"]) & (grid <= peak[f"{quantity}_high"])
    return TablePrior(grid, c * listed, source, quantity)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DistributionResult(Result):
    """docs/results.md describes every attribute."""

    #: the field that holds the grid; rows name their position and its limits after it
    quantity: ClassVar[str]
    #: the columns that lead a table of peaks, and are there even if it is empty
    columns: ClassVar[tuple[str, ...]]

    signal_type: str
    unit: str
    conditions: dict[str, dict[str, Any]]
    rmsd: float
    unregularized_rmsd: float
    runs_z: float
    n_points: int
    n_scans: int
    regularization: str
    confidence: float
    alpha: float
    prior: list[str]
    prior_conflict: bool
    prior_p_value: float | None
    prior_disagreements: list[str]
    resamples: int
    noise_inflation: float
    total_signal: float
    unresolved_signal: float
    peak_rows: list[Row]
    range_rows: list[Row]
    #: all peaks together
    overall: Row

    c: NDArray
    #: the answer without a prior, and the prior over its baseline; without one, c and ones
    c_flat: NDArray
    c_prior: NDArray

    @property
    def grid(self) -> NDArray:
        return getattr(self, self.quantity)

    @property
    def count(self) -> int:
        return self.n_scans

    def _table(self, rows: list[Row]) -> Table:
        return by_column(rows, dict.fromkeys([*self.columns, *(rows[0] if rows else ())]))

    @property
    def peaks(self) -> "DataFrame":
        return data_frame(self._table(self.peak_rows))

    @property
    def ranges(self) -> "DataFrame":
        """The integrals that ``integrate`` asked for."""
        return data_frame(self._table(self.range_rows))

    def as_prior(self) -> TablePrior:
        """This distribution as the prior of another fit. ``prior=result`` does the same."""
        source = f"an earlier result ({self.label})" if self.label else "an earlier result"
        return peaks_as_prior(self.quantity, self.grid, self.c, self.peak_rows, source)

    def _curves(self) -> Table:
        compared = {"c_flat": self.c_flat, "c_prior": self.c_prior} if self.prior else {}
        return {self.quantity: self.grid, "c": self.c} | compared

    def tables(self) -> dict[str, Table]:
        assumed = {name: entry["value"] for name, entry in self.conditions.items()}
        integrals = {
            name: self._table(rows) | {key: np.full(len(rows), v) for key, v in assumed.items()}
            for name, rows in (("peaks", self.peak_rows), ("ranges", self.range_rows))
            if rows or name == "peaks"
        }
        return integrals | {"distribution": self._curves()}

    def summary(self) -> dict[str, Any]:
        values = super().summary()
        values["peaks"], values["ranges"] = values.pop("peak_rows"), values.pop("range_rows")
        return values | {name: curve.tolist() for name, curve in self._curves().items()}
