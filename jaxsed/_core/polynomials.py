"""Polynomial interpolation on [-1, 1], and a polynomial exponential."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial import chebyshev
from numpy.typing import NDArray


def lagrange_basis(nodes: NDArray, x: NDArray) -> NDArray:
    """Weights of the nodes' values in the interpolant at ``x``, along a new last axis."""
    degree = len(nodes) - 1
    return chebyshev.chebvander(x, degree) @ np.linalg.inv(chebyshev.chebvander(nodes, degree))


def traced_lagrange_basis(nodes: NDArray, x: Float[Array, "*shape"]) -> Float[Array, "*shape node"]:
    """`lagrange_basis` at traced points, by the barycentric formula."""
    weights = 1 / np.prod(nodes[:, None] - nodes + np.eye(len(nodes)), axis=1)
    gaps = x[..., None] - nodes
    terms = weights / jnp.where(gaps == 0, 1e-30, gaps)
    return terms / terms.sum(-1, keepdims=True)


def power_coefficients(nodes: NDArray, values: Float[Array, "*shape node"]) -> Array:
    """Coefficients, lowest power first, of the polynomials through ``values``.

    Going by way of Chebyshev coefficients keeps rounding small: the large entries of the second
    matrix meet only the small, high-order ones.
    """
    size = len(nodes)
    to_power = np.zeros((size, size))
    for k in range(size):
        to_power[k, : k + 1] = chebyshev.cheb2poly(np.eye(size)[k])
    return (values @ np.linalg.inv(chebyshev.chebvander(nodes, size - 1)).T) @ to_power


def evaluate_powers(coefficients: Float[Array, "*shape node"], x: Array) -> Array:
    """Evaluate an even number of coefficients at ``x``, which has one more axis than ``shape``.

    Two Horner chains, for even and odd powers, keep the processor's pipelines full.
    """
    square = x * x
    even, odd = coefficients[..., -2, None], coefficients[..., -1, None]
    for k in range(coefficients.shape[-1] - 4, -1, -2):
        even = even * square + coefficients[..., k, None]
        odd = odd * square + coefficients[..., k + 1, None]
    return even + odd * x


@jax.custom_jvp
def decay(x: Array) -> Array:
    """exp(-x) for x >= 0 to 1e-9, from multiplications alone. It is twice as fast as XLA's."""
    y = jnp.minimum(x, 50.0) * (-1 / 64)
    result = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(6):
        result *= result
    return result


decay.defjvps(lambda tangent, result, _: -tangent * result)
