"""What an input holds, found by offering it to each reader in turn."""

import os
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io import beckman, fasta, mrc, openauc, particles, runs, snapshots, structures
from jaxsed.io.arrays import read_numbers

_CURVE, _NMR = "jaxsed.io.curves:describe", "jaxsed.io.nmr.reading:describe"
_EXPORT = "jaxsed.io.exports.opening:describe"
_TABLE = "jaxsed.io.identify:describe_table"
#: Any table of numbers could be read in several ways, so its shape decides which readers try.
_READERS = {
    "other": (_NMR, _CURVE),
    "residues": (_NMR, _CURVE, _TABLE),
    "ascending": (_CURVE, _TABLE),
    "labelled": (_NMR, _TABLE),
    "numbers": (_TABLE,),
}
_WIDEST_LIST = 12
_PHOTONS, _PHOTON_SUFFIXES = "jaxsed.io.photons", (".cxi", ".emc", ".h5", ".hdf5", ".dat", ".ini")
_SAMPLES, _LARGEST_SHEET = "jaxsed.io.samples.reading:describe", 2**23


def describe_table(path: Path) -> dict[str, Any]:
    """``count`` is its rows."""
    rows, columns = read_numbers(path).values.shape
    return {"kind": "table", "count": rows, "groups": [{"rows": rows, "columns": columns}]}


def _shape(path: Path) -> str:
    try:
        numbers = read_numbers(path)
    except InputError:
        return "other"
    first = numbers.values[:, 0]
    if numbers.values.shape[1] > _WIDEST_LIST or "DATA=" in numbers.comments.upper():
        return "numbers"
    if numbers.labels:
        return "labelled"
    if (first == np.round(first)).all():
        return "residues"
    return "ascending" if np.mean(np.diff(first) > 0) > 0.9 else "numbers"


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """Its ``kind``, its ``count`` of scans, models or the like, and its ``groups``."""
    file = Path(path)
    if file.suffix.lower() in _PHOTON_SUFFIXES and resolve_name(f"{_PHOTONS}:is_photons")(file):
        return resolve_name(f"{_PHOTONS}:describe")(file)
    if particles.is_particles(file):
        return particles.describe(file)
    if file.suffix.lower() in mrc.SUFFIXES:
        return mrc.describe(file)
    if snapshots.is_stack(file):
        return snapshots.describe(file)
    if fasta.is_fasta(file):
        return fasta.describe(file)
    if structures.is_pool(file) and file.is_file():
        return structures.describe(file)
    try:
        return runs.describe(path)
    except InputError:
        if structures.is_pool(file):
            return structures.describe(file)
        if not file.is_file() or beckman.is_scan_name(file.name) or openauc.is_scan_name(file.name):
            raise
    with suppress(InputError):
        return structures.describe(file)
    if file.stat().st_size <= 4 * _LARGEST_SHEET:
        with suppress(InputError):
            return resolve_name(_EXPORT)(file)
    if file.stat().st_size <= _LARGEST_SHEET:
        with suppress(InputError):
            return resolve_name(_SAMPLES)(file)
    found = []
    for reader in _READERS[_shape(file)]:
        with suppress(InputError):
            found.append(resolve_name(reader)(file))
    # A line of a curve's header can pass for NMR data, so the reader with more rows is believed.
    named = [each for each in found if each["kind"] != "table"] or found
    if named:
        return max(named, key=lambda each: each["groups"][0].get("points", each["count"]))
    raise InputError(
        f"{path} holds no scans, structure, scattering curve, NMR data or table of numbers. "
        "Check the file; the command that it is meant for will say what it lacks."
    )
