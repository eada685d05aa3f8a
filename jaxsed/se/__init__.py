"""Sedimentation equilibrium: read scans, fit c(M) or one species, simulate runs."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy
from jaxsed.io.runs import read_speeds as read
from jaxsed.se.result import EquilibriumResult
from jaxsed.settings.priors import DeltaPrior, FilePrior, GaussianPrior, TablePrior

if TYPE_CHECKING:
    from jaxsed.se.fitting import fit
    from jaxsed.se.simulation import simulate

__all__ = [
    "DeltaPrior",
    "EquilibriumResult",
    "FilePrior",
    "GaussianPrior",
    "TablePrior",
    "fit",
    "read",
    "simulate",
]

__getattr__ = lazy.attributes(__name__, fit="se.fitting", simulate="se.simulation")


def __dir__() -> list[str]:
    return __all__
