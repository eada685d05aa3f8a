"""Radial scans of an analytical ultracentrifuge, whatever file they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

UNITS = {
    "absorbance": "OD",
    "pseudo-absorbance": "OD",
    "interference": "fringes",
    "fluorescence": "counts",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True, kw_only=True)
class Scan:
    """One radial scan. It holds measured points only, finite and in order of radius."""

    name: str  # of its file
    number: int
    optics: str  # absorbance, interference, intensity or fluorescence
    cell: int
    channel: str = ""
    label: str = ""
    celsius: float
    rpm: float
    seconds: float  # since the rotor started
    omega2t: float  # integral of omega^2 dt, rad^2/s
    wavelength_nm: float
    radii_cm: NDArray = field(repr=False)
    signal: NDArray = field(repr=False)
    reference: NDArray | None = field(default=None, repr=False)  # second sector of intensity scans


@dataclass(frozen=True, kw_only=True)
class Scans:
    """The scans of one cell, detector, wavelength and speed, in order of time."""

    scans: tuple[Scan, ...] = field(repr=False)
    #: absorbance, pseudo-absorbance, interference or fluorescence
    signal_type: str
    #: SHA-256 of each file that was read, by name
    checksums: dict[str, str] = field(default_factory=dict, repr=False)
    #: the options that picked these scans
    choice: dict[str, object] = field(default_factory=dict, repr=False)
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, index: int) -> Scan:
        return self.scans[index]

    def __iter__(self) -> Iterator[Scan]:
        return iter(self.scans)

    def __repr__(self) -> str:
        if not self.scans:
            return "<Scans: none>"
        first, last = self.scans[0], self.scans[-1]
        return (
            f"<Scans: {counted(len(self), self.signal_type + ' scan')} of cell "
            f"{first.cell}{first.channel}, {self.wavelength_nm:.0f} nm, {self.rpm:,.0f} rpm, "
            f"{self.celsius:.1f} C, {first.seconds:,.0f} to {last.seconds:,.0f} s, "
            f"{counted(self.n_points, 'point')}>"
        )

    @property
    def seconds(self) -> NDArray:
        """The time of each scan."""
        return np.array([scan.seconds for scan in self.scans])

    @property
    def omega2t(self) -> NDArray:
        """The integral of omega^2 dt at each scan."""
        return np.array([scan.omega2t for scan in self.scans])

    @property
    def rpm(self) -> float:
        """The mean rotor speed."""
        return fmean(scan.rpm for scan in self.scans)

    @property
    def celsius(self) -> float:
        """The mean temperature."""
        return fmean(scan.celsius for scan in self.scans)

    @property
    def wavelength_nm(self) -> float:
        """The mean wavelength."""
        return fmean(scan.wavelength_nm for scan in self.scans)

    @property
    def n_points(self) -> int:
        return sum(len(scan.signal) for scan in self.scans)

    @property
    def label(self) -> str:
        return self.scans[0].label

    @property
    def unit(self) -> str:
        """OD, fringes or counts."""
        return UNITS[self.signal_type]
