"""A simulation: its ground truth, from which the frames follow whenever they are asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxsed.io.photons import Detector, cxi, dragonfly, emc
from jaxsed.io.photons.opening import CXI_NAME, DETECTOR_NAME, EMC_NAME
from jaxsed.io.result import Result
from jaxsed.io.tables import Table


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SimulateResult(Result):
    """docs/xfel.md describes every attribute."""

    kind: ClassVar[str] = "xfel simulate"
    report: ClassVar[str] = "xfel"

    n_frames: int
    populations: list[float]
    photons_per_frame: float
    photons_per_shannon_pixel: float
    wavelength: float
    edge_resolution: float
    diameter: float
    shannon_degrees: float
    #: that of the amplitudes between which frames are interpolated; None for the direct sum
    oversampling: float | None

    labels: NDArray
    quaternions: NDArray
    fluence: NDArray  # photons per steradian and squared electron
    #: [atom] each atom's conformer and atomic number, and [atom, 3] its place about the centre
    atom_conformers: NDArray
    atomic_numbers: NDArray
    xyz: NDArray
    scattering: NDArray
    correction: NDArray
    mask: NDArray
    #: [frame, pixel]: the first few
    examples: NDArray
    #: what drew them, with the amplitudes that it has worked out
    renderer: Any = field(default=None, metadata={"transient": True})

    @property
    def count(self) -> int:
        return self.n_frames

    @property
    def options(self) -> dict[str, Any]:
        return self.settings["simulation"]

    @property
    def detector(self) -> Detector:
        return Detector(self.scattering, self.correction, self.mask, self.wavelength)

    def blocks(self) -> Iterator[NDArray]:
        """The frames in order, as [frame, pixel] counts. They are the same every time."""
        return import_module("jaxsed.xfel.rendering").frames(self)

    def counts(self) -> sparse.csr_array:
        """All frames, in memory."""
        blocks = [sparse.csr_array(block, dtype=np.float32) for block in self.blocks()]
        return sparse.csr_array(sparse.vstack(blocks))

    def tables(self) -> dict[str, Table]:
        truth = {"frame": np.arange(self.n_frames), "conformer": self.labels}
        truth |= dict(zip("wxyz", self.quaternions.T, strict=True))
        return {"truth": truth | {"fluence": self.fluence}}

    def files(self) -> dict[str, Any]:
        detector, common = self.detector, {"blocks": self.blocks(), "count": self.n_frames}
        files = super().files()
        files[DETECTOR_NAME] = partial(dragonfly.write_detector, detector=detector)
        if self.options["format"] == "emc":
            return files | {EMC_NAME: partial(emc.write_emc, pixels=len(detector), **common)}
        panel = detector.panel(self.options["distance"] or 100.0)
        direction = detector.polarization()
        write = partial(
            cxi.write_cxi, detector=detector, panel=panel, polarization=direction, **common
        )
        return files | {CXI_NAME: write}

    def __repr__(self) -> str:
        return f"<SimulateResult: {self.n_frames:,} frames of {len(self.populations)} conformers>"
