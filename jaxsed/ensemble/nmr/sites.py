"""Finding the atoms that data name. Amide protons that a structure lacks are built."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.atoms import Atoms
from jaxsed.io.nmr.rows import Row, Site, atom_name, listed, residue_code
from jaxsed.io.structures.naming import standard_atom
from jaxsed.settings.nmr import Matching
from jaxsed.settings.places import Place

#: The three atoms from which `kernels.amide_hydrogens` places a nucleus: C, N and CA for a proton
#: that is built, and one atom three times for any other.
type Anchors = tuple[int, int, int]
type Residue = tuple[str, int, str]  # chain, number and insertion code

_PEPTIDE_A = 2.0  # a longer C-N distance is a gap in the chain
_BACKBONE = {"N", "H", "CA", "HA", "C", "O"}


class Matched(NamedTuple):
    rows: list[Row]  # with the structure's chains and numbers
    #: by row and by site; a wildcard stands for several nuclei
    nuclei: list[list[list[Anchors]]]
    unmatched: list[str]
    warnings: list[str]

    def only(self, kept: Sequence[bool] | NDArray) -> "Matched":
        rows, nuclei = list(compress(self.rows, kept)), list(compress(self.nuclei, kept))
        return self._replace(rows=rows, nuclei=nuclei)


class Lookup:
    """A structure's atoms by name. ``xyz`` is any one conformer."""

    def __init__(self, atoms: Atoms, xyz: NDArray, label: str) -> None:
        self.atoms, self.xyz, self.label = atoms, xyz, label
        self.residues: dict[Residue, dict[str, int]] = {}
        keys = zip(
            *(a.tolist() for a in (atoms.chain, atoms.residue, atoms.insertion)), strict=True
        )
        names = list(zip(atoms.name.tolist(), atoms.residue_name.tolist(), strict=True))
        spelling = {pair: atom_name(standard_atom(*pair)) for pair in set(names)}
        for index, (key, pair) in enumerate(zip(keys, names, strict=True)):
            self.residues.setdefault(key, {}).setdefault(spelling[pair], index)
        self.chains = list(dict.fromkeys(key[0] for key in self.residues))
        order = list(self.residues)
        self._before = dict(zip(order[1:], order, strict=False))

    def residue_name(self, residue: Residue) -> str:
        return str(self.atoms.residue_name[next(iter(self.residues[residue].values()))])

    def nuclei(self, site: Site) -> list[Anchors]:
        names = self.residues.get(site[:3], {})
        if (own := names.get(site.atom)) is not None:
            return [(own, own, own)]
        if site.atom == "H":
            return self._amide(site[:3])
        if site.atom.startswith("H"):  # HA of glycine, or HD2 of asparagine, means both protons
            stem = re.escape(site.atom.rstrip("#"))
            return [(k, k, k) for name, k in names.items() if re.fullmatch(stem + r"[\d']*", name)]
        return []

    def _amide(self, residue: Residue) -> list[Anchors]:
        names = self.residues.get(residue, {})
        carbon = self.residues.get(self._before.get(residue, residue), {}).get("C")
        if carbon is None or not {"N", "CA"} <= set(names) or self.residue_name(residue) == "PRO":
            return []
        bonded = np.linalg.norm(self.xyz[carbon] - self.xyz[names["N"]]) < _PEPTIDE_A
        return [(carbon, names["N"], names["CA"])] if bonded else []

    def differs(self, site: Site) -> bool:
        """Whether the data name another amino acid than the structure has there."""
        if site[:3] not in self.residues:
            return False
        codes = residue_code(site.residue_name), residue_code(self.residue_name(site[:3]))
        return all(codes) and codes[0] != codes[1]

    def amides(self) -> list[Site]:
        sites = (Site(*key, self.residue_name(key), "H") for key in self.residues)
        return [s for s in sites if "N" in self.residues[s[:3]] and self.nuclei(s)]

    def residue_at(self, place: Place, flag: str) -> Residue:
        found = [k for k in self.residues if k[1:] == (place.residue, "")]
        found = [k for k in found if place.chain in ("", k[0])]
        if len(found) > 1:
            raise InputError(
                f"{flag}: chains {listed([k[0] for k in found])} of {self.label} all have a "
                f"residue {place.residue}. Name one, as in {found[0][0]}:{place.residue}."
            )
        if not found:
            name = f"{place.chain} {place.residue}".strip()
            raise InputError(f"{flag}: {self.label} has no residue {name}. It has {self.extent()}.")
        if place.atom and atom_name(place.atom) not in self.residues[found[0]]:
            raise InputError(
                f"{flag}: residue {place.residue} of {self.label} has no atom {place.atom}. "
                f"It has {listed(list(self.residues[found[0]]), 25)}."
            )
        return found[0]

    def extent(self) -> str:
        numbers = {c: [k[1] for k in self.residues if k[0] == c] for c in self.chains[:9]}
        return listed([f"{c} {min(n)} to {max(n)}".strip() for c, n in numbers.items()])


def _moved(row: Row, chain: str | None, offset: int) -> Row:
    sites = tuple(
        site._replace(chain=site.chain if chain is None else chain, residue=site.residue + offset)
        for site in row.sites
    )
    return row._replace(sites=sites)


def _score(lookup: Lookup, rows: list[Row], chain: str | None, offset: int) -> int:
    sites = (_moved(row, chain, offset).sites[0] for row in rows)
    return sum(site[:3] in lookup.residues and not lookup.differs(site) for site in sites)


def _on_chains(
    lookup: Lookup, rows: list[Row], settings: Matching, path: str, prefix: str
) -> tuple[list[Row], list[str]]:
    named = sorted({site.chain for row in rows for site in row.sites})
    chain, notes = settings.chain, []
    if chain is not None and chain not in lookup.chains:
        raise InputError(
            f"--{prefix}chain: {lookup.label} has no chain {chain!r}. It has {lookup.extent()}."
        )
    if len(named) > 1:
        if chain in named:
            rows = [row for row in rows if all(site.chain == chain for site in row.sites)]
        elif not set(named) & set(lookup.chains):
            raise InputError(
                f"{path} names the chains {listed(named)}, but {lookup.label} has "
                f"{lookup.extent()}. Rename them in one of the files."
            )
        chain = None
    elif chain is None and not (named[0] and named[0] in lookup.chains):
        scores = {c: _score(lookup, rows, c, settings.offset) for c in lookup.chains}
        alike = [c for c, score in scores.items() if score >= 0.9 * max(scores.values())]
        chain = alike[0]
        doubt = f"{path} could belong to any of the chains {listed(alike)} of {lookup.label}."
        if len(alike) > 1 and scores[chain]:
            # One tensor fits any copy of a chain, but a pool's copies predict different data.
            if prefix or any(not _same_sequence(lookup, chain, other) for other in alike):
                raise InputError(f"{doubt} Name one with --{prefix}chain.")
            notes.append(f"{doubt} {chain} is used; --chain picks another.")
    return [_moved(row, chain, settings.offset) for row in rows], notes


def _same_sequence(lookup: Lookup, one: str, other: str) -> bool:
    shared = [k for k in lookup.residues if k[0] == one and (other, *k[1:]) in lookup.residues]
    same = sum(lookup.residue_name(k) == lookup.residue_name((other, *k[1:])) for k in shared)
    return same >= 0.9 * len(shared)


def _check_numbering(lookup: Lookup, rows: list[Row], offset: int, path: str, prefix: str) -> None:
    """A few other amino acids are mutations. Many mean that the numbers are not the same."""
    named = list(
        {r.sites[0][:3]: r for r in rows if residue_code(r.sites[0].residue_name)}.values()
    )
    present = [row for row in named if row.sites[0][:3] in lookup.residues]
    wrong = [row.sites[0] for row in present if lookup.differs(row.sites[0])]
    if not named or (present and 3 * len(wrong) <= len(present)):
        return
    by_code: dict[tuple[str, str], list[int]] = {}
    for key in lookup.residues:
        by_code.setdefault((key[0], residue_code(lookup.residue_name(key))), []).append(key[1])
    votes = Counter(
        number - site.residue
        for site in (row.sites[0] for row in named[:300])
        for number in by_code.get((site.chain, residue_code(site.residue_name)), [])
    )
    shift, count = (votes.most_common(1) or [(0, 0)])[0]
    remedy = "Check that the two files are of the same molecule."
    if count >= max(0.7 * len(named[:300]), 4):
        remedy = f"They agree with --{prefix}offset {offset + shift}."
    elif not wrong:
        return
    cause = f"none of them is among {lookup.extent()}"
    if wrong:
        site = wrong[0]
        found = lookup.residue_name(site[:3])
        cause = f"{len(wrong)} differ, such as {site.residue_name} {site.residue} for {found}"
    raise InputError(f"The residues of {path} are not those of {lookup.label}: {cause}. {remedy}")


def _fault(lookup: Lookup, row: Row) -> str:
    for site in row.sites:
        if site[:3] not in lookup.residues:
            return "no such residue"
        if not lookup.nuclei(site):
            return f"no atom {site.atom}"
        if lookup.differs(site) and site.atom not in _BACKBONE:
            return "another amino acid"
    shared = set.intersection(*(set(lookup.nuclei(site)) for site in row.sites))
    return "the same atom twice" if len(row.sites) > 1 and shared else ""


def match(lookup: Lookup, rows: list[Row], settings: Matching, path: str, prefix: str) -> Matched:
    """``prefix`` starts the options that messages name: "rdc-" for a pool, else nothing."""
    rows, warnings = _on_chains(lookup, rows, settings, path, prefix)
    _check_numbering(lookup, rows, settings.offset, path, prefix)
    if settings.residues:
        low, high = settings.residues
        rows = [row for row in rows if all(low <= site.residue <= high for site in row.sites)]
    if not rows:
        raise InputError(f"No row of {path} is left by --{prefix}residues. Widen the range.")
    faults = [_fault(lookup, row) for row in rows]
    unmatched = [f"{row.label} ({why})" for row, why in zip(rows, faults, strict=True) if why]
    kept = [row for row, why in zip(rows, faults, strict=True) if not why]
    if not kept:
        raise InputError(
            f"No row of {path} matches atoms of {lookup.label}: {listed(unmatched, 3)}. It has "
            f"residues {lookup.extent()}. Check the files, --{prefix}chain and --{prefix}offset."
        )
    mutated = {
        f"{s.residue_name} {s.residue}": 0 for r in kept for s in r.sites if lookup.differs(s)
    }
    repeated = [label for label, n in Counter(row.label for row in kept).items() if n > 1]
    for names, sentence in (
        (unmatched, f"{len(unmatched)} rows of {path} match no atoms, and are left out"),
        (list(mutated), f"{lookup.label} has other amino acids, whose backbone is used, for"),
        (repeated, f"{path} has several values, which are all used, for"),
    ):
        warnings += [f"{sentence}: {listed(names)}."] * bool(names)
    nuclei = [[lookup.nuclei(site) for site in row.sites] for row in kept]
    return Matched(kept, nuclei, unmatched, warnings)


def matching_facts(matched: Matched) -> dict[str, Any]:
    built = {a for row in matched.nuclei for site in row for a in site if a[0] != a[1]}
    return {"unmatched": matched.unmatched, "built_hydrogens": len(built)}


def values_and_errors(
    rows: list[Row], usual: NDArray | float, given: bool, text: str, path: str
) -> tuple[NDArray, NDArray, list[str]]:
    """``usual`` stands in for absent errors. Unless it was ``given``, a warning states it."""
    values, errors = np.array([(row.value, row.error) for row in rows]).T
    absent = np.isnan(errors)
    note = f"{absent.sum()} of {len(rows)} rows of {path} have no error, and get {text}."
    return values, np.where(absent, usual, errors), [note] * bool(absent.any() and not given)
