"""Dynamic light scattering by spheres that diffuse freely."""

import math
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsed.kernels.hydrodynamics import Solvent, stokes_radius_nm


def scattering_vector_per_nm(*, wavelength_nm: Any, degrees: Any, refractive_index: Any) -> Any:
    return 4 * math.pi * refractive_index / wavelength_nm * jnp.sin(degrees * math.pi / 360)


def decay_rate_per_s(radius_nm: Any, *, q_per_nm: Any, solvent: Solvent) -> Any:
    """D q^2. Rate times radius is constant, so this also turns a rate into a radius."""
    return 1e14 * q_per_nm**2 * stokes_radius_nm(1.0, solvent=solvent) / radius_nm


def field_correlations(
    rates_per_s: Float[Array, " size"], delays_s: Float[Array, " delay"]
) -> Float[Array, "size delay"]:
    """g1 of each size. Of a mixture, g2 - 1 is the square of their sum, weighted by intensity."""
    return jnp.exp(-rates_per_s[:, None] * delays_s)
