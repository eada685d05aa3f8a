"""Grids in s and in radius, as fine as the boundaries of this run are sharp."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket
from jaxsed.auc.priors import Expected
from jaxsed.sv.model import Model, Steps
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.trial import Trial

#: Step in s, as a share of a boundary's width. Two neighbours then mimic what lies between them
#: with at most 2% too much spreading.
_STEP_PER_WIDTH = 0.28
_GROWTH = 0.1  # of the step, per unit of distance from the signal
_FEWEST, _MOST_EVEN, _MOST = 96, 160, 256
_ELEMENTS = 32


def crossing_s(model: Model, at: Parameters, scan: int | slice) -> Any:
    """The s that has just crossed the column at one of the scans."""
    return 1e13 * np.log(at.bottom / at.meniscus) / np.maximum(model.rotor.omega2t[scan], 1.0)


def _fastest(model: Model, at: Parameters) -> float:
    """Anything faster has pelleted before it shows in enough scans."""
    return crossing_s(model, at, min(2, len(model.rotor.times_s) // 5))


def survey_grid(model: Model, at: Parameters, sign: float) -> NDArray:
    """A coarse grid over every s that the run can see."""
    return np.sort(sign * np.geomspace(crossing_s(model, at, -1) / 100, _fastest(model, at), 64))


def boundary_width(model: Model, at: Parameters, s: NDArray) -> NDArray:
    """The spread of a boundary, in units of s, when it is last seen."""
    s = np.maximum(np.abs(s), 1e-4)
    speed_per_s = 1e-13 * model.rotor.omega2 * (at.meniscus + at.bottom) / 2
    seconds = np.minimum((at.bottom - at.meniscus) / (s * speed_per_s), model.rotor.times_s[-1])
    return np.sqrt(2 * model.conditions.diffusion(s, at.ff0) / seconds) / speed_per_s


class Signal(NamedTuple):
    """The species that matter in a trial, by the size of their s."""

    s: NDArray
    step: NDArray  # that each needs
    median: float
    bulk: float  # the s below which nine tenths of the signal lie


def find_signal(trial: Trial) -> Signal | None:
    order = np.argsort(np.abs(trial.s))
    s, amounts, visibility = np.abs(trial.s)[order], trial.amounts[order], trial.visibility[order]
    strength = amounts * visibility
    loading = strength.sum() / max(visibility.max(), 1e-300)
    matters = (amounts > 0.002 * loading) & (strength**2 > 50 * trial.variance) & (strength > 0)
    if not matters.any():
        return None
    s, strength = s[matters], strength[matters]
    step = _STEP_PER_WIDTH * boundary_width(trial.model, trial.at, s)
    median, bulk = s[np.searchsorted(np.cumsum(strength) / strength.sum(), [0.5, 0.9])]
    return Signal(s, step * (strength.max() / strength) ** 0.35, median, bulk)


def _foreseen(trial: Trial, expected: Sequence[Expected], top: float) -> tuple[NDArray, NDArray]:
    """The size of a prior's peaks, unless they are far off the grid, and the step for each."""
    peaks = [(p.centre, p.deviation) for p in expected if p.named and not p.on_ff0]
    s, deviation = np.reshape(peaks, (-1, 2)).T
    s = s * np.sign(trial.s[0])
    s, deviation = (values[(s > 0) & (s < 2 * top)] for values in (s, deviation))
    width = boundary_width(trial.model, trial.at, s)
    gaps = np.abs(s - s[:, None])
    apart = np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)
    return s, np.clip(np.minimum(deviation, apart / 5), 0.02 * width, width)


def adapted_grid(
    trial: Trial, count: int | None, expected: Sequence[Expected], coarsen: float = 1.0
) -> NDArray:
    """A grid for the signal that a trial found: even if that is affordable, else graded."""
    signal, fastest = find_signal(trial), _fastest(trial.model, trial.at)
    if signal is None:
        s = np.array([crossing_s(trial.model, trial.at, -1)])
        signal = Signal(s, s, s[0], s[0])
    core = max(2.5 * signal.median, 1.5 * signal.bulk)
    beyond = 3 if signal.s[-1] >= 0.95 * np.abs(trial.s).max() else 1.6
    top = max(min(max(core, beyond * signal.s[-1]), fastest), 1.3 * signal.bulk)
    slowest = crossing_s(trial.model, trial.at, -1) / 50
    first = min(max(slowest, min(core / _FEWEST, signal.s[0] / 3)), signal.median / 4)
    sizes, steps = _foreseen(trial, expected, top)
    first, top = min([first, *sizes / 1.5]), max([top, *sizes * 1.3])

    s = np.geomspace(first, top, 4000)
    distance = np.abs(s[:, None] - np.append(signal.s, sizes))
    near_signal = np.append(signal.step, steps) + _GROWTH * distance
    widest = min(core, top) / _FEWEST + _GROWTH * np.maximum(s - core, 0)
    step = np.minimum(near_signal.min(axis=1), widest)
    if (top - first) / step.min() <= (count or _MOST_EVEN):
        step = np.full_like(s, step.min())
    position = np.concatenate([[0], np.cumsum(np.diff(s) / step[1:])])
    count = count or min(16 * int(np.ceil(position[-1] / coarsen / 16)), _MOST)
    grid = np.interp(np.linspace(0, position[-1], count), position, s)
    return np.sort(np.sign(trial.s[0]) * grid)


def grid_suffices(trial: Trial, count: int | None, expected: Sequence[Expected]) -> bool:
    """Whether a grid made for this trial's signal would be neither much wider nor much finer."""
    signal = find_signal(trial)
    if signal is None:
        return True
    old, new = np.sort(np.abs(trial.s)), np.sort(np.abs(adapted_grid(trial, count, expected)))
    steps = [np.interp(signal.s, grid, np.gradient(grid)) for grid in (old, new)]
    piles_up = signal.s[-1] > old[-1] / 1.15 and new[-1] > 1.1 * old[-1]
    return not piles_up and bool(np.all(steps[0] < 1.6 * steps[1]))


def element_edges(model: Model, at: Parameters, s: NDArray, low: float, high: float) -> NDArray:
    """Radial elements no wider than 3.5 standard deviations of the boundaries of ``s``."""
    if isinstance(model, Steps):
        return np.linspace(low, high, 4 * _ELEMENTS + 1)
    radius, diffusion = np.linspace(low, high, 500), model.conditions.diffusion
    travel = np.where(s[:, None] > 0, radius - at.meniscus, at.bottom - radius)
    speed = 1e-13 * np.maximum(np.abs(s[:, None]), 1e-4) * model.rotor.omega2 * radius
    seconds = np.maximum(0.7 * travel / speed, model.rotor.times_s[0])
    spread = np.sqrt(2 * diffusion(s, model.sharpest_ff0(at))[:, None] * seconds).min(axis=0)
    to_wall = np.minimum(radius - at.meniscus, at.bottom - radius)
    width = np.clip(np.minimum(3.5 * spread, 0.005 + to_wall), 0.006, 0.08)
    position = np.cumsum(np.append(0, np.diff(radius) / width[1:]))
    count = min(bucket(int(position[-1]), _ELEMENTS), 4 * _ELEMENTS)
    return np.interp(np.linspace(0, position[-1], count + 1), position, radius)
