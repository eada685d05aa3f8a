"""What the scan formats share: a scan whose header is known and whose readings are not yet read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.scans import Scan

#: The detector of each two-letter type; WA and WI are wavelength scans.
OPTICS_OF_TYPE = {"RA": "absorbance", "IP": "interference", "RI": "intensity", "FI": "fluorescence"}
NO_POINTS = np.empty(0)


@dataclass(frozen=True)
class Readings:
    """The rows of one scan as its file has them."""

    radii_cm: NDArray
    signal: NDArray
    extra: NDArray | None = None  # second sector of intensity scans, otherwise the scatter
    cut: bool = False  # the file ends inside a row
    interpolated: int = 0  # points left out because they were not measured


@dataclass(frozen=True, kw_only=True)
class Listed:
    """Enough to choose a scan. Only those chosen have their readings parsed."""

    header: Scan  # without points
    path: str
    checksum: str
    folder: str
    series: str = ""  # the part of the file name that tells runs in one folder apart
    order: tuple[int, ...] | None  # place in the run, if the name or the file gives it
    set_wavelength_nm: float | None = None  # where it is recorded, and so does not wander
    rows: int  # at most
    load: Callable[[], Readings]

    def __post_init__(self) -> None:
        for name, value, low, high in (
            ("temperature", self.header.celsius, -50, 150),
            ("rotor speed", self.header.rpm, 0, 200_000),
            ("time", self.header.seconds, 0, 1e9),
            ("omega^2 t", self.header.omega2t, 0, 1e18),
            ("wavelength", self.header.wavelength_nm, 0, 1e4),
        ):
            if not low <= value <= high:
                raise InputError(
                    f"{self.path}: its header gives {value:g} for the {name}, which is impossible. "
                    "Correct the header or leave the file out."
                )

    @property
    def run(self) -> str:
        return f"{self.folder}/{self.series}" if self.series else self.folder
