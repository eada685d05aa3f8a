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

__getattr__ = lazy.attributes(
    __name__,
    MapResult="cryoem.results",
    OrientResult="cryoem.results",
    Simulation="cryoem.simulation",
    SortResult="cryoem.results",
    orient="cryoem.orienting",
    read="cryoem.inputs",
    reconstruct="cryoem.reconstruction",
    simulate="cryoem.simulation",
    sort="cryoem.sorting",
)
