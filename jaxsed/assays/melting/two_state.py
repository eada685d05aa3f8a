"""A two-state curve with sloping baselines, fitted around the major transition of every well."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.blocking import block_size, in_blocks, pad
from jaxsed.assays import series
from jaxsed.assays.melting.smoothing import Readings
from jaxsed.assays.melting.transitions import Transition
from jaxsed.kernels.melting import melt_curve
from jaxsed.solvers.marquardt import levenberg_marquardt

#: Longer stretches are averaged down to this many points.
POINTS = 96
#: In Tw: how far the fit reaches from the steepest point, and how far Tm may lie from there.
_REACH, _FARTHEST = 6.0, 3.0
_WIDEST = math.log(4)
_UNKNOWNS = 6


class TwoState(NamedTuple):
    tm: float
    tm_error: float
    tw: float
    celsius: NDArray
    signal: NDArray


@jax.jit
@jax.vmap
def fit_scaled(x: Array, y: Array, used: Array) -> tuple[Array, Array, Array, Array]:
    """For x in Tw from the steepest point, and y that rises from about 0 to 1."""

    def residuals(p: Array) -> Array:
        return used * (melt_curve(x, tm=p[0], tw=jnp.exp(p[1]), folded=p[2:4], unfolded=p[4:]) - y)

    high = jnp.array([_FARTHEST, _WIDEST, *[jnp.inf] * 4])
    found = levenberg_marquardt(residuals, jnp.zeros(_UNKNOWNS).at[4].set(1), -high, high)
    sound = found.converged & (jnp.abs(found.x) < high).all() & (found.x[4] > found.x[2])
    return found.x, found.residuals, found.covariance[0, 0], sound


def _stretch(well: Readings, found: Transition) -> tuple[NDArray, NDArray]:
    x, y = well.celsius, well.signal
    reach = max(_REACH * found.tw, 5 * np.ptp(x) / len(x))
    inside = (np.abs(x - found.tm) <= reach) & (x >= found.span[0]) & (x <= found.span[1])
    x, y = x[inside], y[inside]
    if len(x) > POINTS:
        x, y = series.bin_means(np.arange(len(x)) // -(-len(x) // POINTS), x, y)
    return x, y


def fit_two_state(wells: list[tuple[Readings, Transition]]) -> list[TwoState | None]:
    """None where a single step does not describe the transition."""
    stretches, scaled, units = [_stretch(*well) for well in wells], [], []
    for (x, y), (_, found) in zip(stretches, wells, strict=True):
        low, high = (y.min(), y.max()) if len(y) else (0, 1)
        zero, unit = (low, high - low) if found.change > 0 else (high, low - high)
        rows = np.column_stack([(x - found.tm) / found.tw, (y - zero) / (unit or 1), 1 + 0 * x])
        scaled.append(pad(rows, POINTS))
        units.append(unit)
    if not wells:
        return []
    blocks = [fit_scaled(*np.moveaxis(b, -1, 0)) for b in in_blocks(np.array(scaled), block_size())]
    answers = zip(*map(np.concatenate, zip(*blocks, strict=True)), strict=True)
    fits: list[TwoState | None] = []
    for (x, y), (_, found), unit, answer in zip(stretches, wells, units, answers, strict=False):
        p, residuals, variance, sound = answer
        residuals, spare = residuals[: len(x)], len(x) - _UNKNOWNS
        if not sound or spare < 2 or not variance >= 0:
            fits.append(None)
            continue
        variance *= residuals @ residuals / spare * series.inflation(residuals)
        tm, error, tw = found.tw * np.array([p[0], math.sqrt(variance), math.exp(p[1])])
        fits.append(TwoState(found.tm + tm, error, tw, x, y + unit * residuals))
    return fits
