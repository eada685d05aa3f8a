"""Least squares of Boltzmann profiles, over all speeds at once and with mass conserved."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, nnls

from jaxsed.auc.conditions import Conditions
from jaxsed.auc.noise import Offsets
from jaxsed.auc.points import Points
from jaxsed.auc.residuals import noise_inflation
from jaxsed.se import physics
from jaxsed.se.geometry import Geometry

#: The parameters: ln of a factor on every mass, the column's ends at the lowest speed, and from
#: GAINS on, ln of each speed's loading over that of the lowest.
MASS, MENISCUS, BOTTOM, GAINS = range(4)
_NUDGE = 1e-6
#: A residual of this share of the data's swing counts as none.
_ROUNDING = 1e-4


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One scan for each speed, slowest first, and what is fitted to them besides the amounts."""

    conditions: Conditions
    rpm: NDArray
    geometry: Geometry
    points: Points
    noise: tuple[str, ...]
    conserved: bool
    #: a constant baseline that is known, and so not fitted
    baseline: float | None
    max_iterations: int

    @cached_property
    def offsets(self) -> Offsets:
        """Scans with radii of their own share an offset across one radial step."""
        scan, radius, signal = self.points
        step = float(np.median(np.diff(radius)[np.diff(scan) == 0]))
        shared = len(np.unique(radius)) < 1.2 * np.ptp(radius) / step
        binned = radius if shared else step * np.round(radius / step)
        return Offsets(Points(scan, binned, signal), self.noise)

    @cached_property
    def _scan_modes(self) -> NDArray:
        modes = self.offsets.scan_basis[:, self.points.scan]
        return self._less_radial(modes) if self.baseline is None else modes[:0]

    @property
    def degrees_of_freedom(self) -> int:
        return self.offsets.degrees_of_freedom + (self.baseline is not None)

    def _less_radial(self, rows: NDArray) -> NDArray:
        if "ti" not in self.noise:
            return rows
        bins, counts = self.offsets.bins, self.offsets.counts
        sums = np.add.reduceat(rows[..., np.argsort(bins)], np.cumsum(counts) - counts, axis=-1)
        return rows - (sums / counts)[..., bins]

    def less_offsets(self, rows: NDArray) -> NDArray:
        """`Offsets.remove` for many rows at once."""
        rows = self._less_radial(rows)
        return rows - rows @ self._scan_modes.T @ self._scan_modes

    @cached_property
    def data(self) -> NDArray:
        return self.less_offsets(self.points.signal - (self.baseline or 0.0))

    @property
    def total(self) -> float:
        """The chi2 of a baseline alone."""
        return float(self.data @ self.data)

    @property
    def start(self) -> NDArray:
        ends = [self.geometry.meniscus, self.geometry.bottom]
        return np.concatenate([[0.0], ends, np.zeros(len(self.rpm))])

    @property
    def limits(self) -> NDArray:
        """[parameter, 2]. Only conservation of mass says where the column ends."""
        limits = np.repeat(self.start[:, None], 2, axis=1)
        if self.conserved:
            limits[MENISCUS] = self.geometry.meniscus_limits
            limits[BOTTOM] = self.geometry.bottom_limits
        else:
            limits[GAINS + 1 :] = (-3.0, 3.0)
        return limits

    def column(self, at: NDArray, speed: int) -> tuple[float, float]:
        shift = self.geometry.shifts[speed]
        return float(at[MENISCUS] + shift), float(at[BOTTOM] + shift)

    @cached_property
    def _layout(self) -> physics.Layout:
        radii = [self.points.radius[self.points.scan == speed] for speed in range(len(self.rpm))]
        return physics.Layout(self.conditions, radii, self.rpm)

    def profiles(self, masses: NDArray, at: NDArray) -> NDArray:
        """[mass, point], for unit loading."""
        columns = at[[MENISCUS, BOTTOM]] + self.geometry.shifts[:, None]
        found = self._layout.profiles(masses * np.exp(at[MASS]), columns)
        return found * np.exp(at[GAINS:])[self.points.scan]

    def changed(self, **fields: object) -> "Problem":
        return dataclasses.replace(self, **fields)


class Trial:
    """The best amounts of some masses at one value of the parameters."""

    def __init__(self, problem: Problem, masses: NDArray, at: NDArray) -> None:
        self.problem, self.masses, self.at = problem, masses, at
        self.profiles = problem.profiles(masses, at)
        self.kernel = problem.less_offsets(self.profiles)
        self.amounts = nonnegative(self.kernel, problem.data)
        self.residuals = problem.data - self.amounts @ self.kernel
        self.chi2 = float(self.residuals @ self.residuals)

    @property
    def variance(self) -> float:
        spare = self.problem.degrees_of_freedom - np.count_nonzero(self.amounts) - 1
        return max(
            self.chi2 / max(int(spare), 1),
            _ROUNDING**2 * self.problem.total / len(self.residuals),
            1e-300,
        )

    @cached_property
    def inflation(self) -> float:
        return noise_inflation(self.problem.points, self.residuals)

    @property
    def loses_signal(self) -> bool:
        """Whether not even the furthest bottom hides all the signal that higher speeds lack."""
        low, high = self.problem.limits[BOTTOM]
        return bool(low < high < self.at[BOTTOM] + 1e-5)

    @property
    def mean_kda(self) -> float:
        return float(np.exp(self.at[MASS]) * np.average(self.masses, weights=self.amounts + 1e-300))

    def slopes(self, parameters: NDArray) -> NDArray:
        """[parameter, point]: how the fit changes while the amounts stay."""
        used, problem = self.amounts > 0, self.problem
        model, rows = self.amounts @ self.profiles, []
        for index in parameters:
            if index >= GAINS or not used.any():
                rows.append(model * (problem.points.scan == index - GAINS))
                continue
            moved = self.at + _NUDGE * (np.arange(len(self.at)) == index)
            rows.append(
                (self.amounts[used] @ problem.profiles(self.masses[used], moved) - model) / _NUDGE
            )
        return problem.less_offsets(np.reshape(rows, (len(rows), len(model))))


def nonnegative(kernel: NDArray, data: NDArray) -> NDArray:
    """The amounts for a kernel of shape [mass, point].

    Dozens of these small problems are solved in turn, each of another size, and compiling for them
    would take far longer than solving them.
    """
    norms = np.linalg.norm(kernel, axis=1)
    norms = np.maximum(norms, 1e-12 * norms.max() + 1e-300)
    return nnls(kernel.T / norms, data, maxiter=100 * len(kernel))[0] / norms


class Refined(NamedTuple):
    trial: Trial
    #: the indices of the parameters that were free
    free: NDArray
    converged: bool


def scales(size: int) -> NDArray:
    """How far off each parameter could be if the data said nothing of it."""
    return np.array([1.0, 0.03, 0.03, *[1.0] * (size - GAINS)])


def unscaled(at: NDArray) -> NDArray:
    """The same column and loadings, for masses that are taken as they are."""
    return np.where(np.arange(len(at)) == MASS, 0.0, at)


def refine(
    problem: Problem,
    masses: NDArray,
    start: NDArray,
    mass_limits: tuple[float, float] = (0.0, 0.0),
) -> Refined:
    """Variable projection: the amounts are solved for again at each step of the parameters."""
    limits = problem.limits
    limits[MASS] = mass_limits
    start, free = np.clip(start, *limits.T), np.flatnonzero(np.ptp(limits, axis=1))
    latest = first = Trial(problem, masses, start)
    if not len(free) or not first.amounts.any():
        return Refined(first, free, True)
    unit, size = np.sqrt(problem.total), scales(len(start))[free]

    def trial(step: NDArray) -> Trial:
        nonlocal latest
        at = start.copy()
        at[free] += (step - 1) * size
        if not np.array_equal(at, latest.at):
            latest = Trial(problem, masses, at)
        return latest

    def jacobian(step: NDArray) -> NDArray:
        now = trial(step)
        slopes, basis = now.slopes(free).T, np.linalg.qr(now.kernel[now.amounts > 0].T)[0]
        return (basis @ (basis.T @ slopes) - slopes) * size / unit

    low, high = 1 + (limits[free].T - start[free]) / size
    found = least_squares(
        lambda step: trial(step).residuals / unit,
        np.ones(len(free)),
        jacobian,  # pyright: ignore[reportArgumentType]
        (low, high),
        method="dogbox",
        ftol=1e-4,
        xtol=1e-5,
        gtol=1e-14,
        max_nfev=problem.max_iterations + 1,
    )
    return Refined(trial(found.x), free, found.status > 0)
