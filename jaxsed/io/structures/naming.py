"""The names that the PDB, CHARMM, Amber and GROMACS give to the same residues and atoms."""

from collections import Counter
from functools import cache

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.atoms import Atoms


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


AMINO_ACIDS = _names(
    "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL"
)
STANDARD = AMINO_ACIDS | _names("A C G U DA DC DG DT")
WATERS = _names("HOH DOD WAT H2O OH2 SOL TIP TIP3 TIP4 TIP5 TP3 T3P T4P T5P SPC SPCE OPC SWM4")
#: alignment axes, membrane planes and the linkers of torsion-angle programs
PSEUDO_RESIDUES = _names("ANI XAN DUM ORI PL LL LL2 LL5 LP LN")
IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li", "BAR": "Ba"}
IONS |= {"RUB": "Rb", "IOD": "I"}
#: Atom names that start like this are not those of carbon, nitrogen, sulfur and so on.
TWO_LETTERS = _names("CL BR FE ZN MG MN SE CU NI LA GD TB DY ER TM YB LU EU")
_CAPS = _names("ACE NME NMA NH2 NHE FOR")
_VARIANTS = {
    "HIS": "HSD HSE HSP HID HIE HIP HISA HISB HISD HISE HISH HIS+",
    "CYS": "CYX CYM CYS2 CYSH CYSS",
    "ASP": "ASH ASPH ASPP ASP-",
    "GLU": "GLH GLUH GLUP GLU-",
    "LYS": "LYN LSN LYSH LYP LYS+",
    "ARG": "ARN ARG+",
    "A": "ADE RA RA3 RA5 A3 A5",
    "C": "CYT RC RC3 RC5 C3 C5",
    "G": "GUA RG RG3 RG5 G3 G5",
    "U": "URA RU RU3 RU5 U3 U5",
    "DA": "DA3 DA5",
    "DC": "DC3 DC5",
    "DG": "DG3 DG5",
    "DT": "THY T DT3 DT5",
}
_PARENTS = {name: parent for parent, names in _VARIANTS.items() for name in names.split()}
_ATOMS = {"HN": "H", "OT1": "O", "OC1": "O", "OT2": "OXT", "OC2": "OXT", "O1P": "OP1"}
_ATOMS |= {"O2P": "OP2", "HT1": "H1", "HT2": "H2", "HT3": "H3"}


def parent(residue_name: str) -> str:
    """The PDB's name for a force field's protonation state or terminal form."""
    if residue_name[:1] in "NC" and _PARENTS.get(rest := residue_name[1:], rest) in AMINO_ACIDS:
        residue_name = rest
    return _PARENTS.get(residue_name, residue_name)


def standard_atom(name: str, residue_name: str) -> str:
    if name == "CD" and parent(residue_name) == "ILE":
        return "CD1"
    name = name[1:] + name[0] if name[:1].isdigit() else name
    return _ATOMS.get(name, name.replace("*", "'"))


@cache
def is_polymer(residue_name: str, atom_names: frozenset[str]) -> bool:
    """Modified residues are known by their backbone. Free nucleotides have a second phosphate."""
    names = {name.replace("*", "'") for name in atom_names}
    return (
        parent(residue_name) in STANDARD | _CAPS | {"MSE", "UNK"}
        or {"N", "CA", "C"} <= names
        or ({"P", "O3'", "C4'"} <= names and names.isdisjoint({"OP3", "O3P", "PA"}))
    )


def atom_label(atoms: Atoms, index: int) -> str:
    """Such as "A LYS 48 NZ"."""
    number = f"{atoms.residue[index]}{atoms.insertion[index]}"
    return f"{atoms.chain[index]} {atoms.residue_name[index]} {number} {atoms.name[index]}".strip()


def _identities(atoms: Atoms) -> dict[tuple, int]:
    """A lone chain's name does not count. Atoms that share a name are told apart by their order."""
    lone = len(set(atoms.chain.tolist())) == 1
    columns = (atoms.chain, atoms.residue, atoms.insertion, atoms.residue_name, atoms.name)
    seen: Counter[tuple] = Counter()
    found = {}
    for chain, number, insertion, kind, name in zip(*(c.tolist() for c in columns), strict=True):
        key = ("" if lone else chain, number, insertion, parent(kind), standard_atom(name, kind))
        seen[key] += 1
        found[*key, seen[key]] = len(found)
    return found


def match(wanted: Atoms, found: Atoms, first: str, where: str) -> NDArray:
    """The place in ``found`` of each wanted atom."""
    ours, theirs = _identities(wanted), _identities(found)
    if ours.keys() == theirs.keys():
        return np.array([theirs[key] for key in ours])
    causes = [
        f"{verb} {len(odd)} ({', '.join(odd[:3])}{', ...' if len(odd) > 3 else ''})"
        for verb, atoms, these, others in (
            ("lacks", wanted, ours, theirs),
            ("adds", found, theirs, ours),
        )
        if (odd := [atom_label(atoms, index) for key, index in these.items() if key not in others])
    ]
    raise InputError(
        f"{where} does not have the atoms of {first}: it {' and '.join(causes)}. The conformers "
        "of a pool need the same atoms, chains and residue numbers. Correct it or leave it out."
    )
