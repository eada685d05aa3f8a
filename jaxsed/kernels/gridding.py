"""Trilinear sampling of a volume, and its adjoint, for real or complex values.

Points are in voxels, in the order of the volume's axes, counted from its first voxel. Beyond the
volume there are zeros. Axes of the volume after the third are channels, which share the points.

XLA's CPU backend pays for each index of a scatter, and little for the width of the row that it
moves. `spread` therefore keeps the eight corners of each cell side by side, in eight times the
memory. `spread_into` is slower, and needs no more memory than the volume.
"""

import itertools
import math
from collections.abc import Iterator

import jax.numpy as jnp
from jaxtyping import Array, Float, Inexact

Volume = Inexact[Array, "a b c *channel"]
Cells = Inexact[Array, "a+1 b+1 c+1 8 *channel"]
type Points = Float[Array, "*shape 3"]
Values = Inexact[Array, "..."]  # the axes of the points, then the channels

_CORNERS = list(itertools.product((0, 1), repeat=3))


def _from_cells(cells: Cells) -> Volume:
    """Each voxel sums the corners of the cells that touch it."""
    a, b, c = cells.shape[:3]
    parts = [
        cells[1 - i : a - i, 1 - j : b - j, 1 - k : c - k, corner]
        for corner, (i, j, k) in enumerate(_CORNERS)
    ]
    return sum(parts[1:], parts[0])


def _locate(cells: Cells, points: Points) -> tuple[Array, Array]:
    """Each point's cell, and the weights of its corners, shaped to broadcast over channels."""
    index, weights = jnp.zeros((), jnp.int32), jnp.ones((), points.dtype)
    for axis, size in enumerate(cells.shape[:3]):
        low = jnp.floor(points[..., axis])
        part, inside = (points[..., axis] - low)[..., None], (low >= -1) & (low < size - 1)
        upper = jnp.asarray([corner[axis] for corner in _CORNERS], bool)
        weights *= jnp.where(inside[..., None], jnp.where(upper, part, 1 - part), 0)
        index = index * size + jnp.where(inside, low + 1, 0).astype(jnp.int32)
    weights = weights.astype(jnp.finfo(cells.dtype).dtype)
    return index, weights.reshape(*weights.shape, *[1] * (cells.ndim - 4))


def _rows(cells: Cells) -> Array:
    return cells.reshape(math.prod(cells.shape[:3]), *cells.shape[3:])


def _corners(volume: Volume, points: Points) -> Iterator[tuple[Array, Array]]:
    """The flat index and the weight of each of the eight voxels around the points."""
    sides = []
    for axis, size in enumerate(volume.shape[:3]):
        low = jnp.floor(points[..., axis])
        part = (points[..., axis] - low).astype(jnp.finfo(volume.dtype).dtype)
        ends = [(at, (at >= 0) & (at < size), w) for at, w in ((low, 1 - part), (low + 1, part))]
        sides.append([(jnp.where(ok, at, 0).astype(jnp.int32), w * ok) for at, ok, w in ends])
    for (i, u), (j, v), (k, w) in itertools.product(*sides):
        index = (i * volume.shape[1] + j) * volume.shape[2] + k
        yield index, (u * v * w).reshape(*index.shape, *[1] * (volume.ndim - 3))


def sample(volume: Volume, points: Points) -> Values:
    """The volume's values at the points. It is differentiable in both."""
    rows = _rows(volume)
    parts = [rows.at[at].get(mode="promise_in_bounds") * w for at, w in _corners(volume, points)]
    return sum(parts[1:], parts[0])


def spread_into(volume: Volume, points: Points, values: Values) -> Volume:
    """Add `spread` values to a volume, in place if it is donated."""
    rows = _rows(volume)
    for index, weights in _corners(volume, points):
        rows = rows.at[index].add((values * weights).astype(rows.dtype), mode="promise_in_bounds")
    return rows.reshape(volume.shape)


def spread(values: Values, points: Points, shape: tuple[int, int, int]) -> Volume:
    """The adjoint of `sample`: each value is shared among its eight nearest voxels."""
    channels = values.shape[points.ndim - 1 :]
    cells = jnp.zeros((*(size + 1 for size in shape), 8, *channels), values.dtype)
    index, weights = _locate(cells, points)
    shares = (jnp.expand_dims(values, index.ndim) * weights).astype(cells.dtype)
    rows = _rows(cells).at[index].add(shares, mode="promise_in_bounds")
    return _from_cells(rows.reshape(cells.shape))
