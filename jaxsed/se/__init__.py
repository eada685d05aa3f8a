"""Sedimentation equilibrium: read scans, fit c(M) or one species, simulate runs."""

import importlib
from typing import TYPE_CHECKING, Any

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

_LAZY = {"fit": "fitting", "simulate": "simulation"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
