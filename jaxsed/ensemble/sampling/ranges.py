"""The angles of each torsion that are not ruled out whatever the other torsions do."""

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.linkages import group_motions
from jaxsed.ensemble.sampling.groups import Groups
from jaxsed.ensemble.sampling.molecule import Molecule

_BINS = 360
#: Atoms this near to a bond, in angstroms, are looked at.
_NEAR = 5.0


def _open_bins(
    molecule: Molecule, groups: Groups, k: int, radius: NDArray, overlap: float
) -> NDArray:
    """From the two groups that a bond joins, with the atoms on the axes of their other bonds."""
    xyz, group, bond = molecule.xyz, groups.of_atom, groups.bonds[k]
    near = (np.linalg.norm(xyz - xyz[bond].mean(0), axis=1) < _NEAR) & (
        molecule.atoms.element != "H"
    )
    near[bond] = False
    sides = []
    for own in group[bond]:
        members = group == own
        members[groups.bonds[(group[groups.bonds] == own).any(1)]] = True
        sides.append(np.flatnonzero(members & near))
    still, moving = sides
    bonded = [molecule.within([atom], 3) for atom in moving.tolist()]
    counts = np.array([[atom not in close for close in bonded] for atom in still.tolist()], bool)
    limits = (radius[still, None] + radius[moving] - overlap) * counts.reshape(
        len(still), len(moving)
    )
    edges = np.linspace(-np.pi, np.pi, _BINS + 1)[:, None]
    motions = group_motions(edges, xyz[bond][None], np.zeros(1, int))[:, 1]
    turned = xyz[moving] @ motions[..., :3].transpose(0, 2, 1) + motions[:, None, :, 3]
    free = (np.linalg.norm(xyz[still, None] - turned[:, None], axis=-1) >= limits).all((1, 2))
    return np.flatnonzero(free[:-1] | free[1:]) if free.any() else np.arange(_BINS)


class Ranges:
    """Closes up each torsion's open angles into a circle, on which the search runs.

    Few trials then fail on a neighbouring atom, and steps cross the barriers between rotamers.
    """

    def __init__(self, molecule: Molecule, groups: Groups, radius: NDArray, overlap: float) -> None:
        bins = [_open_bins(molecule, groups, k, radius, overlap) for k in range(len(groups.bonds))]
        self._sizes = np.array([len(own) for own in bins])
        self._offsets, self._bins = np.cumsum(self._sizes) - self._sizes, np.concatenate(bins)
        # Places count from the start, or from the open angle nearest to it.
        self._zeros = np.array([np.abs(own - _BINS // 2).argmin() for own in bins])

    def turns(self, places: NDArray) -> NDArray:
        """Both are [conformer, torsion], in radians."""
        along = places * (self._sizes / (2 * np.pi)) + self._zeros
        whole = np.floor(along).astype(int)
        bins = self._bins[self._offsets + whole % self._sizes] + (along - whole)
        return (bins * (2 * np.pi / _BINS) - np.pi).astype(np.float32)
