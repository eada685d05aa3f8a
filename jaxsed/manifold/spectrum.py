"""The slowest modes of a random walk on a connected graph."""

from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from jaxsed._core.blocking import bucket, fine_bucket, pad, whole_blocks
from jaxsed._core.sharding import device_count
from jaxsed.io import checkpoints
from jaxsed.solvers.eigen import Coarse, eigenpairs
from jaxsed.solvers.sparse import SparseRows, shard_rows

_DENSE = 1000  # nodes up to which LAPACK is quicker than compiling
_SLAB, _PIECE, _MOST_PATCHES = 48, 16, 2048
_RUN = 2**16  # entries that stay in a cache


class Modes(NamedTuple):
    """Descending, starting with the constant mode."""

    values: NDArray
    vectors: NDArray  # [node, mode], of unit variance under the walk's stationary measure
    residuals: NDArray
    converged: bool


def _entries(matrix: csr_array, first: NDArray, end: NDArray, width: int) -> list[NDArray]:
    """Columns and weights of runs of entries, filled up with zero weights."""
    columns, weights = (np.empty((len(first), width), t) for t in (np.int32, matrix.data.dtype))
    for at in range(0, len(first), 4096):
        own = slice(at, at + 4096)
        places, last = first[own, None] + np.arange(width, dtype=first.dtype), end[own, None] - 1
        inside = np.minimum(places, last)
        columns[own], weights[own] = matrix.indices[inside], matrix.data[inside] * (places <= last)
    return [columns, weights]


def sparse_rows(matrix: csr_array, rows: int | None = None) -> SparseRows:
    """A SciPy matrix in the form that the solvers take, lengthened to ``rows`` with zeros.

    With several devices it is shared out among them, if its rows divide evenly.
    """
    devices = 1 if (rows or len(matrix.indptr) - 1) % device_count() else device_count()
    moved: Any = jnp.asarray if devices == 1 else np.asarray
    lengths = np.diff(matrix.indptr)
    usual = max(int(np.quantile(lengths, 0.7)), 1)
    slabs = -(-usual // _SLAB)
    width = whole_blocks(-(-usual // slabs), 8)
    first, end = (pad(each, rows or len(each)) for each in (matrix.indptr[:-1], matrix.indptr[1:]))
    main = [
        moved(each.reshape(-1, slabs, width).swapaxes(0, 1))
        for each in _entries(matrix, first, end, slabs * width)
    ]
    counts = np.maximum(-(-(lengths - slabs * width) // _PIECE), 0)
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), counts)
    ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    size = bucket(len(owners), max(len(first) // 4, 1))
    size = whole_blocks(size if size < 2**18 else fine_bucket(len(owners) + 1, 1024), devices)
    spans = pad(first[owners] + slabs * width + _PIECE * ranks, size), pad(end[owners], size)
    rest = [pad(owners, size), *_entries(matrix, *spans, _PIECE)]
    made = SparseRows(*main, *map(moved, rest))
    return made if devices == 1 else shard_rows(made)


def _coarse(matrix: csr_array, root: NDArray, rows: int, block: int) -> Coarse:
    """Patches grow along strong edges, from nodes at even steps through the graph's order."""
    count = min(max(min(int(2 * rows**0.5), _MOST_PATCHES), 4 * block), len(root))
    seeds = np.linspace(0, len(root) - 1, count).astype(int)
    lengths = csr_array((1 / np.maximum(matrix.data, 1e-30), matrix.indices, matrix.indptr))
    nearest = csgraph.dijkstra(lengths, indices=seeds, min_only=True, return_predecessors=True)[2]
    del lengths
    patches = np.searchsorted(seeds, nearest).astype(np.int32)
    profile = root / np.sqrt(np.bincount(patches, root**2))[patches]
    spread = csr_array((profile, patches, np.arange(len(root) + 1, dtype=np.int32)))
    values, vectors = np.linalg.eigh(np.eye(count) - (spread.T @ (matrix @ spread)).toarray())
    return Coarse(*map(jnp.asarray, (pad(patches, rows), pad(profile, rows), values, vectors)))


def _sparse(weights: csr_array, root: NDArray, count: int, seed: int) -> Modes:
    """In float32, and on from there in float64 if the spectrum is too crowded for that."""
    rows = whole_blocks(fine_bucket(len(root), 2**14), device_count())
    block = whole_blocks(count + max(count // 4, 4), 8)
    matrix = scaled(weights, (1 / root).astype(np.float32))
    coarse, fixed = _coarse(matrix, root, rows, block), sparse_rows(matrix, rows)
    del matrix

    def refined(fixed: SparseRows, vectors: NDArray, limit: int) -> Modes:
        profile, modes = (each.astype(vectors.dtype) for each in (coarse.profile, coarse.vectors))
        own = coarse._replace(profile=profile, vectors=modes)
        found = eigenpairs(fixed, vectors, count=count, coarse=own, max_iterations=limit)
        values, vectors, residuals = map(np.asarray, found[:3])
        return Modes(values, vectors, residuals, bool(found.converged))

    start = np.asarray(coarse.vectors[:, :block], np.float32)[np.asarray(coarse.patches)]
    start *= np.asarray(coarse.profile, np.float32)[:, None]
    noise = np.random.default_rng(seed).random((len(root), block), np.float32)
    start[: len(root)] += (noise - 0.5) / rows**0.5
    del noise
    if (modes := refined(fixed, start, 40)).converged:
        return modes
    del fixed, start
    return refined(sparse_rows(scaled(weights, 1 / root), rows), modes.vectors.astype(float), 200)


def _dense(matrix: csr_array, count: int) -> Modes:
    size = len(matrix.indptr) - 1
    values, vectors = scipy.linalg.eigh(matrix.toarray(), subset_by_index=(size - count, size - 1))
    residuals = np.linalg.norm(matrix @ vectors - vectors * values, axis=0)
    return Modes(values[::-1], vectors[:, ::-1], residuals[::-1], True)


def scaled(matrix: csr_array, factors: NDArray) -> csr_array:
    """Rows and columns times ``factors``."""
    data = np.repeat(factors, np.diff(matrix.indptr))
    for at in range(0, len(data), _RUN):
        own = slice(at, at + _RUN)
        data[own] *= factors.take(matrix.indices[own])
        data[own] *= matrix.data[own]
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def walk_modes(weights: csr_array, count: int, *, seed: int = 0) -> Modes:
    """The first ``count`` modes for symmetric weights; fastest if neighbours come together."""
    root = np.sqrt(weights @ np.ones(len(weights.indptr) - 1))
    if (size := len(root)) <= max(_DENSE, 8 * count):
        modes = _dense(scaled(weights, 1 / root), count)
    else:
        inputs = weights.data, weights.indices, weights.indptr, count, seed
        solve = partial(_sparse, weights, root, count, seed)
        modes = checkpoints.stage("eigenvectors", Modes, lambda: inputs, solve)
    vectors = modes.vectors[:size, :count] * (np.linalg.norm(root) / root)[:, None]
    return Modes(modes.values[:count], vectors, modes.residuals[:count], modes.converged)
