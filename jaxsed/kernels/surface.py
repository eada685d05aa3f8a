"""The share of each atom's surface that a solvent probe can touch.

Dots on each atom's sphere are tested against the caps that its neighbours cover. A dot counts in
part while it is near a cap's rim, which makes the share continuous in the coordinates.
"""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed._core.blocking import map_conformers

_BITS = 32
#: Atoms whose neighbours are listed at once, which bounds the memory.
_TILE = 2048
#: Neighbours taken in one pass over the dots.
_AT_ONCE = 8
#: The width of a cap's soft rim, as a share of the spacing of the dots.
_RIM = 0.3


def _directions(count: int) -> NDArray:
    """[3, dot]: a Fibonacci lattice."""
    k = np.arange(count) + 0.5
    z, turn = 1 - 2 * k / count, k * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), z]).astype(np.float32)


def _take(values: Array, index: Array) -> Array:
    return values.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _overlaps(own: Array, spheres: Array) -> Array:
    """[word, atom]: bit b of word w says whether the atom's sphere meets sphere 32 w + b."""
    grouped = spheres.reshape(4, -1, _BITS)
    words = jnp.zeros((grouped.shape[1], own.shape[1]), jnp.uint32)
    for bit in range(_BITS):
        other = grouped[:, :, bit, None]
        squared = sum((other[axis] - own[axis]) ** 2 for axis in range(3))
        meets = (squared < (other[3] + own[3]) ** 2) & (squared > 0)
        words |= jnp.where(meets, np.uint32(1 << bit), np.uint32(0))
    return words


def _cap(own: Sequence[Array] | Array, other: Sequence[Array] | Array) -> list[Array]:
    """The plane of a cap's rim, scaled so that `_margin` is about an angle."""
    apart = [other[axis] - own[axis] for axis in range(3)]
    squared = apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2
    height = (squared + own[3] ** 2 - other[3] ** 2) / (2 * own[3])
    scale = lax.rsqrt(jnp.maximum(squared - height**2, 1e-3))
    return [*(part * scale for part in apart), jnp.where(squared > 0, height * scale, 1)]


def _margin(cap: Sequence[Array], dots: NDArray) -> Array:
    """How far outside a cap each dot lies."""
    return cap[3] - cap[0] * dots[0] - cap[1] * dots[1] - cap[2] * dots[2]


def _search(spheres: Array, index: Array, dots: NDArray) -> tuple[Array, Array]:
    """[atom, dot]: the least margin over all neighbours of some atoms, and whose it is."""
    own, size = spheres[index].T, len(index)
    words = _overlaps(own, spheres.T)
    count, column = len(words), jnp.arange(size, dtype=jnp.int32)

    def filled(later: Array, entry: tuple[Array, Array]) -> tuple[Array, Array]:
        return jnp.where(entry[0] > 0, entry[1], later), later

    numbers = jnp.arange(count, dtype=jnp.int32)
    first, following = lax.scan(
        filled, jnp.full_like(column, count), (words, numbers), reverse=True
    )
    words = jnp.pad(words, ((0, 1), (0, 0))).ravel()
    following = jnp.pad(following, ((0, 1), (0, 0)), constant_values=count).ravel()

    def pop(cursor: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        """Each atom's next neighbour or, once it has no more, itself."""
        number, word = cursor
        lowest = word & -word
        bit = lax.population_count(lowest - 1).astype(jnp.int32)
        neighbour = jnp.where(word > 0, number * _BITS + bit, index)
        spent = word == lowest
        number = jnp.where(spent, _take(following, number * size + column), number)
        word = jnp.where(spent, _take(words, number * size + column), word ^ lowest)
        return (number, word), neighbour

    def cover(state: tuple) -> tuple:
        cursor, least, nearest = state
        cursor, neighbours = lax.scan(pop, cursor, length=_AT_ONCE)
        caps = _cap(own, [_take(part, neighbours) for part in spheres.T])
        for k in range(_AT_ONCE):
            margin = _margin([part[k, :, None] for part in caps], dots)
            nearest = jnp.where(margin < least, neighbours[k, :, None], nearest)
            least = jnp.where(margin < least, margin, least)
        return cursor, least, nearest

    shape = (size, dots.shape[1])
    cursor = (first, _take(words, first * size + column))
    start = (cursor, jnp.ones(shape, jnp.float32), jnp.broadcast_to(index[:, None], shape))
    return lax.while_loop(lambda state: state[0][1].any(), cover, start)[1:]


def _search_all(spheres: Array, dots: int) -> tuple[Array, Array]:
    count = len(spheres)
    tiles = -(-count // _TILE)
    size = -(-count // (tiles * _BITS)) * _BITS
    # An absent sphere has a radius of NaN, and so meets no other.
    padded = jnp.pad(spheres, ((0, tiles * size - count), (0, 0)), constant_values=np.nan)
    index = jnp.arange(tiles * size, dtype=jnp.int32).reshape(tiles, size)
    least, nearest = lax.map(lambda own: _search(padded, own, _directions(dots)), index)
    return least.reshape(-1, dots)[:count], nearest.reshape(-1, dots)[:count]


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def _least_margins(spheres: Array, dots: int) -> Array:
    return _search_all(spheres, dots)[0]


@_least_margins.defjvp
def _through_nearest(dots: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """Only the nearest cap moves a dot's margin, so the search needs no derivative."""
    least, nearest = _search_all(lax.stop_gradient(primals[0]), dots)

    def margins(spheres: Array) -> Array:
        parts = jnp.where(jnp.isnan(spheres), 1, spheres).T
        return _margin(_cap(parts[:, :, None], parts[:, nearest]), _directions(dots))

    value, change = jax.jvp(margins, primals, tangents)
    return least + (value - lax.stop_gradient(value)), change


@partial(jax.jit, static_argnames="dots")
def exposed_fraction(
    xyz: Float[ArrayLike, "*conformer atom 3"],
    radii: Float[ArrayLike, " atom"],
    *,
    probe: ArrayLike = 1.8,
    dots: int = 64,
) -> Float[Array, "*conformer atom"]:
    """The solvent-accessible share of each atom's sphere, in float32. Lengths are in angstroms.

    Times 4 pi (radius + probe)^2 it is the accessible area. An atom of radius 0 is padding: it
    covers nothing, and its share is 0.
    """
    radii = jnp.asarray(radii)
    reach = jnp.where(radii > 0, radii + probe, jnp.nan)
    rim = _RIM * (4 * np.pi / dots) ** 0.5

    def one(points: Array) -> Array:
        spheres = jnp.column_stack([points - points[0], reach]).astype(jnp.float32)
        shares = jnp.clip(0.5 + _least_margins(spheres, dots) / rim, 0, 1).mean(axis=1)
        return jnp.where(radii > 0, shares, 0)

    return map_conformers(one, jnp.asarray(xyz))
