"""The results of selection, reweighting and ranking. They hold plain numbers, and need no JAX."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, by_column

type Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EnsembleResult(Result):
    """docs/ensembles.md describes every attribute."""

    report: ClassVar[str] = "ensemble"

    n_conformers: int
    n_points: int
    datasets: list[Row]
    #: the chosen conformers as the bytes of a structure file; empty without a pool
    models: NDArray
    models_suffix: str
    # One entry per observation.
    point_dataset: NDArray
    point_fitted: NDArray
    point_label: NDArray  # the number in its label, such as q or the residue; else NaN
    measured: NDArray
    errors: NDArray
    predicted: NDArray
    residuals: NDArray  # in errors

    @property
    def count(self) -> int:
        return self.n_conformers

    def _points(self) -> Table:
        return {
            "dataset": self.point_dataset,
            "label": self.point_label,
            "fitted": self.point_fitted,
            "measured": self.measured,
            "error": self.errors,
            "predicted": self.predicted,
            "residual": self.residuals,
        }

    def files(self) -> dict[str, Any]:
        models = {f"ensemble{self.models_suffix}": self.models.tobytes()}
        return super().files() | (models if self.models.size else {})

    def summary(self) -> dict[str, Any]:
        return {name: v for name, v in super().summary().items() if name != "models_suffix"}


def _members(rows: list[Row], shared: tuple[str, ...], own: dict[str, str]) -> Table:
    """One line for each member of each ensemble."""
    lines = [
        {"ensemble": number}
        | {name: row[name] for name in shared}
        | {title: row[name][k] for title, name in own.items()}
        for number, row in enumerate(rows)
        for k in range(len(row["columns"]))
    ]
    return by_column(lines, ["ensemble", *shared, *own])


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SelectionResult(EnsembleResult):
    kind: ClassVar[str] = "ensemble select"

    chosen_size: int
    corner_size: int
    best: list[Row]
    chi2_empty: float
    chi2_floor: float
    chi2_svd_floor: float
    effective_rank: int
    compressed_rank: int
    scales_fitted: bool
    n_alternatives: int
    alternatives: list[Row]
    #: of each conformer in the chosen ensemble. With a basis, columns are groups of conformers.
    populations: NDArray

    @property
    def chosen(self) -> Row:
        return self.best[self.chosen_size - 1]

    def tables(self) -> dict[str, Table]:
        own = {"column": "columns", "population": "populations"}
        errors = {"weight": "weights", "weight_error": "weight_errors"}
        errors["population_error"] = "population_errors"
        spread = {"population_mean": "population_means", "population_sd": "population_sds"}
        return {
            "best": _members(self.best, ("size", "chi2"), own | errors),
            "alternatives": _members(self.alternatives, ("chi2", "count"), own | spread),
            "fit": self._points(),
        }

    def __repr__(self) -> str:
        if not self.best:
            return "<SelectionResult: FAILED, no conformer fits>"
        pairs = zip(self.chosen["columns"], self.chosen["populations"], strict=True)
        members = ", ".join(f"{column} ({share:.0%})" for column, share in pairs)
        return f"<SelectionResult: columns {members}, chi2 {self.chosen['chi2']:.5g}>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReweightingResult(EnsembleResult):
    kind: ClassVar[str] = "ensemble reweight"

    theta: float
    theta_origin: str
    chi2_before: float
    chi2_after: float
    effective_fraction: float
    curve: list[Row]
    n_significant: int
    significant_weight: float
    clusters: list[Row]
    weights: NDArray
    prior: NDArray
    significant: NDArray  # conformers, the heaviest first
    predicted_before: NDArray

    def tables(self) -> dict[str, Table]:
        numbers = np.arange(self.n_conformers)
        weights = {"conformer": numbers, "weight": self.weights, "prior": self.prior}
        found = {
            "weights": weights | {"significant": np.isin(numbers, self.significant)},
            "fit": self._points() | {"predicted_before": self.predicted_before},
        }
        rows = {"curve": self.curve, "clusters": self.clusters}
        return found | {name: by_column(own, own[0]) for name, own in rows.items() if own}

    def __repr__(self) -> str:
        return (
            f"<ReweightingResult: {'' if self.converged else 'FAILED, '}theta {self.theta:.3g}, "
            f"chi2 per point {self.chi2_before:.4g} to {self.chi2_after:.4g}, "
            f"effective fraction {self.effective_fraction:.3g}>"
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RankResult(Result):
    kind: ClassVar[str] = "ensemble rank"
    report: ClassVar[str] = "rank"

    n_conformers: int
    threshold: float
    datasets: list[Row]
    #: of all data sets together, over the largest
    singular_values: list[float]
    effective_rank: int

    @property
    def count(self) -> int:
        return self.n_conformers

    def tables(self) -> dict[str, Table]:
        size = len(self.singular_values)
        each = {
            f"dataset_{number}": np.append(row["singular_values"], np.full(size, np.nan))[:size]
            for number, row in enumerate(self.datasets)
        }
        return {"singular_values": {"combined": np.array(self.singular_values)} | each}

    def __repr__(self) -> str:
        ranks = ", ".join(f"{row['name']} {row['effective_rank']}" for row in self.datasets)
        return f"<RankResult: effective rank {self.effective_rank} ({ranks})>"
