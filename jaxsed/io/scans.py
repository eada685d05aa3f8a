"""Radial scans of an analytical ultracentrifuge, whatever file they came from."""

from dataclasses import dataclass, field

from numpy.typing import NDArray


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
