"""A linear least-squares problem, reduced to what every solver needs of it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.precision import as_float64


class NormalEquations(NamedTuple):
    """chi2(x) = |A x - y|^2 for any kernel A, in a size that does not depend on the data's."""

    gram: Float[Array, "n n"]  # A'A
    moment: Float[Array, " n"]  # A'y
    total: Float[Array, ""]  # y'y

    def chi2(self, x: Float[Array, " n"]) -> Float[Array, ""]:
        return jnp.maximum(self.total + x @ (self.gram @ x - 2 * self.moment), 0.0)


def normal_equations(kernel: ArrayLike, data: ArrayLike) -> NormalEquations:
    """From a kernel of shape (unknown, *data.shape): one model data set per unknown."""
    columns, y = as_float64(kernel), as_float64(data)
    if columns.shape[1:] != y.shape:
        raise ValueError(f"a kernel of shape {columns.shape} does not fit data of shape {y.shape}")
    columns, y = columns.reshape(len(columns), -1), y.ravel()
    return NormalEquations(columns @ columns.T, columns @ y, y @ y)
