"""What scatters: heavy atoms that carry their hydrogens, with their electrons and volumes."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.atoms import Atoms
from jaxsed.io.structures.naming import atom_label, parent, standard_atom

MOST_ATOMS = 1_000_000

#: The form factor at q = 0, and the solvent that an atom displaces in A^3.
_ELEMENTS = {
    "H": (0.999953, 5.15),
    "C": (5.9992, 16.44),
    "N": (6.9946, 2.49),
    "O": (7.9994, 9.13),
    "P": (14.9993, 5.73),
    "S": (15.9998, 19.86),
    "Se": (34.0, 19.86),
}

# Each heavy atom of a residue, with the number of hydrogens that it carries at neutral pH.
# CYS SG and TRP CH2 count as in FoXS, so that c1 and c2 can be compared with its values.
_BACKBONE = "N:1 CA:1 C O "
_SUGAR = "P OP1 OP2 O5' C5':2 C4':1 O4' C3':1 O3' C2':1 C1':1 "
_RING = "CB:2 CG CD1:1 CD2:1 CE1:1 CE2:1 "
_PYRIMIDINE = _SUGAR + "N1 C2 O2 C4 C6:1 "
_PURINE = _SUGAR + "N9 C8:1 N7 C5 C6 N3 C4 "
_RESIDUES = {
    "ALA": _BACKBONE + "CB:3",
    "ARG": _BACKBONE + "CB:2 CG:2 CD:2 NE:1 CZ NH1:2 NH2:2",
    "ASN": _BACKBONE + "CB:2 CG OD1 ND2:2",
    "ASP": _BACKBONE + "CB:2 CG OD1 OD2",
    "CYS": _BACKBONE + "CB:2 SG:1",
    "GLN": _BACKBONE + "CB:2 CG:2 CD OE1 NE2:2",
    "GLU": _BACKBONE + "CB:2 CG:2 CD OE1 OE2",
    "GLY": "N:1 CA:2 C O",
    "HIS": _BACKBONE + "CB:2 CG ND1:1 CD2:1 CE1:1 NE2",
    "ILE": _BACKBONE + "CB:1 CG1:2 CG2:3 CD1:3",
    "LEU": _BACKBONE + "CB:2 CG:1 CD1:3 CD2:3",
    "LYS": _BACKBONE + "CB:2 CG:2 CD:2 CE:2 NZ:3",
    "MET": _BACKBONE + "CB:2 CG:2 SD CE:3",
    "MSE": _BACKBONE + "CB:2 CG:2 SE CE:3",
    "PHE": _BACKBONE + _RING + "CZ:1",
    "PRO": "N CA:1 C O CB:2 CG:2 CD:2",
    "SER": _BACKBONE + "CB:2 OG:1",
    "THR": _BACKBONE + "CB:1 OG1:1 CG2:3",
    "TRP": _BACKBONE + "CB:2 CG CD1:1 CD2 NE1:1 CE2 CE3:1 CZ2:1 CZ3:1 CH2:2",
    "TYR": _BACKBONE + _RING + "CZ OH:1",
    "VAL": _BACKBONE + "CB:1 CG1:3 CG2:3",
    "A DA": _PURINE + "N6:2 N1 C2:1",
    "G DG": _PURINE + "O6 N1:1 C2 N2:2",
    "C DC": _PYRIMIDINE + "N3 N4:2 C5:1",
    "U DU": _PYRIMIDINE + "N3:1 O4 C5:1",
    "DT": _PYRIMIDINE + "N3:1 O4 C5 C7:3",
}
_HYDROGENS = {
    residue: {name: int(count or 0) for name, _, count in (a.partition(":") for a in own.split())}
    for names, own in _RESIDUES.items()
    for residue in names.split()
}
#: Atoms that only some residues of a kind have, and the old name of thymine's methyl group.
_OTHER_ATOMS = {"OXT": 0, "O1": 0, "O2": 0, "OP3": 0, "O3P": 0, "O2'": 1, "C5M": 3}


class Groups(NamedTuple):
    kept: NDArray  # the index of each group's atom in the structure
    electrons: NDArray
    volumes: NDArray  # A^3
    warnings: list[str]

    @property
    def radii(self) -> NDArray:
        return np.cbrt(self.volumes * (3 / (4 * np.pi)))


def _element(symbol: str) -> tuple[float, float] | None:
    if symbol in _ELEMENTS:
        return _ELEMENTS[symbol]
    import gemmi

    element = gemmi.Element(symbol)
    if not element.atomic_number or element.name != symbol:
        return None
    return element.atomic_number, 4 / 3 * math.pi * element.covalent_r**3


def _listed(names: list[str]) -> str:
    counts = Counter(names).most_common()
    return ", ".join(name for name, _ in counts[:8]) + ", ..." * (len(counts) > 8)


def _check_complete(label: str, present: int, expected: int) -> list[str]:
    if present < 0.4 * expected:
        raise InputError(
            f"{label} has only {present / expected:.0%} of the heavy atoms of its residues, as a "
            "C-alpha trace or a bead model does. SAXS needs an atomic model: rebuild the atoms."
        )
    if present < 0.95 * expected:
        return [f"{label} lacks {1 - present / expected:.0%} of the heavy atoms of its residues."]
    return []


def assign(atoms: Atoms, label: str) -> Groups:
    """Standard residues carry their usual hydrogens; any other atom counts as its element."""
    if len(atoms) > MOST_ATOMS:
        raise InputError(
            f"{label} has {len(atoms):,} atoms, over the limit of {MOST_ATOMS:,} for SAXS. "
            "Remove the solvent, or fit a part of it."
        )
    symbols, kinds = atoms.element.tolist(), atoms.residue_name.tolist()
    names = list(map(standard_atom, atoms.name.tolist(), kinds))
    residues = list(zip(atoms.chain.tolist(), atoms.residue.tolist(), atoms.insertion, strict=True))
    elements = {symbol: _element(symbol) for symbol in set(symbols)}
    if unknown := [k for k, symbol in enumerate(symbols) if elements[symbol] is None]:
        k = unknown[0]
        raise InputError(
            f"{label} has {len(unknown)} unknown atom(s), first {atom_label(atoms, k)} with "
            f"element {symbols[k]!r}. Give each its element (PDB columns 77-78), or remove it."
        )
    templates = {kind: _HYDROGENS.get(parent(kind)) for kind in set(kinds)}
    riboses = {residue for residue, name in zip(residues, names, strict=True) if name == "O2'"}
    rows, bare, sizes, present = [], [], {}, set()
    for k, (symbol, kind, name) in enumerate(zip(symbols, kinds, names, strict=True)):
        template, hydrogens = templates[kind], 0
        if template and symbol == "H":
            continue
        if template and (name in template or name in _OTHER_ATOMS):
            hydrogens = template.get(name, _OTHER_ATOMS.get(name, 0))
            hydrogens += name == "C2'" and residues[k] not in riboses
            sizes[residues[k]] = len(template)
            present.add((residues[k], name))
        else:
            bare.append(f"{kind} {name}" if template else kind)
        rows.append((k, hydrogens, *(elements[symbol] or ())))
    if len(rows) < 2:
        raise InputError(f"{label} has fewer than two heavy atoms. Give a whole molecule.")
    warnings = _check_complete(label, len(present), sum(sizes.values()))
    if bare:
        warnings.append(
            f"{len(bare)} atom(s) of {label} scatter as their bare elements, without added "
            f"hydrogens: {_listed(bare)}."
        )
    table = np.array(rows)
    electrons, volumes = (table[:, 2:] + np.outer(table[:, 1], _ELEMENTS["H"])).T
    return Groups(table[:, 0].astype(int), electrons, volumes, warnings)
