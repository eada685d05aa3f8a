"""The masses that a run can see, the best single one, and the weight average.

A species much lighter than the rest has a profile that is almost a baseline, and one much heavier
lies almost wholly beyond the fit range. Either can be added at will without changing the fit, and
would carry the average with it. So the average is over the narrowest window that the data need,
and is the best single mass if they need no more than that.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from jaxsed.se import physics
from jaxsed.se.model import MASS, Problem, Refined, Trial, nonnegative, refine, scales, unscaled

#: Masses over the best single one, in octaves. They are closest where most of the signal is.
_OCTAVES = np.concatenate(
    [np.arange(-6, -1.5, 1 / 4), np.arange(-1.5, 1.5, 1 / 16), np.arange(1.5, 5.2, 1 / 6)]
)
#: ln(c at the dense end / c at the other): the least at the top speed, the most at the lowest.
_FLATTEST, _STEEPEST = 0.1, 60.0
#: The share of a species that has to lie inside the fit range at some speed.
_LEAST_SEEN = 0.03
#: A window widens while that lowers chi2 by so many variances plus this share of it. The share
#: is for small systematic errors, which a light species would otherwise be called on to fit.
_SIGNIFICANT, _SYSTEMATIC = 6.0, 0.02
_Z = 1.959964


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, Any]:
        return dict(zip((name, f"{name}_ci_low", f"{name}_ci_high"), self, strict=True))


def visible(problem: Problem, at: NDArray) -> tuple[float, float]:
    """The lightest and the heaviest mass that leave a trace in the fit range."""
    rises = [
        abs(physics.steepness(problem.conditions, rpm)) * np.ptp(np.square(problem.column(at, 0)))
        for rpm in problem.rpm[[-1, 0]]
    ]
    lightest, meniscus, bottom = _FLATTEST / rises[0], *problem.column(at, 0)
    radii = problem.points.radius[problem.points.scan == 0]
    floats = problem.conditions.buoyancy < 0
    hidden = radii.min() - meniscus if floats else bottom - radii.max()
    steepest = -np.log(_LEAST_SEEN) * (bottom - meniscus) / max(hidden, 1e-9)
    return float(lightest), float(np.clip(steepest, 5.0, _STEEPEST) / rises[1])


def single_species(problem: Problem, limits: tuple[float, float] | None = None) -> Refined:
    """The best one mass, between ``limits`` if there are any."""
    lightest, heaviest = visible(problem, problem.start)
    low, high = limits or (lightest / 10, 4 * heaviest)
    low = max(low, min(lightest, high) / 10)
    masses = np.geomspace(low, high, 64)
    kernel = problem.less_offsets(problem.profiles(masses, problem.start))
    mass = masses[np.argmax(kernel @ problem.data / (np.linalg.norm(kernel, axis=1) + 1e-300))]
    return refine(
        problem, np.array([mass]), problem.start, (np.log(low / mass), np.log(high / mass))
    )


def single_estimate(single: Refined) -> Estimate:
    """From the curvature of chi2 in ln M, with the amount and the other parameters free."""
    trial, free = single.trial, single.free
    columns = np.vstack([trial.slopes(free), trial.amounts[:, None] * trial.kernel])
    known = np.append(scales(len(trial.at))[free] ** -2.0 * (free != MASS), 0.0) + 1e-2
    curvature = columns @ columns.T / (trial.variance * trial.inflation**2) + np.diag(known)
    spread = np.exp(_Z * np.sqrt(np.linalg.inv(curvature)[0, 0]))
    return Estimate(trial.mean_kda, float(trial.mean_kda / spread), float(trial.mean_kda * spread))


def every_mass(single: Trial) -> Refined:
    """The best fit with any amounts of all the masses that the run can see."""
    lightest, heaviest = visible(single.problem, single.at)
    masses = single.mean_kda * 2**_OCTAVES
    kept = ((masses >= lightest) & (masses <= heaviest)) | (np.abs(_OCTAVES - -0.4) <= 0.6)
    return refine(single.problem, masses[kept], unscaled(single.at))


def tolerance(best: Trial) -> float:
    """The rise in chi2 that counts as no worse than ``best``."""
    return _SIGNIFICANT * best.variance * best.inflation**2 + _SYSTEMATIC * best.chi2


def narrowest_window(single: Trial, widest: Refined) -> Refined:
    """The fit of as few octaves around the best single mass as describe the data."""
    problem, masses = single.problem, widest.trial.masses
    octaves = np.log2(masses / single.mean_kda)
    allowed = widest.trial.chi2 + tolerance(widest.trial)
    best = widest
    for side in (-1, 1):
        for reach in np.arange(1, (side * octaves).max(), 0.5):
            kept = np.isin(masses, best.trial.masses) & (side * octaves <= reach + 1e-9)
            narrower = refine(problem, masses[kept], best.trial.at)
            if narrower.trial.chi2 <= allowed + (side > 0) * best.trial.variance:
                best = narrower
                break
    return best


def _mixture_estimate(window: Refined) -> Estimate:
    """The interval holds the averages that raise chi2 by less than noise would, 19 times in 20."""
    trial, mean = window.trial, window.trial.mean_kda
    if not trial.amounts.any():
        return Estimate(mean, float(trial.masses[0]), float(trial.masses[-1]))
    # The parameters follow each change of the amounts, to first order.
    sigma = np.sqrt(trial.variance) * trial.inflation
    count, size = len(window.free), scales(len(trial.at))[window.free]
    slopes = np.hstack([trial.slopes(window.free) / sigma, np.diag(1 / size)])
    rows = np.pad(np.vstack([trial.kernel, trial.problem.data]) / sigma, [(0, 0), (0, count)])
    short = np.asarray(np.linalg.qr(np.vstack([slopes, rows]).T, mode="r"))[count:, count:].T
    kernel, data = short[:-1], short[-1]
    weight = 1e3 * np.linalg.norm(data) / (mean * trial.amounts.sum())

    def misfit(average: float) -> float:
        tied = np.column_stack([kernel, weight * (trial.masses - average)])
        return float(np.sum((nonnegative(tied, np.append(data, 0)) @ kernel - data) ** 2))

    allowed = misfit(mean) + _Z**2

    def end(edge: float) -> float:
        if misfit(edge) <= allowed:
            return float(edge)
        root = brentq(
            lambda average: np.log(misfit(average) / allowed), mean, edge, xtol=1e-4 * mean
        )
        return float(root)  # pyright: ignore[reportArgumentType]

    return Estimate(mean, end(trial.masses[0]), end(trial.masses[-1]))


def weight_average(simplest: Refined, widest: Refined) -> Estimate:
    """That of the simplest fit. Its interval also allows for masses up to an octave beyond."""
    trial, masses = simplest.trial, widest.trial.masses
    value, low, high = (single_estimate if MASS in simplest.free else _mixture_estimate)(simplest)
    ends = trial.masses[[0, -1]] * np.exp(trial.at[MASS])
    kept = (masses > ends[0] / 2.01) & (masses < ends[1] * 2.01)
    wider = _mixture_estimate(refine(trial.problem, masses[kept], unscaled(trial.at)))
    return Estimate(value, min(low, wider.low), max(high, wider.high))
