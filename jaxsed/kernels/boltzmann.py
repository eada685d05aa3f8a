"""Sedimentation equilibrium of an ideal species in a sector-shaped column."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.precision import as_float64

GAS_CONSTANT = 8.31446261815324e7  # erg/(mol K)
#: Below this exponent a series stands in for x / (exp(x) - 1), whose derivatives cancel badly.
_SMALL = 0.05


def _bernoulli(x: Array) -> Array:
    """x / (exp(x) - 1), for x up to `_SMALL`."""
    small = x > -_SMALL
    near, far = jnp.where(small, x, 0.0), jnp.where(small, -1.0, x)
    series = 1 - near / 2 + near**2 * (1 / 12 - near**2 * (1 / 720 - near**2 / 30240))
    return jnp.where(small, series, far / jnp.expm1(far))


@jax.jit
def boltzmann_profile(
    buoyant_mass_da: ArrayLike,
    radii_cm: ArrayLike,
    *,
    meniscus_cm: ArrayLike,
    bottom_cm: ArrayLike,
    rpm: ArrayLike,
    kelvin: ArrayLike,
) -> Float[Array, "*broadcast"]:
    """Equilibrium concentration of one ideal species, for unit loading.

    The exponent is taken relative to the column's dense end, so heavy species do not overflow.
    A negative buoyant mass floats. Outside the column the exponential goes on. The arguments
    broadcast, and a bottom not beyond the meniscus gives NaN.
    """
    mass, radii, meniscus, bottom, rpm, kelvin = map(
        as_float64, (buoyant_mass_da, radii_cm, meniscus_cm, bottom_cm, rpm, kelvin)
    )
    steepness = mass * (rpm * (jnp.pi / 30)) ** 2 / (2 * GAS_CONSTANT * kelvin)
    rise = steepness * (bottom - meniscus) * (bottom + meniscus)
    sinks = rise > _SMALL
    dense_end = jnp.where(sinks, bottom, meniscus)
    peak = _bernoulli(jnp.where(sinks, -rise, rise))
    profile = peak * jnp.exp(steepness * (radii - dense_end) * (radii + dense_end))
    return jnp.where(bottom > meniscus, profile, jnp.nan)
