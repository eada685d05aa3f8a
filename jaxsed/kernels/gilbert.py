"""Asymptotic boundaries of a fast reaction: no diffusion, a uniform field and a straight cell.

For A + B <=> AB, with A the slower component and concentrations in units of K_D, Gilbert and
Jenkins's equations are  x da = y db = z d(ab),  where x, y and z are the distances from the
velocity v to s_A, s_B and s_AB. They imply a/y + b/x = 1/z, and integrate to

    (a/y - b/x) sqrt(xy) + (X - Y) / sqrt(XY) artanh(sqrt(yX / xY)) = constant

with X = s_AB - s_A and Y = s_AB - s_B. The reaction boundary follows this curve down from the
plateau until one component runs out. What is left of the other is the undisturbed boundary.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.precision import as_float64
from jaxsed.kernels.lamm.profiles import Values
from jaxsed.kernels.mass_action import associate, species_vectors, stoichiometry

_TRACE = 1e-30  # of K_D; stands in for an absent component


class GilbertBoundaries(NamedTuple):
    """Each slice of the reaction boundary lies at its own weight-average s. They ascend."""

    undisturbed_s: Float[Array, ""]
    undisturbed_signal: Float[Array, ""]
    s: Float[Array, " slice"]
    signal: Float[Array, " slice"]

    @property
    def reaction_signal(self) -> Array:
        return self.signal.sum(axis=-1)

    @property
    def reaction_s(self) -> Array:
        """The weight-average s of the reaction boundary; that of a trace, if it is empty."""
        filled = self.reaction_signal > 1e-12 * self.undisturbed_signal
        moment = (self.s * self.signal).sum(axis=-1)
        return jnp.where(
            filled, moment / jnp.where(filled, self.reaction_signal, 1), self.s[..., -1]
        )


def _first_zero(falling: Callable[[Array], Array]) -> Array:
    """The root in [0, 1), with the derivative that the implicit function theorem gives."""

    def narrow(low: Array, width: Array) -> tuple[Array, None]:
        return low + width * (falling(low + width * jnp.arange(1, 16)) > 0).sum(), None

    root = jax.lax.scan(narrow, jnp.zeros(()), 16.0 ** -jnp.arange(1, 17))[0]
    root = jax.lax.stop_gradient(jnp.minimum(root, 1 - 1e-12))
    value, slope = jax.jvp(falling, (root,), (jnp.ones(()),))
    return root - (value - jax.lax.stop_gradient(value)) / jax.lax.stop_gradient(slope - 1e-100)


def _heterodimer_path(s: Array, plateau: Array, steps: Array) -> tuple[Array, Array, Array]:
    """v and the species at the slices' edges, and the undisturbed s. A must not outrun B."""
    gap, lead_a, lead_b = s[1] - s[0], s[2] - s[0], s[2] - s[1]
    a0, b0 = plateau[:2] + _TRACE
    linear = lead_b * (a0 + b0) - gap * (1 + a0)
    constant = a0 * gap * lead_b
    spread = jnp.sqrt(linear**2 + 4 * (1 + a0 + b0) * constant) + jnp.abs(linear)
    y0 = jnp.where(linear > 0, spread / (2 * (1 + a0 + b0)), 2 * constant / spread)
    x0 = y0 + gap
    z0 = 1 / (a0 / y0 + b0 / x0)

    def along(depth: Array) -> tuple[Array, Array, Array, Array]:
        """x, y, z, and a/y and b/x times sqrt(xy). Depth runs from the plateau, 0, to s_B, 1."""
        y, z = y0 * (1 - depth) ** 2, z0 + y0 * depth * (2 - depth)
        x = y + gap
        ratio, ratio0 = (jnp.sqrt(part * lead_a / lead_b) for part in (y / x, y0 / x0))
        turn = jnp.log((1 + ratio) / (1 + ratio0)) + jnp.log(x * z0 / (x0 * z)) / 2
        turn *= gap / jnp.sqrt(lead_a * lead_b)
        root0 = jnp.sqrt(x0 * y0)
        fall = jnp.sqrt(x * y) / z - root0 / z0
        weighted = [a0 / y0 * root0 + (fall - turn) / 2, b0 / x0 * root0 + (fall + turn) / 2]
        return x, y, z, jnp.stack(weighted)

    def scarcer(depth: Array) -> Array:
        a, b = along(depth)[3]
        return jnp.where(a < b, a, b)  # min's derivative tests for equality, which fusion can spoil

    end = _first_zero(scarcer)
    x, y, z, weighted = along(end * (1 - steps))
    a_remains = weighted[0, 0] > weighted[1, 0]
    left = jnp.stack([a_remains * y[0], ~a_remains * x[0]]) / z[0]
    free = (weighted * jnp.sqrt(jnp.stack([y / x, x / y]))).at[:, 0].set(left)
    free = free.at[:, -1].set(jnp.stack([a0, b0]))
    return s[1] + y, jnp.vstack([free, free[0] * free[1]]), jnp.where(a_remains, s[0], s[1])


def _dimer_path(s: Array, plateau: Array, steps: Array) -> tuple[Array, Array, Array]:
    """Gilbert's boundary, v = (s_A + 4 a s_A2) / (1 + 4 a), leaves nothing undisturbed."""
    monomer = plateau[0] * steps / (1 + 4 * plateau[0] * (1 - steps))
    v = (s[0] + 4 * monomer * s[1]) / (1 + 4 * monomer)
    return v, jnp.stack([monomer, monomer**2]), s[0]


@partial(jax.jit, static_argnames="slices")
def _boundaries(
    loading: Array, s: Array, kd: Array, increments: Array, slices: int
) -> GilbertBoundaries:
    valid = (s[-1] > s[:-1].max()) & (kd > 0) & (loading >= 0).all() & (increments >= 0).all()
    if len(loading) == 2:
        order = jnp.where(s[0] > s[1], jnp.array([1, 0, 2]), jnp.arange(3))
        s, loading, increments = s[order], loading[order[:2]], increments[order[:2]]
    path = _heterodimer_path if len(loading) == 2 else _dimer_path
    v, species, undisturbed_s = path(
        s, associate(loading / kd, 1.0), jnp.linspace(0, 1, slices + 1)
    )
    # Rounding must not make a slice negative where a component is all but absent.
    species = jnp.where(
        species < 0, 0, jnp.where(species > species[:, -1:], species[:, -1:], species)
    )
    signals = (kd * increments @ stoichiometry(len(loading)))[:, None] * species
    parts = jnp.diff(signals, axis=1)
    signal = parts.sum(axis=0)
    mean = s @ parts / jnp.where(signal > 0, signal, 1)
    inside = (signal > 0) & (mean >= v[:-1]) & (mean <= v[1:])
    mean = jnp.where(inside, mean, (v[:-1] + v[1:]) / 2)
    found = undisturbed_s, signals[:, 0].sum(), mean, jnp.where(signal < 0, 0, signal)
    return GilbertBoundaries(*(jnp.where(valid, value, jnp.nan) for value in found))


def gilbert_boundaries(
    s_svedberg: Values,
    loading_um: Values,
    *,
    kd_um: ArrayLike,
    signal_per_um: Values = 1.0,
    slices: int = 200,
) -> GilbertBoundaries:
    """The boundaries of A + B <=> AB (three s values, two loadings) or 2 A <=> A2 (two and one).

    ``signal_per_um`` has an entry per component, and the complex's is their sum. The total signal
    and the weight-average s of each boundary are exact for any number of slices. The complex must
    be the fastest species; otherwise, as for a negative input, the result is NaN. Signals are
    exact to rounding, so below 1e-10 K_D the derivative of an s by that loading is noise.
    """
    loading, s = species_vectors(loading_um, s_svedberg=s_svedberg)
    increments = jnp.broadcast_to(as_float64(signal_per_um), loading.shape)
    return _boundaries(loading, s, as_float64(kd_um), increments, slices)
