"""The isotherms of Gilbert-Jenkins theory, and their least-squares fit."""

from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray
from scipy.optimize import brentq, least_squares

from jaxsed import kernels
from jaxsed._core.blocking import in_blocks, on_host
from jaxsed.settings.reactions import KD_LIMITS_UM, usual_increments

_LEAD = 1e-4  # the least by which ln s of the complex exceeds that of its parts


@jax.jit
def _isotherms(
    s: Array, kd: Array, increments: Array, loading: Float[Array, "sample component"]
) -> Float[Array, "sample measure"]:
    def one(own: Array) -> Array:
        found = kernels.gilbert_boundaries(s, own, kd_um=kd, signal_per_um=increments, slices=1)
        share = found.reaction_signal / (found.reaction_signal + found.undisturbed_signal)
        sw = share * found.reaction_s + (1 - share) * found.undisturbed_s
        return jnp.stack([sw, found.reaction_s, share])

    return jax.vmap(one)(loading)


def admissible(x: NDArray) -> NDArray:
    """A point is ln K_D, then ln s of each species. The complex must be the fastest."""
    return np.append(x[:-1], max(x[-1], x[1:-1].max() + _LEAD))


@on_host()
def predict(x: NDArray, increments: NDArray | None, loading: NDArray) -> NDArray:
    """[sample, measure]. Without ``increments``, the components have one shape."""
    values = np.exp(admissible(x))
    signals = np.array(usual_increments(values[1:-1])) if increments is None else increments
    blocks = [_isotherms(values[1:], values[0], signals, block) for block in in_blocks(loading)]
    return np.concatenate(blocks)[: len(loading)]


class Point(NamedTuple):
    chi2: float
    x: NDArray


class Problem:
    """Weighted least squares over the entries of ``given`` that are NaN."""

    def __init__(
        self,
        loading: NDArray,
        values: NDArray,
        errors: NDArray,
        increments: NDArray | None,
        given: NDArray,
    ) -> None:
        self.loading, self.values, self.errors = loading, values, errors
        self.increments, self.given = increments, np.log(given)
        self.used, self.free = np.isfinite(values), np.isnan(given)
        s = np.append(values[:, :2], given[1:])
        self._s = np.log([np.nanmin(s), np.nanmax(s)]) if np.isfinite(s).any() else np.log([2, 6])
        self._c = np.log([loading[loading > 0].min(), loading.max()])
        reach = np.log(1e4) * np.array([-1, 1])
        low, high = np.log(KD_LIMITS_UM)
        kd = np.clip(self._c + reach, [low, low + 1], [high - 1, high])
        self.limits = np.array([kd, *[self._s + reach / 6] * (len(given) - 1)])
        #: An equimolar series cannot tell A from B, so A is by convention the slower.
        self._ordered = (
            increments is None
            and self.free[1:3].all()
            and np.allclose(*loading.T, rtol=0.03, atol=0)
        )

    def residuals(self, x: NDArray) -> NDArray:
        misfit = predict(x, self.increments, self.loading) - self.values
        return (misfit / self.errors)[self.used]

    def refine(self, start: NDArray, free: NDArray) -> Point:
        def whole(part: NDArray) -> NDArray:
            x = start.copy()
            x[free] = part
            return x

        def residuals(part: NDArray) -> NDArray:
            x = whole(part)
            trespass = admissible(x)[-1] - x[-1] + self._ordered * max(x[1] - x[2], 0)
            return np.append(self.residuals(x), 1e4 * trespass)

        part, (low, high) = start[free], self.limits[free].T
        if free.any():
            inside = np.clip(part, low + 1e-6, high - 1e-6)
            scales = np.where(np.arange(len(start)) == 0, 1.0, 0.05)[free]
            part = least_squares(
                residuals, inside, bounds=(low, high), x_scale=scales, ftol=1e-7, max_nfev=100
            ).x
        return Point(float(np.sum(residuals(part) ** 2)), whole(part))

    def minima(self) -> list[Point]:
        """From starts across the concentrations, with either component the faster. Best first."""
        low, high = self._s
        orders = (
            [[low - 0.1], [low - 0.3]]
            if len(self.given) == 3
            else [[low - 0.3, low], [low, low - 0.3]]
        )
        starts = {
            tuple(admissible(np.where(self.free, [kd, *parts, high + 0.1], self.given)))
            for kd, parts in product(np.linspace(self._c[0] - 2, self._c[1] + 2, 5), orders)
        }
        starts = [np.where(self.free, start, self.given) for start in sorted(starts)]
        return sorted((self.refine(start, self.free) for start in starts), key=lambda p: p.chi2)

    def held(self, start: NDArray, index: int, value: float) -> Point:
        """The best point that has this value."""
        others = np.arange(len(start)) != index
        return self.refine(np.where(others, start, value), self.free & others)

    def end(self, inside: list[Point], index: int, side: int, critical: float) -> float:
        """Where the best chi2 at each value rises above ``critical``; NaN if it never does."""
        last = max(inside, key=lambda point: side * point.x[index])
        limit, step = self.limits[index, (side + 1) // 2], 0.1 if index == 0 else 0.005
        while side * (limit - last.x[index]) > 1e-9:
            value = last.x[index] + side * min(step, abs(limit - last.x[index]))
            point = self.held(last.x, index, value)
            if point.chi2 > critical:
                break
            last, step = point, 2 * step
        else:
            return np.nan

        def excess(at: float) -> float:
            chi2 = last.chi2 if at == last.x[index] else self.held(last.x, index, at).chi2
            return chi2 - critical

        found, _ = brentq(excess, last.x[index], value, xtol=1e-4 * step, full_output=True)
        return found
