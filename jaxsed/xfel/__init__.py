"""Single-particle X-ray diffraction: from snapshots to conformations, orientations and density."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy
from jaxsed.io.photons import Detector, Photons
from jaxsed.xfel.inputs import read
from jaxsed.xfel.results import OrientResult, ReconstructResult, SortResult
from jaxsed.xfel.truth import SimulateResult

if TYPE_CHECKING:
    from jaxsed.xfel.orienting import orient
    from jaxsed.xfel.reconstruction import reconstruct
    from jaxsed.xfel.simulation import simulate
    from jaxsed.xfel.sorting import sort
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "Detector",
    "OrientResult",
    "Photons",
    "ReconstructResult",
    "SimulateResult",
    "SortResult",
    "orient",
    "read",
    "reconstruct",
    "simulate",
    "sort",
]
