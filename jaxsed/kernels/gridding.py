"""Trilinear sampling of a volume, and its adjoint, for real or complex values.

Points are in voxels, in the order of the volume's axes, counted from its first voxel. Beyond the
volume there are zeros. Axes of the volume after the third are channels, which share the points.

XLA's CPU backend pays for each index of a scatter, and little for the width of the row that it
moves. `spread` therefore keeps the eight corners of each cell side by side, in eight times the
memory, and a loop over blocks of points should call `from_cells` once, after it. `spread_into`
is slower, and needs no more memory than the volume.
"""

import itertools
import math
from collections.abc import Iterator

import jax.numpy as jnp
from jaxtyping import Array, Float, Inexact

Volume = Inexact[Array, "a b c *channel"]
Cells = Inexact[Array, "a+1 b+1 c+1 8 *channel"]
Points = Float[Array, "*shape 3"]
Values = Inexact[Array, "..."]  # the axes of the points, then the channels

_CORNERS = list(itertools.product((0, 1), repeat=3))


def to_cells(volume: Volume) -> Cells:
    """The corners of every cell that touches the volume."""
    a, b, c = (size + 1 for size in volume.shape[:3])
    padded = jnp.pad(volume, [(1, 1)] * 3 + [(0, 0)] * (volume.ndim - 3))
    return jnp.stack([padded[i : i + a, j : j + b, k : k + c] for i, j, k in _CORNERS], axis=3)


def empty_cells(shape: tuple[int, ...], dtype: jnp.dtype | type) -> Cells:
    """Zeros to `spread_cells` into, for a volume of this shape, channels included."""
    return jnp.zeros((*(size + 1 for size in shape[:3]), 8, *shape[3:]), dtype)


def from_cells(cells: Cells) -> Volume:
    """The adjoint of `to_cells`."""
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


def sample_cells(cells: Cells, points: Points) -> Values:
    """`sample`, of the volume that `to_cells` was given."""
    return sample(cells[1:, 1:, 1:, 0], points)


def spread_cells(cells: Cells, points: Points, values: Values) -> Cells:
    """Add values to the cells: the adjoint of `sample_cells`."""
    index, weights = _locate(cells, points)
    shares = (jnp.expand_dims(values, index.ndim) * weights).astype(cells.dtype)
    return _rows(cells).at[index].add(shares, mode="promise_in_bounds").reshape(cells.shape)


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
    cells = empty_cells((*shape, *values.shape[points.ndim - 1 :]), values.dtype)
    return from_cells(spread_cells(cells, points, values))
