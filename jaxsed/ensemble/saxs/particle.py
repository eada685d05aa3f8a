"""The particle in a structure file: one of its models, or all where they form an assembly."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from jaxsed._core.errors import InputError
from jaxsed.ensemble.saxs.groups import MOST_ATOMS
from jaxsed.io.atoms import Atoms
from jaxsed.io.structures import open_pool, read_structure


class Particle(NamedTuple):
    atoms: Atoms
    xyz: NDArray
    warnings: list[str]
    checksums: dict[str, str]


def _are_symmetry_mates(pair: NDArray) -> bool:
    """Exact copies that stand apart, unlike the conformers of an ensemble."""
    radii = np.linalg.norm(pair - pair.mean(axis=1, keepdims=True), axis=2)
    gaps = np.asarray(KDTree(pair[0]).query(pair[1])[0])
    return bool(np.abs(radii[0] - radii[1]).max() < 0.02 and np.mean(gaps < 1.5) < 0.05)


def read_particle(path: str | os.PathLike, model: int | None) -> Particle:
    if model is not None:
        return Particle(*read_structure(path, model))
    pool = open_pool(path)
    count, size, notes = len(pool), len(pool.atoms), []
    if count > 1:
        try:
            assembly = _are_symmetry_mates(pool.take([0, 1]))
        except InputError:
            assembly = False  # the second model has other atoms
        if assembly:
            if count * size > MOST_ATOMS:
                raise InputError(
                    f"The {count} copies in {path} have over {MOST_ATOMS:,} atoms, the limit for "
                    "SAXS. Fit a part of the assembly."
                )
            note = (
                f"The {count} models of {pool.label} are symmetry copies, and were joined into "
                "one particle. For a single copy, give --model 0."
            )
            atoms, xyz = pool.atoms[np.tile(np.arange(size), count)], pool.take(range(count))
            return Particle(atoms, xyz.reshape(-1, 3), [*pool.warnings, note], pool.checksums)
        notes.append(
            f"{pool.label} has {count} models, and the first was used. Choose with --model, or "
            "fit them as a mixture with 'jaxsed ensemble predict --saxs'."
        )
    return Particle(pool.atoms, pool.take([0])[0], pool.warnings + notes, pool.checksums)
