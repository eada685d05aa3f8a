"""Groups of similar conformers, by the RMSD of their backbones after superposition."""

import sys

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import pad, whole_blocks
from jaxsed.io.atoms import Atoms
from jaxsed.kernels.rmsd import rmsd_matrix, superposed_rmsd

#: Past this many conformers, a table of all distances costs too much.
HIERARCHICAL_LIMIT = 4096
_TILE = 128
_PAIRS = 2048
_BLOCK = 512
_BOUND_MODES, _BOUND_AXES = 12, 22


def backbone(atoms: Atoms) -> NDArray:
    """The C-alpha and P atoms or, for a molecule with under three, all its heavy atoms."""
    chosen = np.isin(atoms.name, ["CA", "P"]) & ~atoms.hetero
    return np.flatnonzero(chosen if chosen.sum() >= 3 else atoms.element != "H")


def distances(points: NDArray) -> NDArray:
    """The RMSD of every pair of [conformer, atom, 3]."""
    count = len(points)
    size = 16 if count <= 32 else _TILE
    padded = pad(points, whole_blocks(count, size), repeat=True)
    table = np.zeros((len(padded), len(padded)))
    for i in range(0, count, size):
        for j in range(i, count, size):
            tile = rmsd_matrix(padded[i : i + size], padded[j : j + size])
            table[i : i + size, j : j + size] = tile
    upper = np.triu(table[:count, :count], 1)
    return upper + upper.T


def paired_rmsd(first: NDArray, rows: NDArray, second: NDArray, columns: NDArray) -> NDArray:
    """Between first[rows] and second[columns], pair by pair."""
    size = _PAIRS if first.shape[1] <= 64 else _PAIRS // 8
    found = [
        superposed_rmsd(
            first[pad(rows[k : k + size], size)], second[pad(columns[k : k + size], size)]
        )
        for k in range(0, len(rows), size)
    ]
    return np.concatenate([np.empty(0), *found])[: len(rows)]


def cluster(xyz: NDArray, atoms: Atoms, cutoff: float) -> NDArray:
    """A label for each conformer, in the order in which the clusters first appear.

    Clusters merge while the mean RMSD between their members is within ``cutoff`` angstroms.
    Past `HIERARCHICAL_LIMIT` conformers, `follow_leaders` is used instead.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(xyz) < 2:
        return np.zeros(len(xyz), int)
    points = np.asarray(xyz)[:, backbone(atoms)].astype(float)
    if len(points) > HIERARCHICAL_LIMIT:
        labels = follow_leaders(points, cutoff)
    else:
        tree = linkage(squareform(distances(points), checks=False), "average")
        labels = fcluster(tree, cutoff, "distance")
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _bounding_features(points: NDArray) -> NDArray:
    """Vectors that are never further apart than their conformers' RMSD.

    The square root of X X' does not change when X is rotated, and moves at most sqrt(2) times as
    far as X does (Araki and Yamagami, 1981). Projections only shorten distances.
    """
    some = points[:: -(-len(points) // 500)]
    some = some - some.mean(1, keepdims=True)
    _, sizes, modes = np.linalg.svd(np.hstack(list(some)).T, full_matrices=False)
    modes = modes[sizes >= 1e-9 * sizes[0]][:_BOUND_MODES]

    def roots(block: NDArray) -> NDArray:
        few = modes @ (block - block.mean(1, keepdims=True))
        squares, axes = np.linalg.eigh(few.transpose(0, 2, 1) @ few)
        half = few @ axes / np.maximum(squares, 1e-9)[:, None] ** 0.25
        return (half @ half.transpose(0, 2, 1)).reshape(len(block), -1)

    centre = roots(some).mean(0)
    axes = np.linalg.svd(roots(some) - centre, full_matrices=False)[2][:_BOUND_AXES]
    blocks = np.array_split(points, -(-len(points) // 4096))
    found = np.vstack([(roots(block) - centre) @ axes.T for block in blocks])
    return (found / np.sqrt(2 * points.shape[1])).astype(np.float32)


def follow_leaders(points: NDArray, cutoff: float, most: int = sys.maxsize) -> NDArray:
    """Each conformer's leader: the first earlier leader within ``cutoff``, or else itself.

    Once there are ``most`` leaders, a conformer that follows none gets -1.
    """
    features = _bounding_features(points)
    squares = (features**2).sum(1, keepdims=True)
    reach, ones = np.float32(cutoff**2 + 1e-5 * squares.max()), np.ones_like(squares)
    left = np.hstack([2 * features, ones, reach - squares])
    right = np.hstack([features, -squares, ones])

    def close(rows: NDArray, columns: NDArray) -> tuple[NDArray, NDArray]:
        """The pairs within the cutoff whose column comes before their row, in order."""
        own, pairs = left[rows], []
        for start in range(0, len(columns), _BLOCK):
            part = columns[start : start + _BLOCK]
            near = np.flatnonzero(own @ right[part].T >= 0)
            pairs.append((rows[near // len(part)], part[near % len(part)]))
        one, two = np.hstack(pairs)
        one, two = one[two < one], two[two < one]
        within = paired_rmsd(points, one, points, two) <= cutoff
        return one[within], two[within]

    leader = np.arange(len(points))
    leaders = leader[:0]
    for start in range(0, len(points), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(points)))
        if len(leaders):
            np.minimum.at(leader, *close(rows, leaders))
        rows = rows[leader[rows] == rows]
        if len(rows) and len(leaders) < most:
            for row, column in zip(*close(rows, rows), strict=True):
                if leader[row] == row and leader[column] == column:
                    leader[row] = column
        leaders = np.r_[leaders, rows[leader[rows] == rows]][:most]
    return np.where(np.isin(leader, leaders), leader, -1)
