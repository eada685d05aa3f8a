"""What the optics of an ultracentrifuge make of a concentration profile, for the simulators."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.cleaning import CEILING_OD

#: Radial step (cm) and wavelength (nm) of each detector.
_USUAL = {
    "absorbance": (0.003, 280),
    "interference": (0.0007, 675),
    "fluorescence": (0.002, 488),
}
_LATTICE = 0.001  # cm; absorbance scans take their radii from it


class Detector(NamedTuple):
    optics: str
    radial_step: float | None
    ideal: bool

    @property
    def wavelength_nm(self) -> float:
        return _USUAL[self.optics][1]

    @property
    def step(self) -> float:
        return self.radial_step or _USUAL[self.optics][0]

    @property
    def _jitters(self) -> bool:
        return self.optics == "absorbance" and not self.ideal

    @property
    def _spacing(self) -> float:
        return min(_LATTICE, self.step) if self._jitters else self.step

    def radii(self, low: float, high: float) -> NDArray:
        """Every radius at which a scan may have a reading."""
        return np.round(np.arange(low, high + 1e-9, self._spacing), 4)

    def spike(self, radii: NDArray, at: float, loading: float) -> NDArray:
        """The artefact of a meniscus."""
        height = 0.0 if self.ideal else 1.5 if self._jitters else loading / 2
        offset = (radii - at) / 0.003
        return height * np.exp(-(offset**2)) * (np.abs(offset) < 5)

    def recorded(self, signal: NDArray, rng: np.random.Generator) -> NDArray:
        """Marks the radii that one scan keeps."""
        index = np.arange(len(signal))
        if not self._jitters:
            return np.ones(len(signal), bool)
        jittered = (index + rng.uniform(0, 0.7, len(signal))) * self.step / self._spacing
        return np.isin(index, jittered.astype(int)) & (signal < CEILING_OD)


def wander(count: int, rng: np.random.Generator) -> NDArray:
    """Time-invariant noise of unit size, which is alike at neighbouring radii."""
    return np.convolve(rng.standard_normal(count + 29), np.ones(30) / np.sqrt(30), "valid")
