"""Molecular dynamics trajectories, read by mdtraj."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.structures.files import StructureFile
from jaxsed.io.structures.pools import StoredPool, summarise
from jaxsed.io.structures.records import Record, clean

SUFFIXES = (".xtc", ".trr", ".dcd", ".nc", ".ncdf", ".netcdf")
_FOREIGN_TOPOLOGIES = (".psf", ".gro", ".prmtop", ".parm7")
_CHUNK_ATOMS = 2**21
#: No bond is this long, in angstroms, unless a periodic boundary cuts it.
_TORN = 8.0


@contextmanager
def _mdtraj(path: Path) -> Iterator[Any]:
    """mdtraj, with its errors as ours. Its DCD reader prints to the standard output of C."""
    try:
        import mdtraj
    except ImportError:
        raise InputError(
            f"Reading {path} needs mdtraj. Install it with: pip install mdtraj"
        ) from None
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield mdtraj
    except (OSError, RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
        raise InputError(
            f"{path} cannot be read ({str(error).strip()}). Check that it is whole, and that its "
            "suffix names its format."
        ) from None
    finally:
        _flush_c()
        os.dup2(saved, 1)
        os.close(saved)


def _flush_c() -> None:
    import ctypes

    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)


def _topology(path: Path) -> list[Record]:
    if path.suffix.lower() not in _FOREIGN_TOPOLOGIES:
        return next(StructureFile(path).frames([0])).records()
    with _mdtraj(path) as mdtraj:
        atoms = list(mdtraj.load_topology(str(path)).atoms)
    amber = path.suffix.lower() in (".prmtop", ".parm7")  # mdtraj numbers its residues from 0
    return [
        Record(
            "",
            atom.residue.resSeq + amber,
            "",
            atom.residue.name.upper(),
            atom.name.upper(),
            segment=atom.residue.segment_id,
        )
        for atom in atoms
    ]


def _read(file: Any, start: int, count: int) -> NDArray:
    file.seek(start)
    return file.read(count)[0].astype(float) * (10 if file.distance_unit[0] == "n" else 1)


def measure(path: Path) -> tuple[int, int]:
    """Its frames and its atoms."""
    with _mdtraj(path) as mdtraj, mdtraj.open(str(path)) as file:
        return len(file), _read(file, 0, 1).shape[1]


class TrajectoryPool(StoredPool):
    def __init__(self, paths: Sequence[Path], topology: Path) -> None:
        self.label, self.checksums = summarise(paths, [checksum(path) for path in paths])
        self.checksums[topology.name] = checksum(topology)
        records = _topology(topology)
        self.atoms, self._kept, self.warnings = clean(records, str(topology))
        self._paths, self._width = paths, len(records)
        lengths = []
        for path in paths:
            frames, width = measure(path)
            lengths.append(frames)
            if width == len(self._kept):
                self._kept, self._width = np.arange(width), width  # saved without its solvent
            if width != self._width:
                raise InputError(
                    f"{path} has {width:,} atoms, but {topology} has {len(records):,}. "
                    "Give the --topology that was saved with this trajectory."
                )
        self._starts = np.cumsum([0, *lengths])
        self.count = int(self._starts[-1])
        atoms = self.atoms
        backbone = np.flatnonzero(np.isin(atoms.name, ["CA", "C3'"]) & ~atoms.hetero)
        one, two = backbone[:-1], backbone[1:]
        joined = (atoms.chain[one] == atoms.chain[two]) & (np.diff(atoms.residue[backbone]) == 1)
        # Where numbering runs on through several molecules, the gap is there in every frame.
        self._links = one[:0], two[:0]
        some = self.take(np.linspace(0, self.count - 1, 16).astype(int))
        whole = joined & (np.linalg.norm(some[:, one] - some[:, two], axis=-1).min(0) < _TORN)
        self._links = one[whole], two[whole]

    def _check(self, xyz: NDArray, path: Path, frames: NDArray) -> None:
        lengths = np.linalg.norm(xyz[:, self._links[0]] - xyz[:, self._links[1]], axis=-1)
        bad = (lengths > 2 * _TORN).any(1) | ~np.isfinite(xyz).all((1, 2))
        if bad.any():
            raise InputError(
                f"{path}: the molecule is torn apart in frame {frames[bad.argmax()]}, probably by "
                "the periodic boundary. Make it whole first, as gmx trjconv -pbc mol does."
            )

    def _conformers(self, indices: NDArray) -> Iterator[NDArray]:
        size = max(1, _CHUNK_ATOMS // self._width)
        for path, start, stop in zip(self._paths, self._starts, self._starts[1:], strict=False):
            frames = indices[(indices >= start) & (indices < stop)] - start
            if not len(frames):
                continue
            with _mdtraj(path) as mdtraj:
                file = mdtraj.open(str(path))
            with file:
                cuts = (np.diff(frames) > 1) | (frames[1:] % size == 0)
                for run in np.split(frames, np.flatnonzero(cuts) + 1):
                    with _mdtraj(path):
                        xyz = _read(file, int(run[0]), len(run))[:, self._kept]
                    self._check(xyz, path, run)
                    yield from xyz
