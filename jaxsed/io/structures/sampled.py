"""Pools that are stored as one structure and the torsion angles of each conformer."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.linkages import group_motions
from jaxsed.io.atoms import Atoms
from jaxsed.io.checksums import checksum
from jaxsed.io.structures.pools import StoredPool

KIND = "ensemble sample"


def rebuild(
    xyz: NDArray, groups: NDArray, parents: NDArray, bonds: NDArray, turns: NDArray
) -> NDArray:
    """[conformer, atom, 3], after bonds have turned by [conformer, torsion] radians."""
    return place(xyz, groups, group_motions(turns.astype(float), xyz[bonds], parents))


def place(xyz: NDArray, groups: NDArray, motions: NDArray) -> NDArray:
    placed = np.empty((len(motions), len(xyz), 3))
    extended = np.column_stack([xyz, np.ones(len(xyz))])
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(xyz)], strict=True):
        placed[:, start:stop] = extended[start:stop] @ motions[:, groups[start]].transpose(0, 2, 1)
    return placed


def atom_columns(atoms: Atoms) -> dict[str, list]:
    return {field.name: getattr(atoms, field.name).tolist() for field in fields(atoms)}


class SampledPool(StoredPool):
    """From the fields of an ``ensemble sample`` result."""

    def __init__(self, values: Mapping[str, Any], label: str) -> None:
        self.atoms = Atoms(**{name: np.array(v) for name, v in values["atom_columns"].items()})
        self.label, self.warnings = label, []
        self._model = [values[name] for name in ("start_xyz", "groups", "parents", "bonds")]
        self._angles, self._start = values["angles_deg"], values["start_angles_deg"]
        self.count = len(self._angles)
        content = b"".join(array.tobytes() for array in (*self._model, self._angles))
        self.checksums = {"sampled conformers": checksum(content)}

    def _build(self, indices: NDArray) -> NDArray:
        xyz, groups, parents, bonds = self._model
        return rebuild(xyz, groups, parents, bonds, np.radians(self._angles[indices] - self._start))

    def blocks(self, size: int) -> Iterator[NDArray]:
        for start in range(0, len(self), size):
            yield self._build(np.arange(start, min(start + size, len(self))))

    def _conformers(self, indices: NDArray) -> Iterator[NDArray]:
        for start in range(0, len(indices), 128):
            yield from self._build(indices[start : start + 128])
