"""Penalties that pull a distribution toward a prior.

A prior is relative: only its shape matters. Where it is 0 the unknown is held at 0.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed.solvers.normal import NormalEquations


class Penalty(Protocol):
    """A convex function of x >= 0, as a pytree."""

    @property
    def prior(self) -> Float[Array, " n"]: ...
    def scaled(self, problem: NormalEquations, best: Array) -> Self:
        """This penalty in the units of the data, given their unregularised solution."""
        ...

    def value(self, x: Array) -> Array: ...
    def gradient(self, x: Array) -> Array: ...
    def hessian(self) -> Callable[[Array], Array]:
        """As a function of x, with whatever is constant worked out beforehand."""
        ...


def _divisor(prior: Array) -> Array:
    return jnp.where(prior > 0, prior, 1.0)


class Entropy(NamedTuple):
    """Maximum entropy: the sum of x log(x / m) - x + m.

    The default m is the prior, scaled to produce as strong a signal as the unregularised fit does.
    The solution is therefore proportional to the data, whatever their units.
    """

    prior: Float[Array, " n"]

    def scaled(self, problem: NormalEquations, best: Array) -> "Entropy":
        fitted, expected = (x @ problem.gram @ x for x in (best, self.prior))
        return Entropy(self.prior * jnp.sqrt((fitted + 1e-20 * problem.total) / expected))

    def value(self, x: Array) -> Array:
        return jnp.sum(x * (self.gradient(x) - 1) + self.prior)

    def gradient(self, x: Array) -> Array:
        return jnp.log(_divisor(x) / _divisor(self.prior))

    def hessian(self) -> Callable[[Array], Array]:
        return lambda x: jnp.diag(1 / x)


class Tikhonov(NamedTuple):
    """Tikhonov-Phillips: |roughness @ (x / prior)|^2."""

    prior: Float[Array, " n"]
    roughness: Float[Array, "row n"]

    def scaled(self, problem: NormalEquations, best: Array) -> "Tikhonov":
        return self

    @property
    def _inverse(self) -> Array:
        return (self.prior > 0) / _divisor(self.prior)

    def value(self, x: Array) -> Array:
        return jnp.sum((self.roughness @ (x * self._inverse)) ** 2)

    def gradient(self, x: Array) -> Array:
        return 2 * self._inverse * (self.roughness @ (x * self._inverse) @ self.roughness)

    def hessian(self) -> Callable[[Array], Array]:
        operator = self.roughness * self._inverse
        constant = 2 * operator.T @ operator
        return lambda _: constant


def curvature(grid: NDArray) -> NDArray:
    """Roughness whose squared norm is the integral of (f'')^2 over an uneven grid."""
    steps = np.diff(grid)[:, None]
    slopes = np.diff(np.eye(len(grid)), axis=0) / steps
    return np.diff(slopes, axis=0) / np.sqrt((steps[1:] + steps[:-1]) / 2)
