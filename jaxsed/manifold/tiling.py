"""Cutting points into compact tiles of equal size, which the search treats as units."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import fine_bucket
from jaxsed._core.precision import as_float64
from jaxsed.solvers.neighbors import Tiles

TILE = 64
_CELL, _MOST_CELLS, _SAMPLE_PER_CELL, _LLOYD_STEPS = 512, 8192, 48, 4
_BLOCK, _SKETCH, _GUESSES, _NEARBY = 4096, 64, 192, 320


class Tiling(NamedTuple):
    members: NDArray  # [tile, slot]: rows of the points, or -1
    tiles: Tiles  # with empty tiles after these
    rounding: NDArray  # the usual error of squared distances to each point, from nearby

    @property
    def order(self) -> NDArray:
        """The rows, such that neighbours mostly come close together."""
        return self.members[self.members >= 0]


def _grouped(labels: NDArray) -> list[NDArray]:
    order = np.argsort(labels.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


def _assign(points: NDArray, centers: NDArray) -> NDArray:
    """Each point's nearest centre or, of many, the nearest of those around a first guess."""
    half = (centers * centers).sum(1) / 2
    if len(centers) <= 2 * _NEARBY:
        blocks = (points[at : at + _BLOCK // 8] for at in range(0, len(points), _BLOCK // 8))
        return np.concatenate([(block @ centers.T - half).argmax(1) for block in blocks])
    guesses, labels = centers[:: -(-len(centers) // _GUESSES)], np.empty(len(points), int)
    for guess, rows in zip(guesses, _grouped(_assign(points, guesses)), strict=False):
        if len(rows):
            near = np.argpartition(half - centers @ guess, _NEARBY)[:_NEARBY]
            labels[rows] = near[_assign(points[rows], centers[near])]
    return labels


def _halves(points: NDArray, rows: NDArray, size: int) -> Iterator[NDArray]:
    """Split across the widest direction, again and again, into even parts of at most ``size``."""
    parts = -(-len(rows) // size)
    if parts == 1:
        yield rows
        return
    sample = points[:: max(len(points) // 256, 1)]
    sample = sample - sample.mean(0)
    direction = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(2):
        direction = (sample @ (direction / (np.abs(direction).max() or 1))) @ sample
    cut = len(rows) * (parts // 2) // parts
    order = np.argpartition(points @ (direction / (np.abs(direction).max() or 1)), cut)
    for half in (order[:cut], order[cut:]):
        yield from _halves(points[half], rows[half], size)


def _cells(points: NDArray, random: np.random.Generator) -> list[NDArray]:
    """k-means cells. They are nearly flat, which a tree of cuts through noisy points is not."""
    from scipy.sparse import csr_array

    count = min(len(points) // _CELL, _MOST_CELLS)
    if count < 8:
        return [np.arange(len(points))]
    sample = points[random.choice(len(points), count * _SAMPLE_PER_CELL, replace=False)]
    parts = _halves(sample, np.arange(len(sample)), _SAMPLE_PER_CELL)
    centers = np.array([sample[rows].mean(0) for rows in parts])
    for _ in range(_LLOYD_STEPS):
        labels, every = _assign(sample, centers), np.arange(len(sample))
        owned = csr_array((np.ones(len(sample), np.float32), (labels, every)))
        sizes = owned.sum(axis=1)
        centers = (owned @ sample)[sizes > 0] / sizes[sizes > 0, None]
    return [rows for rows in _grouped(_assign(points, centers)) if len(rows)]


def _leading_axes(points: NDArray, random: np.random.Generator) -> NDArray:
    """Roughly the principal axes, along which wide points are cut as well and much sooner."""
    sample = points[random.choice(len(points), 16 * _SKETCH, replace=False)]
    axes = sample[:_SKETCH].T
    for _ in range(2):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return axes


def partition(points: NDArray, random: np.random.Generator) -> NDArray:
    """The `Tiling.members` of centred points."""
    if points.shape[1] > 2 * _SKETCH and len(points) > 16 * _SKETCH:
        points = points @ _leading_axes(points, random)
    parts = [part for rows in _cells(points, random) for part in _halves(points[rows], rows, TILE)]
    members = np.full((len(parts), TILE), -1, np.int32)
    for row, part in zip(members, parts, strict=True):
        row[: len(part)] = part
    return members


def _aligned(shape: tuple[int, ...], real: np.dtype) -> NDArray:
    """Zeros that JAX can use on a CPU without copying them."""
    space = np.zeros(math.prod(shape) + 16, real)
    return space[-space.ctypes.data % 64 // real.itemsize :][: math.prod(shape)].reshape(shape)


def tile(points: NDArray, members: NDArray) -> Tiling:
    """Gather centred points into the given tiles, in their own precision."""
    count, real = fine_bucket(len(members) + 1, 256), points.dtype
    centers = np.zeros((count, points.shape[1]))
    offsets = _aligned((count, members.shape[1], points.shape[1]), real)
    bias, rounding = np.full(offsets.shape[:2], np.inf, real), np.empty(len(points), np.float32)
    step = max(_BLOCK // points.shape[1], 1)
    for at in range(0, len(members), step):
        own = slice(at, min(at + step, len(members)))
        filled, block = members[own] >= 0, offsets[own]
        points.take(members[own], 0, block, "wrap")
        middle = (filled / filled.sum(1, keepdims=True)).astype(real)[:, None] @ block
        block -= middle
        block[~filled] = 0
        squares = np.vecdot(block, block)
        centers[own] = middle[:, 0]
        bias[own] = np.where(filled, squares + 2 * (block @ middle.mT)[..., 0], np.inf)
        sizes = np.sqrt(squares) * (np.sqrt(squares) + np.linalg.norm(middle, axis=2))
        rounding[members[own][filled]] = 2 * np.finfo(real).eps * sizes[filled]
    return Tiling(members, Tiles(as_float64(centers), *jax.device_put((offsets, bias))), rounding)
