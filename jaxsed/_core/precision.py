"""The guard of code that needs 64-bit floats."""

import jax
import jax.numpy as jnp
from jaxtyping import Array


def as_float64(value: object) -> Array:
    """Convert to a float64 array, refusing to go on if JAX would truncate it."""
    if not jax.config.read("jax_enable_x64"):
        raise RuntimeError(
            "jaxsed needs 64-bit floats, which were turned off after it was imported. "
            "Call jax.config.update('jax_enable_x64', True)."
        )
    return jnp.asarray(value, dtype=jnp.float64)
