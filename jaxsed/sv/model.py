"""The c(s) model of one run: a sum of Lamm solutions with one frictional ratio."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed import kernels, solvers
from jaxsed._core.blocking import in_blocks, pad
from jaxsed.sv.conditions import Conditions
from jaxsed.sv.noise import Offsets
from jaxsed.sv.reduction import Profiles, Reduced
from jaxsed.sv.rotor import Rotor


class Parameters(NamedTuple):
    """What the kernel depends on, besides s."""

    meniscus: float
    bottom: float
    ff0: float


#: Differencing the kernel costs a third of its forward-mode derivative, and compiles nothing new.
_NUDGE = Parameters(-1e-7, 1e-7, 1e-6)
#: Profiles with more values than this are sampled again each time that they are needed.
_MOST_KEPT = 10_000_000


@jax.jit
def _add(total: Array, weights: Float[Array, " species"], profiles: Array) -> Array:
    return total + (weights @ profiles.reshape(len(weights), -1)).reshape(total.shape)


@dataclass(frozen=True)
class Model:
    """Species and scans go through the kernel in blocks of one size, so it compiles once."""

    rotor: Rotor
    conditions: Conditions

    def tables(self, s: NDArray, at: Parameters) -> list[kernels.LammTable]:
        diffusion = self.conditions.diffusion(s, at.ff0)
        return [
            kernels.lamm_table(
                *block,
                rpm=self.rotor.rpm,
                meniscus_cm=at.meniscus,
                bottom_cm=at.bottom,
                ramp_s=self.rotor.ramp_s,
            )
            for block in zip(in_blocks(s), in_blocks(diffusion), strict=True)
        ]

    def profiles(self, tables: list[kernels.LammTable], radii: NDArray) -> Iterator[Profiles]:
        on_device, tiles = jax.device_put((radii, list(in_blocks(self.rotor.times_s))))
        for times in tiles:
            yield [
                kernels.sample_lamm(table, times_s=times, radii_cm=on_device) for table in tables
            ]


def mixture(profiles: Profiles, amounts: NDArray) -> Float[Array, "scan node"]:
    weights = pad(amounts, len(profiles) * len(profiles[0])).reshape(len(profiles), -1)
    total = jax.device_put(np.zeros(profiles[0].shape[1:]))
    for own, block in zip(weights, profiles, strict=True):
        total = _add(total, own, block)
    return total


class Trial:
    """The best non-negative amounts of the species ``s``, at one set of parameters."""

    def __init__(
        self,
        model: Model,
        data: Reduced,
        s: NDArray,
        at: Parameters,
        tables: list[kernels.LammTable] | None = None,
    ) -> None:
        self.model, self.data, self.s, self.at = model, data, s, at
        self._tables = tables or model.tables(s, at)
        self._kept: list[Profiles] = []
        if len(s) * data.offsets.scans * len(data.radii) <= _MOST_KEPT:
            self._kept = list(self._profiles())
        #: padded to whole blocks; `free` marks the real species
        self.equations = data.equations(self._profiles())
        self.free = pad(s != 0, len(self.equations.moment))
        best = jax.device_get(solvers.nnls(self.equations, self.free))
        self._x = best.x * solvers.support(self.equations, best.x)
        self.amounts, self.chi2 = self._x[: len(s)], float(best.chi2)
        self.converged = bool(best.converged)

    def _profiles(self) -> Iterable[Profiles]:
        return self._kept or self.model.profiles(self._tables, self.data.radii)

    @property
    def variance(self) -> float:
        return self.chi2 / self.data.offsets.degrees_of_freedom

    @property
    def visibility(self) -> NDArray:
        """The norm of each species' signal, after systematic noise has taken its share."""
        return np.sqrt(np.maximum(np.diag(self.equations.gram)[: len(self.s)], 0))

    def predict(self, amounts: NDArray) -> NDArray:
        """The signal of these amounts at the measured points, without systematic noise."""
        tiles = [mixture(tile, amounts) for tile in self._profiles()]
        return self.data.at_points(np.vstack(tiles))

    def residuals(self, amounts: NDArray) -> NDArray:
        return self.data.offsets.remove(self.data.points.signal - self.predict(amounts))

    def with_noise(self, terms: tuple[str, ...]) -> "Trial":
        data = Reduced(Offsets(self.data.points, terms), self.data.edges)
        return Trial(self.model, data, self.s, self.at, self._tables)

    def step(self, low: NDArray, high: NDArray, damping: NDArray) -> solvers.Step:
        """A Gauss-Newton step of the parameters, within these limits on their change."""
        present = self.amounts > 0
        varied = np.flatnonzero(low < high)
        nudged = (self.at + np.diag(_NUDGE))[varied]
        moved = [self.model.tables(self.s[present], Parameters(*at)) for at in nudged]

        def with_derivatives() -> Iterator[Profiles]:
            sources = [self.model.profiles(tables, self.data.radii) for tables in moved]
            for own, *others in zip(self._profiles(), *sources, strict=True):
                base = np.asarray(mixture(own, self.amounts))
                derivatives = np.zeros((len(self.at), *base.shape))
                for k, other in zip(varied, others, strict=True):
                    derivatives[k] = (
                        np.asarray(mixture(other, self.amounts[present])) - base
                    ) / _NUDGE[k]
                yield [*own, jax.device_put(derivatives)]

        joint = self.data.equations(with_derivatives())
        return jax.device_get(
            solvers.gauss_newton_step(
                joint, self._x, free=self.free, low=low, high=high, damping=damping
            )
        )
