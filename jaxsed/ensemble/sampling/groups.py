"""The rigid groups into which the turning bonds cut a molecule, and how they hang together."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from jaxsed._core.errors import InputError
from jaxsed.ensemble.sampling.angles import Torsion
from jaxsed.ensemble.sampling.molecule import Bond, Molecule

_TOUCH = 4.5


class Groups(NamedTuple):
    """Group 0, the largest, stays. Group k + 1 lies beyond torsion k."""

    of_atom: NDArray
    parents: NDArray
    #: [torsion, 2]: the atom on the parent's side, and the other
    bonds: NDArray
    #: in words: the chains that have no bond to a flexible one, and what carries them
    carried: list[str]


def _ring_error(molecule: Molecule, torsion: Torsion) -> InputError:
    """Names the bond that closes the shortest ring through a torsion."""
    start, goal = torsion.atoms[1:3]
    before, queue = {start: start}, [start]
    for atom in queue:
        for other in sorted(molecule.neighbours[atom] - before.keys()):
            if (atom, other) != (start, goal):
                before[other] = atom
                queue.append(other)
    cause, atom = "", goal
    while atom != start:
        atom, last = before[atom], atom
        ends = {molecule.names[atom], molecule.names[last]}
        if molecule.owner[atom] != molecule.owner[last] and ends not in ({"C", "N"}, {"P", "O3'"}):
            cause = f" that the bond from {molecule.name(atom)} to {molecule.name(last)} closes"
    return InputError(
        f"{torsion.name} of {molecule.label} lies in a ring{cause}, so it cannot turn without "
        "breaking a bond. Name only torsions outside rings."
    )


def _contacts(molecule: Molecule, rigid: DisjointSet) -> list[Bond]:
    """A pair of atoms for each two groups that touch, those with the most contacts first."""
    label = np.array([rigid[atom] for atom in range(len(molecule.xyz))])
    pairs = KDTree(molecule.xyz).query_pairs(_TOUCH, output_type="ndarray")
    ends = np.sort(label[pairs], axis=1)
    counts = Counter(map(tuple, ends[ends[:, 0] != ends[:, 1]].tolist()))
    return sorted(counts, key=lambda pair: (-counts[pair], pair))


def divide(molecule: Molecule, torsions: list[Torsion]) -> Groups:
    """Whatever is not bonded to the rest moves with the group that it touches most."""
    count = len(molecule.xyz)
    turning = {frozenset(torsion.atoms[1:3]) for torsion in torsions}
    rigid, whole = DisjointSet(range(count)), DisjointSet(range(count))

    def weld(one: int, two: int) -> bool:
        return whole.merge(one, two) and rigid.merge(one, two)

    for bond in molecule.bonds():
        if frozenset(bond) not in turning:
            weld(*bond)
    for torsion in torsions:
        if not whole.merge(*torsion.atoms[1:3]):
            raise _ring_error(molecule, torsion)
    for bond in molecule.gaps:
        weld(*bond)
    molecules = [whole[atom] for atom in range(count)]
    for pair in _contacts(molecule, rigid):
        weld(*pair)
    while whole.n_subsets > 1:
        apart = np.array(sorted(min(whole.subsets(), key=len)))
        rest = np.setdiff1d(np.arange(count), apart)
        lengths, nearest = map(np.asarray, KDTree(molecule.xyz[rest]).query(molecule.xyz[apart]))
        weld(int(apart[lengths.argmin()]), int(rest[nearest[lengths.argmin()]]))

    label = [rigid[atom] for atom in range(count)]
    number = {Counter(label).most_common(1)[0][0]: 0}
    bonds = np.array([torsion.atoms[1:3] for torsion in torsions])
    while len(number) <= len(bonds):
        for k, (one, two) in enumerate(bonds.tolist()):
            if (label[one] in number) != (label[two] in number):
                bonds[k] = (one, two) if label[one] in number else (two, one)
                number[label[bonds[k, 1]]] = k + 1
    of_atom = np.array([number[group] for group in label])
    return Groups(
        of_atom, of_atom[bonds[:, 0]], bonds, _carried(molecule, molecules, of_atom, bonds)
    )


def _carried(
    molecule: Molecule, molecules: list[int], of_atom: NDArray, bonds: NDArray
) -> list[str]:
    flexible = np.isin(molecules, [molecules[atom] for atom in bonds[:, 0]])
    atoms, found = molecule.atoms, []
    for chain in dict.fromkeys(atoms.chain[~flexible & ~atoms.hetero].tolist()):
        group = of_atom[(atoms.chain == chain) & ~flexible][0]
        host = np.flatnonzero((of_atom == group) & flexible)
        found.append(
            f"chain {chain} with the part that holds {molecule.name(int(host[len(host) // 2]))}"
        )
    return found
