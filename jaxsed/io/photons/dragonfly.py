"""Dragonfly's detector files, as text or HDF5, and the geometry in its config.ini."""

import configparser
import re
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.columns import read_columns
from jaxsed.io.hdf_writing import new_hdf5
from jaxsed.io.photons import hdf
from jaxsed.io.photons.detector import BAD, Detector
from jaxsed.io.text import read_text

_COLUMNS = ("qx", "qy", "qz", "corr", "mask")
_FIELD = re.compile(r'[^\s;"]+')
_NUMBERS_ONLY = re.compile(r'[-+.,;eE\s"]*+\d[-+\d.,;eE\s"]*+')


def _detector(path: Path, table: NDArray, wavelength: float | None) -> Detector:
    """The sphere's radius follows from the pixels themselves, since old files do not give it."""
    if not (np.abs(table) < 1e12).all() or not np.isin(table[:, 4], (0, 1, 2)).all():
        raise InputError(
            f"{path} has missing values, or a mask that is not 0, 1 or 2. Each pixel needs "
            "qx, qy, qz, its correction and its mask."
        )
    q, correction, mask = table[:, :3], table[:, 3], table[:, 4].astype(np.uint8)
    squares = np.sum(q**2, 1)
    radius = -np.sum(squares**2) / min(2 * np.sum(squares * q[:, 2]), -1e-100)
    if (
        not 0 < radius < 1e12
        or np.abs(q[:, 2] + squares / (2 * radius)).max() > 0.01 * np.abs(q).max()
    ):
        raise InputError(
            f"The pixels of {path} do not lie on an Ewald sphere with the beam along z. Make the "
            "detector file again."
        )
    return Detector(q / radius, correction, mask, wavelength).masked(BAD * (correction <= 0))


def _read_table(path: Path) -> NDArray:
    text = read_text(path, 2**29).replace("\N{MINUS SIGN}", "-")
    lines = text.splitlines(keepends=True)
    first = next((k for k, line in enumerate(lines) if _NUMBERS_ONLY.fullmatch(line)), len(lines))
    header = re.match(
        r'[\s"]*(\d{1,18})(?:[.,]0*)?(?:[\s;,"]|$)', "".join(lines[first : first + 1])
    )
    table = read_columns("".join(lines[first + 1 :]), path=str(path), first_line=first + 2)[0]
    if not header or table.shape[1] != 5:
        raise InputError(
            f"{path} is not a Dragonfly detector file, which has the number of pixels on its "
            "first line and then five numbers for each. Check that it is the right file."
        )
    if len(table) != int(header[1]):
        raise InputError(
            f"{path} lists {len(table):,} pixels, and its first line says {int(header[1]):,}. "
            "It is truncated or was edited: copy or make it again."
        )
    return table


def read_detector(path: Path) -> Detector:
    if not (path.is_file() and h5py.is_hdf5(path)):
        return _detector(path, _read_table(path), None)
    with hdf.opened(path) as file:
        found = [hdf.numbers(file, name) for name in _COLUMNS]
        columns = [column.ravel() for column in found if column is not None]
        if len(columns) < 5 or len({len(column) for column in columns}) > 1:
            raise InputError(
                f"{path} is not a Dragonfly detector file, which has {', '.join(_COLUMNS)} of "
                "one length. Check that it is the right file."
            )
        stated = hdf.numbers(file, "wavelength")
    wavelength = float(stated.flat[0]) if stated is not None and stated.flat[0] > 0 else None
    return _detector(path, np.column_stack(columns), wavelength)


def write_detector(stream: BinaryIO, detector: Detector) -> None:
    """With voxels as large as the central pixels, and the wavelength as an extra dataset."""
    central = detector.scattering[np.argsort(detector.radii)[:9]]
    radius = 1 / np.linalg.norm(central[1:] - central[0], axis=1).min()
    columns = (*(detector.scattering * radius).T, detector.correction, detector.mask)
    with new_hdf5(stream) as file:
        file.update(zip(_COLUMNS, columns, strict=True))
        file.update(detd=radius, ewald_rad=radius, wavelength=detector.wavelength or 0.0)


def read_config(path: Path) -> dict[str, Any]:
    """The values of `Geometry`'s fields that it gives, and the ``shape``, with x first."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";")
    )
    lines = read_text(path, 2**20).splitlines()
    try:
        parser.read_string("\n".join(["[top]", *(line.strip() for line in lines)]))
    except configparser.Error as error:
        raise InputError(f"{path} cannot be read: {error.message} Correct the line.") from None
    wanted = [name for name in parser.sections() if name.lower() in ("parameters", "make_detector")]
    values = {key: (v or "").strip('"') for name in wanted for key, v in parser[name].items()}
    if missing := [key for key in ("detd", "lambda", "detsize", "pixsize") if not values.get(key)]:
        raise InputError(f"{path} lacks {', '.join(missing)} under [parameters]. Add it.")
    mask = Path(name) if (name := values.get("in_mask_file")) else None
    if mask is not None:
        places = (path.parent / mask, path.parent / mask.name)
        mask = next((place for place in places if place.exists()), places[0])
    return {
        "distance": values["detd"],
        "wavelength": values["lambda"],
        "pixel_size": values["pixsize"],
        "shape": _FIELD.findall(values["detsize"]),
        "center": _FIELD.findall(values.get("center", "")) or None,
        "beamstop": None if mask else values.get("stoprad"),
        "polarization": values.get("polarization"),
        "mask": mask,
    }
