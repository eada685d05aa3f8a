"""A structure with its covalent bonds, in which atoms are found by name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from jaxsed._core.errors import InputError
from jaxsed.io.atoms import Atoms
from jaxsed.io.structures.naming import STANDARD, atom_label, parent, standard_atom

type Bond = tuple[int, int]
#: A residue's atoms, by their standard names.
type Residue = dict[str, int]

_RADII = {"C": 0.76, "N": 0.71, "O": 0.66, "S": 1.05, "P": 1.07, "Se": 1.2, "F": 0.57, "B": 0.84}
_RADII |= {"Cl": 1.02, "Br": 1.2, "I": 1.39}
_ACYL = {"ASP": "CG", "ASN": "CG", "GLU": "CD", "GLN": "CD"}
_NUCLEOPHILES = ("N", "NZ", "OG", "OG1", "SG")


@dataclass
class Molecule:
    atoms: Atoms
    xyz: NDArray
    label: str
    #: by the file. They count if they are short enough to be bonds, however strained.
    stated: list[Bond] = field(default_factory=list)
    neighbours: list[set[int]] = field(init=False)
    residues: list[Residue] = field(init=False)
    #: each atom's place in ``residues``, and its standard name
    owner: NDArray = field(init=False)
    names: list[str] = field(init=False)
    #: across residues that a chain lacks
    gaps: list[Bond] = field(init=False)

    def __post_init__(self) -> None:
        atoms = self.atoms
        self.names = list(map(standard_atom, atoms.name.tolist(), atoms.residue_name.tolist()))
        places: dict[tuple, int] = {}
        keys = zip(atoms.chain, atoms.residue, atoms.insertion, atoms.residue_name, strict=True)
        self.owner = np.array([places.setdefault(key, len(places)) for key in keys])
        self.residues = [{} for _ in places]
        for index, name in enumerate(self.names):
            self.residues[self.owner[index]].setdefault(name, index)
        self.neighbours = [set() for _ in self.names]
        self.gaps = []
        self._join_backbone()
        self._join_heavy_atoms()
        self._join_hydrogens()
        for bond in self.stated:
            if self.distance(*bond) < 3 and set(atoms.element[list(bond)]) <= _RADII.keys():
                self.join(*bond)

    def join(self, one: int, two: int) -> None:
        self.neighbours[one].add(two)
        self.neighbours[two].add(one)

    def bonds(self) -> list[Bond]:
        return [(i, j) for i, near in enumerate(self.neighbours) for j in sorted(near) if i < j]

    def distance(self, one: int, two: int) -> float:
        return float(np.linalg.norm(self.xyz[one] - self.xyz[two]))

    def kind(self, atom: int) -> str:
        return parent(str(self.atoms.residue_name[atom]))

    def name(self, atom: int) -> str:
        return atom_label(self.atoms, atom)

    def within(self, start: Iterable[int], bonds: float = np.inf) -> set[int]:
        """The atoms at most so many bonds from these."""
        found, edge = set(start), set(start)
        while edge and bonds > 0:
            edge = {far for near in edge for far in self.neighbours[near]} - found
            found, bonds = found | edge, bonds - 1
        return found

    def is_acyl(self, atom: int) -> bool:
        return self.names[atom] in ("C", _ACYL.get(self.kind(atom)))

    def _join_backbone(self) -> None:
        atoms = self.atoms
        polymer = [r for r in self.residues if not atoms.hetero[min(r.values())]]
        for first, second in pairwise(polymer):
            one, two = first.get("C", first.get("O3'")), second.get("N", second.get("P"))
            if one is None or two is None or atoms.chain[one] != atoms.chain[two]:
                continue
            if self.distance(one, two) < 2.1:
                self.join(one, two)
            elif "OXT" not in first:
                self.gaps.append((one, two))

    def _can_link(self, one: int, two: int) -> bool:
        """Standard residues bond in few ways. Any other close pair is a clash."""
        if not {self.kind(one), self.kind(two)} <= STANDARD:
            return True
        if {self.names[one], self.names[two]} in ({"SG"}, {"P", "O3'"}):
            return True
        return any(
            self.is_acyl(carbon)
            and len(self.neighbours[carbon]) < 3
            and self.names[other] in _NUCLEOPHILES
            and len(self.neighbours[other]) < 2
            for carbon, other in ((one, two), (two, one))
        )

    def _join_heavy_atoms(self) -> None:
        radii = np.array([_RADII.get(element, np.nan) for element in self.atoms.element.tolist()])
        able = np.flatnonzero(np.isfinite(radii))
        pairs = able[KDTree(self.xyz[able]).query_pairs(2.8, output_type="ndarray")]
        lengths = np.linalg.norm(self.xyz[pairs[:, 0]] - self.xyz[pairs[:, 1]], axis=1)
        excess = lengths - radii[pairs].sum(1)
        inside = self.owner[pairs[:, 0]] == self.owner[pairs[:, 1]]
        for one, two in pairs[inside & (excess < 0.4)].tolist():
            self.join(one, two)
        for one, two in sorted(pairs[~inside & (np.abs(excess) < 0.4)].tolist()):
            if self._can_link(one, two):
                self.join(one, two)

    def _join_hydrogens(self) -> None:
        light = self.atoms.element == "H"
        for atom in np.flatnonzero(light).tolist():
            heavy = [i for i in self.residues[self.owner[atom]].values() if not light[i]]
            if heavy:
                lengths = np.linalg.norm(self.xyz[heavy] - self.xyz[atom], axis=1)
                self.join(atom, heavy[lengths.argmin()])

    def select(self, chain: str | None, low: int, high: int, asked: str) -> list[Residue]:
        """The residues of a range, whose ends must exist. The chain may go unsaid."""
        atoms = self.atoms
        chains = list(dict.fromkeys(atoms.chain.tolist()))
        if chain is not None and chain not in chains:
            alike = [name for name in chains if name.lower() == chain.lower()]
            if len(alike) != 1:
                held = f"Its chains are {', '.join(chains)}" if any(chains) else "Leave it out"
                raise InputError(f"{asked}: {self.label} has no chain {chain}. {held}.")
            chain = alike[0]
        able = [
            name
            for name in (chains if chain is None else [chain])
            if np.isin([low, high], atoms.residue[atoms.chain == name]).all()
        ]
        if len(able) > 1:
            raise InputError(
                f"{asked}: chains {', '.join(able)} of {self.label} all have such residues. "
                f"Put the chain first, as in {able[0]}:{low}."
            )
        if not able:
            numbers = {name: atoms.residue[atoms.chain == name] for name in chains[:12]}
            held = ", ".join(
                f"{name} {n.min()} to {n.max()}".strip() for name, n in numbers.items()
            )
            which = f"residue {low}" if low == high else f"range as {low} to {high}"
            raise InputError(f"{asked}: {self.label} has no such {which}. It holds {held}.")
        inside = (atoms.chain == able[0]) & (atoms.residue >= low) & (atoms.residue <= high)
        return [self.residues[index] for index in np.unique(self.owner[inside])]

    def residue(self, chain: str | None, number: int, code: str, asked: str) -> Residue:
        for residue in self.select(chain, number, number, asked):
            if self.atoms.insertion[min(residue.values())].upper() == code.upper():
                return residue
        raise InputError(f"{asked}: {self.label} has no residue {number}{code}. Check its code.")

    def atom(self, residue: Residue, name: str, asked: str) -> int:
        first = min(residue.values())
        found = residue.get(standard_atom(name, self.kind(first)))
        if found is None:
            raise InputError(
                f"{asked}: {self.name(first).rsplit(' ', 1)[0]} of {self.label} has no {name}. "
                f"Its atoms are {' '.join(residue)}."
            )
        return found
