"""The result of an isotherm analysis. It holds plain numbers, and needs no JAX."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import Table, by_column
from jaxsed.settings.isotherm import MEASURES
from jaxsed.settings.reactions import GilbertPrior

if TYPE_CHECKING:
    from pandas import DataFrame

PARAMETERS = ("kd_um", "s_a", "s_b", "s_ab")


def symbol(name: str, dimer: bool) -> str:
    part, whole = ("the monomer", "the dimer") if dimer else ("A", "AB")
    return {"kd_um": "K_D", "s_a": f"s of {part}", "s_b": "s of B", "s_ab": f"s of {whole}"}[name]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BindingResult(Result):
    """What every fit of a concentration series gives."""

    reaction: str
    # The end of an interval is None if the value was fixed, or if the data set no limit.
    kd_um: float
    kd_um_ci_low: float | None
    kd_um_ci_high: float | None
    s_a: float
    s_a_ci_low: float | None
    s_a_ci_high: float | None
    s_b: float | None
    s_b_ci_low: float | None
    s_b_ci_high: float | None
    s_ab: float
    s_ab_ci_low: float | None
    s_ab_ci_high: float | None
    fitted: list[str]
    sample_rows: list[dict[str, Any]]

    @property
    def count(self) -> int:
        return len(self.sample_rows)

    @property
    def samples(self) -> "DataFrame":
        """A row for each sample, with its concentrations and its fit."""
        return self.frame("samples")

    def summary(self) -> dict[str, Any]:
        values = super().summary()
        values["samples"] = values.pop("sample_rows")
        return values

    def __repr__(self) -> str:
        state = "" if self.converged else "FAILED, "
        return f"<{type(self).__name__}: {state}K_D {self.kd_um:.3g} uM, complex {self.s_ab:.3g} S>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class IsothermResult(BindingResult):
    """docs/reactions.md describes every attribute."""

    kind: ClassVar[str] = "sv isotherm"
    report: ClassVar[str] = "isotherm"

    signal_per_um: list[float]
    signal_origin: str
    s_range: list[float] | None
    chi2: float
    critical_chi2: float
    degrees_of_freedom: int
    prior_texts: list[str]

    #: rows of K_D and of the least chi2 at that K_D
    kd_profile: NDArray
    #: the dilution series or titration that each sample belongs to, or -1
    sample_path: NDArray
    curve_loading_um: NDArray  # [path, point, component]
    curve_values: NDArray  # [path, point, measure]

    @property
    def priors(self) -> list[GilbertPrior]:
        """For each sample, to give to `jaxsed.sv.fit`. A failed fit has none."""
        return [GilbertPrior.parse(text) for text in self.prior_texts]

    def tables(self) -> dict[str, Table]:
        estimates = [name + end for name in PARAMETERS for end in ("", "_ci_low", "_ci_high")]
        columns = [name for name in self.sample_rows[0] if name != "source"]
        paths, points, _ = self.curve_values.shape
        along = np.concatenate([self.curve_loading_um, self.curve_values], axis=-1)
        names = [*columns[: self.curve_loading_um.shape[-1]], *MEASURES]
        curves = {name: along[..., k].ravel() for k, name in enumerate(names) if name in columns}
        return {
            "parameters": by_column([vars(self)], estimates),
            "samples": by_column(self.sample_rows, columns),
            "curves": {"path": np.repeat(np.arange(paths), points)} | curves,
            "kd_profile": dict(zip(("kd_um", "chi2"), self.kd_profile, strict=True)),
        }

    def files(self) -> dict[str, str]:
        lines = "".join(f"{text}\n" for text in self.prior_texts)
        return super().files() | ({"priors.txt": lines} if lines else {})

    def summary(self) -> dict[str, Any]:
        values = super().summary()
        values["priors"] = values.pop("prior_texts")
        return values
