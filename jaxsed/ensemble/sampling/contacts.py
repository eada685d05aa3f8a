"""Which pairs of atoms can clash, laid out for the kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from jaxsed._core.blocking import on_cpu, pad, whole_blocks
from jaxsed._core.errors import InputError
from jaxsed.ensemble.sampling.groups import Groups
from jaxsed.ensemble.sampling.molecule import Molecule
from jaxsed.io.structures.sampled import rebuild
from jaxsed.kernels import torsions as kernel

#: A group with this many heavy atoms gets a grid.
_LARGE = 100
MAX_LOOSE_ATOMS = 4000
MAX_GRID_NODES = 2**26
_CHARGES = {
    "ASP": {"OD1": -0.5, "OD2": -0.5},
    "GLU": {"OE1": -0.5, "OE2": -0.5},
    "LYS": {"NZ": 1.0},
    "ARG": {"NH1": 0.5, "NH2": 0.5},
}
#: Bondi's radii, but for oxygen's, which is raised to nitrogen's. Other elements have 1.5.
_RADII = {"C": 1.7, "N": 1.55, "O": 1.55, "S": 1.8, "P": 1.8, "Se": 1.9, "Cl": 1.75, "Br": 1.85}
_IONS = {"Na": 1, "K": 1, "Cl": -1} | dict.fromkeys(("Mg", "Ca", "Mn", "Zn"), 2)


def radii(molecule: Molecule) -> NDArray:
    return np.array([_RADII.get(name, 1.5) for name in molecule.atoms.element], np.float32)


def charges(molecule: Molecule) -> NDArray:
    """Formal charges at neutral pH. An end that is bonded to another residue has none."""
    found = np.zeros(len(molecule.xyz))
    broken = {atom for gap in molecule.gaps for atom in gap}
    for residue in molecule.residues:
        first = min(residue.values())
        groups = [_CHARGES.get(molecule.kind(first), {}), {"OP1": -0.5, "OP2": -0.5}]
        if molecule.atoms.hetero[first]:
            if len(residue) == 1:
                found[first] = _IONS.get(str(molecule.atoms.element[first]), 0)
            continue
        groups += [{"N": 1.0}, {"O": -0.5, "OXT": -0.5}]
        for group in groups:
            atoms = [residue[name] for name in group if name in residue]
            around = molecule.within(atoms, 2 if len(group) > 1 and "OP1" not in group else 1)
            free = len(set(molecule.owner[list(around)])) == 1 and broken.isdisjoint(around)
            if free and len(atoms) == len(group):
                found[atoms] = list(group.values())
    return found


def _close_pairs(
    molecule: Molecule, groups: Groups, radius: NDArray, overlap: float
) -> tuple[set, list]:
    """Pairs of heavy atoms in different groups that are ignored, and those that clash at first.

    Ignored are pairs within three bonds, and clashes that no torsion can relieve.
    """
    heavy, group = molecule.atoms.element != "H", groups.of_atom
    ignored = {
        (min(one, two), max(one, two))
        for one in molecule.within(groups.bonds.ravel().tolist(), 2)
        for two in molecule.within([one], 3)
        if group[one] != group[two] and heavy[one] and heavy[two]
    }
    places = np.flatnonzero(heavy)
    pairs = places[
        KDTree(molecule.xyz[places]).query_pairs(2 * radius.max(), output_type="ndarray")
    ]
    pairs = pairs[group[pairs[:, 0]] != group[pairs[:, 1]]]
    turns = np.random.default_rng(0).uniform(-np.pi, np.pi, (8, len(groups.bonds)))
    turns[0] = 0
    xyz = rebuild(molecule.xyz, group, groups.parents, groups.bonds, turns)
    lengths = np.linalg.norm(xyz[:, pairs[:, 0]] - xyz[:, pairs[:, 1]], axis=-1)
    ignored |= set(map(tuple, pairs[np.ptp(lengths, axis=0) < 1e-6].tolist()))
    pairs = pairs[lengths[0] < radius[pairs].sum(1) - overlap].tolist()
    clashes = set(map(tuple, pairs)) - ignored
    return ignored, sorted((molecule.distance(*pair), pair) for pair in clashes)


def prepare(
    molecule: Molecule, groups: Groups, overlap: float
) -> tuple[kernel.Linkage, kernel.Contacts, list[tuple[float, tuple[int, int]]]]:
    """What the kernel needs, and the start's clashes with their lengths, worst first."""
    radius = radii(molecule)
    ignored, clashes = _close_pairs(molecule, groups, radius, overlap)
    heavy, group = molecule.atoms.element != "H", groups.of_atom
    xyz = (molecule.xyz - molecule.xyz.mean(0)).astype(np.float32)
    charge = charges(molecule).astype(np.float32)
    gridded = heavy.copy()
    gridded[[atom for pair in ignored for atom in pair]] = False
    sizes = np.bincount(group[gridded], minlength=len(groups.bonds) + 1)
    gridded &= sizes[group] >= _LARGE
    loose = np.flatnonzero(heavy & ~gridded)
    if len(loose) > MAX_LOOSE_ATOMS:
        raise InputError(
            f"{molecule.label}: {len(loose):,} heavy atoms are in flexible parts, over the limit "
            f"of {MAX_LOOSE_ATOMS:,}. Name fewer residues."
        )

    def sites(chosen: NDArray) -> kernel.Sites:
        arrays: Any = (xyz[chosen], group[chosen].astype(np.int32), charge[chosen], radius[chosen])
        return kernel.Sites(*arrays)

    fields, nodes = [], 0
    probing = heavy.copy()
    for large in sorted(np.flatnonzero(sizes >= _LARGE), key=lambda g: -sizes[g]):
        own = gridded & (group == large)
        probing &= ~own
        inside: Any = xyz[own]
        origin, shape = kernel.grid_around(inside.min(0), inside.max(0))
        if (nodes := nodes + np.prod(shape)) > MAX_GRID_NODES:
            raise InputError(
                f"{molecule.label} is too large to sample: its rigid parts fill a box of over "
                f"{MAX_GRID_NODES ** (1 / 3) * kernel.SPACING:.0f} A. Remove distant chains."
            )
        values = kernel.field_values(sites(own), origin, shape)
        fields.append(
            kernel.Field(values, origin, jnp.asarray(large), sites(probing & (group != large)))
        )
    counted: Any = np.triu(group[loose, None] != group[loose])
    one, two = np.searchsorted(loose, np.array(list(ignored), int).reshape(-1, 2)).T
    counted[one, two] = False
    joints: Any = (xyz[groups.bonds], groups.parents.astype(np.int32))
    prepared = kernel.Linkage(*joints), kernel.Contacts(tuple(fields), sites(loose), counted)
    return *jax.device_put(prepared), clashes


@cache
def _program(function: Callable, arguments: int) -> Callable:
    return jax.jit(jax.vmap(function, (0, *[None] * arguments)))


def batched(
    function: Callable, linkage: kernel.Linkage, pairs: kernel.Contacts, *more: object
) -> Callable[[NDArray], NDArray]:
    """Applies a kernel to any number of conformers, in blocks that fit a CPU's cache."""
    cost = pairs.counted.size + 8 * sum(len(field.probes.xyz) for field in pairs.fields)
    size = 2 ** int(np.clip(np.log2(2**21 / max(cost, 1)), 0, 8)) * (1 if on_cpu() else 16)
    program = _program(function, 2 + len(more))

    def apply(turns: NDArray) -> NDArray:
        padded = pad(turns.astype(np.float32), whole_blocks(len(turns) or 1, size))
        found = [
            program(block, linkage, pairs, *more)
            for block in padded.reshape(-1, size, turns.shape[1])
        ]
        return np.concatenate(found)[: len(turns)]

    return apply
