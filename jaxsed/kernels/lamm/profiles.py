"""The public Lamm functions, in laboratory units."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.precision import as_argument
from jaxsed.kernels.lamm.species import describe
from jaxsed.kernels.lamm.table import LammTable, batch_first, sample, tabulate

type Values = ArrayLike | Sequence[float]


def as_vector(name: str, values: Values) -> Array:
    array = as_argument(values)
    if array.ndim > 1 or array.size == 0:
        raise ValueError(
            f"{name} must be a number or a non-empty vector, not of shape {array.shape}"
        )
    return array if array.ndim else array[None]


def _fields(*values: Array) -> tuple[Array, Array]:
    return tabulate(describe(*values))[1:]


@jax.custom_jvp
def _solve(*values: Float[Array, " species"]) -> tuple[Array, Array]:
    return batch_first(_fields(*values))


@partial(_solve.defjvp, symbolic_zeros=True)
def _solve_jvp(values: tuple[Array, ...], tangents: tuple[Any, ...]) -> tuple[Any, Any]:
    """Each species depends on five numbers of its own, so five forward passes give its Jacobian.

    Reverse mode through the solver would run no faster, and take three times as long to compile.
    """
    moving = [k for k, tangent in enumerate(tangents) if not isinstance(tangent, SymbolicZero)]

    # Each pass has its own copy of the values, or JAX would store all that the passes share.
    copies = tuple(jnp.tile(value, (len(moving), 1)) for value in values)
    ones = tuple(row[:, None] + 0 * copies[0] for row in np.eye(len(values))[:, moving])
    fields, slopes = jax.lax.map(lambda own: jax.jvp(_fields, *own), (copies, ones))
    changes = [tangents[k][:, None, None] for k in moving]
    moved = tuple(sum(own[k] * change for k, change in enumerate(changes)) for own in slopes)
    return batch_first((tuple(own[0] for own in fields), moved))


@jax.jit
def _table(
    s: Array, d: Array, rpm: Array, meniscus: Array, bottom: Array, ramp: Array
) -> LammTable:
    valid = (d >= 0) & (ramp >= 0) & (meniscus > 0) & (bottom > meniscus)
    rate = jnp.where(valid, 1e-13 * s * (rpm * (jnp.pi / 30)) ** 2, jnp.nan)
    values = jnp.broadcast_arrays(rate, d, ramp, meniscus, bottom)
    return LammTable(describe(*values), *_solve(*values))


_sample = jax.jit(sample)


def lamm_table(
    s_svedberg: Values,
    d_cm2_s: Values,
    *,
    rpm: ArrayLike,
    meniscus_cm: ArrayLike,
    bottom_cm: ArrayLike,
    ramp_s: ArrayLike = 0.0,
) -> LammTable:
    """Solve once, for `sample_lamm` to read at any times and radii. See `lamm_profiles`."""
    s, d = as_vector("s_svedberg", s_svedberg), as_vector("d_cm2_s", d_cm2_s)
    if s.size != d.size and 1 not in (s.size, d.size):
        raise ValueError(f"s_svedberg has {s.size} entries and d_cm2_s has {d.size}")
    run = [as_argument(value) for value in (rpm, meniscus_cm, bottom_cm, ramp_s)]
    if any(value.ndim for value in run):
        raise ValueError("rpm, meniscus_cm, bottom_cm and ramp_s must be scalars; use jax.vmap")
    return _table(s, d, *run)


def sample_lamm(
    table: LammTable, *, times_s: Values, radii_cm: Values
) -> Float[Array, "species time radius"]:
    """Concentrations from a `lamm_table`."""
    return _sample(table, as_vector("times_s", times_s), as_vector("radii_cm", radii_cm))


def lamm_profiles(
    s_svedberg: Values,
    d_cm2_s: Values,
    *,
    rpm: ArrayLike,
    meniscus_cm: ArrayLike,
    bottom_cm: ArrayLike,
    times_s: Values,
    radii_cm: Values,
    ramp_s: ArrayLike = 0.0,
) -> Float[Array, "species time radius"]:
    """Concentration of ideal species in a sector-shaped column, for unit loading.

    The rotor accelerates linearly from rest for ``ramp_s`` seconds, and ``times_s`` count from
    rest, in any order. Negative s floats. Outside the column the value is constant, from at most
    1e-4 cm past the wall. A negative D or ramp, or a bottom not beyond the meniscus, gives NaN.
    """
    table = lamm_table(
        s_svedberg, d_cm2_s, rpm=rpm, meniscus_cm=meniscus_cm, bottom_cm=bottom_cm, ramp_s=ramp_s
    )
    return sample_lamm(table, times_s=times_s, radii_cm=radii_cm)
