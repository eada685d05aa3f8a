"""Sedimentation equilibrium: read scans, fit c(M) or one species, simulate runs."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy
from jaxsed.auc.design import EquilibriumDesignResult
from jaxsed.io.runs import read_speeds as read
from jaxsed.se.result import EquilibriumResult
from jaxsed.settings.priors import DeltaPrior, FilePrior, GaussianPrior, TablePrior

if TYPE_CHECKING:
    from jaxsed.se.designing import design
    from jaxsed.se.fitting import fit
    from jaxsed.se.simulation import simulate
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "DeltaPrior",
    "EquilibriumDesignResult",
    "EquilibriumResult",
    "FilePrior",
    "GaussianPrior",
    "TablePrior",
    "design",
    "fit",
    "read",
    "simulate",
]
