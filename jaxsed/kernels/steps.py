"""Sedimentation without diffusion, the kernel of the apparent distribution ls-g*(s)."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.precision import as_float64


@jax.jit
def step_profiles(
    hats_svedberg: Float[ArrayLike, "species 3"],
    *,
    omega2t: Float[ArrayLike, " time"],
    meniscus_cm: ArrayLike,
    bottom_cm: ArrayLike,
    radii_cm: Float[ArrayLike, " radius"],
) -> Float[Array, "species time radius"]:
    """Concentration for unit loading of species whose s is spread over a triangle.

    Each row of ``hats_svedberg`` has the triangle's lower end, summit and upper end. Negative s
    floats. What reaches a wall is gone.
    """
    low, summit, high = as_float64(hats_svedberg).T[:, :, None, None]
    travel = 1e-13 * jnp.maximum(as_float64(omega2t), 1.0)[:, None]

    def slower_than_arrivals_from(wall: ArrayLike) -> Array:
        s = jnp.log(as_float64(radii_cm) / wall) / travel
        rise = (jnp.clip(s, low, summit) - low) ** 2 / jnp.where(summit > low, summit - low, 1)
        fall = (high - jnp.clip(s, summit, high)) ** 2 / jnp.where(high > summit, high - summit, 1)
        return (rise - fall) / (high - low)

    present = slower_than_arrivals_from(meniscus_cm) - slower_than_arrivals_from(bottom_cm)
    # Floating material that has long arrived would otherwise give 0 x infinity.
    return present * jnp.exp(jnp.minimum(-2 * travel * (low + summit + high) / 3, 50))
