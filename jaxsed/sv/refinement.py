"""Refinement of meniscus, bottom and the species' parameters, in a trust region."""

from typing import NamedTuple

import numpy as np

from jaxsed._core.progress import Progress
from jaxsed.sv.parameters import Limits
from jaxsed.sv.trial import Trial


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
        at, scale = trial.at.vector, trial.at.scales
        if not (limits.free.any() and trial.amounts.any()):
            return Refined(trial, count, True)
        low = np.maximum(limits.low - at, -trust * scale)
        high = np.minimum(limits.high - at, trust * scale)
        # Damping holds still what the data say little about, which is most often the bottom.
        floor = 1e-12 * trial.data.total
        damping = 0.03 * trial.chi2 * (trial.at.names == "bottom")
        step = trial.step(low, high, (damping + 10 * trial.variance + floor) / scale**2)
        promised = trial.chi2 - float(step.chi2)
        if not promised > max(tolerance * trial.chi2, 0.1 * trial.variance, floor):
            return Refined(trial, count, bool(np.isfinite(promised)))
        if count == steps:
            break
        moved = trial.at.moved_to(np.clip(at + step.change, *limits))
        candidate = Trial(trial.model, trial.data, trial.s, moved)
        kept, length = (trial.chi2 - candidate.chi2) / promised, np.abs(step.change / scale).max()
        if kept > 0:
            trial = candidate
        trust = max(trust, min(2 * length, 4)) if kept > 0.25 else length / 3
        rmsd = np.sqrt(trial.chi2 / len(trial.data.points.signal))
        progress(f"meniscus {trial.at.meniscus:.4f} cm, f/f0 {trial.at.ff0:.3f}, rmsd {rmsd:.5g}")
    return Refined(trial, steps, False)
