"""RMSD after the best superposition, without forming the rotation.

The best overlap is the largest root of a quartic (Theobald, Acta Cryst. A61:478, 2005).
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsed._core.precision import as_float64

_NEWTON_STEPS = 40  # a double root, as of two straight molecules, gains one bit a step


def _centred(xyz: Float[Array, "*batch atom 3"]) -> Float[Array, "*batch atom 3"]:
    xyz = as_float64(xyz)
    return xyz - xyz.mean(-2, keepdims=True)


def _root(square: Any) -> Array:
    """With a derivative of 0 at 0."""
    return jnp.where(square <= 0, 0, jnp.sqrt(jnp.where(square <= 0, 1, square)))


def _rmsd(products: Array, squares: Array, atoms: int) -> Array:
    """From the cross-covariances [3, 3, ...] and the mean of both sums of squares."""
    size = _root(sum(products[i, j] ** 2 for i in range(3) for j in range(3)))
    h = products / jnp.where(size > 0, size, 1)
    minors = [
        [h[i - 2, j - 2] * h[i - 1, j - 1] - h[i - 2, j - 1] * h[i - 1, j - 2] for j in range(3)]
        for i in range(3)
    ]
    norm = sum(h[i, j] ** 2 for i in range(3) for j in range(3))
    determinant = sum(h[0, j] * minors[0][j] for j in range(3))
    terms: Any = (norm, determinant, sum(minor**2 for row in minors for minor in row))

    def newton(root: Array, norm: Array, determinant: Array, cofactors: Array) -> Array:
        gap = root**2 - norm
        value, slope = (
            gap**2 - 8 * determinant * root - 4 * cofactors,
            4 * root * gap - 8 * determinant,
        )
        steep = slope > 1e-7
        return root - jnp.where(steep, value, 0) / jnp.where(steep, slope, 1)

    # The overlap is a sum of three singular values, so it is at most sqrt(3) times their norm.
    fixed = jax.lax.stop_gradient(terms)
    root = jax.lax.fori_loop(
        0, _NEWTON_STEPS, lambda _, x: newton(x, *fixed), jnp.full_like(size, 1.75), unroll=4
    )
    # One more step from the converged root carries its exact derivative.
    return _root(2 * (squares - size * newton(root, *terms)) / atoms)


@jax.jit
def superposed_rmsd(
    first: Float[Array, "*batch atom 3"], second: Float[Array, "*batch atom 3"]
) -> Float[Array, "*batch"]:
    """Between corresponding conformers, whose batch axes broadcast. Mirror images differ."""
    first, second = jnp.broadcast_arrays(_centred(first), _centred(second))
    products = jnp.einsum("...ai,...aj->ij...", first, second, precision="highest")
    return _rmsd(products, (first**2 + second**2).sum((-2, -1)) / 2, first.shape[-2])


@jax.jit
def rmsd_matrix(
    first: Float[Array, "row atom 3"], second: Float[Array, "column atom 3"]
) -> Float[Array, "row column"]:
    """Between every conformer of one set and every conformer of another."""
    first, second = _centred(first), _centred(second)
    products = jnp.einsum("mai,naj->ijmn", first, second, precision="highest")
    squares = ((first**2).sum((1, 2))[:, None] + (second**2).sum((1, 2))[None]) / 2
    return _rmsd(products, squares, first.shape[1])
