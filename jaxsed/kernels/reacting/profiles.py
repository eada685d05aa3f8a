"""The public reacting Lamm function, in laboratory units."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.precision import as_float64
from jaxsed.kernels.lamm.profiles import Values, as_vector
from jaxsed.kernels.mass_action import associate, species_vectors
from jaxsed.kernels.reacting import mesh
from jaxsed.kernels.reacting.stepping import System, march


def _steepness(s: Any, d: Any, rpm: Any, meniscus: Any, bottom: Any) -> Any:
    speed = 1e-13 * abs(s) * (rpm * math.pi / 30) ** 2 * (meniscus + bottom) / 2
    return speed * (bottom - meniscus) / d


def reacting_cells(
    s_svedberg: Values, d_cm2_s: Values, *, rpm: float, meniscus_cm: float, bottom_cm: float
) -> int:
    """The ``cells`` that `reacting_profiles` needs for this run. Not for traced values.

    It is a multiple of 64, so that similar runs share a compiled program.
    """
    s, d = float(abs(as_float64(s_svedberg)).max()), float(as_float64(d_cm2_s).min())
    return 64 * math.ceil((120 + 10 * _steepness(s, d, rpm, meniscus_cm, bottom_cm) ** 0.5) / 64)


@partial(jax.jit, static_argnames="cells")
def _profiles(
    loading: Array, s: Array, d: Array, run: list[Array], times: Array, radii: Array, cells: int
) -> Array:
    kd, koff, rpm, meniscus, bottom, ramp = run
    valid = (d >= 0).all() & (loading >= 0).all() & (kd > 0) & (koff >= 0) & (ramp >= 0)
    valid &= (meniscus > 0) & (bottom > meniscus) & ((s >= 0).all() | (s <= 0).all())
    length = bottom - meniscus
    fastest = jax.lax.stop_gradient(jnp.abs(s).max())
    transit = _steepness(fastest, 1, rpm, meniscus, bottom)
    d = jnp.maximum(d, transit / (cells**2 / 18) + 1e-20)
    steepness = jnp.maximum(transit / d.min(), 0.01)
    shares = mesh.nodes(steepness, cells)
    squares = (meniscus + length * jnp.where(s.sum() < 0, 1 - shares[::-1], shares)) ** 2
    times = jnp.where(times < 0, 0, times)
    crossing = length**2 / (d.min() * steepness) + ramp
    clock = mesh.clock(steepness, crossing, times.max() + 1e-3, cells)

    system = System(squares, 1e-13 * s * (rpm * (jnp.pi / 30)) ** 2, d, ramp, 1 / kd, koff)
    history = march(system, associate(loading, 1 / kd), clock)
    inside = jnp.clip(radii, meniscus, bottom)
    found = mesh.at_positions(squares, mesh.at_times(clock, history, times), inside**2)
    return jnp.where(valid, found.swapaxes(0, 1), jnp.nan)


def reacting_profiles(
    s_svedberg: Values,
    d_cm2_s: Values,
    loading_um: Values,
    *,
    kd_um: ArrayLike,
    koff_per_s: ArrayLike = math.inf,
    rpm: ArrayLike,
    meniscus_cm: ArrayLike,
    bottom_cm: ArrayLike,
    times_s: Values,
    radii_cm: Values,
    ramp_s: ArrayLike = 0.0,
    cells: int = 640,
) -> Float[Array, "species time radius"]:
    """Micromolar concentrations of A, B and AB (two loadings), or of monomer and dimer (one).

    The sample starts uniform and at chemical equilibrium. An infinite ``koff_per_s`` keeps it at
    equilibrium everywhere. The rotor, times and radii are as in `lamm_profiles`.

    The default ``cells`` serve complexes of up to 1 MDa at 50,000 rpm; `reacting_cells` gives
    those that a run needs, and the cost grows with their square. A D too small for them, below
    18 v L / cells^2, is raised to that. Impossible input gives NaN, as do s values of both signs.
    """
    loading, s, d = species_vectors(loading_um, s_svedberg=s_svedberg, d_cm2_s=d_cm2_s)
    run = [as_float64(x) for x in (kd_um, koff_per_s, rpm, meniscus_cm, bottom_cm, ramp_s)]
    if any(value.ndim for value in run):
        raise ValueError("the constants of the reaction and the run must be scalars; use jax.vmap")
    if cells < 64:
        raise ValueError(f"cells must be at least 64, not {cells}")
    times, radii = as_vector("times_s", times_s), as_vector("radii_cm", radii_cm)
    return _profiles(loading, s, d, run, times, radii, cells)
