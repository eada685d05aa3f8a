"""Refinement of meniscus, bottom and frictional ratio, in a trust region."""

from typing import NamedTuple

import numpy as np

from jaxsed._core.progress import Progress
from jaxsed.sv.model import Parameters, Trial


class Limits(NamedTuple):
    """A parameter whose limits are equal is fixed."""

    low: Parameters
    high: Parameters

    def reached(self, at: Parameters) -> list[str]:
        """The free parameters that sit on a limit."""
        return [
            name
            for name, value, low, high in zip(at._fields, at, *self, strict=True)
            if low < high and min(value - low, high - value) < 1e-9
        ]


class Refined(NamedTuple):
    trial: Trial
    steps: int
    converged: bool


def refine(
    trial: Trial, limits: Limits, *, tolerance: float, steps: int, progress: Progress
) -> Refined:
    """Descend until a step promises less than ``tolerance`` of chi2."""
    trust = 1.0
    for count in range(steps + 1):
        at = np.array(trial.at)
        if limits.low == limits.high or not trial.amounts.any():
            return Refined(trial, count, True)
        scale = np.array(Parameters(meniscus=0.05, bottom=0.05, ff0=0.3 * trial.at.ff0))
        low = np.maximum(limits.low - at, -trust * scale)
        high = np.minimum(limits.high - at, trust * scale)
        # Damping holds still what the data say little about, which is most often the bottom.
        floor = 1e-12 * trial.data.total
        damping = np.array(Parameters(meniscus=0, bottom=0.03 * trial.chi2, ff0=0))
        step = trial.step(low, high, (damping + 10 * trial.variance + floor) / scale**2)
        promised = trial.chi2 - float(step.chi2)
        if not promised > max(tolerance * trial.chi2, 0.1 * trial.variance, floor):
            return Refined(trial, count, bool(np.isfinite(promised)))
        if count == steps:
            break
        moved = Parameters(*np.clip(at + step.change, *limits).tolist())
        candidate = Trial(trial.model, trial.data, trial.s, moved)
        kept, length = (trial.chi2 - candidate.chi2) / promised, np.abs(step.change / scale).max()
        if kept > 0:
            trial = candidate
        trust = max(trust, min(2 * length, 4)) if kept > 0.25 else length / 3
        rmsd = np.sqrt(trial.chi2 / len(trial.data.points.signal))
        progress(f"meniscus {trial.at.meniscus:.4f} cm, f/f0 {trial.at.ff0:.3f}, rmsd {rmsd:.5g}")
    return Refined(trial, steps, False)
