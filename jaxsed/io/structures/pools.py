"""Pools whose conformers stay on disk until they are asked for."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.atoms import Atoms
from jaxsed.io.checksums import checksum
from jaxsed.io.structures import naming
from jaxsed.io.structures.files import StructureFile
from jaxsed.io.structures.records import Frame, clean

#: Past this many files, one checksum stands for all.
_LISTED = 20


class StoredPool:
    """A `Pool`. Subclasses yield the conformers of ascending indices."""

    atoms: Atoms
    label: str
    checksums: dict[str, str]
    warnings: list[str]
    count: int

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return f"<Pool {self.label}: {len(self):,} conformers of {len(self.atoms):,} atoms>"

    def _conformers(self, indices: NDArray) -> Iterator[NDArray]:
        raise NotImplementedError

    def names(self) -> list[str]:
        """Where each conformer comes from; nothing if its number says that."""
        return []

    def blocks(self, size: int) -> Iterator[NDArray]:
        conformers = self._conformers(np.arange(len(self)))
        while block := list(itertools.islice(conformers, size)):
            yield np.stack(block)

    def take(self, indices: Sequence[int] | NDArray) -> NDArray:
        wanted, order = np.unique(np.asarray(indices, int), return_inverse=True)
        if not len(wanted):
            return np.empty((0, len(self.atoms), 3))
        if wanted[0] < 0 or wanted[-1] >= len(self):
            raise InputError(
                f"{self.label} has no conformer {wanted[0] if wanted[0] < 0 else wanted[-1]}. "
                f"Its conformers count from 0 to {len(self) - 1}."
            )
        return np.stack(list(self._conformers(wanted)))[order]


def summarise(paths: Sequence[Path], digests: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A label and the checksums of some files."""
    folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    label = paths[0].name if len(paths) == 1 else folder.name
    if len(paths) > _LISTED:
        joined = checksum("".join(digests).encode())
        return label, {f"{len(paths)} files": joined}
    names = [path.absolute().relative_to(folder).as_posix() for path in paths]
    return label, dict(zip(names, digests, strict=True))


class FilePool(StoredPool):
    """The models of PDB and mmCIF files, in the atom order of one of them."""

    def __init__(self, paths: Sequence[Path], model: int = 0) -> None:
        self._files = [StructureFile(path) for path in paths]
        self._starts = np.cumsum([0, *map(len, self._files)])
        self.count = int(self._starts[-1])
        self.label, self.checksums = summarise(paths, [file.checksum for file in self._files])
        first = self._files[0]
        if not 0 <= model < len(first):
            raise InputError(
                f"{first.path} has no model {model}. Its models count from 0 to {len(first) - 1}."
            )
        (frame,) = first.frames([model])
        self._first = first.where(model)
        self.atoms, kept, warnings = clean(frame.records(), self._first)
        self.warnings = first.warnings + warnings
        self._orders = {frame.key: kept}

    def names(self) -> list[str]:
        if len(self._files) == 1:
            return []
        return [
            file.path.name + (f" model {model + 1}" if len(file) > 1 else "")
            for file in self._files
            for model in range(len(file))
        ]

    def _ordered(self, frame: Frame, where: str) -> NDArray:
        if frame.key not in self._orders:
            atoms, kept, _ = clean(frame.records(), where)
            if len(self._orders) > 64:
                self._orders.clear()
            self._orders[frame.key] = kept[naming.match(self.atoms, atoms, self._first, where)]
        return frame.xyz[self._orders[frame.key]]

    def _conformers(self, indices: NDArray) -> Iterator[NDArray]:
        owners = np.searchsorted(self._starts, indices, "right") - 1
        pairs = zip(owners.tolist(), (indices - self._starts[owners]).tolist(), strict=True)
        for owner, run in itertools.groupby(pairs, lambda pair: pair[0]):
            file, models = self._files[owner], [model for _, model in run]
            for model, frame in zip(models, file.frames(models), strict=True):
                yield self._ordered(frame, file.where(model))


class JoinedPool(StoredPool):
    """One pool after another, in the atom order of the first."""

    def __init__(self, pools: Sequence[StoredPool]) -> None:
        first, self._pools = pools[0], pools
        self.atoms, self.count = first.atoms, sum(map(len, pools))
        self.label = " + ".join(pool.label for pool in pools[:3]) + " + ..." * (len(pools) > 3)
        self.checksums = {
            f"{place}: {name}": digest
            for place, pool in enumerate(pools)
            for name, digest in pool.checksums.items()
        }
        self.warnings = list(dict.fromkeys(text for pool in pools for text in pool.warnings))
        self._orders = [naming.match(first.atoms, p.atoms, first.label, p.label) for p in pools]

    def names(self) -> list[str]:
        return [
            name
            for pool in self._pools
            for name in pool.names() or (f"{pool.label} conformer {k}" for k in range(len(pool)))
        ]

    def _conformers(self, indices: NDArray) -> Iterator[NDArray]:
        for pool, order in zip(self._pools, self._orders, strict=True):
            for xyz in pool._conformers(indices[(indices >= 0) & (indices < len(pool))]):
                yield xyz[order]
            indices = indices - len(pool)
