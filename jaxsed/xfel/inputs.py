"""What the analyses take: frames, and labels or orientations from an earlier step."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io import store
from jaxsed.io.arrays import read_numbers
from jaxsed.io.photons import Detector, Photons, open_photons
from jaxsed.io.result import Result
from jaxsed.settings.fields import Settings
from jaxsed.settings.xfel import Reading
from jaxsed.xfel.truth import SimulateResult


def read(source: Any, **options: Any) -> Photons:
    """Open CXI, .emc, HDF5 or .npy files, an array, or a simulation. Nothing is read yet.

    The options are the fields of `jaxsed.settings.xfel.Reading`. ``detector`` may be a `Detector`.
    """
    if isinstance(source, Photons):
        if options:
            raise InputError(f"These frames are open already. Give {', '.join(options)} to `read`.")
        return source
    detector = options.pop("detector") if isinstance(options.get("detector"), Detector) else None
    if isinstance(source, SimulateResult):
        source, detector = source.counts(), source.detector
    if detector is not None and options.get("wavelength"):
        detector = dataclasses.replace(detector, wavelength=options["wavelength"])
    return open_photons(source, Reading(**options), detector)


def prepare[Kind: Settings](
    source: Any, kind: type[Kind], options: dict[str, Any]
) -> tuple[Photons, Kind]:
    """The frames and an analysis's settings, from the options of both."""
    reading = {field.name for field in dataclasses.fields(Reading)}
    settings = kind(**{name: v for name, v in options.items() if name not in reading})
    return read(source, **{name: v for name, v in options.items() if name in reading}), settings


def earlier(given: Any, name: str, photons: Photons) -> dict[str, Any]:
    """The fields of a result or of its folder; or else an array, or a table's, under ``name``."""
    where = os.fspath(given) if isinstance(given, str | os.PathLike) else f"The {name} argument"
    if isinstance(given, Result):
        values = vars(given)
    elif not isinstance(given, str | os.PathLike):
        values = {name: np.asarray(given)}
    elif Path(given).is_dir() or Path(given).name == store.FILE_NAME:
        values = store.read(given).values
    else:
        values = {name: np.array(read_numbers(given).values)}
    if name not in values:
        step = "sort" if name == "labels" else "orient"
        raise InputError(f"{where} holds no {name}. Give the folder that `xfel {step}` wrote.")
    if len(values[name]) != len(photons):
        raise InputError(
            f"{where} has {len(values[name]):,} {name}, and {photons.label} has "
            f"{len(photons):,} frames. Give those of these frames, in their order."
        )
    if (stated := values.get("frames_checksum")) and photons.checksum not in (None, stated):
        raise InputError(
            f"{where} was made from other frames than {photons.label}, or from its files in "
            "another order. Give the same files."
        )
    return values


def checked_labels(values: NDArray) -> NDArray:
    labels = np.nan_to_num(np.asarray(values, float), nan=-1).squeeze()
    if labels.ndim != 1 or (labels != np.round(labels)).any() or not 0 <= labels.max() < 1000:
        raise InputError("Labels are one whole number for each frame: from 0, or -1 to omit it.")
    return np.maximum(labels, -1).astype(np.int32)


def checked_quaternions(values: NDArray) -> NDArray:
    """Frames without one are NaN. A fifth column, Dragonfly's weight, is ignored."""
    if values.ndim == 2 and values.shape[1] in (4, 5):
        lengths = np.linalg.norm(values[:, :4], axis=1)
        if np.isfinite(lengths).any() and not (np.abs(lengths - 1) > 0.01).any():
            return values[:, :4] / lengths[:, None]
    raise InputError("Orientations are one unit quaternion for each frame: columns w, x, y and z.")
