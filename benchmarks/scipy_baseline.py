"""Sedimentation velocity in plain SciPy: the yardstick for jaxsed's speed and accuracy.

`fit` is c(s) as one would write it with LAPACK, NNLS and the simplex method. `converged_profiles`
drives the same finite-volume scheme to convergence. Neither shares code with the Lamm kernel.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dgttrf, dgttrs
from scipy.optimize import minimize, nnls

from jaxsed.kernels import Solvent, diffusion_cm2_s

CELLS = 700


def _rate(s_svedberg: float, rpm: float) -> float:
    return 1e-13 * s_svedberg * (rpm * np.pi / 30) ** 2


def _march(
    nodes: NDArray, clock: NDArray, rate: float, diffusion: float, ramp: float
) -> Iterator[NDArray]:
    """Concentration on ``nodes`` at each time of ``clock``, by Crank-Nicolson finite volumes.

    Equal steps at a constant rotor speed share one factorisation.
    """
    faces = (nodes[1:] + nodes[:-1]) / 2
    volumes = np.diff(np.r_[nodes[0], faces, nodes[-1]] ** 2) / 2
    spreading, drift = diffusion * faces / np.diff(nodes), rate * faces**2 / 2
    steps = np.diff(clock)
    in_ramp = np.minimum(clock, ramp)
    drives = np.diff(in_ramp**3 / (3 * ramp**2 or 1) + clock - in_ramp)  # of (speed / top speed)^2
    changed = np.abs(np.diff([steps, drives], prepend=0)).max(axis=0) > 1e-9 * steps
    c, twice = np.ones(len(nodes)), 2 * volumes
    yield c
    for step, drive, refactor in zip(steps, drives, changed, strict=True):
        if refactor:
            outward = (step * spreading + drive * drift) / 2
            inward = (step * spreading - drive * drift) / 2
            diagonal = volumes.copy()
            diagonal[:-1] += outward
            diagonal[1:] += inward
            factors = dgttrf(-outward, diagonal, -inward)[:5]
        c = dgttrs(*factors, twice * c, overwrite_b=True)[0] - c
        yield c


def _at_times(clock: NDArray, history: NDArray, times: NDArray) -> NDArray:
    """Linear interpolation between steps."""
    left = np.clip(np.searchsorted(clock, times) - 1, 0, len(clock) - 2)
    share = ((times - clock[left]) / (clock[left + 1] - clock[left]))[:, None]
    return history[left] * (1 - share) + history[left + 1] * share


def profiles(
    s_svedberg: float,
    d_cm2_s: float,
    *,
    rpm: float,
    meniscus_cm: float,
    bottom_cm: float,
    ramp_s: float,
    times_s: NDArray,
    radii_cm: NDArray,
) -> NDArray:
    """[time, radius] for one species, on a uniform grid and at the accuracy that a fit needs."""
    nodes, rate = np.linspace(meniscus_cm, bottom_cm, CELLS + 1), _rate(s_svedberg, rpm)
    # The boundary moves two cells a step; slow species are limited by diffusion instead.
    step = min(2 * (nodes[1] - nodes[0]) / (abs(rate) * bottom_cm + 1e-30), 30.0)
    ramp_clock = np.linspace(0, ramp_s, int(np.ceil(ramp_s / min(step, 10.0))), endpoint=False)
    clock = np.r_[ramp_clock, np.arange(ramp_s, times_s.max() + step, step)]
    history = np.array(list(_march(nodes, clock, rate, d_cm2_s, ramp_s)))
    return np.array([np.interp(radii_cm, nodes, c) for c in _at_times(clock, history, times_s)])


def converged_profiles(
    s_svedberg: float,
    d_cm2_s: float,
    *,
    rpm: float,
    meniscus_cm: float,
    bottom_cm: float,
    ramp_s: float,
    times_s: NDArray,
    radii_cm: NDArray,
    refinement: int = 1,
) -> NDArray:
    """[time, radius] for one species, by Richardson extrapolation from two graded grids.

    The times must be positive. Raising ``refinement`` shows how far the result has converged.
    """
    rate, length = _rate(s_svedberg, rpm), bottom_cm - meniscus_cm
    speed = abs(rate) * bottom_cm
    cells = int(400 + 7 * (speed * length / d_cm2_s) ** 0.75)
    # Steps double from a tiny first one, so that the scheme does not ring on the walls.
    ladder = times_s.max() * 0.5 ** np.arange(28)
    stops = np.unique(np.r_[0, ladder, min(ramp_s, times_s.max()), times_s])
    travel = np.diff(np.minimum(speed * stops / length, 2.0))
    counts = np.ceil(cells / 3 * travel + 16 * np.diff(stops) / stops[1:]).astype(int)

    def solve(scale: int) -> NDArray:
        angles = np.linspace(0, np.pi / 2, scale * cells + 1)
        nodes = meniscus_cm + length * np.sin(angles) ** 2
        pieces = zip(pairwise(stops), scale * counts, strict=True)
        clock = np.hstack([0, *(np.linspace(*ends, count + 1)[1:] for ends, count in pieces)])
        history = zip(clock, _march(nodes, clock, rate, d_cm2_s, ramp_s), strict=True)
        wanted = set(times_s)
        kept = {time: c for time, c in history if time in wanted}
        return CubicSpline(nodes, [kept[time] for time in times_s], axis=1)(radii_cm)

    return (4 * solve(2 * refinement) - solve(refinement)) / 3


class Fit(NamedTuple):
    rmsd: float
    meniscus_cm: float
    ff0: float
    c: NDArray  # signal of each species of the grid
    evaluations: int


def _without_noise(scans: NDArray) -> NDArray:
    """Remove time-invariant and radially invariant noise by double centring, and flatten."""
    scans = scans - scans.mean(axis=0)
    return (scans - scans.mean(axis=1, keepdims=True)).ravel()


def fit(
    times_s: NDArray,
    radii_cm: NDArray,
    data: NDArray,
    *,
    rpm: float,
    ramp_s: float,
    meniscus_cm: float,
    bottom_cm: float,
    s_svedberg: NDArray,
    ff0: float,
    vbar: float,
    density_g_ml: float,
    viscosity_cp: float,
    kelvin: float,
) -> Fit:
    """Unregularised c(s) of ``data[scan, radius]``, refining ``meniscus_cm`` and ``ff0``."""
    solvent, target = Solvent(density_g_ml, viscosity_cp, kelvin), _without_noise(data)
    run = dict(rpm=rpm, bottom_cm=bottom_cm, ramp_s=ramp_s, times_s=times_s, radii_cm=radii_cm)
    basis = np.empty((len(s_svedberg), data.size))
    tried: list[Fit] = []

    def rmsd(point: NDArray) -> float:
        meniscus, ratio = map(float, point)
        diffusion = diffusion_cm2_s(s_svedberg, ratio, vbar=vbar, solvent=solvent)
        for row, s, d in zip(basis, s_svedberg, diffusion, strict=True):
            row[:] = _without_noise(profiles(s, d, meniscus_cm=meniscus, **run))
        gram = basis @ basis.T
        # Neighbouring species are so alike that the factorisation needs a ridge.
        factor = cholesky(gram + 1e-12 * gram.diagonal().max() * np.eye(len(gram)))
        projected = solve_triangular(factor, basis @ target, trans="T")
        c, _ = nnls(factor, projected, maxiter=30 * len(gram))
        value = float(np.sqrt(np.mean((target - c @ basis) ** 2)))
        tried.append(Fit(value, meniscus, ratio, c, len(tried) + 1))
        return value

    # The simplex stops once it spans 1e-4 cm of meniscus and 1e-3 of f/f0.
    units = np.array([1.0, 10.0])
    simplex = (np.array([meniscus_cm, ff0]) + np.array([[0, 0], [0.003, 0], [0, 0.1]])) / units
    options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": np.inf}
    minimize(lambda x: rmsd(x * units), simplex[0], method="Nelder-Mead", options=options)
    return min(tried, key=lambda trial: trial.rmsd)._replace(evaluations=len(tried))
