"""The shapes of many conformers, from a few points that stand for each rigid group."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.linkages import group_motions
from jaxsed.ensemble.sampling.groups import Groups
from jaxsed.io.structures.sampled import place


def _stand_ins(xyz: NDArray, groups: Groups, chosen: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Points, their groups and their weights, with the moments of each group's chosen atoms.

    Radii of gyration and RMSDs depend on no more, so four points can stand for a whole domain.
    """
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    points, owners, weights = [], [], []
    for group in np.unique(groups.of_atom[chosen]):
        own = xyz[chosen[groups.of_atom[chosen] == group]]
        count = len(own)
        if count > 4:
            _, spread, axes = np.linalg.svd(own - own.mean(0), full_matrices=False)
            own = own.mean(0) + (corners * spread / np.sqrt(count)) @ axes
        points.append(own)
        owners += [group] * len(own)
        weights += [count / len(own) / len(chosen)] * len(own)
    return np.vstack(points), np.array(owners), np.array(weights)


def shapes(xyz: NDArray, groups: Groups, chosen: NDArray, turns: NDArray) -> Iterator[NDArray]:
    """Blocks of [conformer, point, 3], with the radii of gyration and RMSDs of the chosen atoms."""
    points, owners, weights = _stand_ins(xyz, groups, chosen)
    # Reflecting the weights onto equal ones lets plain, unweighted formulas take the points.
    normal = np.sqrt(weights) + 1 / np.sqrt(len(weights))
    normal /= np.linalg.norm(normal)
    size = max(2**15 // len(groups.bonds), 1)
    for start in range(0, len(turns), size):
        block = turns[start : start + size].astype(float)
        placed = place(points, owners, group_motions(block, xyz[groups.bonds], groups.parents))
        placed = (placed - (weights @ placed)[:, None]) * np.sqrt(len(weights) * weights)[:, None]
        yield placed - 2 * normal[:, None] * (normal @ placed)[:, None]


def gyration_radii(xyz: NDArray, groups: Groups, chosen: NDArray, turns: NDArray) -> NDArray:
    blocks = shapes(xyz, groups, chosen, turns)
    return np.concatenate([np.sqrt((block**2).sum(2).mean(1)) for block in blocks])
