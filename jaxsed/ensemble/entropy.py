"""The maximum-entropy problem of a system: solving it, fitting its scales and choosing theta."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed import solvers
from jaxsed._core.blocking import pad, whole_blocks
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.ensemble.results import Row
from jaxsed.ensemble.system import System, check_memory, spectrum
from jaxsed.solvers.reweighting import STATE_BLOCK

_FOLDS, _MOST_THETAS = 5, 40
#: Directions below this share of a set's strongest hold nothing but rounding.
_NEGLIGIBLE = 2e-7


class Answer(NamedTuple):
    theta: float
    weights: NDArray
    scales: NDArray  # of each part
    residuals: NDArray
    divergence: float
    converged: bool


class Problem:
    """Each solve starts from the last. Rows are compressed, unless they are bounds."""

    def __init__(self, system: System, prior: NDArray, scaled: NDArray, memory_gb: float) -> None:
        self.system, self.prior, self.scaled, self.memory_gb = system, prior, scaled, memory_gb
        owner = system.owner
        blocks = []
        for number, part in enumerate(system.parts):
            own = np.eye(len(owner))[:, owner == number]
            if not part.bound:
                values, vectors = spectrum(own.T @ system.gram @ own)
                own = own @ vectors[:, : max(np.count_nonzero(values > _NEGLIGIBLE * values[0]), 1)]
            blocks.append(own)
        basis = np.hstack(blocks)
        #: what no weights can fit
        self.outside = float(np.sum((system.data - basis @ (system.data @ basis)) ** 2))
        self.points, rows = len(owner), whole_blocks(basis.shape[1], 16)
        self.owner = pad(np.repeat(range(len(blocks)), [own.shape[1] for own in blocks]), rows)
        basis = pad(basis.T, rows).T
        self.bounds = np.array([part.bound for part in system.parts])[self.owner]
        states = whole_blocks(system.size, STATE_BLOCK)
        check_memory(states * rows, 8, memory_gb)
        matrix = np.zeros((states, rows))
        for where, block in system.blocks():
            matrix[where] = block @ basis
        self._device = jax.device_put((matrix, pad(prior, states)))
        self.matrix, self.data = np.asarray(self._device[0])[: system.size], system.data @ basis
        self._start = np.zeros(rows)
        self.unweighted = self._answer(np.inf, prior, self._scales_for(prior), True)
        self._scales = self.unweighted.scales

    def _scales_for(self, weights: NDArray) -> NDArray:
        mean = weights @ self.matrix
        along, size = (np.bincount(self.owner, mean * other) for other in (self.data, mean))
        # An average that is unlike the data says nothing of the scale.
        alike = along > 0.3 * np.sqrt(np.bincount(self.owner, self.data**2) * size)
        fitted = np.where(alike, along / np.maximum(size, 1e-300), 1.0)
        return np.where(self.scaled, fitted, 1.0)

    def _answer(self, theta: float, weights: NDArray, scales: NDArray, converged: bool) -> Answer:
        residuals = scales[self.owner] * (weights @ self.matrix) - self.data
        used = weights > 0
        divergence = float(weights[used] @ np.log(weights[used] / self.prior[used]))
        residuals *= residuals * self.bounds >= 0
        return Answer(theta, weights, scales, residuals, max(divergence, 0.0), converged)

    def chi2(self, answer: Answer) -> float:
        return float(answer.residuals @ answer.residuals + self.outside)

    def at_scales(self, theta: float, scales: NDArray) -> Answer:
        found = solvers.maximum_entropy(
            self._device[0],
            self.data,
            prior=self._device[1],
            theta=theta,
            scales=scales[self.owner],
            bounds=self.bounds,
            start=self._start,
        )
        weights, multipliers, converged = jax.device_get(found)
        self._start = multipliers if converged else 0 * self._start
        return self._answer(theta, weights[: len(self.prior)], scales, bool(converged))

    def solve(self, theta: float) -> Answer:
        from scipy.optimize import minimize

        if not self.scaled.any():
            return self.at_scales(theta, self._scales)

        def scales(logs: NDArray) -> NDArray:
            return self.unweighted.scales * np.exp(logs * self.scaled)

        def objective(logs: NDArray) -> tuple[float, NDArray]:
            found = self.at_scales(theta, scales(logs))
            residuals = found.residuals
            value = residuals @ residuals / 2 + theta * found.divergence + 1
            slope = np.bincount(self.owner, residuals * (residuals + self.data)) * self.scaled
            return float(np.log(value)), slope / value

        start, limits = np.log(self._scales / self.unweighted.scales), [(-5, 5)] * len(self.scaled)
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-9)
        self._scales = scales(best.x)
        return self.at_scales(theta, self._scales)

    def descend(self, theta: float) -> Answer:
        """Solve for one theta, by way of larger ones, from which Newton's method is quick."""
        step = self.chi2(self.unweighted) / 10
        while step > 5 * theta:
            self.at_scales(step, self._scales)
            step /= 30
        return self.solve(theta)


def scan(problem: Problem, progress: Progress) -> list[Answer]:
    """Halve theta from where it changes nothing until chi2 levels off or few states are left."""
    answers, theta = [], 8 * (problem.chi2(problem.unweighted) + problem.points)
    # Moving the mean by one spread of the pool costs a divergence of about a half.
    mean = problem.prior @ problem.matrix
    spread = np.einsum("s,sr,sr->r", problem.prior, problem.matrix, problem.matrix) - mean**2
    theta = max(theta, float(spread @ problem.unweighted.scales[problem.owner] ** 2))
    for _ in range(_MOST_THETAS):
        progress(f"theta {theta:.3g}")
        answers.append(problem.solve(theta))
        left = np.exp(-answers[-1].divergence) * np.count_nonzero(problem.prior)
        if theta < 0.3 or (left < 1.5 and len(answers) > 8):
            break
        theta /= 2 if answers[-1].divergence > 0.01 else 8
    return answers


def corner(problem: Problem, answers: list[Answer]) -> Answer:
    """The farthest from the chord, in log(chi2 + points) against the divergence.

    Only answers near the lowest chi2 count: the rest fit too poorly.
    """
    chi2 = np.array([problem.chi2(answer) for answer in answers])
    misfit = np.log(chi2 + problem.points)
    divergence = np.array([answer.divergence for answer in answers])
    height = misfit * np.ptp(divergence) + divergence * np.ptp(misfit)
    close = chi2 <= chi2.min() + max(problem.points, chi2.min()) / 2
    return answers[int(np.argmin(np.where(close, height, np.inf)))]


def validation(problem: Problem, answers: list[Answer], seed: int, progress: Progress) -> NDArray:
    """For each theta, chi2 per point when every row is left out once. Scales stay as they are."""
    parts, total = problem.system.parts, np.zeros(len(answers))
    if min(part.rows.sum() for part in parts) < _FOLDS:
        raise InputError(f"Cross-validation needs {_FOLDS} points in each data set. Give --theta.")
    rng = np.random.default_rng(seed)
    folds = [np.full(len(part.rows), -1) for part in parts]
    for part, fold in zip(parts, folds, strict=True):
        fold[part.rows] = rng.permutation(part.rows.sum()) % _FOLDS
    for number in range(_FOLDS):
        progress(f"Cross-validating, fold {number + 1} of {_FOLDS}")
        left = [fold == number for fold in folds]
        rest = System([replace(p, rows=p.rows & ~out) for p, out in zip(parts, left, strict=True)])
        trained = Problem(rest, problem.prior, problem.scaled, problem.memory_gb)
        for k, answer in enumerate(answers):
            weights = trained.at_scales(answer.theta, answer.scales).weights
            for part, out in zip(rest.with_scales(answer.scales).parts, left, strict=True):
                total[k] += np.sum(part.predict(weights)[1][out] ** 2)
    return total / problem.points


def curve_row(problem: Problem, answer: Answer) -> Row:
    return {
        "theta": answer.theta,
        "chi2": problem.chi2(answer) / problem.points,
        "effective_fraction": float(np.exp(-answer.divergence)),
    }
