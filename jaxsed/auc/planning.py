"""The errors that an experiment will leave, and the search for the one that leaves the least.

The error of a fit that is linear near the truth follows from the derivatives of the model alone.
It is a smooth function of speed, column and time, so its own gradient leads to the best run.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed._core.progress import Progress
from jaxsed.settings.design import Design
from jaxsed.solvers.nonnegative import positive_solver

#: The width of the prior of a parameter that is taken as known.
KNOWN = 1e-9
STEEPEST_FRINGES_PER_CM = 75.0
_STEPS, _FIRST_STRIDE = 24, 0.15  # a stride is a change in the logarithm
#: Differences through the Lamm kernel run and compile sooner than its derivatives.
_NUDGE = 1e-3


class Forecast(NamedTuple):
    #: of each quantity in `quantities`, as a share of its value
    errors: Float[Array, " quantity"]
    column_cm: Float[Array, ""]
    hours: Float[Array, ""]
    radii_cm: Float[Array, " radius"]
    signals: Float[Array, "scan radius"]


def usable(values: Array, limit: Array | float) -> Array:
    """A soft version of ``values < limit``, which the fits apply sharply."""
    return jax.nn.sigmoid(30 * (1 - values / limit))


def information(
    slopes: Float[Array, "parameter scan radius"],
    weights: Float[Array, "scan radius"],
    offsets: Float[Array, "3"],
) -> Float[Array, "parameter parameter"]:
    """Fisher's information, less what offsets per radius, per scan and overall take of it.

    ``offsets`` is 1 for each of these three that is fitted.
    """
    per_radius, per_scan, constant = offsets
    shares = per_radius * weights / (weights.sum(axis=0) + 1e-12 * weights.max())
    slopes -= jnp.sum(shares * slopes, axis=1, keepdims=True)
    weighted = slopes * weights
    sums, ridge = weighted.sum(axis=2), 1e-9 * weights.sum() / len(weights)
    overlaps = jnp.diag(weights.sum(axis=1) + ridge) - shares @ weights.T
    by_scan = sums @ jax.vmap(positive_solver(overlaps))(sums).T
    overall = jnp.outer(sums.sum(axis=1), sums.sum(axis=1)) / overlaps.sum()
    taken = jnp.where(per_scan > 0, by_scan, constant * overall)
    return jnp.einsum("ptr,qtr->pq", weighted, slopes) - taken


def relative_errors(
    known: Float[Array, "parameter parameter"],
    widths: Float[Array, " parameter"],
    gradients: Float[Array, "quantity parameter"],
) -> Float[Array, " quantity"]:
    """``widths`` are how far off each parameter could be if the data said nothing of it."""
    solve = positive_solver(known + jnp.diag(widths**-2 + 1e-12 * jnp.diag(known)))
    return jnp.sqrt(jnp.sum(gradients * jax.vmap(solve)(gradients), axis=1) + 1e-300)


class Quantities(NamedTuple):
    """Everything whose error is forecast."""

    names: list[tuple[str, int | None]]
    values: NDArray
    #: of their logarithms, in each species' log signal, log size and so on, and then the walls
    gradients: NDArray


def quantities(
    signals: NDArray, sizes: dict[str, tuple[NDArray, Sequence[float]]], walls: int
) -> Quantities:
    """``sizes`` gives values per species, and their powers of each parameter after the signal.

    The first of them has a weight average too.
    """
    count, shares = len(signals), signals / signals.sum()
    first, powers = next(iter(sizes.values()))
    own, mean = np.eye(count), shares @ first
    rows = {"signal": (signals, np.kron([1, *0 * np.array(powers)], own))}
    rows["fraction"] = shares, np.kron([1, *0 * np.array(powers)], own - shares)
    rows |= {name: (values, np.kron([0, *to], own)) for name, (values, to) in sizes.items()}
    part = shares * first / mean
    average = np.append(part - shares, np.kron(powers, part))
    return Quantities(
        [*((name, k) for name in rows for k in range(count)), ("average", None)],
        np.concatenate([*(values for values, _ in rows.values()), [mean]]),
        np.pad(
            np.vstack([*(slopes for _, slopes in rows.values()), average]), [(0, 0), (0, walls)]
        ),
    )


def target_index(settings: Design, found: Quantities) -> int:
    species = None if settings.target == "average" else settings.target_species
    return found.names.index((str(settings.target), species))


def minimise(
    forecast: Callable[[NDArray], Forecast],
    target: int,
    starts: Sequence[NDArray],
    allowed: Callable[[NDArray], NDArray],
    progress: Progress,
) -> NDArray:
    """Descend from the best start. ``allowed`` moves any values to the nearest within limits."""
    import optax

    tried: dict[tuple[float, ...], float] = {}

    def log_error(logs: NDArray) -> float:
        return float(np.nan_to_num(np.log(forecast(np.exp(logs)).errors[target] + 1e-300), nan=700))

    def attempt(logs: NDArray) -> tuple[NDArray, float]:
        logs = np.log(allowed(np.exp(logs)))
        if (key := tuple(logs)) not in tried:
            tried[key] = log_error(logs)
        return logs, tried[key]

    def best() -> NDArray:
        return np.array(min(tried, key=tried.__getitem__))

    for start in starts:
        attempt(np.log(start))
    optimizer = optax.adam(optax.cosine_decay_schedule(_FIRST_STRIDE, _STEPS), b1=0.6, b2=0.9)
    logs, update = best(), jax.jit(optimizer.update)
    state = jax.jit(optimizer.init)(logs)
    for step in range(_STEPS):
        logs, value = attempt(logs)
        slope = np.array([log_error(x) - value for x in logs + _NUDGE * np.eye(len(logs))]) / _NUDGE
        change, state = update(slope, state)
        logs = logs + np.asarray(change)
        if step % 6 == 0:
            progress(f"Step {step}: the relative error is {np.exp(min(tried.values())):.3g}")
    return np.exp(best())
