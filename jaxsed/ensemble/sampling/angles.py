"""Which bonds turn: from the names of residues and angles to atoms."""

from typing import NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.ensemble.sampling.links import isopeptides
from jaxsed.ensemble.sampling.molecule import Bond, Molecule, Residue
from jaxsed.settings.pools import PoolSample, residue_range, sites

#: The middle bond of each angle. A + marks an atom of whichever residue is bonded there.
_PROTEIN = {"phi": ("N", "CA"), "psi": ("CA", "C"), "omega": ("C", "+")}
_NUCLEIC = {
    "alpha": ("P", "O5'"),
    "beta": ("O5'", "C5'"),
    "gamma": ("C5'", "C4'"),
    "delta": ("C4'", "C3'"),
    "epsilon": ("C3'", "O3'"),
    "zeta": ("O3'", "+"),
}
_STIFF = ("omega", "delta")
_SIDE_CHAINS = {
    "ARG": "CG CD NE",
    "LYS": "CG CD CE NZ",
    "MET": "CG SD",
    "MSE": "CG SE",
    "ILE": "CG1",
    "CYS": "SG",
    "SER": "OG",
    "THR": "OG1",
    "VAL": "",
    **dict.fromkeys(("GLU", "GLN"), "CG CD"),
    **dict.fromkeys(("ASP", "ASN", "LEU", "HIS", "PHE", "TYR", "TRP", "PRO"), "CG"),
}
#: Residues before an isopeptide link that turn by default: ubiquitin's tail.
_TAIL = 4


class Torsion(NamedTuple):
    name: str
    atoms: tuple[int, int, int, int]


def _named_bonds(molecule: Molecule, residue: Residue) -> dict[str, Bond]:
    """The angles that this residue has the atoms for."""
    names = dict(_NUCLEIC if "C4'" in residue else _PROTEIN)
    kind = molecule.kind(min(residue.values()))
    if kind in _SIDE_CHAINS:
        path = ["CA", "CB", *_SIDE_CHAINS[kind].split()]
        names |= {f"chi{k}": (path[k - 1], path[k]) for k in range(1, len(path))}
    elif "C1'" in residue:
        names["chi"] = ("C1'", "N9" if "N9" in residue else "N1")
    found = {}
    for angle, (one, two) in names.items():
        if one in residue:
            near = molecule.neighbours[residue[one]]
            outside = [i for i in near if molecule.owner[i] != molecule.owner[residue[one]]]
            other = min(outside, default=None) if two == "+" else residue.get(two)
            if other is not None and other in near:
                found[angle] = (residue[one], other)
    return found


def _torsion(molecule: Molecule, bond: Bond, angle: str = "") -> Torsion | None:
    """None if turning the bond would move no heavy atom."""

    def beside(atom: int, other: int) -> int | None:
        """The atom that defines the angle: the backbone's, or else the first by name."""
        heavy = [i for i in molecule.neighbours[atom] - {other} if molecule.atoms.element[i] != "H"]
        order = ("N", "CA", "C", "P", "O5'", "C5'", "C4'", "C3'", "O3'", "O4'", "C4", "C2")
        if angle == "chi" and molecule.names[atom] == "C1'":
            order = ("O4'",)
        return min(
            heavy,
            key=lambda i: (
                molecule.owner[i] == molecule.owner[atom],
                order.index(name) if (name := molecule.names[i]) in order else len(order),
                name,
            ),
            default=None,
        )

    before, after = beside(*bond), beside(*bond[::-1])
    if before is None or after is None:
        return None
    one, two = map(molecule.name, bond)
    name = f"{one.rsplit(' ', 1)[0]} {angle}" if angle else f"{one} - {two}"
    return Torsion(name, (before, *bond, after))


def _of_residues(molecule: Molecule, residues: list[Residue], side: bool) -> list[Torsion]:
    found = []
    for residue in residues:
        # The ring of proline holds phi and its side chain.
        cyclic = "N" in residue and residue.get("CD") in molecule.neighbours[residue["N"]]
        for angle, bond in _named_bonds(molecule, residue).items():
            chi = angle.startswith("chi")
            if chi == side and angle not in _STIFF and not (cyclic and angle != "psi"):
                found.append(_torsion(molecule, bond, angle))
    return [torsion for torsion in found if torsion]


def _of_range(molecule: Molecule, flag: str, text: str) -> list[Torsion]:
    asked = f"{flag} {text}"
    residues = molecule.select(*residue_range(text), asked)
    inside = {atom for residue in residues for atom in residue.values()}
    for one, two in molecule.gaps:
        if flag == "--linker" and {one, two} <= inside:
            raise InputError(
                f"{asked}: the chain is broken between {molecule.name(one)} and "
                f"{molecule.name(two)}. Build the missing residues first."
            )
    found = _of_residues(molecule, residues, side=flag == "--chi")
    if not found:
        raise InputError(
            f"{asked}: these residues of {molecule.label} have no such angle that can turn. "
            "Name other residues, or a bond with --torsion."
        )
    return found


def _single(molecule: Molecule, text: str) -> Torsion:
    asked = f"--torsion {text}"
    named = [(molecule.residue(*site[:3], asked), site[3]) for site in sites(text)]
    if len(named) == 1:
        bonds, angle = _named_bonds(molecule, named[0][0]), named[0][1].lower()
        if angle not in bonds:
            raise InputError(
                f"{asked}: that residue has no angle {angle}. It has {', '.join(bonds) or 'none'}; "
                "for another bond, give its two atoms, as in A:76:C,B:48:NZ."
            )
        found = _torsion(molecule, bonds[angle], angle)
    else:
        one, two = (molecule.atom(*entry, asked) for entry in named)
        if two not in molecule.neighbours[one]:
            raise InputError(
                f"{asked}: these atoms are {molecule.distance(one, two):.1f} A apart and not "
                "bonded. Name the two atoms of a bond, or join chains with --link."
            )
        found = _torsion(molecule, (one, two))
    if found is None:
        raise InputError(f"{asked}: no heavy atom lies beyond this bond. Leave it out.")
    return found


def _of_link(molecule: Molecule, link: Bond, tail: int) -> list[Torsion]:
    """The amide itself stays as it is."""
    found = []
    for end in link:
        last = int(molecule.owner[end])
        backbone = molecule.names[end] in ("C", "N")
        first = max(last - tail + 1, 0) if molecule.names[end] == "C" else last
        chain = molecule.atoms.chain
        residues = [
            r for r in molecule.residues[first : last + 1] if chain[min(r.values())] == chain[end]
        ]
        found += _of_residues(molecule, residues, side=not backbone)
    return found


def choose(molecule: Molecule, links: list[Bond], settings: PoolSample) -> list[Torsion]:
    named = bool(settings.linker or settings.chi or settings.torsion)
    found = [t for text in settings.linker for t in _of_range(molecule, "--linker", text)]
    found += [t for text in settings.chi for t in _of_range(molecule, "--chi", text)]
    found += [_single(molecule, text) for text in settings.torsion]
    if not named and not links:
        chain = molecule.atoms.chain
        links = [link for link in isopeptides(molecule) if len(set(chain[list(link)])) == 2]
    found += [t for link in links for t in _of_link(molecule, link, 1 if named else _TAIL)]
    if not found:
        raise InputError(
            f"{molecule.label} has no isopeptide link between chains, so say what is flexible: "
            "--linker A:73:76 for a backbone, --chi or --torsion for single angles, or "
            "--link A:76,B:48 to join two chains."
        )
    once: dict[frozenset, Torsion] = {}
    for torsion in found:
        once.setdefault(frozenset(torsion.atoms[1:3]), torsion)
    return list(once.values())


def dihedrals(xyz: np.ndarray, torsions: list[Torsion]) -> np.ndarray:
    """In radians."""
    first, axis, last = np.moveaxis(np.diff(xyz[[list(t.atoms) for t in torsions]], axis=1), 1, 0)
    one, two = np.cross(first, axis), np.cross(axis, last)
    return np.arctan2(np.linalg.norm(axis, axis=1) * (first * two).sum(1), (one * two).sum(1))
