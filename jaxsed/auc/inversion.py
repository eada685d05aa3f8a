"""A distribution's least-squares problem, whatever its kernel."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import pad, solver_size
from jaxsed.auc.axis import Axis
from jaxsed.solvers import NormalEquations


@dataclass(frozen=True, kw_only=True)
class Inversion:
    """The unknowns are the amounts along ``axis``, for one of ``shapes`` after another."""

    axis: Axis
    #: of the unknowns, then of the fit's derivative in each refined parameter. Baselines and
    #: systematic noise are projected out, and nothing is padded.
    joint: NormalEquations
    #: the unregularised amounts
    best: NDArray
    degrees_of_freedom: int
    #: for each parameter, how far off it could be if the data said nothing of it
    scales: NDArray = field(default_factory=lambda: np.zeros(0))
    #: from `residuals.noise_inflation`
    inflation: float = 1.0
    #: the last digit that the readings can hold; noise is taken to be no smaller
    precision: float = 0.0
    #: the frictional ratios of a size-and-shape distribution
    shapes: Axis | None = None

    @property
    def size(self) -> int:
        return len(self.best)

    @cached_property
    def equations(self) -> NormalEquations:
        """With the parameters held, padded to a size that other data sets share."""
        gram, moment, total = map(np.asarray, self.joint)
        n, size = self.size, solver_size(self.size)
        on_host: Any = np.pad(gram[:n, :n], (0, size - n)), pad(moment[:n], size), total
        return NormalEquations(*on_host)

    @cached_property
    def free(self) -> NDArray:
        """A size of 0 is no more than a baseline."""
        return self.along(self.axis, self.axis.grid != 0)

    @cached_property
    def variance(self) -> float:
        """Of one residual, at least as large as the rounding of chi2."""
        gram, moment, total = map(np.asarray, self.equations)
        x = pad(self.best, len(moment))
        chi2 = total + x @ (gram @ x - 2 * moment)
        least = max(1e-13 * total, 1e-300, self.precision**2 * self.degrees_of_freedom)
        return float(max(chi2, least)) / self.degrees_of_freedom

    def along(self, axis: Axis, values: NDArray) -> NDArray:
        """One value per unknown, from one per point of either axis."""
        count = self.size // len(values)
        return np.tile(values, count) if axis is self.axis else np.repeat(values, count)

    def onto(self, axis: Axis, amounts: NDArray) -> NDArray:
        """Amounts summed over the other axis. Leading dimensions are kept."""
        plane = amounts.reshape(*amounts.shape[:-1], -1, len(self.axis.grid))
        return plane.sum(-2 if axis is self.axis else -1)

    def strength(self, amounts: NDArray) -> float:
        """The chi2 that these amounts account for, in variances."""
        gram = np.asarray(self.joint.gram)[: self.size, : self.size]
        return float(amounts @ gram @ amounts) / self.variance
