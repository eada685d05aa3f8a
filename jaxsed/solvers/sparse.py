"""A sparse matrix whose products are gathers of fixed width, so that they batch under vmap."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int


class SparseRows(NamedTuple):
    """Each row's first entries, and pieces that hold the rest of the few long rows.

    Unused entries have zero weight and any valid column.
    """

    columns: Int[Array, "slab row width"]
    weights: Float[Array, "slab row width"]
    piece_rows: Int[Array, " piece"]
    piece_columns: Int[Array, "piece length"]
    piece_weights: Float[Array, "piece length"]


def _gathered(columns: Array, weights: Array, vectors: Array) -> Array:
    # Written out, the sum fuses into one pass. As a reduction it would store every term.
    terms = (
        vectors.at[columns[:, j]].get(mode="promise_in_bounds", wrap_negative_indices=False)
        * weights[:, j, None]
        for j in range(columns.shape[1])
    )
    return sum(terms, next(terms))


def multiply(matrix: SparseRows, vectors: Float[Array, "row vector"]) -> Float[Array, "row vector"]:
    def add(total: Array, slab: tuple[Array, Array]) -> tuple[Array, None]:
        return total + _gathered(*slab, vectors), None

    total = lax.scan(add, jnp.zeros_like(vectors), (matrix.columns, matrix.weights))[0]
    pieces = _gathered(matrix.piece_columns, matrix.piece_weights, vectors)
    return total.at[matrix.piece_rows].add(pieces, mode="promise_in_bounds")
