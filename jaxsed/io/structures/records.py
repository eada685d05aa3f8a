"""From the atom records of any format to `Atoms`: elements, chains, and what is left out."""

import itertools
import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.atoms import Atoms
from jaxsed.io.structures import naming


class Record(NamedTuple):
    chain: str
    residue: int
    insertion: str
    residue_name: str
    name: str
    element: str = ""
    altloc: str = ""
    segment: str = ""
    #: whether the file says that a chain ends before this atom
    first: bool = False


class Frame(NamedTuple):
    """One model. Frames with equal ``key`` have the same records, which are then not parsed."""

    key: bytes
    xyz: NDArray
    records: Callable[[], list[Record]]


class Cleaned(NamedTuple):
    atoms: Atoms
    kept: NDArray  # the record of each atom
    warnings: list[str]


type _Rows = list[tuple[int, Record]]


def _residues(rows: _Rows) -> Iterator[_Rows]:
    return (list(run) for _, run in itertools.groupby(rows, lambda row: row[1][:3]))


def _first_locations(rows: _Rows) -> Iterator[tuple[int, Record]]:
    seen: dict[tuple, str] = {}
    kinds: dict[tuple, str] = {}
    for index, atom in rows:
        if atom.altloc:
            place = (*atom[:3], atom.segment)
            if kinds.setdefault(place, atom.residue_name) != atom.residue_name:
                continue
            if seen.setdefault((*place, atom.name), atom.altloc) != atom.altloc:
                continue
        yield index, atom


def _stretches(rows: _Rows) -> Iterator[list[Record]]:
    """Runs of atoms that can belong to one chain."""
    run: list[Record] = []
    for _, atom in rows:
        if run and (
            atom.first
            or (atom.chain, atom.segment) != (run[-1].chain, run[-1].segment)
            or atom.residue < run[-1].residue
        ):
            yield run
            run = []
        run.append(atom)
    yield run


def _chains(rows: _Rows) -> tuple[list[str], list[str]]:
    """Each atom's chain, and the names given to chains that repeat another's."""
    used = {atom.chain or atom.segment for _, atom in rows}
    spare = (
        name
        for size in itertools.count(1)
        for name in map("".join, itertools.product(string.ascii_uppercase, repeat=size))
        if name not in used
    )
    copies: dict[str, dict[str, set[tuple]]] = {}
    chains: list[str] = []
    invented: list[str] = []
    for run in _stretches(rows):
        given = run[0].chain or run[0].segment
        names = {(atom.residue, atom.insertion, atom.name) for atom in run}
        known = copies.setdefault(given, {given: set()})
        chain = next((name for name, held in known.items() if held.isdisjoint(names)), None)
        if chain is None:
            if given == "" and len(known) == 1:
                invented.append(next(spare))  # for the first, which has no name either
            segment = run[0].segment
            chain = segment if segment and segment not in used else next(spare)
            used.add(chain)
            invented.append(chain)
        known.setdefault(chain, set()).update(names)
        chains += [chain] * len(run)
    if len(blank := copies.get("", {})) > 1:
        first = next(name for name in invented if all(name not in c for c in copies.values()))
        chains = [first if chain == next(iter(blank)) else chain for chain in chains]
    return chains, invented


@cache
def _symbol(text: str) -> str:
    import gemmi

    letters = re.sub(r"\d?[+-]$", "", text)
    element = gemmi.Element(letters if letters.isalpha() and len(letters) < 3 else "X")
    return "H" if element.is_hydrogen else element.name if element.atomic_number else ""


@cache
def _is_pseudo(stated: str, name: str, residue_name: str) -> bool:
    """Stands for a group of protons, an axis, a plane, a lone pair or a virtual mass."""
    marked = re.match(r"\d?(Q|LP|EP|DUM|MCH|MNH)", name)
    unstated = stated.upper() in ("", "Q", "X", "H", "D", "M", "L", "LP", "EP", "VS")
    return residue_name in naming.PSEUDO_RESIDUES or bool(marked and unstated)


@cache
def _element(stated: str, name: str, residue_name: str, polymer: bool, alone: bool) -> str:
    """The symbol, or nothing if it is unknown. Element columns are often absent or wrong."""
    letters = re.sub("[^A-Z]", "", name)
    if residue_name == "UNX":
        return ""
    if alone and not polymer:
        ion = naming.IONS.get(residue_name) or naming.IONS.get(name)
        if ion or (letters == re.sub("[^A-Z]", "", residue_name) and _symbol(letters)):
            return ion or _symbol(letters)
    if naming.parent(residue_name) in naming.STANDARD and letters[:1] in tuple("CNOHDP"):
        return _symbol(letters[0])
    if _symbol(stated) or stated.isalpha():
        return _symbol(stated)
    two = (alone and not polymer) or letters[:2] in naming.TWO_LETTERS
    return (two and _symbol(letters[:2])) or _symbol(letters[:1])


def clean(records: list[Record], where: str) -> Cleaned:
    rows = [(i, atom) for i, atom in enumerate(records) if atom.residue_name not in naming.WATERS]
    located = list(_first_locations(rows))
    kept: _Rows = []
    hetero: list[bool] = []
    dropped: list[str] = []
    for residue in _residues(located):
        names = frozenset(atom.name for _, atom in residue)
        for index, atom in residue:
            label = f"{atom.chain} {atom.residue_name} {atom.residue} {atom.name}".strip()
            if _is_pseudo(atom.element, atom.name, atom.residue_name):
                dropped.append(label)
                continue
            polymer = naming.is_polymer(atom.residue_name, names)
            symbol = _element(atom.element, atom.name, atom.residue_name, polymer, len(names) == 1)
            if not symbol:
                raise InputError(
                    f"{where}: the atom {label} is of no known element. Give its symbol (in "
                    "columns 77 and 78 of a PDB file), or remove the atom."
                )
            kept.append((index, atom._replace(element=symbol)))
            hetero.append(not polymer)
    if not kept:
        raise InputError(f"{where} has no atoms besides water. Give a PDB or mmCIF structure.")
    chains, invented = _chains(kept)
    columns = dict(zip(Record._fields, zip(*(atom for _, atom in kept), strict=True), strict=True))
    named = ("residue", "insertion", "residue_name", "name", "element")
    atoms = Atoms(
        chain=np.array(chains), hetero=np.array(hetero), **{n: np.array(columns[n]) for n in named}
    )
    warnings = []
    if len(located) < len(rows):
        warnings.append(f"{where} has alternative locations. The first of each is used.")
    if dropped:
        warnings.append(f"{where}: {len(dropped)} pseudo-atoms are left out, such as {dropped[0]}.")
    if invented:
        warnings.append(
            f"{where} has chains that share a name and residue numbers. "
            f"They were given the names {', '.join(invented[:12])}."
        )
    return Cleaned(atoms, np.array([index for index, _ in kept]), warnings)
