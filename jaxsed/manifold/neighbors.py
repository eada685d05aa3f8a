"""The nearest neighbours of every point: exactly, or to a measured recall."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import whole_blocks
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.io import checkpoints
from jaxsed.manifold import probing, restricted
from jaxsed.manifold.points import Frame, as_source, framed
from jaxsed.manifold.probing import Found
from jaxsed.manifold.tiling import TILE, Tiling, partition, tile
from jaxsed.settings.manifold import Search
from jaxsed.solvers.neighbors import chunk_size

_SAMPLE = probing.WIDE
_PRECISION = 1e-3  # of the squared distance to the last neighbour, or float64 is used
_STRAY = 2.0  # a ratio of squared distances to the last neighbour
#: Pairs times (features + 64) up to which all pairs take under about 0.2 s.
_SMALL = 2e10


class Neighbors(NamedTuple):
    """Each query's neighbours, nearest first."""

    indices: NDArray  # [query, k]; -1 where the restrictions leave too few
    distances: NDArray  # squared; infinite where there is no neighbour
    recall: float = 1.0  # the share of true neighbours found, for a random sample of the queries
    order: NDArray | None = None  # of the points, such that neighbours mostly come together


class _Side(NamedTuple):
    points: NDArray
    tiling: Tiling


def _side(points: NDArray, random: np.random.Generator) -> _Side:
    return _Side(points, tile(points, partition(points, random)))


def _exhaustive(data: Tiling, queries: Tiling, k: int, progress: Progress = silent) -> Found:
    return probing.search(data, queries, k, probing.reachable_tiles(data, None), progress)


def _probes_for(ranks: NDArray, recall: float, chunk: int) -> int:
    """The fewest tiles at which the sample's recall exceeds the aim by three standard errors."""
    count = whole_blocks(int(np.quantile(ranks, recall)), chunk)
    while True:
        shares = (ranks <= count).mean(1)
        if shares.mean() - 3 * shares.std() / len(ranks) ** 0.5 >= recall:
            return count
        count += whole_blocks(count // 16 + 1, chunk)


def _repair(data: _Side, queries: _Side, found: Found, progress: Progress) -> None:
    """Search everything for points that lack neighbours, or list some from a much denser place.

    They may be strays of a small cluster, and would join it to a cluster that it does not touch.
    The likeliest go first, in growing batches, for as long as some turn out to be such strays.
    """
    (squared, rows), done, batch = found, np.zeros(len(found[0]), bool), _SAMPLE

    def redo(chosen: NDArray) -> None:
        own, done[chosen] = probing.scattered(queries.points[chosen]), True
        squared[chosen], rows[chosen] = _exhaustive(data.tiling, own, squared.shape[1])

    if len(short := np.flatnonzero(rows[:, -1] < 0)):
        redo(short)
    while data is queries:
        last = squared[:, -1].copy()
        dense = functools.reduce(
            np.minimum, (last[own] for own in rows.T[:: len(rows.T) // 16 + 1])
        )
        suspects = np.flatnonzero((last > _STRAY * dense) & ~done)
        if not len(chosen := suspects[np.argsort(dense[suspects] / last[suspects])[:batch]]):
            return
        redo(chosen)
        if not (last[chosen] > _STRAY * squared[chosen, -1]).any():
            return
        batch *= 2
        progress("Checking the neighbours of small clusters")


def _euclidean(
    data: _Side, queries: _Side, k: int, settings: Search, progress: Progress
) -> tuple[Found, float]:
    count, features = queries.points.shape
    if count <= _SAMPLE or count * len(data.points) * (features + 64) <= _SMALL:
        return _exhaustive(data.tiling, queries.tiling, k), 1.0
    sample = np.random.default_rng(settings.seed).choice(count, _SAMPLE, replace=False)
    truth = _exhaustive(data.tiling, probing.scattered(queries.points[sample]), k)
    ranks = probing.probe_ranks(data.tiling, queries.tiling, sample, truth[1])
    probes = _probes_for(
        ranks, settings.recall if settings.recall < 1 else 0.7, chunk_size(data.tiling.tiles)
    )
    if probes > len(data.tiling.members) / (1.2 if settings.recall < 1 else 8):
        return _exhaustive(data.tiling, queries.tiling, k, progress), 1.0

    plan = probing.nearest_tiles(data.tiling, max(probes, 2 * k // TILE))
    found = probing.search(data.tiling, queries.tiling, k, plan, progress)
    if settings.recall == 1:
        plan = probing.exact_tiles(data.tiling, queries.tiling, np.sqrt(found[0][:, -1]))
        return probing.search(data.tiling, queries.tiling, k, plan, progress), 1.0
    _repair(data, queries, found, progress)
    # A neighbour that ties with the true last one is as good.
    tied = found[0][sample] <= truth[0][:, -1:] * (1 + 1e-5)
    hits = tied | (found[1][sample, :, None] == truth[1][:, None]).any(2)
    return found, float(hits[:, int(data is queries) :].mean())


def _without_self(found: Found) -> Found:
    """A point comes first in its own list, unless a duplicate took its place."""
    squared, rows = found
    for row in np.flatnonzero(rows[:, 0] != np.arange(len(rows))):
        rows[row, rows[row] == row] = rows[row, 0]
    return squared[:, 1:], rows[:, 1:]


def find(
    points: NDArray, queries: NDArray | None, k: int, settings: Search, progress: Progress
) -> Neighbors:
    """The search itself, among points that are already `framed`."""
    inputs = points, queries, int(k), settings.recall, settings.seed
    search = functools.partial(_find, points, queries, k, settings, progress)
    return checkpoints.stage("neighbours", Neighbors, lambda: inputs, search)


def _find(
    points: NDArray, queries: NDArray | None, k: int, settings: Search, progress: Progress
) -> Neighbors:
    random = np.random.default_rng(settings.seed)
    data = _side(points, random)
    asking = data if queries is None else _side(queries, random)
    found, recall = _euclidean(data, asking, k + (queries is None), settings, progress)
    rounding = data.tiling.rounding[found[1][:, 0] if queries is not None else slice(None)]
    if points.dtype != float and (rounding > _PRECISION * found[0][:, -1]).any():
        del data, asking, found
        wide = None if queries is None else queries.astype(float)
        return _find(points.astype(float), wide, k, settings, progress)
    squared, rows = _without_self(found) if queries is None else found
    return Neighbors(rows, squared, recall, data.tiling.order)


def check_count(k: int, others: int, what: str = "points") -> None:
    if k > others:
        raise InputError(
            f"Each point has only {others} other {what}, so it cannot have {k} neighbours. "
            "Lower --neighbors (n_neighbors in Python), or give more points."
        )


@shrinking
def nearest_neighbors(
    points: Any,
    k: int,
    *,
    queries: Any = None,
    recall: float = Search.recall,
    radius: float | None = None,
    distance: Callable[[Any, Any], Any] | None = None,
    items: Any = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Neighbors:
    """The ``k`` nearest other points of each point or, if given, of each of the ``queries``.

    At least ``recall`` of the true neighbours are found; 1 makes the search exact. Only points
    within ``radius`` are candidates.

    ``distance(a, b)`` replaces the Euclidean distance, and is evaluated on every candidate. It is
    a JAX function of rows of ``items`` (an array or a tuple of arrays; by default the points):
    ``a`` for a compact tile of points, and ``b`` for their candidates. It returns their squared
    distances [a, b], of which infinity forbids a pair. Both are padded by repeating their last row.
    """
    settings, source = Search(neighbors=k, recall=recall, seed=seed), as_source(points)
    check_count(k := int(k), len(source) - (queries is None))
    if radius is not None and not radius > 0:
        raise InputError(f"The radius must be positive, not {radius}.")
    frame = Frame.around(source)
    inside = framed(source, frame)
    if distance is not None:
        if queries is not None:
            raise InputError("A distance of your own works among the points, not with queries.")
        members = partition(inside, np.random.default_rng(seed))
        reach = np.inf if radius is None else radius / frame.unit
        items = source[:] if items is None else items
        squared, rows = restricted.search(inside, members, k, reach, distance, items, progress)
        return Neighbors(rows, squared, 1.0, members[members >= 0])
    asking = None if queries is None else framed(as_source(queries), frame)
    found = find(inside, asking, k, settings, progress)
    squared = found.distances if frame.unit == 1 else found.distances.astype(float) * frame.unit**2
    if radius is not None:
        found.indices[squared > radius**2], squared[squared > radius**2] = -1, np.inf
    return found._replace(distances=squared)
