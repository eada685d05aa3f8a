"""The guard of code that needs 64-bit floats."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array


def _require_float64() -> None:
    if not jax.config.read("jax_enable_x64"):
        raise RuntimeError(
            "jaxsed needs 64-bit floats, which were turned off after it was imported. "
            "Call jax.config.update('jax_enable_x64', True)."
        )


def as_float64(value: object) -> Array:
    """Convert to a float64 array, refusing to go on if JAX would truncate it."""
    _require_float64()
    return jnp.asarray(value, dtype=jnp.float64)


def as_argument(value: object) -> Any:
    """`as_float64` for a compiled function, whose call moves host values many times faster."""
    _require_float64()
    on_host = isinstance(value, float | int | np.ndarray | np.generic)
    return np.asarray(value, np.float64) if on_host else as_float64(value)
