"""Nearest neighbours by matrix products, between tiles of points that lie close together."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsed._core.blocking import map_items, on_cpu

_TAGS = 8  # a key's last bits hold which tile of a chunk it came from
_NEVER = 0x7F800000  # the bits of infinity


class Tiles(NamedTuple):
    """Points as offsets from their tile's centre, which keeps short distances precise."""

    centers: Float[Array, "tile feature"]  # float64
    offsets: Float[Array, "tile slot feature"]
    #: ``|offset|^2 + 2 offset.center``, or infinity in an empty slot
    bias: Float[Array, "tile slot"]


class Nearest(NamedTuple):
    squared: Float[Array, "... k"]  # ascending
    slots: Int[Array, "... k"]  # counted through all tiles; -1 where there is none


def chunk_size(tiles: Tiles) -> int:
    """Tiles of candidates per product, which fit into a CPU's cache."""
    return _TAGS if tiles.centers.shape[1] <= 128 else _TAGS // 2


def _dot(a: Array, b: Array) -> Array:
    return jnp.matmul(a, b, precision="highest")


def _norms(points: Array) -> Array:
    return (points * points).sum(-1)


def squared_distances(a: Float[Array, "n d"], b: Float[Array, "m d"]) -> Float[Array, "n m"]:
    return jnp.maximum(_norms(a)[:, None] + _norms(b) - 2 * _dot(a, b.T), 0)


@jax.jit
def tile_distances(tiles: Tiles, centers: Float[Array, "group d"]) -> Float[Array, "group tile"]:
    """Squared distances to the tiles' centres, and infinity to empty tiles."""
    # A CPU repacks the right-hand factor at each call, so that is the small one.
    squared = squared_distances(tiles.centers, centers).astype(jnp.float32).T
    return jnp.where(jnp.isfinite(tiles.bias[:, 0]), squared, jnp.inf)


@jax.jit
def within_reach(
    tiles: Tiles, queries: Tiles, radii: Float[Array, "group query"]
) -> Bool[Array, "group tile"]:
    """False where no point of a tile can lie within any query's radius.

    The bound is their separation along the line between the centres, which noise hardly widens.
    """

    def advance(own: Tiles, others: Tiles) -> Array:
        """How far each point [own, slot, other] lies toward the others, times their distance."""
        home, away = (each.centers.astype(own.offsets.dtype) for each in (own, others))
        lengths = jnp.sqrt(_norms(own.offsets))[..., None]
        rounding = 1e-5 * lengths * (jnp.sqrt(_norms(home))[:, None, None] + jnp.sqrt(_norms(away)))
        return _dot(own.offsets, away.T) - _dot(own.offsets, home[..., None]) + rounding

    squared = tile_distances(tiles, queries.centers)
    reach = advance(queries, tiles) + 1.0001 * radii[..., None] * jnp.sqrt(squared)[:, None]
    return jnp.isfinite(squared) & (reach.max(1) + advance(tiles, queries).max(1).T >= squared)


@jax.jit
def close_tiles(
    points: Float[Array, "tile slot feature"], radii: Float[Array, "tile slot"]
) -> Bool[Array, "tile tile"]:
    """False where no pair of points lies within the radius of either. Empty slots have -1.

    It takes each pair once and sorts nothing, so it costs a fraction of searching them.
    """
    count, slots, features = points.shape
    size, chunk = (math.gcd(count, most) for most in ((4, 8) if on_cpu() else (32, 32)))
    least = _norms(points) * (1 - 2 * features * jnp.finfo(points.dtype).eps)
    norms, limits = jnp.where(radii < 0, jnp.inf, least), 1.0001 * radii**2

    def run(start: Array, length: int) -> list[Array]:
        parts = (lax.dynamic_slice_in_dim(part, start, length) for part in (points, norms, limits))
        return [part.reshape(length * slots, -1) for part in parts]

    def group(first: Array) -> Array:
        own, own_norms, own_limits = (part.T for part in run(first, size))
        own = -2 * own

        def screen(index: Array, close: Array) -> Array:
            others, norms, limits = run(index * chunk, chunk)
            within = _dot(others, own) + norms + own_norms <= jnp.maximum(limits, own_limits)
            return close.at[index].set(within.reshape(chunk, slots, -1).any(1))

        close = jnp.zeros((count // chunk, chunk, size * slots), bool)
        close = lax.fori_loop(first // chunk, count // chunk, screen, close)
        return close.reshape(count, size, slots).any(2).T

    close = lax.map(group, jnp.arange(0, count, size)).reshape(count, count)
    return close | close.T


def _insert(best: tuple[Array, Array], offered: Array, tiles: Array) -> tuple[Array, Array]:
    """Move keys [slot, query] into the sorted lists [k, query], for as long as any belongs."""
    slot = jnp.arange(len(offered), dtype=jnp.int32)[:, None]

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        keys, slots, offered, least = state
        at = jnp.where(offered == least, slot, len(offered)).min(0)
        found = tiles[least % _TAGS] * len(offered) + at
        earlier = jnp.concatenate([jnp.full_like(keys[:1], -1), keys[:-1]])
        moved = jnp.where(earlier <= least, found, jnp.concatenate([slots[:1], slots[:-1]]))
        offered = jnp.where(slot == at, _NEVER, offered)
        slots = jnp.where(keys <= least, slots, moved)
        return jnp.minimum(keys, jnp.maximum(earlier, least)), slots, offered, offered.min(0)

    state = (*best, offered, offered.min(0))
    keys, slots, *_ = lax.while_loop(lambda state: (state[3] < state[0][-1]).any(), step, state)
    return keys, slots


def _merge(best: tuple[Array, Array], keys: Array, tiles: Array) -> tuple[Array, Array]:
    """Offer the least key [tile, slot, query] of each slot, then the next, until none is taken.

    Unlike a heap this runs on all queries at once, and costs one pass for a distant chunk.
    """

    def step(state: tuple) -> tuple:
        best, offered = state
        return _insert(best, offered, tiles), jnp.where(keys > offered, keys, _NEVER).min(0)

    return lax.while_loop(lambda s: (s[1] < s[0][0][-1]).any(), step, (best, keys.min(0)))[0]


@partial(jax.jit, static_argnames="k")
def search_tiles(
    tiles: Tiles,
    queries: Float[Array, "group query feature"],
    probes: Int[Array, "group probe"],
    counts: Int[Array, " group"],
    *,
    k: int,
) -> Nearest:
    """For each group of queries, the nearest points in the first ``counts`` of its ``probes``.

    ``probes`` lists distinct tiles, best nearest first, and whole chunks of it are searched.
    """

    size = chunk_size(tiles)

    def group(own: tuple[Array, Array, Array]) -> Nearest:
        points, probes, count = own
        wide = points.astype(jnp.float64).T
        narrow, norms = -2 * points.astype(tiles.offsets.dtype).T, (wide * wide).sum(0)

        def chunk(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            chosen = probes.reshape(-1, size)[index]
            centers, offsets, bias = (part[chosen] for part in tiles)
            base = (_norms(centers)[:, None] + norms - 2 * _dot(centers, wide)).astype(bias.dtype)
            cross = _dot(offsets.reshape(-1, len(wide)), narrow).reshape(*bias.shape, -1)
            squared = jnp.maximum(cross + bias[..., None] + base[:, None], 0).astype(jnp.float32)
            # Floats that are not negative sort as their bits do.
            bits = lax.bitcast_convert_type(squared, jnp.int32) & (2**31 - _TAGS)
            return _merge(best, bits | jnp.arange(size, dtype=jnp.int32)[:, None, None], chosen)

        empty = [jnp.full((k, len(points)), value, jnp.int32) for value in (_NEVER, -1)]
        keys, slots = lax.fori_loop(0, -(-count // size), chunk, (empty[0], empty[1]))
        return Nearest(lax.bitcast_convert_type(keys & -_TAGS, jnp.float32).T, slots.T)

    return map_items(group, (queries, probes, counts))
