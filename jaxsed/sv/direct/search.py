"""Starting values from c(s), and Levenberg-Marquardt steps from them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress
from jaxsed.settings.direct import ReactionFit
from jaxsed.sv.direct.cells import Cell
from jaxsed.sv.direct.model import Problem

_MAJOR = 0.1  # the least share of a peak that can be a reacting species
_LONGEST = 0.7  # step of a logarithm
#: No value is known better than to this share of the signal, which is the solver's accuracy.
_ACCURACY = 1e-4


class Point(NamedTuple):
    x: NDArray
    chi2: float
    #: half the Hessian of chi2, and minus half its gradient
    curvature: NDArray
    pull: NDArray


def floored(cell: Cell, noise: float) -> float:
    return max(noise, _ACCURACY * cell.survey.total_signal)


def _prior(problem: Problem, x: NDArray) -> NDArray:
    """How far each value is from its start. A held rate may be infinite."""
    return np.where(problem.free, x, 0) - np.where(problem.free, problem.start, 0)


def linearised(problem: Problem, x: NDArray, noise: NDArray, varied: NDArray) -> Point:
    off = _prior(problem, x) / problem.widths
    chi2, curvature, pull = off @ off, np.diag(problem.widths**-2.0), -off / problem.widths
    for k, sigma in enumerate(noise):
        residuals, slopes, index = problem.slopes(k, x, varied)
        chi2 += residuals @ residuals / sigma**2
        np.add.at(curvature, np.ix_(index, index), slopes @ slopes.T / sigma**2)
        np.add.at(pull, index, slopes @ residuals / sigma**2)
    return Point(x, float(chi2), curvature, pull)


def _stepped(problem: Problem, at: Point, varied: NDArray, damping: float) -> NDArray:
    """What would cross a limit stops on it, and the rest is solved again."""
    loose, change = varied & (np.diag(at.curvature) > 0), np.zeros(len(at.x))
    x = np.where(varied, at.x, 0)
    reach = np.where(problem.is_linear, np.inf, _LONGEST)
    low = np.maximum(np.where(varied, problem.low, 0) - x, -reach)
    high = np.minimum(np.where(varied, problem.high, 0) - x, reach)
    matrix = at.curvature + np.diag(1e-12 * np.diag(at.curvature) + damping / reach**2)
    while True:
        change[loose] = 0
        change[loose] = np.linalg.solve(
            matrix[np.ix_(loose, loose)], (at.pull - matrix @ change)[loose]
        )
        clipped = np.clip(change, low, high)
        excess = np.abs(clipped - change) / (np.abs(change) + 1e-300)
        if not excess.any():
            return change
        worst = np.argmax(excess)
        change[worst], loose[worst] = clipped[worst], False


def _gain(at: Point, change: NDArray) -> float:
    return float(change @ (2 * at.pull - at.curvature @ change))


def with_signals(problem: Problem, x: NDArray, noise: NDArray) -> tuple[NDArray, float]:
    """The same values with the best linear unknowns, and their chi2."""
    at = linearised(problem, x, noise, problem.is_linear)
    change = _stepped(problem, at, problem.is_linear, 0.0)
    return x + change, at.chi2 - _gain(at, change)


class Descent(NamedTuple):
    point: Point
    steps: int
    converged: bool


def descend(
    problem: Problem, x: NDArray, noise: NDArray, steps: int, progress: Progress
) -> Descent:
    """It stops once a step would stay within a fifth of a standard error."""
    damping, count = 0.0, -1
    while True:
        count += 1
        at = linearised(problem, x, noise, problem.free)
        progress(f"K_D {np.exp(x[0]):.4g} uM, chi-square {at.chi2:,.1f}")
        enough = 0.04 * max(at.chi2 / sum(map(len, problem.data)), 1)
        if _gain(at, _stepped(problem, at, problem.free, 0.0)) < enough or count == steps:
            return Descent(at, count, count < steps)
        while True:
            change = _stepped(problem, at, problem.free, damping)
            promised = _gain(at, change)
            if not promised > enough / 10:
                return Descent(at, count, bool(np.isfinite(promised)))
            x, chi2 = with_signals(problem, at.x + change, noise)
            if at.chi2 - chi2 > 0.25 * promised:
                damping /= 10
                break
            length = float(np.linalg.norm(change[~problem.is_linear])) / _LONGEST + 1e-9
            damping = max(4 * damping, promised / length**2 / 30)
            if chi2 < at.chi2:
                break


def _guesses(cells: list[Cell], settings: ReactionFit) -> list[NDArray]:
    """Of each s. Without a hint, either component may be the slower."""
    peaks = [
        peak["s"]
        for cell in cells
        for peak in cell.survey.peak_rows
        if peak["fraction"] >= min(_MAJOR, max(own["fraction"] for own in cell.survey.peak_rows))
        and not any(abs(peak["s"] / s - 1) < 0.1 for s in settings.inert)
    ] or [cell.survey.overall["s"] for cell in cells]
    slow = min(peaks)
    fast = max(1.05 * max(peaks), 1.3 * slow, 1.1 * (settings.s_a or 0), 1.1 * (settings.s_b or 0))
    if len(cells[0].loading_um) == 1:
        return [np.array([settings.s_a or 0.95 * slow, settings.s_ab or fast])]
    middle = (slow * fast) ** 0.5
    orders = [(slow, middle), (middle, slow)]
    alike = all(np.ptp(cell.loading_um) == 0 for cell in cells)
    if alike and not (settings.s_a or settings.s_b or settings.mass_kda or settings.signal_per_um):
        orders.pop()
    found = [(settings.s_a or a, settings.s_b or b, settings.s_ab or fast) for a, b in orders]
    return list(map(np.array, dict.fromkeys(found)))


def best_start(
    cells: list[Cell], settings: ReactionFit, noise: NDArray, progress: Progress
) -> tuple[Problem, NDArray]:
    totals = [cell.loading_um.max() for cell in cells]
    constants = np.geomspace(min(totals) / 3, max(totals) * 3, 5)
    found = []
    guesses = _guesses(cells, settings)
    for s in guesses:
        problem = Problem(cells, settings, s, constants[0])
        trials = [
            with_signals(problem, np.append(log_kd, problem.start[1:]), noise)
            for log_kd in np.unique(np.clip(np.log(constants), problem.low[0], problem.high[0]))
        ]
        x, chi2 = min(trials, key=lambda trial: trial[1])
        if len(guesses) > 1:
            x, chi2, *_ = descend(problem, x, noise, 5, progress).point
        found.append((chi2, problem, x))
    return min(found, key=lambda entry: entry[0])[1:]
