"""Which tiles each tile of queries searches, and running that search batch by batch."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, in_blocks, on_cpu, pad, whole_blocks
from jaxsed._core.progress import Progress
from jaxsed._core.sharding import device_count, placed, spread
from jaxsed._core.shrinking import shrunk
from jaxsed.manifold.tiling import TILE, Tiling, tile
from jaxsed.solvers import neighbors as solver
from jaxsed.solvers.neighbors import Tiles

WIDE = 256  # queries in a `scattered` tile
_MOST_SCREENED = 2**14  # tiles, whose pairs then take 256 MiB
#: Squared distances and rows [query, k], in the queries' own order. A missing row is -1.
type Found = tuple[NDArray, NDArray]
#: From a batch of query tiles and their members: the tiles to search, and how many of them count.
type Plan = Callable[[Tiles, NDArray], tuple[jax.Array | NDArray, NDArray]]

_top_k = jax.jit(lambda squared, width: jax.lax.top_k(-squared, width), static_argnums=1)
_select = jax.jit(lambda tiles, chosen: jax.tree.map(lambda part: part[chosen], tiles))
_points = jax.jit(lambda tiles: tiles.centers[:, None] + tiles.offsets)


def _batches(data: Tiling, queries: Tiling) -> Iterator[tuple[Tiles, NDArray]]:
    """The last batch is filled with tiles that have no members."""
    slots, features = data.tiles.bias.size, data.tiles.centers.shape[1]
    size = int(np.clip(min(2**30 // slots, 2**19 // features), 16, 1024))
    # Each batch reads all the centres, so a CPU takes more at once when they outgrow its cache.
    size = (16 if slots <= 2**19 else 48) if on_cpu() else size
    size = shrunk(size) * device_count() if queries.members.shape[1] == TILE else 1
    blocks = in_blocks(np.arange(len(queries.members), dtype=np.int32), size)
    for index, chosen in enumerate(blocks):
        members = pad(queries.members[index * size :][:size] + 1, size) - 1
        yield _select(queries.tiles, chosen), members


def search(data: Tiling, queries: Tiling, k: int, plan: Plan, progress: Progress) -> Found:
    count, rows = len(queries.order), np.append(data.members.ravel(), np.int32(-1))
    squared, found = np.empty((count, k), np.float32), np.empty((count, k), np.int32)
    done, tiles, search_tiles = 0, placed(data.tiles), spread(solver.search_tiles, 1, 2, 3)
    for batch, members in _batches(data, queries):
        probes, counts = plan(batch, members)
        counts = (counts * (members[:, 0] >= 0)).astype(np.int32)
        nearest = search_tiles(tiles, _points(batch), probes, counts, k=int(k))
        filled = members >= 0
        squared[members[filled]] = np.asarray(nearest.squared)[filled]
        found[members[filled]] = rows[np.asarray(nearest.slots)[filled]]
        before, done = done, done + int(filled.sum())
        if done // 100_000 > before // 100_000:
            progress(f"Found the neighbours of {done / count:.0%} of the points")
    return squared, found


def nearest_tiles(data: Tiling, count: int) -> Plan:
    """The ``count`` tiles whose centres are nearest."""
    width = min(bucket(count, 32), len(data.tiles.centers))

    def plan(batch: Tiles, members: NDArray) -> tuple[jax.Array, NDArray]:
        probes = _top_k(solver.tile_distances(data.tiles, batch.centers), width)[1]
        return probes, np.full(len(members), min(count, width))

    return plan


def _listed(data: Tiling, batch: Tiles, needed: Any) -> tuple[NDArray, NDArray]:
    squared = np.where(needed, solver.tile_distances(data.tiles, batch.centers), np.inf)
    return squared.argsort(1).astype(np.int32), np.isfinite(squared).sum(1)


def reachable_tiles(data: Tiling, radii: NDArray | None) -> Plan:
    """Every tile that may hold a point within a query's radius, or else all tiles."""

    def plan(batch: Tiles, members: NDArray) -> tuple[NDArray, NDArray]:
        if radii is None:
            return _listed(data, batch, True)
        own = np.where(members < 0, 0, radii[members])
        return _listed(data, batch, solver.within_reach(data.tiles, batch, own))

    return plan


def _owners(tiling: Tiling) -> NDArray:
    tiles = np.empty(len(tiling.order), np.int32)
    tiles[tiling.order] = np.nonzero(tiling.members >= 0)[0]
    return tiles


def exact_tiles(data: Tiling, queries: Tiling, radii: NDArray) -> Plan:
    """The `reachable_tiles` or, where noise makes those many, the ones that hold a neighbour."""
    bounded, count = reachable_tiles(data, radii), len(data.members)
    if queries is not data or count > _MOST_SCREENED:
        return bounded
    some = np.linspace(0, count - 1, 16).astype(np.int32)
    share = bounded(_select(data.tiles, some), data.members[some])[1].mean() / count
    if share < (0.4 if data.tiles.centers.shape[1] <= 128 else 0.7):
        return bounded
    slots = np.full(data.tiles.bias.shape, -1, data.tiles.bias.dtype)
    slots[:count] = np.where(data.members < 0, -1, radii[data.members])
    close = np.asarray(solver.close_tiles(_points(data.tiles).astype(slots.dtype), slots))
    owners = _owners(data)
    return lambda batch, members: _listed(data, batch, close[owners[members[:, 0]]])


def scattered(points: NDArray) -> Tiling:
    """Tiles of a few queries that need not lie together."""
    members = pad(np.arange(1, len(points) + 1, dtype=np.int32), whole_blocks(len(points), WIDE))
    return tile(points, members.reshape(-1, WIDE) - 1)


def probe_ranks(data: Tiling, queries: Tiling, sample: NDArray, found: NDArray) -> NDArray:
    """For some queries' true neighbours: the place of their tile among the `nearest_tiles`."""
    centers = np.asarray(queries.tiles.centers)[_owners(queries)[sample]]
    squared = np.asarray(solver.tile_distances(data.tiles, centers))
    own = np.take_along_axis(squared, _owners(data)[found], 1)
    pairs = zip(np.sort(squared), own, strict=True)
    return np.array([row.searchsorted(values, "right") for row, values in pairs])
