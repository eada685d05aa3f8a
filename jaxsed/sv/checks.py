"""What a finished fit says about itself: failures, which void it, and warnings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed.sv.peaks import Distribution
from jaxsed.sv.plan import Plan
from jaxsed.sv.points import scatter
from jaxsed.sv.refinement import Refined

Rows = list[dict[str, Any]]


def runs_z(residuals: NDArray) -> float:
    """Wald-Wolfowitz: by how many standard deviations there are too few runs of one sign."""
    signs = residuals > 0
    count, pairs = len(signs), 2.0 * signs.sum() * (~signs).sum()
    variance = pairs * (pairs - count) / (count**2 * (count - 1))
    runs = 1 + np.count_nonzero(np.diff(signs))
    return float((1 + pairs / count - runs) / np.sqrt(variance)) if variance > 0 else 0.0


def failures(best: Refined, solved: bool, residuals: NDArray, peaks: Rows) -> list[str]:
    found = []
    if not best.converged:
        found.append(
            f"The refinement did not converge in {best.steps} steps. Raise --max-iterations, or "
            "give better starting values with --meniscus, --ff0 and --s-range."
        )
    if not (solved and best.trial.converged):
        found.append("The solver for c(s) did not converge. Try fewer --s-points.")
    explained = 1 - best.trial.chi2 / max(best.trial.data.total, 1e-300)
    rmsd = np.sqrt(np.mean(residuals**2))
    noise = scatter(np.diff(residuals, 2)) / np.sqrt(6)
    if not peaks:
        found.append("No sedimenting signal was found. Check the cell, --s-range and --fit-range.")
    elif explained < 0.97 and rmsd > 5 * noise:
        found.append(
            f"The model does not describe the data: the rmsd ({rmsd:.3g}) is far above the "
            f"noise ({noise:.3g}). Look at the residuals, and check --meniscus, --fit-range, "
            "--s-range and --noise."
        )
    return found


def warnings(plan: Plan, distribution: Distribution, peaks: Rows, slow: float) -> list[str]:
    found, s, c, at = [], plan.s, distribution.c, plan.at
    total = sum(peak["signal"] for peak in peaks)
    for name in plan.limits.reached(at):
        if name == "meniscus":
            found.append(
                f"The meniscus stopped at a limit, {at.meniscus:.4f} cm: the start of the fit "
                "range, or the edge of its artefact. Check it in the report."
            )
        elif name == "ff0":
            found.append(f"f/f0 stopped at its limit of {at.ff0:g}, so the masses mean nothing.")
    if at.ff0 < 0.98:
        found.append(
            f"f/f0 is {at.ff0:.2f}, below a sphere's. The boundaries are broader than diffusion "
            "explains: check vbar and the buffer, or suspect a reaction or convection."
        )
    if slow > 0.02 * total > 0:
        found.append(
            f"A signal of {slow:.3g} at the slowest s cannot be told from the baseline or from "
            "buffer salts. It is part of c(s), but not of the peaks and their fractions."
        )
    for end, side in ((0, "s_low"), (-1, "s_high")):
        for peak in peaks:
            inside = c[(s >= peak["s_low"]) & (s <= peak["s_high"])]
            if peak[side] == s[end] and c[end] > 0.5 * inside.max() and peak["fraction"] > 0.01:
                found.append(
                    f"{peak['fraction']:.1%} of the signal piles up at the end of the grid "
                    f"({s[end]:.3g} S), so its s is only a bound. "
                    + ("Widen --s-range or leave it out." if plan.settings.s_range else "")
                )
    if any(peak["s20w"] is None for peak in peaks):
        found.append(
            "Some of the sample moves against the buoyancy that vbar and density give, so it has "
            "no s20,w or mass. Give the right --vbar and --density."
        )
    for low, high in plan.settings.integrate:
        if low < s[0] or high > s[-1]:
            found.append(
                f"The range {low:g}:{high:g} reaches beyond the grid ({s[0]:.3g} to {s[-1]:.3g} S)."
            )
    inner, outer = plan.fit_range
    if spikes := np.count_nonzero((plan.spike_radii >= inner) & (plan.spike_radii <= outer)):
        found.append(f"Readings left out as spikes: {spikes}. --keep-outliers fits them.")
    return [line.strip() for line in found]
