"""The best non-negative amounts of a model's unknowns, at one set of parameters."""

from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed import solvers
from jaxsed._core.blocking import on_host, pad, solver_size
from jaxsed.auc.noise import Offsets
from jaxsed.auc.resampling import Experiment, square_root
from jaxsed.solvers import NormalEquations
from jaxsed.sv.model import Model, SizeShape, mixture
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.reduction import Profiles, Reduced

#: Differencing the kernel costs a third of its forward-mode derivative, and compiles nothing new.
_NUDGE = 2e-6  # of a parameter's scale
#: Profiles with more values than this are sampled again each time that they are needed.
_MOST_KEPT = 20_000_000
#: With more unknowns than this, a step moves signal only among those that come closest to use.
_MOST_DENSE = 256


def part(equations: NormalEquations, index: NDArray, size: int = 0) -> NormalEquations:
    """The problem of some unknowns alone, padded to ``size``."""
    gram, moment, total = map(np.asarray, equations)
    extra = (0, max(size - len(index), 0))
    arrays: Any = np.pad(gram[np.ix_(index, index)], extra), np.pad(moment[index], extra), total
    return NormalEquations(*arrays)


class Trial:
    """The unknowns are the amounts at ``s``; for size and shape, one shape after another."""

    def __init__(
        self,
        model: Model,
        data: Reduced,
        s: NDArray,
        at: Parameters,
        tables: list[Any] | None = None,
    ) -> None:
        self.model, self.data, self.s, self.at = model, data, s, at
        self._mixing = model.mixing if isinstance(model, SizeShape) else np.ones((1, 1))
        self._tables = tables or model.tables(s, at)
        self._kept: list[Profiles] = []
        self._joints: dict[bytes, NormalEquations] = {}
        if self._mixing.shape[1] * len(s) * data.offsets.scans * len(data.radii) <= _MOST_KEPT:
            self._kept = list(self._profiles())
        (gram, moment, total), self._noise = data.equations(self._profiles())
        arrays: Any = self._mixed(self._mixed(gram).T), self._mixed(moment), total
        self.equations = NormalEquations(*arrays)
        self.free = np.tile(s != 0, len(self._mixing))
        self.amounts, self.converged = self._solve()
        gram, moment, total = arrays
        self.chi2 = max(float(total + self.amounts @ (gram @ self.amounts - 2 * moment)), 0.0)

    def _profiles(self) -> Iterable[Profiles]:
        return self._kept or self.model.profiles(self._tables, self.data.radii)

    def _mixed(self, rows: Any) -> NDArray:
        """From a row for each solved species to one for each unknown."""
        nodes = self._mixing.shape[1]
        by_node = rows[: nodes * len(self.s)].reshape(nodes, -1)
        return (self._mixing @ by_node).reshape(-1, *rows.shape[1:])

    def _solve(self) -> tuple[NDArray, bool]:
        count, size = len(self.free), solver_size(len(self.free))
        if len(self._mixing) > 1:
            gram, moment, _ = map(np.asarray, self.equations)
            short = Experiment(*square_root(gram, moment), self.free, 0.0)
            x, _, converged = short.fit_one(short.data, np.zeros(count))
            return x, bool(converged)
        padded = part(self.equations, np.arange(count), size)
        with on_host():
            best = jax.device_get(solvers.nnls(padded, pad(self.free, size)))
        return (best.x * solvers.support(padded, best.x))[:count], bool(best.converged)

    @property
    def variance(self) -> float:
        return self.chi2 / self.data.offsets.degrees_of_freedom

    @property
    def visibility(self) -> NDArray:
        """The norm of each unknown's signal, after systematic noise has taken its share."""
        return np.sqrt(np.maximum(np.diag(self.equations.gram), 0))

    def predict(self, amounts: NDArray) -> NDArray:
        """The signal of these amounts at the measured points, without systematic noise."""
        weights = (self._mixing.T @ amounts.reshape(-1, len(self.s))).ravel()
        return self.data.at_points(np.vstack([mixture(tile, weights) for tile in self._profiles()]))

    def residuals(self, amounts: NDArray) -> NDArray:
        return self.data.offsets.remove(self.data.points.signal - self.predict(amounts))

    def with_noise(self, terms: tuple[str, ...]) -> "Trial":
        data = Reduced(Offsets(self.data.points, terms), self.data.edges)
        return Trial(self.model, data, self.s, self.at, self._tables)

    def _derivatives(self, varied: NDArray) -> Iterator[tuple[Profiles, NDArray]]:
        present, nudges = self.amounts > 0, _NUDGE * self.at.scales
        nudges[0] *= -1  # the column grows, so no point leaves it
        places = list(map(self.at.moved_to, (self.at.vector + np.diag(nudges))[varied]))
        # A difference needs both ends from the same solver, and mixed profiles are not.
        places += [self.at] * (len(self._mixing) > 1)
        tables = [self.model.tables(self.s, at, present) for at in places]
        sources = [self.model.profiles(own, self.data.radii) for own in tables]
        for own, *others in zip(self._profiles(), *sources, strict=True):
            sums = [mixture(other, self.amounts[present]) for other in others]
            base = sums.pop() if len(self._mixing) > 1 else mixture(own, self.amounts)
            derivatives = np.zeros((len(varied), *base.shape))
            derivatives[varied] = (np.array(sums) - np.asarray(base)) / nudges[varied, None, None]
            yield own, derivatives

    def joint(self, varied: NDArray) -> NormalEquations:
        """Of the unknowns, then of the fit's derivative in each parameter; 0 if not ``varied``."""
        if varied.tobytes() not in self._joints:
            gram, moment, total = self.equations
            cross, own = np.zeros((len(moment), len(varied))), np.zeros((len(varied),) * 2)
            pull = np.zeros(len(varied))
            if varied.any() and self.amounts.any():
                cross, (own, pull, _) = self.data.border(self._derivatives(varied), self._noise)
                cross = self._mixed(cross)
            arrays: Any = np.block([[gram, cross], [cross.T, own]]), np.append(moment, pull), total
            self._joints[varied.tobytes()] = NormalEquations(*arrays)
        return self._joints[varied.tobytes()]

    def step(self, low: NDArray, high: NDArray, damping: NDArray) -> solvers.Step:
        """A Gauss-Newton step of the parameters, within these limits on their change."""
        count = len(self.free)
        index = np.arange(count)
        if count > _MOST_DENSE:
            slope = np.asarray(self.equations.gram @ self.amounts - self.equations.moment)
            distance = (self.amounts == 0) * (1 + np.abs(slope) / (self.visibility + 1e-300))
            index = np.argsort(distance, kind="stable")[:_MOST_DENSE]
        size = solver_size(len(index))
        x, free = pad(self.amounts[index], size), pad(self.free[index], size)
        rows = np.append(pad(index, size), count + np.arange(len(low)))
        joint = part(self.joint(low < high), rows)
        with on_host():
            step = solvers.gauss_newton_step(
                joint, x, free=free, low=low, high=high, damping=damping
            )
        return jax.device_get(step)
