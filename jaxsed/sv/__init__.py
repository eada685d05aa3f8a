"""Sedimentation velocity: read scans, fit c(s), simulate runs."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy
from jaxsed.auc.design import VelocityDesignResult
from jaxsed.io.runs import read
from jaxsed.io.scans import Scan, Scans
from jaxsed.settings.priors import DeltaPrior, FilePrior, GaussianPrior, TablePrior
from jaxsed.settings.reactions import GilbertPrior
from jaxsed.sv.binding.result import IsothermResult
from jaxsed.sv.direct.result import ReactionResult
from jaxsed.sv.result import VelocityResult

if TYPE_CHECKING:
    from jaxsed.sv.binding.fitting import isotherm
    from jaxsed.sv.designing import design
    from jaxsed.sv.direct.fitting import reaction
    from jaxsed.sv.fitting import fit
    from jaxsed.sv.simulation import simulate
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "DeltaPrior",
    "FilePrior",
    "GaussianPrior",
    "GilbertPrior",
    "IsothermResult",
    "ReactionResult",
    "Scan",
    "Scans",
    "TablePrior",
    "VelocityDesignResult",
    "VelocityResult",
    "design",
    "fit",
    "isotherm",
    "reaction",
    "read",
    "simulate",
]
