"""The detector, from a file of its own, from what a CXI file records, or from options."""

import dataclasses
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.arrays import map_npy, read_numbers
from jaxsed.io.photons import dragonfly, hdf
from jaxsed.io.photons.detector import BAD, Detector, Panel, facing_panel, from_panels
from jaxsed.io.photons.frames import BAD_BITS
from jaxsed.io.photons.recorded import Recorded
from jaxsed.io.text import read_bytes
from jaxsed.settings.fields import flag_name
from jaxsed.settings.xfel import Geometry, XfelSimulate

_PLACING = ("distance", "pixel_size", "center", "beamstop", "polarization")


def read_image(path: Path, shape: tuple[int, ...], *, several: bool = False) -> NDArray:
    """[image, pixel], from .npy, HDF5, text, or bytes with one for each pixel."""
    pixels = int(np.prod(shape))
    if path.is_file() and path.stat().st_size == pixels:
        return np.frombuffer(read_bytes(path, pixels), np.uint8)[None]
    if path.is_file() and h5py.is_hdf5(path):
        with hdf.opened(path) as file:
            if len(names := hdf.images(file)) != 1:
                raise InputError(f"{path} holds {len(names)} images. Give a file with just one.")
            values = np.asarray(hdf.numbers(file, names[0]))
    elif path.suffix.lower() == ".npy":
        values = load_array(path)
    elif path.suffix.lower() in (".byt", ".bin", ".raw"):
        values = np.frombuffer(read_bytes(path, 2**28), np.uint8)
    else:
        values = read_numbers(path).values
    flat = len(shape) == 1 or values.squeeze().ndim == 1
    fits = values.size == pixels or (several and values.size and values.size % pixels == 0)
    if not fits or not (flat or values.shape[-2:] == shape[-2:]):
        raise InputError(
            f"{path} has the shape {values.shape}, and the frames have {shape}. Give one that "
            "belongs to this detector, with its axes in the same order."
        )
    return values.reshape(-1, pixels)


def load_array(path: Path) -> NDArray:
    values = map_npy(path)
    if values.dtype.kind not in "fiub":
        raise InputError(f"{path} is not an array of real numbers. Save one with numpy.save.")
    return values


def _read_mask(path: Path, shape: tuple[int, ...]) -> NDArray:
    (values,) = np.nan_to_num(read_image(path, shape), nan=1)
    if path.stat().st_size == len(values) and values.max() <= BAD:
        return values
    if set(np.unique(values)) == {0, 1, 2}:
        return values.astype(np.uint8)
    flags = values.max() > 255 and (values == np.round(values)).all()
    bad = (values.astype(np.int64) & BAD_BITS if flags else values) != 0
    if bad.mean() > 0.75:
        raise InputError(
            f"{path} marks {bad.mean():.0%} of the pixels as bad, so its 1 probably means good. "
            "Invert it: 0 is good here."
        )
    return BAD * bad


def configured(
    options: Geometry, shape: tuple[int, ...] | None
) -> tuple[Geometry, tuple[int, ...] | None]:
    """Fill in the options from a config.ini, if that is what --detector names."""
    if options.detector is None or Path(options.detector).suffix.lower() != ".ini":
        return options, shape
    path = Path(options.detector)
    values = dragonfly.read_config(path)
    try:
        own = XfelSimulate(**values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    size = rows, columns = ((own.shape or (0,)) * 2)[:2]
    if shape and np.prod(shape) != np.prod(size):
        raise InputError(
            f"{path} describes {rows} x {columns} pixels, and the frames have "
            f"{' x '.join(map(str, shape))}. Give the detector that recorded them."
        )
    # Dragonfly's x is now the slow axis, but it was the fast one when some files were made.
    swapped = shape == size[::-1] != size
    if (mask := options.mask or own.mask) and rows != columns and len(shape or ()) < 2:
        (bad,) = read_image(Path(mask), (rows * columns,)) > 0
        swapped = np.sum(bad[rows:] != bad[:-rows]) < np.sum(bad[columns:] != bad[:-columns])
    if swapped:
        field = {"x": "y", "y": "x"}.get(own.polarization or "x", "none")
        size, center = size[::-1], own.center and own.center[::-1]
        own = dataclasses.replace(own, center=center, polarization=field)
    names = [field.name for field in dataclasses.fields(Geometry) if field.name != "detector"]
    chosen = {
        name: getattr(own if vars(options)[name] is None else options, name) for name in names
    }
    return Geometry(**chosen), size


def _panels(
    options: Geometry, name: str, shape: tuple[int, ...], recorded: Recorded
) -> tuple[list[Panel], list[str]]:
    if len(shape) < 2:
        raise InputError(
            f"{name} lists its pixels without their places. Give its detector file, or "
            "Dragonfly's config.ini, with --detector."
        )
    if recorded.doubt and not options.pixel_size:
        raise InputError(f"{name} {recorded.doubt}")
    basis, corners, center = recorded.basis, recorded.corners, options.center or recorded.center
    placed = corners is not None and bool(corners[:, :2].any()) and center is None
    depth = float(corners[:, 2].mean()) if corners is not None else 0.0
    distance = options.distance or (depth if depth > 1 else recorded.distance)
    if options.pixel_size:
        axes = [[0, -1, 0], [-1, 0, 0]] if recorded.cxi else [[1, 0, 0], [0, 1, 0]]
        basis = np.array([axes] * int(np.prod(shape[:-2])), float) if basis is None else basis
        basis = options.pixel_size * basis / np.linalg.norm(basis, axis=-1, keepdims=True)
    if basis is None or not distance:
        lacking = ["pixel_size"] * (basis is None) + ["distance"] * (not distance)
        raise InputError(
            f"{name} does not record the detector's {' or '.join(lacking).replace('_', ' ')}. "
            f"Give {' and '.join(map(flag_name, lacking))} in mm, or --detector."
        )
    if placed and corners is not None:
        firsts = corners + basis.sum(1) / 2 + [0, 0, distance - depth]
        return [Panel(shape[-2:], *module) for module in zip(firsts, basis, strict=True)], []
    if len(basis) > 1:
        raise InputError(
            f"{name} has {len(basis)} modules, which need a corner_position each and no --center. "
            "Give a Dragonfly detector file with --detector."
        )
    assumed = "The beam is taken to meet the middle of the frame. If it does not, give --center."
    panel = facing_panel(shape[-2:], basis[0], distance, center)
    return [panel], [assumed] * (center is None)


def make_detector(
    options: Geometry, name: str, shape: tuple[int, ...] | None, recorded: Recorded
) -> tuple[Detector, list[str]]:
    """With its masks, and warnings. ``shape`` is that of a frame, if there are frames."""
    options, shape = configured(options, shape)
    wavelength, warnings = options.wavelength or recorded.wavelength, []
    if options.detector is None:
        panels, warnings = _panels(options, name, shape or (), recorded)
        polarization = options.polarization or recorded.polarization
        detector = from_panels(panels, wavelength, polarization, options.beamstop)
    else:
        if clash := [flag_name(key) for key in _PLACING if vars(options)[key] is not None]:
            raise InputError(
                f"{options.detector} fixes the geometry. Leave out {', '.join(clash)}."
            )
        detector = dragonfly.read_detector(Path(options.detector))
        detector = dataclasses.replace(detector, wavelength=wavelength or detector.wavelength)
        if shape and len(detector) != np.prod(shape):
            raise InputError(
                f"{options.detector} has {len(detector):,} pixels, and the frames of {name} have "
                f"{np.prod(shape):,}. Give the detector that recorded them."
            )
    if recorded.bad is not None:
        detector = detector.masked(BAD * recorded.bad)
    if options.mask is not None:
        detector = detector.masked(_read_mask(Path(options.mask), shape or (len(detector),)))
    return detector, warnings
