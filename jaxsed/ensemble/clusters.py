"""Groups of similar conformers, by the RMSD of their backbones after superposition."""

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, pad
from jaxsed.io.atoms import Atoms
from jaxsed.kernels.rmsd import rmsd_matrix, superposed_rmsd

#: Past this many conformers, a table of all distances costs too much.
HIERARCHICAL_LIMIT = 4096
_TILE = 128
_PAIRS = 2048
_BLOCK = 512
_BOUND_AXES = 16


def backbone(atoms: Atoms) -> NDArray:
    """The C-alpha and P atoms or, for a molecule with under three, all its heavy atoms."""
    chosen = np.isin(atoms.name, ["CA", "P"]) & ~atoms.hetero
    return np.flatnonzero(chosen if chosen.sum() >= 3 else atoms.element != "H")


def distances(points: NDArray) -> NDArray:
    """The RMSD of every pair of [conformer, atom, 3]."""
    count = len(points)
    size = 16 if count <= 32 else _TILE
    padded = pad(points, -(-count // size) * size, repeat=True)
    table = np.zeros((len(padded), len(padded)))
    for i in range(0, count, size):
        for j in range(i, count, size):
            tile = rmsd_matrix(padded[i : i + size], padded[j : j + size])
            table[i : i + size, j : j + size] = tile
    upper = np.triu(table[:count, :count], 1)
    return upper + upper.T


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

    No superposition can make up for a change in an atom's distance from the centroid.
    """
    radii = np.concatenate(
        [
            np.linalg.norm(block - block.mean(1, keepdims=True), axis=2)
            for block in np.array_split(points, -(-len(points) // 4096))
        ]
    )
    radii -= radii.mean(0)
    axes = np.linalg.svd(radii[:: -(-len(radii) // 1000)], full_matrices=False)[2][:_BOUND_AXES]
    return (radii @ axes.T / np.sqrt(points.shape[1])).astype(np.float32)


def follow_leaders(points: NDArray, cutoff: float) -> NDArray:
    """Each conformer's leader: the first earlier leader within ``cutoff``, or else itself."""
    features = _bounding_features(points)
    squares = (features**2).sum(1, keepdims=True)
    left = np.hstack([2 * features, np.ones_like(squares)])
    right = np.hstack([features, -squares])
    reach = squares - np.float32(cutoff**2 + 1e-5 * squares.max())

    def close(rows: NDArray, columns: NDArray) -> tuple[NDArray, NDArray]:
        """The pairs within the cutoff whose column comes before their row, in order."""
        near = np.flatnonzero(left[rows] @ right[columns].T >= reach[rows])
        one, two = rows[near // len(columns)], columns[near % len(columns)]
        one, two = one[two < one], two[two < one]
        size = min(bucket(len(points), 64), _PAIRS)
        found = [
            superposed_rmsd(*(points[pad(ends[k : k + size], size)] for ends in (one, two)))
            for k in range(0, len(one), size)
        ]
        within = np.concatenate([np.empty(0), *found])[: len(one)] <= cutoff
        return one[within], two[within]

    leader = np.arange(len(points))
    leaders = leader[:0]
    for start in range(0, len(points), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(points)))
        if len(leaders):
            np.minimum.at(leader, *close(rows, leaders))
        rows = rows[leader[rows] == rows]
        if len(rows):
            for row, column in zip(*close(rows, rows), strict=True):
                if leader[row] == row and leader[column] == column:
                    leader[row] = column
        leaders = np.r_[leaders, rows[leader[rows] == rows]]
    return leader
