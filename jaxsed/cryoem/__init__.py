"""Cryo-EM: from a RELION or cryoSPARC particle set to states, orientations and maps."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.cryoem.inputs import read
    from jaxsed.cryoem.orienting import orient
    from jaxsed.cryoem.reconstruction import reconstruct
    from jaxsed.cryoem.results import MapResult, OrientResult, SortResult
    from jaxsed.cryoem.simulation import Simulation, simulate
    from jaxsed.cryoem.sorting import sort
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "MapResult",
    "OrientResult",
    "Simulation",
    "SortResult",
    "orient",
    "read",
    "reconstruct",
    "simulate",
    "sort",
]
