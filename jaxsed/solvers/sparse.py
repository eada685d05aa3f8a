"""A sparse matrix whose products are gathers of fixed width, so that they batch under vmap."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import PartitionSpec
from jaxtyping import Array, Float, Int

from jaxsed._core.sharding import COPIED, SPLIT, mesh, placed


class SparseRows(NamedTuple):
    """Each row's first entries, and pieces that hold the rest of the few long rows.

    Unused entries have zero weight and any valid column.
    """

    columns: Int[Array, "slab row width"]
    weights: Float[Array, "slab row width"]
    piece_rows: Int[Array, " piece"]
    piece_columns: Int[Array, "piece length"]
    piece_weights: Float[Array, "piece length"]


class ShardedRows(SparseRows):
    """The same, with its rows and its pieces shared out among the devices."""


_BY_ROW = PartitionSpec(None, *SPLIT)
_SHARES = (_BY_ROW, _BY_ROW, SPLIT, SPLIT, SPLIT)


def shard_rows(matrix: SparseRows) -> ShardedRows:
    """The numbers of rows and of pieces must be multiples of the number of devices."""
    return ShardedRows(*placed(tuple(matrix), _SHARES))


def _gathered(columns: Array, weights: Array, vectors: Array) -> Array:
    # Written out, the sum fuses into one pass. As a reduction it would store every term.
    terms = (
        vectors.at[columns[:, j]].get(mode="promise_in_bounds", wrap_negative_indices=False)
        * weights[:, j, None]
        for j in range(columns.shape[1])
    )
    return sum(terms, next(terms))


def _products(matrix: tuple[Array, ...], vectors: Array) -> tuple[Array, Array]:
    """Of these rows, and of these pieces."""
    columns, weights, _, piece_columns, piece_weights = matrix

    def add(total: Array, slab: tuple[Array, Array]) -> tuple[Array, None]:
        return total + _gathered(*slab, vectors), None

    start = jnp.zeros_like(vectors, shape=(columns.shape[1], vectors.shape[1]))
    total = lax.scan(add, start, (columns, weights))[0]
    return total, _gathered(piece_columns, piece_weights, vectors)


def multiply(matrix: SparseRows, vectors: Float[Array, "row vector"]) -> Float[Array, "row vector"]:
    """With `ShardedRows`, each device takes all the vectors and makes its own rows."""
    products = _products
    if isinstance(matrix, ShardedRows):
        specs = _SHARES, COPIED
        products = jax.shard_map(
            _products, mesh=mesh(), in_specs=specs, out_specs=SPLIT, check_vma=False
        )
    total, pieces = products(tuple(matrix), vectors)
    return total.at[matrix.piece_rows].add(pieces, mode="promise_in_bounds")
