"""Isopeptide links: those that a structure has, and those that are made on request."""

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.ensemble.sampling.molecule import Bond, Molecule, Residue
from jaxsed.settings.pools import sites

#: Named atoms that are further apart than this, in angstroms, are brought together.
_BONDED = 2.0
_AMIDE_LENGTH, _AT_CARBON, _AT_NITROGEN = 1.33, np.radians(116.5), np.radians(122)


def isopeptides(molecule: Molecule) -> list[Bond]:
    """The carbon and the nitrogen of each acylated lysine."""
    return [
        (carbon, residue["NZ"])
        for residue in molecule.residues
        if "NZ" in residue
        for carbon in sorted(molecule.neighbours[residue["NZ"]])
        if molecule.owner[carbon] != molecule.owner[residue["NZ"]] and molecule.is_acyl(carbon)
    ]


def _ends(molecule: Molecule, link: str) -> Bond:
    asked = f"--link {link}"
    named = [(molecule.residue(*site[:3], asked), site[3]) for site in sites(link)]

    def accepts(residue: Residue, name: str) -> bool:
        return name.startswith("N") if name else "NZ" in residue

    if accepts(*named[0]) and not accepts(*named[1]):
        named.reverse()
    (donor, carbon), (acceptor, nitrogen) = named
    return molecule.atom(donor, carbon or "C", asked), molecule.atom(
        acceptor, nitrogen or "NZ", asked
    )


def _frame(origin: NDArray, ahead: NDArray, side: NDArray) -> NDArray:
    x = ahead - origin
    z = np.cross(x, side - origin)
    axes = np.array([x, np.cross(z, x), z])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _make(molecule: Molecule, carbon: int, nitrogen: int, asked: str) -> tuple[NDArray, set[int]]:
    """Coordinates with a planar trans amide between these, and the atoms that it replaces."""
    element, near = molecule.atoms.element, molecule.neighbours

    def bonded(atom: int, symbol: str) -> list[int]:
        return [other for other in sorted(near[atom]) if element[other] == symbol]

    if (len(bonded(carbon, "C")), len(bonded(nitrogen, "C"))) != (1, 1) or (
        bonded(carbon, "N") or not bonded(carbon, "O")
    ):
        raise InputError(
            f"{asked}: {molecule.name(carbon)} and {molecule.name(nitrogen)} are not a free "
            "carboxyl group and a free amine. Name the last residue of a chain, and a lysine."
        )
    (alpha,), (epsilon,) = bonded(carbon, "C"), bonded(nitrogen, "C")
    oxygen, *leaving = sorted(bonded(carbon, "O"), key=lambda atom: molecule.names[atom] != "O")
    moving = molecule.within(np.flatnonzero(molecule.atoms.chain == molecule.atoms.chain[carbon]))
    if nitrogen in moving:
        raise InputError(
            f"{asked}: {molecule.name(carbon)} and {molecule.name(nitrogen)} are "
            f"{molecule.distance(carbon, nitrogen):.1f} A apart in one molecule, so the link would "
            "close a ring. Check the residues, or start from a structure that has the link."
        )
    xyz = molecule.xyz.copy()
    delta = next((atom for atom in bonded(epsilon, "C")), epsilon - 1)
    x, y, _ = _frame(xyz[nitrogen], xyz[epsilon], xyz[delta])
    outward = np.cos(_AT_NITROGEN) * x - np.sin(_AT_NITROGEN) * y
    place = xyz[nitrogen] + _AMIDE_LENGTH * outward
    x, y, _ = _frame(place, xyz[nitrogen], xyz[epsilon])
    wanted = _frame(place, place + np.cos(_AT_CARBON) * x - np.sin(_AT_CARBON) * y, place + x)
    # The oxygen lies on the other side of the C-alpha to C bond from the nitrogen.
    present = _frame(xyz[carbon], xyz[alpha], 2 * xyz[carbon] - xyz[oxygen])
    rows = sorted(moving)
    xyz[rows] = (xyz[rows] - xyz[carbon]) @ present.T @ wanted + place
    gone = {*leaving, *(h for atom in leaving for h in bonded(atom, "H"))}
    hydrogens = bonded(nitrogen, "H")
    if hydrogens:
        away = -outward - _frame(xyz[nitrogen], xyz[epsilon], place)[0]
        xyz[hydrogens[0]] = xyz[nitrogen] + 1.01 * away / np.linalg.norm(away)
    return xyz, gone | set(hydrogens[1:])


def with_links(
    molecule: Molecule, links: tuple[str, ...]
) -> tuple[Molecule, list[Bond], list[str]]:
    """The molecule with these links, their carbons and nitrogens, and what was done to it."""
    notes = []
    for link in links:
        carbon, nitrogen = _ends(molecule, link)
        gap = molecule.distance(carbon, nitrogen)
        if gap > _BONDED and nitrogen not in molecule.neighbours[carbon]:
            notes.append(
                f"{molecule.name(carbon)} and {molecule.name(nitrogen)} were {gap:.1f} A apart. "
                f"Chain {molecule.atoms.chain[carbon]} was moved to join them by a trans amide."
            )
            xyz, gone = _make(molecule, carbon, nitrogen, f"--link {link}")
            kept = np.setdiff1d(np.arange(len(xyz)), list(gone))
            old = [bond for bond in molecule.bonds() if gone.isdisjoint(bond)]
            stated = [(i, j) for i, j in np.searchsorted(kept, old).tolist()]
            molecule = Molecule(molecule.atoms[kept], xyz[kept], molecule.label, stated)
        molecule.join(*_ends(molecule, link))
    return molecule, [_ends(molecule, link) for link in links], notes
