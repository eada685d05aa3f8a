"""Polynomial interpolation on [-1, 1], and special functions made of polynomials."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float
from numpy.polynomial import Polynomial, chebyshev
from numpy.typing import NDArray


def lagrange_basis(nodes: NDArray, x: NDArray) -> NDArray:
    """Weights of the nodes' values in the interpolant at ``x``, along a new last axis."""
    degree = len(nodes) - 1
    return chebyshev.chebvander(x, degree) @ np.linalg.inv(chebyshev.chebvander(nodes, degree))


def traced_lagrange_basis(nodes: NDArray, x: Float[Array, "*shape"]) -> Float[Array, "*shape node"]:
    """`lagrange_basis` at traced points, by the barycentric formula."""
    weights = 1 / np.prod(nodes[:, None] - nodes + np.eye(len(nodes)), axis=1)
    gaps = x[..., None] - nodes
    terms: Any = weights / jnp.where(gaps == 0, 1e-30, gaps)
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


def horner(coefficients: Sequence[Any] | NDArray, x: Array) -> Array:
    """The polynomial with these coefficients, lowest power first."""
    return functools.reduce(lambda total, term: total * x + term, coefficients[::-1])


def evaluate_powers(coefficients: Float[Array, "*shape node"], x: Array) -> Array:
    """Evaluate polynomials at ``x``, which has one more axis than ``shape``.

    Two Horner chains, for even and odd powers, keep the processor's pipelines full.
    """
    terms, square = jnp.split(coefficients, coefficients.shape[-1], axis=-1), x * x
    return horner(terms[::2], square) + x * horner(terms[1::2], square)


def clamp(x: Array, low: ArrayLike | None, high: ArrayLike) -> Array:
    """`jnp.clip` by comparisons, which are faster on a CPU and keep the slope at the limits."""
    x = x if low is None else jnp.where(x < low, low, x)
    return jnp.where(x > high, high, x)


@jax.custom_jvp
def decay(x: Array) -> Array:
    """exp(-x) for x >= -2 from multiplications alone, which is faster than XLA's.

    The absolute error is below 1e-11. The relative error grows with x, to 3e-6 at 18.
    """
    y = clamp(x, None, 50.0) * (-1 / 64)
    result = horner([1 / math.factorial(k) for k in range(7)], y)
    for _ in range(6):
        result *= result
    return result


decay.defjvps(lambda tangent, result, _: -tangent * result)


def _scaled_erfc(t: NDArray) -> NDArray:
    return np.array([math.erfc(x) * math.exp(x * x) for x in 3 / t - 3])


# exp(x^2) erfc(x) is nearly a polynomial in t = 3 / (3 + x). Beyond x = 6 the Gaussian hides it.
_ERFC = chebyshev.Chebyshev.interpolate(_scaled_erfc, 10, [1 / 3, 1]).convert(kind=Polynomial).coef


@jax.custom_jvp
def erfc(x: Array) -> Array:
    """The complementary error function to 1e-9. XLA's is slower to run and to compile."""
    t = 3 / (3 + jnp.abs(x))
    tail = decay(x * x) * horner(_ERFC, t)
    return jnp.where(x < 0, 2 - tail, tail)


erfc.defjvps(lambda tangent, _, x: tangent * (-2 / math.sqrt(math.pi) * decay(x * x)))


# sin(2 pi t) / t, as a polynomial in t^2 for |t| <= 1/2.
_SINE = chebyshev.Chebyshev.interpolate(lambda s: math.tau * np.sinc(2 * np.sqrt(s)), 6, [0, 0.25])


def sine_of_turns(turns: Array) -> Array:
    """sin(2 pi turns). In single precision it is a polynomial, ten times as fast as XLA's sine."""
    if turns.dtype != jnp.float32:
        return jnp.sin(math.tau * turns)
    part = turns - jnp.rint(turns)
    return part * horner(_SINE.convert(kind=Polynomial).coef.tolist(), part * part)
