"""What each conformer of a pool predicts for each data set. It needs no JAX."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.ensemble.results import RankResult, Row
from jaxsed.io.atoms import Pool
from jaxsed.io.observations import Observations
from jaxsed.io.tables import Table, format_table

#: The fields of `Observations` that are not arrays.
DESCRIPTIVE = [f.name for f in fields(Observations) if f.name not in ("matrix", "values", "errors")]
#: Pools that have no files stay with their predictions for as long as those are in memory.
UNSAVED: WeakKeyDictionary["PredictionResult", Pool] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PredictionResult(RankResult):
    """The data sets' rows follow one another in each array."""

    kind: ClassVar[str] = "ensemble predict"
    report: ClassVar[str] = "prediction"

    n_atoms: int
    #: [observation, conformer]
    matrix: NDArray
    measured: NDArray
    errors: NDArray
    #: [observation, 3]: the least, the mean and the greatest over the pool
    spread: NDArray
    descriptions: list[Row]
    #: ``paths``, ``topology`` and ``checksums``
    pool_source: Row
    #: the text of conformers.csv; empty if a conformer's number says it all
    conformer_table: NDArray

    def rows(self) -> list[slice]:
        """Of each data set."""
        ends = np.cumsum([row["n_points"] for row in self.datasets]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def observations(self) -> list[Observations]:
        """The data sets, whose matrices are views of ``matrix``."""
        return [
            Observations(
                matrix=self.matrix[own], values=self.measured[own], errors=self.errors[own], **about
            )
            for own, about in zip(self.rows(), self.descriptions, strict=True)
        ]

    def reopen_pool(self) -> Pool:
        from jaxsed.io.structures import open_pool

        if self in UNSAVED:
            return UNSAVED[self]
        if not (paths := self.pool_source["paths"]):
            raise InputError(f"The pool {self.label} was not in files. Save it before predicting.")
        pool = open_pool(paths, self.pool_source["topology"])
        if pool.checksums != self.pool_source["checksums"]:
            raise InputError(f"{paths[0]} has changed since the prediction. Predict again.")
        return pool

    def summary(self) -> dict[str, Any]:
        long = ("descriptions", "pool_source")
        return {name: value for name, value in super().summary().items() if name not in long}

    def tables(self) -> dict[str, Table]:
        sizes = [row["n_points"] for row in self.datasets]
        points = {
            "dataset": np.repeat(np.arange(len(sizes)), sizes),
            "row": np.concatenate([np.arange(size) for size in sizes]),
            "measured": self.measured,
            "error": self.errors,
        }
        points |= dict(zip(("pool_min", "pool_mean", "pool_max"), self.spread.T, strict=True))
        return super().tables() | {"points": points}

    def files(self) -> dict[str, Any]:
        found = super().files()
        for each in self.observations():
            table = {"value": each.values, "error": each.errors}
            found[f"{each.name}-matrix.npy"] = partial(np.save, arr=each.matrix, allow_pickle=False)
            found[f"{each.name}-data.dat"] = format_table(table, separator=" ", header=False)
            found[f"{each.name}-labels.txt"] = "".join(f"{label}\n" for label in each.labels)
        if self.conformer_table.size:
            found["conformers.csv"] = self.conformer_table.tobytes()
        return found

    def __repr__(self) -> str:
        sets = ", ".join(f"{row['name']} ({row['n_points']})" for row in self.datasets)
        return f"<PredictionResult: {self.n_conformers:,} conformers; {sets}>"
