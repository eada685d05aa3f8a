"""Neighbours by any pairwise distance, among the points within a radius."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, pad
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.manifold.tiling import TILE

_MOST_CANDIDATES = 2048  # in one call of the distance


def _squared(a: NDArray, b: NDArray) -> NDArray:
    a, b = a - a[0], b - a[0]
    return (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T


def _candidates(points: NDArray, members: NDArray, radius: float) -> Callable[[int], tuple]:
    """For a tile: the rows that any of its points may take, and which of them each may."""
    groups = [rows[rows >= 0] for rows in members]
    centers = np.array([points[rows].mean(0, dtype=float) for rows in groups])
    spans = [np.linalg.norm(points[g] - c, axis=1).max() for g, c in zip(groups, centers)]  # noqa: B905
    spans = np.array(spans)

    def around(index: int) -> tuple[NDArray, NDArray]:
        gaps = np.linalg.norm(centers - centers[index], axis=1) - spans - spans[index]
        rows, own = members[gaps <= radius], groups[index]
        rows = np.sort(rows[rows >= 0])
        allowed = own[:, None] != rows
        if np.isfinite(radius):
            allowed &= _squared(points[own].astype(float), points[rows]) <= radius**2
        return rows[wanted := allowed.any(0)], allowed[:, wanted]

    return around


def search(
    points: NDArray,
    members: NDArray,
    k: int,
    radius: float,
    distance: Callable[[Any, Any], Any],
    items: Any,
    progress: Progress,
) -> tuple[NDArray, NDArray]:
    """Squared distances and rows [point, k]. Items stay on the host, and may be mapped files."""
    if any(len(each) != len(points) for each in jax.tree.leaves(items)):
        raise InputError(f"Each of the items needs a row for each of the {len(points)} points.")

    def take(rows: NDArray) -> Any:
        return jax.tree.map(lambda each: np.asarray(each[rows]), items)

    @jax.jit
    def merge(best: tuple, own: Any, others: Any, rows: jax.Array, allowed: jax.Array) -> tuple:
        squared = jnp.where(allowed, distance(own, others), jnp.inf).astype(jnp.float32)
        scores, at = jax.lax.top_k(jnp.hstack([best[0], -squared]), k)
        rows = jnp.hstack([best[1], jnp.broadcast_to(rows, squared.shape)])
        return scores, jnp.take_along_axis(rows, at, 1), best[2] | jnp.isnan(squared).any()

    squared, found = np.empty((len(points), k), np.float32), np.empty((len(points), k), np.int32)
    around = _candidates(points, members, radius)
    for index, tile in enumerate(members):
        (rows, allowed), own = around(index), tile[tile >= 0]
        best = np.full((TILE, k), -np.inf, np.float32), np.full((TILE, k), -1, np.int32), np.False_
        asking = take(pad(own, TILE, repeat=True))
        for at in range(0, len(rows), _MOST_CANDIDATES):
            part = slice(at, at + _MOST_CANDIDATES)
            some = pad(rows[part], bucket(len(rows[part]), 2 * TILE), repeat=True)
            mask = pad(pad(allowed[:, part].T, len(some)).T, TILE)
            best = merge(best, asking, take(some), some, mask)
        if best[2]:
            raise InputError(f"The distance is NaN near point {own[0]}. Check it and its items.")
        squared[own], found[own] = -np.asarray(best[0])[: len(own)], np.asarray(best[1])[: len(own)]
        if index % 256 == 255:
            progress(f"Found the neighbours of {index / len(members):.0%} of the points")
    return squared, np.where(np.isfinite(squared), found, -1)
