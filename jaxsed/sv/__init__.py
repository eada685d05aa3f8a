"""Sedimentation velocity: read scans, fit c(s), simulate runs."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxsed.io.runs import read
from jaxsed.io.scans import Scan, Scans
from jaxsed.settings.priors import DeltaPrior, FilePrior, GaussianPrior, TablePrior
from jaxsed.settings.reactions import GilbertPrior
from jaxsed.sv.binding.result import IsothermResult
from jaxsed.sv.result import VelocityResult

if TYPE_CHECKING:
    from jaxsed.sv.binding.fitting import isotherm
    from jaxsed.sv.fitting import fit
    from jaxsed.sv.simulation import simulate

__all__ = [
    "DeltaPrior",
    "FilePrior",
    "GaussianPrior",
    "GilbertPrior",
    "IsothermResult",
    "Scan",
    "Scans",
    "TablePrior",
    "VelocityResult",
    "fit",
    "isotherm",
    "read",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """JAX loads only once something is computed."""
    modules = {"fit": "fitting", "isotherm": "binding.fitting", "simulate": "simulation"}
    if name not in modules:
        raise AttributeError(f"module 'jaxsed.sv' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxsed.sv.{modules[name]}"), name)


def __dir__() -> list[str]:
    return __all__
