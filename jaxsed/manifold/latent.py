"""GTM's latent grids, their basis functions, and coordinates on them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from jaxsed._core.errors import InputError

#: The dimension, and the usual numbers of nodes and of basis functions.
SHAPES = {
    "line": (1, 256, 33),
    "circle": (1, 256, 32),
    "square": (2, 1024, 81),
    "torus": (2, 1024, 64),
    "sphere": (2, 1024, 64),
    "cube": (3, 2197, 125),
    "rotations": (3, 4608, 160),
}
_MOST_ENTRIES, _NARROWEST = 2**27, 0.2


class Latent(NamedTuple):
    shape: str  # one of `SHAPES`, or "grid" for the caller's own
    nodes: NDArray  # [node, axis]; an angle is its cosine and sine, a rotation its 9 entries


def _nodes(shape: str, count: int, sides: NDArray) -> NDArray:
    from jaxsed.kernels import rotations

    if shape == "rotations":
        matrices = rotations.quaternion_to_matrix(rotations.uniform_quaternions(count))
        return np.asarray(matrices, float).reshape(-1, 9)
    if shape == "sphere":
        return np.asarray(rotations.uniform_directions(count), float)
    closed, density = shape in ("circle", "torus"), (count / sides.prod()) ** (1 / len(sides))
    steps = [np.linspace(-s, s, max(round(density * s), 2), endpoint=not closed) for s in sides]
    box = np.stack(np.meshgrid(*steps, indexing="ij"), -1).reshape(-1, len(sides))
    return np.exp(1j * np.pi * box).view(float) if closed else box


def standard(shape: str, nodes: int | None, extents: Callable[[int], NDArray]) -> Latent:
    """A flat grid takes the proportions of the data, which ``extents`` gives for a dimension."""
    dimension, usual, _ = SHAPES[shape]
    sides = extents(dimension) if shape in ("square", "cube") else np.ones(dimension)
    return Latent(shape, _nodes(shape, nodes or usual, np.fmax(sides / sides[0], _NARROWEST)))


def supplied(grid: Any) -> Latent:
    """Rotations are matrices [node, 3, 3], or SciPy's. Anything else is points in a flat space."""
    nodes = np.asarray(grid.as_matrix() if hasattr(grid, "as_matrix") else grid, float)
    if (
        not nodes.ndim
        or len(nodes) < 4
        or not np.isfinite(nodes).all()
        or not np.ptp(nodes, 0).any()
    ):
        raise InputError("The grid needs at least 4 different nodes, one in each row, and no NaN.")
    turns = nodes.shape[1:] == (3, 3) and np.allclose(nodes @ nodes.mT, np.eye(3), atol=1e-4)
    return Latent("rotations" if turns else "grid", nodes.reshape(len(nodes), -1))


def radial_basis(latent: Latent, count: int | None, points: int) -> NDArray:
    """A constant, and Gaussians about nodes far apart that overlap their neighbours well."""
    nodes = latent.nodes
    usual = SHAPES[latent.shape][2] if latent.shape in SHAPES else 2 * int(len(nodes) ** 0.5)
    count = min(count or min(usual, max(points // 8, 3)), len(nodes))
    if count * len(nodes) > _MOST_ENTRIES:
        raise InputError("The basis would exceed 1 GiB. Lower --nodes or --bases.")
    columns, spacing, nearest = [], 1.0, cdist(nodes[:1], nodes, "sqeuclidean")[0]
    for index in range(count):
        spacing = nearest.max() or 1.0
        columns.append(cdist(nodes[nearest.argmax(), None], nodes, "sqeuclidean")[0])
        nearest = np.minimum(nearest if index else np.inf, columns[-1])
    return np.column_stack([np.ones(len(nodes)), *np.exp(-np.array(columns) / (2 * spacing))])


def coordinates(shape: str, means: NDArray) -> NDArray:
    """The place on the latent shape that is nearest to each mean of its nodes."""
    if shape in ("circle", "torus"):
        return np.arctan2(means[:, 1::2], means[:, ::2])
    if shape == "sphere":
        return means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-30)
    if shape == "rotations":
        from jaxsed.kernels.rotations import nearest_rotation

        return np.asarray(nearest_rotation(jnp.asarray(means).reshape(-1, 3, 3))).reshape(-1, 9)
    return means
