"""What an input holds, found by offering it to each reader in turn."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io import runs
from jaxsed.io.arrays import read_numbers
from jaxsed.io.text import opened

_WIDEST_LIST = 12


class _Reader(NamedTuple):
    """A module with a function ``describe``. It is imported when its turn comes."""

    module: str
    #: its function that says whether a path is surely its own. Its errors are then the answer.
    owns: str = ""
    #: if any, the suffixes that it is asked about
    suffixes: tuple[str, ...] = ()
    #: the largest file that it is tried on without owning it, in bytes
    tries: float = 0
    #: if any, the only shapes of table that it is tried on
    shapes: tuple[str, ...] = ()

    def function(self, name: str) -> Callable[[Path], Any]:
        return resolve_name(f"jaxsed.io.{self.module}:{name}")

    def is_owner(self, path: Path) -> bool:
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            return False
        return bool(self.owns) and self.function(self.owns)(path)


_READERS = (
    _Reader("photons", "is_photons", (".cxi", ".emc", ".h5", ".hdf5", ".dat", ".ini")),
    _Reader("particles", "is_particles"),
    _Reader("mrc", "is_mrc"),
    _Reader("snapshots", "is_stack"),
    _Reader("fasta", "is_fasta"),
    _Reader("runs", "is_run", tries=math.inf),
    _Reader("structures", "is_pool", tries=math.inf),
    _Reader("exports.opening", tries=2**25),
    _Reader("samples.reading", tries=2**23),
    _Reader("nmr.reading", tries=math.inf, shapes=("other", "residues", "labelled")),
    _Reader("curves", tries=math.inf, shapes=("other", "residues", "ascending")),
)


def _shape(path: Path) -> tuple[str, dict[str, Any] | None]:
    """What sort of table of numbers it is, and what to say of it if it is nothing more."""
    try:
        grid = read_numbers(path)
    except InputError:
        return "other", None
    first, (rows, columns) = grid.values[:, 0], grid.values.shape
    table = {"kind": "table", "count": rows, "groups": [{"rows": rows, "columns": columns}]}
    # Several columns of text may be the atoms of couplings in many media.
    if (columns > _WIDEST_LIST and not grid.warnings) or "DATA=" in grid.comments.upper():
        return "numbers", table
    if grid.labels:
        return "labelled", table
    if (first == np.round(first)).all():
        return "residues", table
    with np.errstate(invalid="ignore"):
        return "ascending" if np.sum(np.diff(first) > 0) > 0.9 * (rows - 1) else "numbers", table


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """Its ``kind``, its ``count`` of scans, models or the like, and its ``groups``."""
    file = Path(path)
    for reader in _READERS:
        if reader.is_owner(file):
            return reader.function("describe")(file)
    if not file.is_file():  # a folder, a pattern or a slip, of which the reader of scans says most
        return runs.describe(path)
    tried = [reader for reader in _READERS if 0 < file.stat().st_size <= reader.tries]
    for reader in (reader for reader in tried if not reader.shapes):
        with suppress(InputError):
            return reader.function("describe")(file)
    (shape, table), found = _shape(file), []
    for reader in (reader for reader in tried if shape in reader.shapes):
        with suppress(InputError):
            found.append(reader.function("describe")(file))
    # A line of a curve's header can pass for NMR data, so the reader with more rows is believed.
    best = max(
        found, key=lambda each: each["groups"][0].get("points", each["count"]), default=table
    )
    if best is None:
        with opened(path) as stream:  # names the damage, if it is a broken archive
            stream.read(1)
        raise InputError(
            f"{path} holds no scans, structure, scattering curve, NMR data or table of numbers. "
            "Check the file; the command that it is meant for will say what it lacks."
        )
    return best
