"""As much of the geometry as a CXI file records. CXI's units are SI."""

import math
import posixpath
import re
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.photons import cheetah, hdf
from jaxsed.io.photons.frames import BAD_BITS, Frames

#: Planck's constant times the speed of light, in joule angstroms.
HC = 1.98644586e-15
_PIXEL_M = (1e-6, 0.02)


class Recorded(NamedTuple):
    """What a file says of its detector, in millimetres and angstroms."""

    wavelength: float | None = None
    distance: float | None = None
    corners: NDArray | None = None  # [module, 3]
    basis: NDArray | None = None  # [module, 2, 3]
    bad: NDArray | None = None
    polarization: str | None = None
    #: whether it is a CXI file, whose axes are not Dragonfly's
    cxi: bool = False
    warnings: tuple[str, ...] = ()
    #: the row and column that the beam meets, if the file says so in place of corners
    center: tuple[float, ...] | None = None
    #: why its pixel size does not place the pixels of these frames, and the remedy
    doubt: str = ""


def first_axis(item: Any) -> str:
    """Cheetah writes the attribute as an array of one string."""
    axes = next(iter(np.ravel(item.attrs.get("axes", ""))), "")
    return (axes.decode(errors="replace") if isinstance(axes, bytes) else str(axes)).split(":")[0]


def homes(name: str) -> list[str]:
    """The groups that may describe a dataset, nearest first."""
    entry, group, found = "/" + name.split("/")[1], posixpath.dirname(name), []
    while group != "/" and (group != entry or not found):
        # An image links to its detector, which Cheetah numbers from 0.
        found += [group, f"{group}/detector_1", f"{group}/detector0"]
        if number := re.search(r"(?:data|image|detector)_(\d+)$", group):
            return [*found, f"{entry}/instrument_1/detector_{number[1]}"]
        group = posixpath.dirname(group)
    return [*found, f"{entry}/instrument_1/detector_1"]


class _Fields:
    """Those beside a dataset. A stack may repeat any of them for each frame."""

    def __init__(self, file: h5py.File, dataset: str, frames: Frames) -> None:
        self.file, self.frames, self.homes = file, frames, homes(dataset)
        self.modules, self.stored = math.prod(frames.shape[:-2]), len(hdf.member(file, dataset))
        self.warnings: list[str] = []

    def path(self, *names: str, places: list[str] | None = None) -> str | None:
        paths = (f"{place}/{name}" for place in places or self.homes for name in names)
        return next((p for p in paths if isinstance(hdf.member(self.file, p), h5py.Dataset)), None)

    def find(self, *names: str, places: list[str] | None = None) -> NDArray | None:
        path = self.path(*names, places=places)
        return hdf.numbers(self.file, path) if path else None

    def scalar(
        self, name: str, low: float, high: float, places: list[str] | None = None
    ) -> float | None:
        if (values := self.find(name, places=places)) is None:
            return None
        values = values[: self.frames.count] if values.shape == (self.stored,) else values
        if not np.isfinite(values).any():
            return None
        lower, middle, upper = np.quantile(values[np.isfinite(values)], [0.05, 0.5, 0.95])
        if not low <= middle <= high:
            self.ignore(f"{name} of {middle:g}")
            return None
        self._compare(name, (upper - lower) / middle)
        return float(middle)

    def vectors(self, names: tuple[str, ...], *shape: int) -> NDArray | None:
        """[module, *shape]"""
        if not (path := self.path(*names)) or (values := hdf.numbers(self.file, path)) is None:
            return None
        stacked = first_axis(hdf.member(self.file, path)) != "module_identifier"
        if values.size not in np.array([1, self.stored * stacked]) * self.modules * math.prod(
            shape
        ):
            return None
        values = values.reshape(-1, self.modules, *shape)[: self.frames.count].astype(float)
        if not np.isfinite(values).all() or not values.any():
            return None
        self._compare(names[0], np.ptp(values, axis=0).max() / np.abs(values).max())
        return np.median(values, axis=0)

    def ignore(self, what: str) -> None:
        self.warnings.append(f"Its {what} is not in CXI's SI units, and is ignored.")

    def _compare(self, name: str, spread: float) -> None:
        if spread > 0.02:
            self.warnings.append(f"Its {name} varies by {spread:.0%} between frames.")


def _from_cheetah(basis: NDArray, rows: int, columns: int) -> NDArray:
    """Cheetah gives the span from a module's last pixel back to its first, over these divisors."""
    divisors = np.array([[columns - 1, rows - 1, 1], [columns - 1, rows - 1, 1]])
    return -basis * divisors / np.maximum([[rows - 1], [columns - 1]], 1)


def _placement(
    fields: _Fields, distance: float | None, modular: bool
) -> tuple[NDArray | None, NDArray | None]:
    """The corners and the basis of each module, in metres."""
    dx, dy = (fields.scalar(f"{axis}_pixel_size", *_PIXEL_M) for axis in "xy")
    # The specification's text has the singular, and its figures of modules the plural.
    corners = fields.vectors(("corner_position", "corner_positions"), 3)
    if (basis := fields.vectors(("basis_vectors",), 2, 3)) is None:
        default = np.array([[[0, -dy, 0], [-dx, 0, 0]]] * fields.modules) if dx and dy else None
        return corners, default
    if (np.linalg.norm(basis, axis=-1) <= _PIXEL_M[1]).all():
        return corners, basis
    basis = _from_cheetah(basis, *fields.frames.shape[-2:]) if modular else basis
    if not (dx and dy and np.allclose(np.linalg.norm(basis, axis=-1), 1, atol=0.05)):
        fields.ignore("basis_vectors")
        return None, None
    basis = basis * [[dy], [dx]]
    if modular and corners is not None:  # the first pixel's centre, from the detector's plane
        corners = corners - basis.sum(1) / 2 + [0, 0, distance or 0]
    return corners, basis


def _center(fields: _Fields) -> tuple[float, ...] | None:
    """An image's centre is given as x and y, from the outer corner of its first pixel."""
    if (shifted := fields.find("is_fft_shifted")) is not None and shifted.any():
        raise InputError(
            f"{fields.frames.name} has the quadrants of its images swapped (is_fft_shifted). "
            "Give the detector's own frames, with --dataset if the file has them."
        )
    center = fields.vectors(("image_center",), 3) if fields.modules == 1 else None
    return None if center is None else tuple((center[0, 1::-1] - 0.5).tolist())


def read_recorded(file: h5py.File, dataset: str, frames: Frames) -> Recorded:
    fields, entry = _Fields(file, dataset, frames), "/" + dataset.split("/")[1]
    source, beam = [f"{entry}/instrument_1/source_1"], [f"{entry}/instrument_1/beam_1"]
    energy = fields.scalar("energy", 1e-18, 4e-14, source)
    energy = energy or fields.scalar("incident_energy", 1e-18, 4e-14, beam)
    metres = None if energy else fields.scalar("incident_wavelength", 5e-12, 2e-7, beam)
    distance = fields.scalar("distance", 1e-3, 100)
    doubt = cheetah.doubt(file, dataset)
    corners, basis = _placement(fields, distance, modular="/modular_" in dataset)
    # Cheetah keeps the faults that last in mask_shared, and those of each frame in mask.
    masks = (hdf.member(file, f"{h}/{n}") for h in fields.homes for n in ("mask", "mask_shared"))
    mask = next((m for m in masks if getattr(m, "size", 0) == frames.pixels), None)
    named = hdf.member(file, source[0])
    polarization = None if named is None else str(named.attrs.get("polarization"))
    second = hdf.member(file, f"{entry}/data_2") is not None
    if second and hdf.member(file, dataset) == hdf.member(file, f"{entry}/data_1/data"):
        fields.warnings.append(
            f"Only its first detector is read. --dataset {entry[1:]}/data_2/data reads the next."
        )
    center = _center(fields)
    return Recorded(
        HC / energy if energy else metres and 1e10 * metres,
        distance and 1e3 * distance,
        None if corners is None else 1e3 * corners,
        None if basis is None else 1e3 * basis,
        None if mask is None else (mask[()].ravel().astype(np.int64) & BAD_BITS) > 0,
        polarization if polarization in ("x", "y", "none") else None,
        True,
        tuple(f"{Path(frames.name).name}: {warning}" for warning in fields.warnings),
        center,
        doubt,
    )
