"""The result of a batch: a row for each job, and the curves that its report overlays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, format_rows

if TYPE_CHECKING:
    from pandas import DataFrame

LEADING = ("name", "command", "status", "cause", "outlier")
TRAILING = ("group", "inputs", "folder", "report", "seconds", "device", "warnings")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BatchResult(Result):
    """docs/batch.md describes every attribute."""

    kind: ClassVar[str] = "batch"
    report: ClassVar[str] = "batch"

    done: int
    failed: int
    skipped: int
    seconds: float
    jobs: list[dict[str, Any]]
    #: by command: the columns that are shown, and checked for outliers
    headlines: dict[str, list[str]]
    #: of comparable jobs: ``name``, ``members``, the labels of the ``axes``, and each headline's
    #: ``usual`` lowest value, median and highest
    groups: list[dict[str, Any]]
    #: [job, x or y, point], filled with NaN
    curves: NDArray

    @property
    def count(self) -> int:
        return len(self.jobs)

    @property
    def columns(self) -> list[str]:
        held = dict.fromkeys(name for row in self.jobs for name in row if name not in TRAILING)
        first = [name for names in self.headlines.values() for name in names if name in held]
        return list(dict.fromkeys([*LEADING, *first, *held, *TRAILING]))

    @property
    def table(self) -> "DataFrame":
        """summary.csv."""
        from pandas import DataFrame

        return DataFrame(self.jobs).reindex(columns=self.columns)

    def tables(self) -> dict[str, Table]:
        return {}

    def files(self) -> dict[str, Any]:
        return {"summary.csv": format_rows(self.jobs, self.columns)}

    def __repr__(self) -> str:
        return f"<BatchResult: {self.done} done, {self.skipped} skipped, {self.failed} failed>"
